//! AArch64 has only generic code.

use mirdiff_mir::{Function, Opcode};

use super::{Hooks, OwnEdits};

pub(super) struct AArch64;

impl Hooks for AArch64 {
    fn edits(&self, _: &Function) -> OwnEdits {
        OwnEdits::default()
    }

    fn plain_cost(&self, _: Opcode) -> Option<u64> {
        None
    }
}
