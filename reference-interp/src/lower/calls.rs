//! Lowers calls and returns that pass their values in registers.

use std::ops::Range;

use mirdiff_mir::{Inst, Operand, PhysReg, Reg, RegMask, RegOperand, Symbol, SymbolKind, Traits};

use super::{Decoded, Decoder, NO_SEMANTICS};
use crate::Label;
use crate::calls::{Call, Callee};
use crate::frames::Frames;
use crate::primitives::integer::Integer;
use crate::primitives::{Op, Place, Word};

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
        let mut results = self.labelled_operands(inst, 0, true)?;
        let pad = function.landing_pad(inst);
        let thrown = pad.map(|pad| (pad, self.add_thrown_results(&mut results)));
        let is_tail = function.opcode(inst).is(Traits::RETURN);
        self.emit_call(Call { callee, arguments, results, mask, is_tail });
        if let Some((pad, [throws, exception, selector])) = thrown {
            let throws = self.code.with_number(Integer::Equal, throws.field(0, 2), 3);
            self.code.keep_result();
            for (&reg, value) in function.registers().results[0].iter().zip([exception, selector]) {
                let place = self.root(reg);
                let chosen = self.code.select(throws, value, place);
                self.code.fill(place, &[chosen]);
            }
            if let Some([pointer, at_label]) = self.unwound_stack_pointer() {
                let chosen = self.code.select(throws, at_label, pointer);
                self.code.fill(pointer, &[chosen]);
            }
            self.jump_if(throws, true, pad);
        }
        Ok(())
    }

    /// The stack pointer of a frame that is laid out, and what the unwinder sets it to. That drops the
    /// arguments that were pushed since the call's first label; MIR does not print their size.
    pub(super) fn unwound_stack_pointer(&mut self) -> Option<[Place; 2]> {
        let is_laid_out = self.function.frame.is_laid_out;
        let pointer = self.root(self.function.registers().stack_pointer.filter(|_| is_laid_out)?);
        let first = self.first_stack_pointer().into();
        let at_label =
            *self.stack_at_label.get_or_insert_with(|| self.code.variable(pointer.bits(), first));
        Some([pointer, at_label])
    }

    /// Adds to the results of a call whether it throws, and what.
    fn add_thrown_results(&mut self, results: &mut Range<u32>) -> [Place; 3] {
        let ([exception, selector], bits) = (Label::THROWN, self.program.pointer_bits);
        results.end += 3;
        [(Label::THROWS, 8), (exception, bits), (selector, bits)].map(|(label, bits)| {
            let place = self.code.variable(bits, 0);
            self.program.labelled.push((label, place));
            place
        })
    }

    /// A function of the runtime that only new code names stands for some operation, which needs a model.
    pub(super) fn require_known_routine(&self, symbol: Symbol, address: u64) -> Decoded {
        const NEVER_CALLED: [&str; 2] = ["&__stack_chk_fail", "&_Unwind_Resume"];
        let data = self.function.context.symbol(symbol);
        let is_new = self.original.is_some_and(|old| old.layout.rights(address).is_none());
        if data.kind == SymbolKind::External
            && is_new
            && self.program.layout.routine(address).is_none()
            && !NEVER_CALLED.contains(&data.name.as_str())
        {
            return Err(format!("a call of `{}`, which has no model", &data.name[1..]));
        }
        Ok(())
    }

    /// Where frames are matched, the two functions may name different parts of one register. So results go
    /// by the whole register, and new code shows each part that the original names anywhere.
    fn push_register(&mut self, reg: PhysReg, is_result: bool, operand: RegOperand) {
        let (registers, place) = (self.function.registers(), self.place(operand));
        let root = registers.regs[reg].root;
        if is_result {
            let label = if registers.regs[reg].offset == 0 { root } else { reg };
            return self.program.labelled.push((Label::Reg(label), place));
        }
        self.program.labelled.push((Label::Reg(reg), place));
        if self.code.is_original {
            if !self.program.named_registers.contains(&reg) {
                self.program.named_registers.push(reg);
            }
            return;
        }
        for other in self.program.named_registers.clone() {
            if other != reg && registers.regs[other].root == root {
                let place = self.physical(other);
                self.program.labelled.push((Label::Reg(other), place));
            }
        }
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
                Reg::Physical(reg) if function.registers().regs[reg].reserved => continue,
                Reg::Physical(reg) if self.program.frames == Frames::Matched => {
                    self.push_register(reg, defs, operand);
                    continue;
                }
                Reg::Physical(reg) => Label::Reg(reg),
                Reg::Virtual(reg) if function.vreg(reg).ty.is_some_and(|ty| ty.is_vector()) => {
                    return Err("a generic vector is passed directly".into());
                }
                Reg::Virtual(_) => Label::Index(positions.next().unwrap_or_default()),
                Reg::None => continue,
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
