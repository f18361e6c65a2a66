//! The x86-64 model: the integer instruction set, scalar floats and most of SSE2.
//!
//! [`table`] lists each operation once, with its widths and forms, and [`family`] multiplies them
//! out. Every resulting opcode has an [`Info`]: the operation, and where its inputs and its result
//! are. The interpreter and the generator work from that, and know no opcode by name.

mod family;
mod info;
mod opcode;
mod packed;
mod registers;
mod runtime;
mod table;
mod text;
mod verify;

pub use info::{ImmKind, Info, Op, Packed, Place, Slot};
pub use opcode::Opcode;
pub use registers::*;

use super::{RegisterFile, hooks::Hooks};

pub(crate) struct Model;

impl Hooks for Model {
    const TRIPLE: &str = "x86_64-unknown-linux-gnu";
    const BIG_ENDIAN_TRIPLE: Option<&str> = None;
    const ARCHITECTURES: &[&str] = &["x86_64", "amd64"];
    const POINTER_BITS: u32 = 64;
    const ALLOCATES_REGISTERS: bool = true;
    const JUMP: Option<&str> = Some("JMP_1");

    #[inline]
    fn registers() -> &'static RegisterFile {
        &REGISTERS
    }

    fn own_opcodes() -> Vec<crate::Opcode> {
        Opcode::all().map(Into::into).collect()
    }
}
