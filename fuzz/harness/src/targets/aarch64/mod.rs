//! AArch64 has only generic code.

use mirdiff_mir::{Function, Inst};

use super::{Hooks, Reach, SampleNames};

pub(super) struct AArch64;

impl Hooks for AArch64 {
    fn local(&self, _: &Function, _: Inst) -> Option<i64> {
        None
    }

    fn stack_offset(&self, _: &Function, _: Inst, _: usize) -> i64 {
        0
    }

    fn llc_args(&self) -> &'static [&'static str] {
        &[]
    }

    fn pipeline_reach(&self) -> Reach {
        Reach {
            args: &["-global-isel", "-global-isel-abort=0"],
            ends_before: Some("instruction-select"),
        }
    }

    fn sample_names(&self) -> SampleNames {
        SampleNames { class: "gpr32", wide: Some(("gpr64", "sub_32")) }
    }
}
