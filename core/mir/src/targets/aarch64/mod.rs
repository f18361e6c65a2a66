//! A thin model of AArch64: what generic code needs to take arguments, call and return.

mod opcode;
mod registers;
mod table;
mod text;
mod verify;

pub use registers::*;
pub use table::Opcode;

use super::{RegisterFile, hooks::Hooks};

pub(crate) struct Model;

impl Hooks for Model {
    const TRIPLE: &str = "aarch64-unknown-linux-gnu";
    const BIG_ENDIAN_TRIPLE: Option<&str> = Some("aarch64_be-unknown-linux-gnu");
    const ARCHITECTURES: &[&str] = &["aarch64", "aarch64_be", "arm64"];
    const POINTER_BITS: u32 = 64;
    const ALLOCATES_REGISTERS: bool = true;
    const JUMP: Option<&str> = None;

    #[inline]
    fn registers() -> &'static RegisterFile {
        &REGISTERS
    }

    fn own_opcodes() -> Vec<crate::Opcode> {
        Opcode::all().map(Into::into).collect()
    }
}
