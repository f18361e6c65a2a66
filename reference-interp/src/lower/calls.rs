//! Lowers calls and returns that pass their values in registers.

use std::ops::Range;

use mirdiff_mir::{Inst, Operand, Reg, RegMask, Traits};

use super::{Decoded, Decoder, NO_SEMANTICS};
use crate::Label;
use crate::calls::{Call, Callee};
use crate::primitives::{Op, Word};

impl Decoder<'_> {
    /// Decodes a return, or a call whose first input names the callee.
    pub fn call_or_return(&mut self, inst: Inst) -> Decoded {
        let function = self.function;
        let (opcode, first_input) = (function.opcode(inst), function.def_count(inst));
        if opcode.is(Traits::CALL) {
            let callee = match &function.operands(inst)[first_input] {
                Operand::Reg(reg) => Callee::Indirect(self.place(*reg)),
                symbol => Callee::Direct(self.address(symbol)?),
            };
            self.call(inst, callee, first_input + 1)
        } else if opcode.is(Traits::RETURN) {
            let start = self.labelled_operands(inst, 0, false)?.start;
            self.label_unnamed_results(function.block_of(inst));
            self.code.emit(Op::Return(start..self.program.labelled.len() as u32));
            Ok(())
        } else {
            Err(NO_SEMANTICS.into())
        }
    }

    /// Decodes a call whose arguments are the registers that it reads from operand `first` on.
    pub fn call(&mut self, inst: Inst, callee: Callee, first: usize) -> Decoded {
        let function = self.function;
        let mask = function.operands(inst).iter().find_map(|operand| match operand {
            Operand::RegMask(mask) => Some(*mask),
            _ => None,
        });
        let arguments = self.labelled_operands(inst, first, false)?;
        let results = self.labelled_operands(inst, 0, true)?;
        self.emit_call(Call {
            callee,
            arguments,
            results,
            mask,
            is_tail: function.opcode(inst).is(Traits::RETURN),
        });
        Ok(())
    }

    /// Makes the registers outside a mask undefined.
    pub fn clobber(&mut self, mask: RegMask) {
        self.masks.push(mask);
        self.code.emit(Op::Clobber(mask));
    }

    pub fn emit_call(&mut self, mut call: Call) {
        let address = if let Callee::Direct(address) = call.callee { Some(address) } else { None };
        call.mask = self.program.promises.mask(address, call.mask, self.code.is_original);
        self.masks.extend(call.mask);
        self.code.emit(Op::Call(self.program.calls.len() as u32));
        self.program.calls.push(call);
    }

    /// The defs, or the inputs, from operand `first` on, but for reserved registers.
    fn labelled_operands(&mut self, inst: Inst, first: usize, defs: bool) -> Decoded<Range<u32>> {
        let function = self.function;
        let start = self.program.labelled.len() as u32;
        let mut positions = 0..;
        for (_, operand) in function
            .reg_operands(inst)
            .filter(|&(index, operand)| index >= first && operand.is_def() == defs)
        {
            let label = match operand.reg {
                Reg::Physical(_) if self.program.exits.by_position && !defs => {
                    Label::Index(positions.next().unwrap_or_default())
                }
                Reg::Physical(reg) if !function.registers().regs[reg].reserved => Label::Reg(reg),
                Reg::Virtual(reg) if function.vreg(reg).ty.is_some_and(|ty| ty.is_vector()) => {
                    return Err("a generic vector is passed directly".into());
                }
                Reg::Virtual(_) => Label::Index(positions.next().unwrap_or_default()),
                Reg::Physical(_) | Reg::None => continue,
            };
            let place = self.place(operand);
            self.program.labelled.push((label, place));
        }
        Ok(start..self.program.labelled.len() as u32)
    }

    /// Works out what each call mask overwrites, now that all registers in use are known.
    pub(super) fn find_clobbers(&mut self) {
        let registers = self.function.registers();
        for &mask in &self.masks {
            let clobbers = &mut self.program.clobbers[mask];
            if !clobbers.is_empty() {
                continue;
            }
            for &(root, whole) in
                self.program.roots.iter().filter(|&&(root, _)| !registers.regs[root].reserved)
            {
                let preserved =
                    registers.masks[mask].preserved.iter().map(|&reg| &registers.regs[reg]);
                let kept = preserved.filter(|kept| kept.root == root);
                let kept = kept.flat_map(|kept| whole.field(kept.offset, kept.bits).pieces());
                let first = clobbers.len();
                clobbers.extend(whole.pieces().map(|piece| (piece.slot, Word::mask(piece.bits()))));
                for piece in kept {
                    for (_, lost) in
                        clobbers[first..].iter_mut().filter(|(slot, _)| *slot == piece.slot)
                    {
                        *lost &= !(Word::mask(piece.bits()) << piece.offset());
                    }
                }
            }
            clobbers.retain(|&(_, lost)| lost != 0);
        }
    }
}
