//! Runs a module in wasmi, in a world that replays a [`Recording`].

use std::collections::{HashMap, VecDeque};

use mirdiff_interp::Value;
use wasmi::{
    AsContextMut, Error, Extern, ExternType, F32, F64, Func, Global, Instance, Memory, Module,
    Store, StoreContextMut, TrapCode, V128, Val, ValType,
};

use crate::recording::{Meeting, Recording};

/// Where the interpreter's stack pointer starts.
const STACK_POINTER: u128 = 0x7b00_0000;

#[derive(Default)]
struct World {
    calls: VecDeque<Meeting>,
    memory: Option<Memory>,
    /// The imported globals, and the exported ones, each of which holds the address of a buffer.
    globals: HashMap<String, Global>,
}

pub struct Engine {
    module: Module,
    store: Store<World>,
    instance: Instance,
}

impl Engine {
    pub fn new(binary: &[u8]) -> Self {
        let engine = wasmi::Engine::new(wasmi::Config::default().wasm_wide_arithmetic(true));
        Self::instantiate(Module::new(&engine, binary).unwrap())
    }

    fn instantiate(module: Module) -> Self {
        let mut store = Store::new(module.engine(), World::default());
        let imports = module.imports().map(|import| match import.ty() {
            ExternType::Func(ty) => {
                Extern::Func(Func::new(&mut store, ty.clone(), |mut caller, arguments, results| {
                    let mut next =
                        || caller.data_mut().calls.pop_front().ok_or(Error::new("an extra call"));
                    let (before, after) = (next()?, next()?);
                    check(caller.as_context_mut(), &before, arguments)?;
                    install(caller.as_context_mut(), &after);
                    for (result, value) in results.iter_mut().zip(after.values) {
                        *result = to_val(result.ty(), value.bits);
                    }
                    Ok(())
                }))
            }
            ExternType::Global(ty) => {
                let global = Global::new(&mut store, to_val(ty.content(), 0), ty.mutability());
                store.data_mut().globals.insert(import.name().into(), global);
                Extern::Global(global)
            }
            other => panic!("an unexpected import: {other:?}"),
        });
        let imports: Vec<_> = imports.collect();
        let instance = Instance::new(&mut store, &module, &imports).unwrap();
        let exports = instance.exports(&store);
        let globals =
            exports.filter_map(|export| Some((export.name().to_owned(), export.into_global()?)));
        let globals: Vec<_> = globals.collect();
        store.data_mut().globals.extend(globals);
        store.data_mut().memory = instance.get_memory(&store, "memory");
        Self { module, store, instance }
    }

    pub fn replay(&mut self, name: &str, args: &[u128], recording: Recording) -> Result<(), Error> {
        // Memory never shrinks.
        if self.store.data().memory.unwrap().size(&self.store) != 2 {
            *self = Self::instantiate(self.module.clone());
        }
        let (function, store) =
            (self.instance.get_func(&self.store, name).unwrap(), &mut self.store);
        let (ty, stack_pointer) = (function.ty(&store), store.data().globals["__stack_pointer"]);
        stack_pointer.set(&mut *store, to_val(ValType::I32, STACK_POINTER))?;
        install(store.as_context_mut(), &recording.start);
        store.data_mut().calls = recording.calls;

        let args: Vec<_> =
            ty.params().iter().zip(args).map(|(&ty, &bits)| to_val(ty, bits)).collect();
        let mut results: Vec<_> = ty.results().iter().map(|&ty| to_val(ty, 0)).collect();
        match (function.call(&mut *store, &args, &mut results), recording.end) {
            (Ok(()), Some(end)) => check(store.as_context_mut(), &end, &results)?,
            (Ok(()), None) => return Err(Error::new("no trap")),
            (Err(error), None)
                if error.as_trap_code() == Some(TrapCode::UnreachableCodeReached) => {}
            (Err(error), _) => return Err(error),
        }
        if let Some(expected) = recording.final_stack_pointer {
            agree("the stack pointer", expected, to_bits(&stack_pointer.get(&store)))?;
        }
        if store.data().calls.is_empty() { Ok(()) } else { Err(Error::new("a call is missing")) }
    }
}

/// The bytes of a buffer, or else the global of that name.
fn locate<'a>(
    store: &'a mut StoreContextMut<'_, World>,
    name: &str,
) -> Result<&'a mut [u8], Global> {
    let (global, memory) = (store.data().globals[name], store.data().memory.unwrap());
    if global.ty(&store).mutability().is_mut() {
        return Err(global);
    }
    let address = to_bits(&global.get(&store)) as usize;
    Ok(&mut memory.data_mut(store)[address..])
}

fn install(mut store: StoreContextMut<'_, World>, meeting: &Meeting) {
    for (name, chunks) in &meeting.variables {
        match locate(&mut store, name) {
            Ok(bytes) => {
                for (bytes, chunk) in bytes.as_chunks_mut().0.iter_mut().zip(chunks) {
                    *bytes = chunk.bits.to_le_bytes();
                }
            }
            Err(global) => {
                let value = to_val(global.ty(&store).content(), chunks[0].bits);
                global.set(&mut store, value).unwrap();
            }
        }
    }
}

fn check(
    mut store: StoreContextMut<'_, World>,
    meeting: &Meeting,
    values: &[Val],
) -> Result<(), Error> {
    assert_eq!(meeting.values.len(), values.len());
    for (&expected, value) in meeting.values.iter().zip(values) {
        agree("an argument or result", expected, to_bits(value))?;
    }
    for (name, chunks) in &meeting.variables {
        match locate(&mut store, name) {
            Ok(bytes) => {
                for (&bytes, &chunk) in bytes.as_chunks().0.iter().zip(chunks) {
                    agree(name, chunk, u128::from_le_bytes(bytes))?;
                }
            }
            Err(global) => {
                let value = global.get(&store);
                let width = to_bits(&to_val(value.ty(), u128::MAX));
                agree(
                    name,
                    Value { undef: chunks[0].undef | !width, ..chunks[0] },
                    to_bits(&value),
                )?;
            }
        }
    }
    Ok(())
}

fn agree(what: &str, expected: Value, actual: u128) -> Result<(), Error> {
    if (expected.bits ^ actual) & !expected.unknown() == 0 {
        return Ok(());
    }
    Err(Error::new(format!("{what} is {expected} in the interpreter, but {actual:#x} in wasmi")))
}

fn to_val(ty: ValType, bits: u128) -> Val {
    match ty {
        ValType::I32 => Val::I32(bits as i32),
        ValType::I64 => Val::I64(bits as i64),
        ValType::F32 => Val::F32(F32::from_bits(bits as u32)),
        ValType::F64 => Val::F64(F64::from_bits(bits as u64)),
        _ => Val::V128(V128::from(bits)),
    }
}

fn to_bits(value: &Val) -> u128 {
    match value {
        Val::I32(value) => (*value as u32).into(),
        Val::I64(value) => (*value as u64).into(),
        Val::F32(value) => value.to_bits().into(),
        Val::F64(value) => value.to_bits().into(),
        Val::V128(value) => value.as_u128(),
        other => panic!("an unexpected value: {other:?}"),
    }
}
