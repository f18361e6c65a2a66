//! What the reducer must know of each target.

mod aarch64;
mod wasm;
mod x86;

use mirdiff_mir::{Function, Opcode, Target};

use crate::edit::Edit;

pub(crate) trait Hooks {
    /// The edits that need to know the target's opcodes or registers.
    fn edits(&self, function: &Function) -> OwnEdits;

    /// What one of the target's opcodes costs, if it is as plain as a constant. Any other costs 300.
    fn plain_cost(&self, opcode: Opcode) -> Option<u64>;
}

/// A target's edits, by their place among those that all targets share.
#[derive(Default)]
pub(crate) struct OwnEdits {
    /// Those that make other edits valid.
    pub first: Vec<Edit>,
    /// Those that gain more than the shared edits of operands, and those that gain less.
    pub before_operands: Vec<Edit>,
    pub after_operands: Vec<Edit>,
}

pub(crate) fn hooks(target: Target) -> &'static dyn Hooks {
    match target {
        Target::X86_64 => &x86::X86,
        Target::Wasm32 => &wasm::Wasm,
        Target::AArch64 => &aarch64::AArch64,
    }
}
