//! AArch64: calls, returns, and the instructions of its own that LLVM puts into generic code.

mod arithmetic;

use mirdiff_mir::{Function, Inst, Opcode};

use super::{Lowering, shared};
use crate::generic::Generic;
use crate::lower::{Decoded, Decoder};

pub(super) struct AArch64;

impl Lowering for AArch64 {
    fn new(_: &Function) -> Self {
        Self
    }

    fn instruction(&mut self, decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
        shared::check_bundle(decoder.function, inst)?;
        if let Some(lowered) = shared::instruction(decoder, inst, shared::stack_register) {
            return lowered;
        }
        match decoder.function.opcode(inst) {
            opcode @ Opcode::AArch64(own) if !opcode.desc().defs.is_empty() => {
                let operands = decoder.function.operands(inst);
                arithmetic::lower(&mut Generic::new(decoder, inst), own, operands)
            }
            _ => decoder.call_or_return(inst),
        }
    }
}
