//! wasm32 keeps values in locals.

use mirdiff_mir::targets::wasm;
use mirdiff_mir::{Function, Inst, Operand};

use super::{Hooks, Reach, SampleNames};

pub(super) struct Wasm;

impl Hooks for Wasm {
    fn local(&self, function: &Function, inst: Inst) -> Option<i64> {
        wasm::op(function, inst)?;
        function.operands(inst).iter().find_map(Operand::as_imm)
    }

    fn stack_offset(&self, _: &Function, _: Inst, _: usize) -> i64 {
        0
    }

    fn llc_args(&self) -> &'static [&'static str] {
        &["-mattr=+multivalue,+simd128,+sign-ext,+nontrapping-fptoint"]
    }

    fn pipeline_reach(&self) -> Reach {
        Reach::default()
    }

    fn sample_names(&self) -> SampleNames {
        SampleNames { class: "i32", wide: None }
    }
}
