//! Numbered arguments, and results as operands.

use mirdiff_mir::Opcode::Wasm;
use mirdiff_mir::targets::wasm::{I32, I64, Opcode};

use crate::convention::{Carriers, Convention};

pub(super) fn new() -> Convention {
    let widths = [(I32, Wasm(Opcode::ARGUMENT_I32)), (I64, Wasm(Opcode::ARGUMENT_I64))];
    let carriers = Carriers::Operands(widths);
    Convention { call: Wasm(Opcode::CALL), ret: Wasm(Opcode::RETURN), carriers }
}
