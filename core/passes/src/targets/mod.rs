//! What the passes need to know of each target. This is the one file that lists them.

mod aarch64;
mod wasm;
mod x86;

use std::ops::Range;

use mirdiff_mir::{Function, Inst, Opcode, PhysReg, Target, Ty};
pub(crate) use wasm::stackifier;

/// The default comes first in each list.
pub(crate) const WITH_GENERIC_CODE: &[Target] = &[Target::X86_64, Target::Wasm32, Target::AArch64];
pub(crate) const WITH_SELECTED_CODE: &[Target] = &[Target::X86_64, Target::Wasm32];

/// No hook has a default, so one that is missing is a compile error.
pub(crate) trait Hooks {
    /// Whether `op` is selected directly, where `ty` is that of its first register. This is asked
    /// only of the opcodes on which targets differ: `combiner::legality` lists them.
    fn selects(&self, op: Opcode, ty: Ty) -> bool;
    /// The widths of the scalars that arithmetic works on.
    fn integer_widths(&self) -> &'static [u32];
    /// The widths of the vectors that fit a register.
    fn vector_widths(&self) -> &'static [u32];
    /// Whether a load or store of `bytes` can add `offset` to its base for free.
    fn folds_into_access(&self, offset: i128, bytes: u32) -> bool;
    /// The offsets that an access can add to its base, writing the sum back. Empty if none can.
    fn index_steps(&self) -> Range<i128>;

    /// Whether reading `reg` in an address gives the same result anywhere.
    fn is_constant(&self, reg: PhysReg) -> bool;
    /// Whether `inst` must stay ahead of all ordinary instructions of its block.
    fn is_prologue(&self, function: &Function, inst: Inst) -> bool;
}

#[inline]
pub(crate) fn hooks(function: &Function) -> &'static dyn Hooks {
    match function.target() {
        Target::X86_64 => &x86::Model,
        Target::Wasm32 => &wasm::Model,
        Target::AArch64 => &aarch64::Model,
    }
}
