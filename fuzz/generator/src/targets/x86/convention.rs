//! The System V convention, as far as registers go.

use mirdiff_mir::Target;
use mirdiff_mir::targets::x86::{CSR_64, Opcode, RAX, RCX, RDX, XMM0};

use crate::convention::{Carriers, Convention, banks};

pub(super) fn new() -> Convention {
    let registers = Target::X86_64.registers();
    let xmm1 = registers.find_reg("xmm1").expect("a register");
    let arguments = banks(registers, &registers.arguments);
    let results = banks(registers, &[vec![RAX, RDX, RCX], vec![XMM0, xmm1]]);
    let carriers =
        Carriers::Registers { arguments, results, mask: CSR_64, has_short_vectors: false };
    Convention { call: Opcode::CALL.into(), ret: Opcode::RET.into(), carriers }
}
