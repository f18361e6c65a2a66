//! The opcodes and symbols that the generator draws from, looked up once.

use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use mirdiff_mir::targets::wasm::{self, Op, Opcode, Signature, ValType};
use mirdiff_mir::{Context, Operand, OperandKind, Symbol, SymbolKind, Target, Text, text};

use crate::world::World;

/// The opcodes that give one type, by what they do.
#[derive(Default)]
pub(super) struct Families {
    pub arithmetic: Vec<Opcode>,
    pub arguments: Vec<Opcode>,
    pub loads: Vec<Opcode>,
    pub stores: Vec<Opcode>,
}

pub(super) fn families(ty: ValType) -> &'static Families {
    static BY_TYPE: LazyLock<[Families; 5]> = LazyLock::new(|| {
        use Op::*;
        let mut by_type: [Families; 5] = Default::default();
        for opcode in Opcode::all() {
            let Families { arithmetic, arguments, loads, stores } =
                &mut by_type[result_type(opcode) as usize];
            let family = match opcode.op() {
                Argument => arguments,
                Load { .. } => loads,
                Store { .. } => stores,
                Select | IntUnary(_) | IntBinary(_) | Eqz | IntCompare(_) | Wide(_) => arithmetic,
                FloatUnary(_) | FloatBinary(_) | FloatCompare(_) | Convert(..) => arithmetic,
                VectorConst(_) | Splat(_) | ExtractLane { .. } | ReplaceLane(_) => arithmetic,
                LaneWise(..) => arithmetic,
                _ => continue,
            };
            family.push(opcode);
        }
        by_type
    });
    &BY_TYPE[ty as usize]
}

pub(super) fn result_type(opcode: Opcode) -> ValType {
    match opcode.desc().defs {
        [OperandKind::Class(class), ..] => ValType::of_class(*class),
        _ => opcode.ty(),
    }
}

/// The opcode for `op` on `i32`, which is also that of an `op` without a type.
pub(super) fn at_i32(op: Op) -> Opcode {
    Opcode::new(op, ValType::I32)
}

/// A Wasm function has one signature, so each comes with a callee for each kind of promise.
pub(super) struct Callees {
    pub signature: Signature,
    pub symbols: [Symbol; 5],
}

pub(super) struct Catalogue {
    /// The buffers that all targets have, in a context that has the symbols below too.
    pub world: World,
    /// For each type of first result: the callees with at most one result, and those with more.
    pub callees: [[Vec<Callees>; 2]; 5],
    /// One of each type.
    pub globals: [Symbol; 5],
    pub stack_pointer: Symbol,

    pub debug_variables: [Operand; 3],
    pub debug_expression: Operand,
    pub debug_location: Text,
}

impl Catalogue {
    pub fn get() -> Rc<Self> {
        thread_local!(static CATALOGUE: Rc<Catalogue> = Rc::new(Catalogue::new()));
        CATALOGUE.with(Rc::clone)
    }

    fn new() -> Self {
        let world = World::of(Target::Wasm32);
        let mut context = Context::clone(&world.context);
        let types: [ValType; 5] = ValType::ALL.try_into().expect("there are five");
        let callees = types.map(|ty| {
            let other = if ty == ValType::I32 { ValType::I64 } else { ValType::I32 };
            let signatures: [[(&[_], &[_]); 4]; 2] = [
                [(&[], &[ty]), (&[ty; 2], &[ty]), (&[ty, other, ty], &[ty]), (&[ty], &[])],
                [(&[], &[ty; 2]), (&[ty], &[ty; 2]), (&[], &[ty; 3]), (&[ty; 2], &[ty, other])],
            ];
            let mut declare = |(params, results): (&[_], &[_])| {
                let signature = Signature { params: params.to_vec(), results: results.to_vec() };
                Callees::declare(&mut context, &world, signature)
            };
            signatures.map(|group| group.map(&mut declare).into())
        });
        let globals = types.map(|ty| {
            let bytes = Some(u64::from(ty.bits() / 8));
            let kind = SymbolKind::Variable { bytes, constant: false, address_space: 1 };
            context.declare(&format!("@global_{ty}"), kind)
        });
        Self {
            callees,
            globals,
            stack_pointer: context.declare(wasm::STACK_POINTER, SymbolKind::External),

            debug_variables: text::DEBUG_VARIABLES
                .map(|name| Operand::Text(context.add_text(name))),
            debug_expression: Operand::Text(context.add_text("!DIExpression()")),
            debug_location: context.add_text(text::DEBUG_LOCATION),
            world: World { context: Arc::new(context), ..world },
        }
    }
}

impl Callees {
    /// Names such as `@pure_i_ll`, with a letter for the type of each parameter and result.
    fn declare(context: &mut Context, world: &World, signature: Signature) -> Self {
        let [params, results] = [&signature.params, &signature.results]
            .map(|types| String::from_iter(types.iter().map(|&ty| &"ilfdv"[ty as usize..][..1])));
        let symbols = world.callees.map(|model| {
            let model = world.context.symbol(model);
            context.declare(&format!("{}_{params}_{results}", model.name), model.kind)
        });
        Self { signature, symbols }
    }
}
