//! AArch64, which has only generic code.

mod convention;

use mirdiff_mir::Stage;

use super::{Generator, Hooks};
use crate::convention::Convention;

pub(super) struct AArch64;

impl Hooks for AArch64 {
    fn convention(&self) -> Convention {
        convention::new()
    }

    fn has_typed_scalars(&self) -> bool {
        true
    }

    fn generator(&self, stage: Stage) -> Option<Generator> {
        (stage == Stage::Generic).then_some(crate::generic::generate)
    }

    fn native_generator(&self, _: Stage) -> Option<Generator> {
        None
    }
}
