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

    fn selected(&self, _: Stage, _: bool) -> Option<Generator> {
        None
    }
}
