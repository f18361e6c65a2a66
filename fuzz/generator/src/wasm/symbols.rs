//! What wasm32 code can refer to, beyond the buffers that all targets have.

use std::rc::Rc;
use std::sync::Arc;

use mirdiff_mir::targets::wasm::{self, Signature, ValType};
use mirdiff_mir::{Context, Operand, Symbol, SymbolKind, Target, Text, text};

use crate::world::World;

/// A Wasm function has one signature, so each comes with a callee for each kind of promise.
pub(super) struct Callees {
    pub signature: Signature,
    pub symbols: [Symbol; 5],
}

pub(super) struct Symbols {
    pub world: World,
    /// For each type of first result: the callees with at most one result, and those with more.
    pub callees: [[Vec<Callees>; 2]; 5],
    /// One of each type.
    pub globals: [Symbol; 5],
    pub stack_pointer: Symbol,
    pub asm_text: Symbol,
    pub debug_variables: [Operand; 3],
    pub debug_expression: Operand,
    pub debug_location: Text,
}

impl Symbols {
    pub fn get() -> Rc<Self> {
        thread_local!(static SYMBOLS: Rc<Symbols> = Rc::new(Symbols::new()));
        SYMBOLS.with(Rc::clone)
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
            asm_text: context.declare("&nop", SymbolKind::External),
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
