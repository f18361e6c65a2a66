//! The calling convention of each target. This is the one file that lists them.

mod aarch64;
mod wasm;
mod x86;

use mirdiff_mir::Target;

use crate::convention::Convention;

pub(crate) fn convention(target: Target) -> &'static dyn Convention {
    match target {
        Target::X86_64 => &x86::SystemV,
        Target::Wasm32 => &wasm::Basic,
        Target::AArch64 => &aarch64::Aapcs,
    }
}
