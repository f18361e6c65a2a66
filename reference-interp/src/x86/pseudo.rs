//! The pseudo-instructions that move values between registers, and the implicit defs and call masks
//! that any instruction may carry beyond those of its opcode.

use mirdiff_mir::targets::x86::EFLAGS;
use mirdiff_mir::{Inst, Opcode, Operand, RegOperand};

use super::Op;
use crate::decode::{Decoded, Decoder};
use crate::program::{Place, Slot};

impl Decoder<'_> {
    pub(super) fn pseudo(&mut self, inst: Inst) -> Decoded {
        let function = self.function;
        let operands = function.operands(inst);
        let explicit = operands
            .iter()
            .take_while(|operand| operand.as_reg().is_some_and(|reg| !reg.is_implicit()))
            .count();
        let source = operands.iter().filter_map(Operand::as_reg).find(|operand| !operand.is_def());
        let defines_virtual = function.def_count(inst) == 1 && operands[0].as_vreg().is_some();
        match (function.opcode(inst), source) {
            (Opcode::InlineAsm | Opcode::InlineAsmBr, _) => return self.inline_asm(inst),
            (Opcode::Copy | Opcode::SubregToReg, Some(source)) => self.copy(inst, source)?,
            (Opcode::Kill, Some(source)) if defines_virtual => self.copy(inst, source)?,
            // Between physical registers it emits no code, and only changes what counts as live.
            (Opcode::Kill, _)
                if operands.iter().all(|op| !op.is_def() || op.as_vreg().is_none()) =>
            {
                return Ok(());
            }
            (Opcode::ImplicitDef, _) => {
                let to = self.dest(inst, 0, 128);
                let bits = if to.loses_rest { u128::MAX } else { to.place.mask() };
                self.forget(to.place.slot, bits, true);
            }
            _ => return Err("the opcode has no semantics".into()),
        }
        self.extra_defs(inst, explicit);
        Ok(())
    }

    fn copy(&mut self, inst: Inst, source: RegOperand) -> Decoded {
        let function = self.function;
        let def = function.operands(inst)[0].as_reg().expect("verified");
        if [def, source].iter().any(|operand| operand.phys() == Some(EFLAGS)) {
            return Err("a copy of the flags has no model".into());
        }
        let from = self.place(source);
        let mut to = self.dest(inst, 0, from.bits.into());
        let part = function.operands(inst).iter().find_map(|operand| match operand {
            Operand::SubRegIndex(sub) => Some(&function.registers().sub_regs[*sub]),
            _ => None,
        });
        to.place.offset += part.map_or(0, |part| part.offset as u8);
        if from.bits == 32 && self.is_general(source) && self.is_general(def) && to.place.bits >= 32
        {
            (to.place.bits, to.loses_rest) = (64, false);
            self.emit(Op::CopyHalf { to, from: from.slot });
        } else if from.bits == 32 && self.is_general(def) && to.place.bits == 64 {
            self.emit(Op::CopyAcross { to, from });
        } else {
            let bits = from.bits.min(self.place(def).bits);
            self.emit(Op::Move { to, from: Place { bits, ..from } });
        }
        Ok(())
    }

    pub(super) fn forget(&mut self, slot: Slot, bits: u128, junk: bool) {
        self.emit(Op::Forget { slot, bits: [bits as u64, (bits >> 64) as u64], junk });
    }

    /// Decodes the masks and the added implicit defs among the operands from `first` on.
    pub(super) fn extra_defs(&mut self, inst: Inst, first: usize) {
        let function = self.function;
        let (operands, desc) = (function.operands(inst), function.opcode(inst).desc());
        for operand in &operands[first..] {
            match *operand {
                Operand::RegMask(mask) => {
                    self.masks.push(mask);
                    self.emit(Op::Clobber(mask));
                }
                Operand::Reg(def)
                    if def.is_def()
                        && def.phys().is_none_or(|reg| {
                            !desc.implicit_defs.contains(&reg)
                                && !function.registers().regs[reg].reserved
                        }) =>
                {
                    self.extra_def(inst, def)
                }
                _ => {}
            }
        }
    }

    /// An implicit def writes nothing by itself. It gives up the bits that the instruction neither
    /// computes nor reads. Beside a real result in the same register they are not disturbed.
    fn extra_def(&mut self, inst: Inst, def: RegOperand) {
        let function = self.function;
        let place = self.place(def);
        let (mut lost, mut has_result) = (place.mask(), false);
        for (index, other) in function.reg_operands(inst) {
            let is_real = !other.is_implicit()
                || other
                    .phys()
                    .is_some_and(|reg| function.opcode(inst).desc().implicit_defs.contains(&reg));
            if self.place(other).slot != place.slot {
                continue;
            }
            if other.is_def() && is_real {
                lost &= !self.dest(inst, index, 128).place.mask();
                has_result = true;
            } else if other.is_implicit() && !other.is_def() {
                lost &= !self.place(other).mask();
            }
        }
        if lost != 0 && place.slot != Slot::ZERO {
            self.forget(place.slot, lost, !has_result);
        }
    }
}
