//! What an instruction does besides compute its results. There is no alias analysis.

use mirdiff_mir::targets::wasm::{self, AsmEffects, Op};
use mirdiff_mir::{Callee, CalleeMemory, Function, Inst, MemOperand, Opcode, Operand, Traits};

use super::{Fault, Rule};
use crate::Run;

/// A kind of thing that keeps two instructions in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Read,
    Write,
    /// Anything else that can be observed, such as a volatile access or an exception.
    Effect,
    StackPointer,
}

impl Class {
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Effect, Self::StackPointer];
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Classes(u8);

impl Classes {
    fn with(self, class: Class, holds: bool) -> Self {
        if holds { Self(self.0 | 1 << class as u8) } else { self }
    }

    /// An access that must keep its place among all others.
    fn ordered(self, holds: bool) -> Self {
        self.with(Class::Write, holds).with(Class::Effect, holds)
    }

    pub fn has(self, class: Class) -> bool {
        self.0 >> class as u8 & 1 != 0
    }

    /// A trap has no class: it is undefined behaviour in the source program.
    pub fn of(function: &Function, inst: Inst, run: &mut Run<'_>) -> Self {
        let (opcode, none) = (function.opcode(inst), Self::default());
        let traits = opcode.desc().traits;
        if matches!(opcode, Opcode::InlineAsm | Opcode::InlineAsmBr) {
            let effects = AsmEffects::of(function.operands(inst));
            let is_obstacle = !effects.is_empty() && !run.planted(Fault::AsmTransparent);
            return none.with(Class::Read, is_obstacle).ordered(is_obstacle);
        }
        if traits.contains(Traits::CALL) {
            run.count(Rule::CallEffects);
            return Self::of_call(callee(function, inst), run);
        }
        if traits.contains(Traits::MARKER)
            || !traits.intersects(Traits::LOADS | Traits::STORES | Traits::SIDE_EFFECTS)
        {
            return none;
        }

        run.count(Rule::EffectClasses);
        let (mem, stores) = (function.mem_operands(inst), traits.contains(Traits::STORES));
        let is_invariant = !mem.is_empty() && mem.iter().all(MemOperand::is_invariant_load);
        let is_volatile = mem.iter().any(MemOperand::is_ordered)
            && (stores || !run.planted(Fault::VolatilePlain));
        none.with(Class::Read, traits.contains(Traits::LOADS) && !is_invariant)
            .with(Class::Write, stores)
            .ordered(is_volatile || mem.is_empty())
            .with(Class::StackPointer, sets_stack_pointer(function, inst))
    }

    fn of_call(Callee { memory, no_unwind, no_return }: Callee, run: &Run<'_>) -> Self {
        let writes = matches!(memory, CalleeMemory::WritesSome | CalleeMemory::Any);
        let reads = writes || memory != CalleeMemory::None && !run.planted(Fault::ReaderPure);
        let unwinds = !no_unwind && !run.planted(Fault::UnwindIgnored);
        Self::default()
            .with(Class::StackPointer, true)
            .with(Class::Read, reads)
            .with(Class::Effect, unwinds)
            .ordered(writes || no_return)
    }
}

fn callee(function: &Function, inst: Inst) -> Callee {
    match function.operands(inst)[function.def_count(inst)] {
        Operand::Symbol(callee) => function.context.callee(callee.symbol),
        _ => Callee::default(),
    }
}

fn sets_stack_pointer(function: &Function, inst: Inst) -> bool {
    wasm::op(function, inst) == Some(Op::GlobalSet)
        && matches!(function.operands(inst)[0], Operand::Symbol(global)
            if function.context.symbol(global.symbol).name == wasm::STACK_POINTER)
}
