//! Jumps, calls and returns.

use mirdiff_mir::targets::x86::{Info, Place as Where};

use super::{Operation, Step};
use crate::Halt;
use crate::calls::Callee;
use crate::lower::Decoded;
use crate::primitives::Op;
use crate::targets::labels;

impl Step<'_, '_> {
    pub(super) fn control(&mut self, info: &Info) -> Decoded {
        let block = self.operands.first().and_then(|operand| operand.as_block());
        match info.op {
            Operation::Return => return self.decoder.call_or_return(self.inst),
            Operation::Trap => self.decoder.code.emit(Op::Halt(Halt::Trapped)),
            Operation::Jump => self.decoder.code.emit(Op::Jump(block.expect("verified"))),
            Operation::JumpIf => {
                let (condition, is) = self.condition(info);
                self.decoder.jump_if(condition, is, block.expect("verified"));
            }
            Operation::JumpIndirect => {
                let label = self.inputs(info)?[0];
                labels::jump_to_address(self.decoder, self.inst, label);
            }
            _ => {
                let callee = match info.inputs[0].place {
                    Where::Imm(index, _) => {
                        Callee::Direct(self.number(&self.operands[usize::from(index)])?)
                    }
                    _ => Callee::Indirect(self.inputs(info)?[0]),
                };
                return self.decoder.call(self.inst, callee, info.desc.uses.len());
            }
        }
        Ok(())
    }
}
