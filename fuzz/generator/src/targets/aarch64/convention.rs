//! AAPCS64, as far as registers go.

use mirdiff_mir::targets::aarch64::{CSR_AAPCS, Opcode};
use mirdiff_mir::{Opcode::AArch64, Target};

use crate::convention::{Carriers, Convention, banks};

pub(super) fn new() -> Convention {
    let registers = Target::AArch64.registers();
    let arguments = banks(registers, &registers.arguments);
    let (results, mask) = (arguments.clone(), CSR_AAPCS);
    let carriers = Carriers::Registers { arguments, results, mask, has_short_vectors: true };
    Convention { call: AArch64(Opcode::Call), ret: AArch64(Opcode::Return), carriers }
}
