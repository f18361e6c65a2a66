//! Jumps, calls and returns.

use mirdiff_mir::targets::x86::{Info, Place as Where};

use super::operands::FIRST_LABEL;
use super::{Operation, Step};
use crate::Halt;
use crate::calls::Callee;
use crate::lower::Decoded;
use crate::primitives::Op;
use crate::primitives::integer::Integer;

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
                let index = self.decoder.code.with_number(Integer::Sub, label, FIRST_LABEL.into());
                let blocks: Vec<_> =
                    self.decoder.function.frame.jump_tables.values().flatten().copied().collect();
                self.decoder.jump_table(index, &blocks, false);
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
