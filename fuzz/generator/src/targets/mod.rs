//! What differs by target. Each has a folder, and this is the only other file that names them.

mod aarch64;
mod wasm;
mod x86;

use mirdiff_mir::{Function, Stage, Target};

use crate::convention::Convention;
use crate::{Recipe, Source};

/// The flag is `is_native`.
pub(crate) type Generator = fn(Recipe, Source<'_>, bool) -> Function;

/// Enough for generic code. Selected code also implements the hooks of `builder` and `flow`.
pub(crate) trait Hooks {
    fn convention(&self) -> Convention;
    /// Whether generic code has `i32` and `f32` in place of `s32`, in the releases that can.
    fn has_typed_scalars(&self) -> bool;
    /// What makes selected code at `stage`, if anything does. Native code leaves out all that a
    /// processor could not run, or would run to another result than the interpreter.
    fn selected(&self, stage: Stage, is_native: bool) -> Option<Generator>;
}

pub(crate) fn hooks(target: Target) -> &'static dyn Hooks {
    match target {
        Target::X86_64 => &x86::X86,
        Target::Wasm32 => &wasm::Wasm,
        Target::AArch64 => &aarch64::AArch64,
    }
}
