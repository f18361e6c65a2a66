//! Jumps, calls and returns.

use cranelift_entity::EntityRef;
use mirdiff_mir::Block;
use mirdiff_mir::targets::x86::{EFLAGS, Info, Place as Where};

use super::{Operation, Step};
use crate::calls::Callee;
use crate::lower::Decoded;
use crate::primitives::{Op, Place};
use crate::targets::labels;
use crate::{Halt, Label};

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
            Operation::CallIf => return self.call_if(info),
            _ => {
                let callee = self.callee(info)?;
                return self.decoder.call(self.inst, callee, info.desc.uses.len());
            }
        }
        Ok(())
    }

    fn callee(&mut self, info: &Info) -> Decoded<Callee> {
        Ok(match info.inputs[0].place {
            Where::Imm(index, _) => {
                Callee::Direct(self.number(&self.operands[usize::from(index)])?)
            }
            _ => Callee::Indirect(self.inputs(info)?[0]),
        })
    }

    fn call_if(&mut self, info: &Info) -> Decoded {
        let (condition, is) = self.condition(info);
        let (not_taken, callee) = (self.skip_unless(condition, is), self.callee(info)?);
        self.decoder.call(self.inst, callee, info.desc.uses.len())?;

        // It also names the flags, and as a use and then a def each register that stays live if the
        // call is not made. Those are no arguments.
        let function = self.decoder.function;
        let defs = function.reg_operands(self.inst).filter(|(_, operand)| operand.is_def());
        let program = &mut self.decoder.program;
        let call = program.calls.last_mut().expect("just added");
        let mut arguments =
            program.labelled[call.arguments.start as usize..call.arguments.end as usize].to_vec();
        for kept in defs.filter_map(|(_, def)| def.phys()) {
            if let Some(last) = arguments.iter().rposition(|&(label, _)| label == Label::Reg(kept))
            {
                arguments.remove(last);
            }
        }
        arguments.retain(|&(label, _)| label != Label::Reg(EFLAGS));
        let start = program.labelled.len() as u32;
        program.labelled.extend(arguments);
        call.arguments = start..program.labelled.len() as u32;
        self.land(not_taken);
        Ok(())
    }

    /// Jumps ahead within this instruction, unless the condition is as `is` says. The target is
    /// numbered like a block, past those of the function, and [`Self::land`] gives it its place.
    pub(super) fn skip_unless(&mut self, condition: Place, is: bool) -> Block {
        let target = Block::new(self.decoder.function.block_capacity() + self.x86.inner_jumps);
        self.x86.inner_jumps += 1;
        self.decoder.jump_if(condition, !is, target);
        target
    }

    pub(super) fn land(&mut self, target: Block) {
        self.decoder.code.keep_result();
        self.decoder.program.block_starts[target] = self.decoder.code.ops.len() as u32;
    }
}
