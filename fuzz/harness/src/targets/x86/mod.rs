//! x86-64 keeps values in registers and spill slots.

use mirdiff_mir::{Function, Inst, Operand};

use super::{Hooks, Reach, SampleNames};

pub(super) struct X86;

impl Hooks for X86 {
    fn local(&self, _: &Function, _: Inst) -> Option<i64> {
        None
    }

    fn stack_offset(&self, function: &Function, inst: Inst, index: usize) -> i64 {
        // The scale and the index register come between.
        function.operands(inst).get(index + 3).and_then(Operand::as_imm).unwrap_or(0)
    }

    fn llc_args(&self) -> &'static [&'static str] {
        &[]
    }

    fn pipeline_reach(&self) -> Reach {
        Reach::default()
    }

    fn sample_names(&self) -> SampleNames {
        SampleNames { class: "gr32", wide: Some(("gr64", "sub_32bit")) }
    }
}
