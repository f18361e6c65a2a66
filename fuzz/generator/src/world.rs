//! The variables and functions that generated code can refer to.

use std::cell::OnceCell;
use std::sync::Arc;

use mirdiff_mir::{
    Callee, CalleeMemory, Context, StackKind, StackObject, Symbol, SymbolKind, Target,
};

#[derive(Clone)]
pub(crate) struct World {
    pub context: Arc<Context>,
    /// Where values are stored that nothing else reads, so that a wrong one is seen.
    pub out: Symbol,
    pub buffers: [Symbol; 2],
    /// A constant buffer.
    pub table: Symbol,
    /// One for each kind of promise. The first promises nothing.
    pub callees: [Symbol; 5],
    /// The text of inline asm.
    pub asm: Symbol,
}

impl World {
    pub const OUT_BYTES: u32 = 1024;
    /// Small, so that accesses often overlap, and a widened one often leaves its buffer.
    pub const BUFFER_BYTES: u32 = 32;

    /// A buffer on the stack.
    pub fn stack_buffer(align: u32) -> StackObject {
        StackObject::new(StackKind::Local, Self::BUFFER_BYTES.into(), align)
    }

    pub fn of(target: Target) -> Self {
        // One for each thread, or all would contend for the context's reference count.
        thread_local!(static WORLDS: [OnceCell<World>; Target::ALL.len()] = Default::default());
        WORLDS.with(|worlds| worlds[target as usize].get_or_init(|| Self::new(target)).clone())
    }

    /// The callee that touches no memory and always returns.
    pub fn pure_callee(&self) -> Symbol {
        self.callees[3]
    }

    fn new(target: Target) -> Self {
        let mut context = Context::new(target);
        let mut variable = |name, bytes: u32, constant| {
            let kind =
                SymbolKind::Variable { bytes: Some(bytes.into()), constant, address_space: 0 };
            context.declare(name, kind)
        };
        let out = variable("@out", Self::OUT_BYTES, false);
        let buffers = ["@a", "@b"].map(|name| variable(name, Self::BUFFER_BYTES, false));
        let table = variable("@table", Self::BUFFER_BYTES, true);
        let callees = [
            ("@ext", CalleeMemory::Any, false),
            ("@writes", CalleeMemory::Any, true),
            ("@reads", CalleeMemory::Reads, true),
            ("@pure", CalleeMemory::None, true),
            ("@throws", CalleeMemory::None, false),
        ];
        let callees = callees.map(|(name, memory, no_unwind)| {
            context
                .declare(name, SymbolKind::Function(Callee { memory, no_unwind, no_return: false }))
        });
        let asm = context.declare("&nop", SymbolKind::External);
        Self { context: Arc::new(context), out, buffers, table, asm, callees }
    }
}
