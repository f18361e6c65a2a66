//! The lowering of each target's own instructions.

mod aarch64;
mod labels;
mod protector;
mod shared;
mod wasm;
mod x86;

use mirdiff_mir::text::Unsupported;
use mirdiff_mir::{Function, Inst, Target};

use crate::Program;
use crate::lower::{Decoded, Decoder, Side};

/// What a target provides. A value of it is the target's state while one function is lowered.
pub(crate) trait Lowering {
    fn new(function: &Function) -> Self;

    /// Called on every instruction, in the order of the layout. [`shared::instruction`] has those that no
    /// target owns.
    fn instruction(&mut self, decoder: &mut Decoder<'_>, inst: Inst) -> Decoded;
}

pub(crate) fn lower(
    function: &Function,
    side: Side<'_>,
    is_watched: bool,
) -> Result<Program, Unsupported> {
    match function.target() {
        Target::X86_64 => Decoder::decode::<x86::X86>(function, side, is_watched),
        Target::Wasm32 => Decoder::decode::<wasm::Wasm>(function, side, is_watched),
        Target::AArch64 => Decoder::decode::<aarch64::AArch64>(function, side, is_watched),
    }
}
