//! Inline asm is an opaque, deterministic function of its text and its operands.
//!
//! Its results are hashes of its inputs, and so is the edge that an `INLINEASM_BR` takes. One with
//! side effects is also an event, like a call.

use mirdiff_mir::{AsmKind, Operand, Reg, RegFlags, RegOperand, StackKind};

use super::Step;
use super::operands::Dest;
use crate::calls::Opaque;
use crate::hash;
use crate::lower::Decoded;
use crate::primitives::integer::{Integer, Sign};
use crate::primitives::{Op, Place};

const HAS_SIDE_EFFECTS: i64 = 1;

impl Step<'_, '_> {
    pub(super) fn inline_asm(&mut self) -> Decoded {
        let (function, operands) = (self.decoder.function, self.operands);
        let [Operand::Symbol(text), Operand::Imm(options), ..] = *operands else {
            unreachable!("verified")
        };
        let mut asm = Opaque {
            identity: hash::of_name(&function.context.symbol(text.symbol).name),
            has_effects: options & HAS_SIDE_EFFECTS != 0,
            inputs: Vec::new(),
            results: Vec::new(),
            digest: self.decoder.code.variable(64, 0),
        };
        let (mut end, mut dests) = (AsmKind::FIRST_GROUP, Vec::new());
        for group in function.asm_groups(self.inst) {
            end = group.operands.end;
            if group.kind == AsmKind::Memory {
                asm.inputs.push(self.asm_address(&operands[group.operands])?);
                continue;
            }
            for index in group.operands {
                match operands[index] {
                    Operand::Reg(reg) if reg.is_def() => {
                        dests.extend(self.asm_result(&mut asm, index, reg, group.kind))
                    }
                    Operand::Reg(reg) => {
                        // How much of an `xmm` register counts is not written down, and its class may change.
                        let place = self.decoder.place(reg);
                        asm.inputs.push(if self.is_general(reg) {
                            place
                        } else {
                            place.field(0, place.bits().min(32))
                        });
                    }
                    Operand::Block(_) => {}
                    other => asm.identity = hash::mix(asm.identity, self.number(&other)?),
                }
            }
        }
        let (digest, results) = (asm.digest, asm.results.clone());
        self.decoder.code.emit(Op::Opaque(self.decoder.program.opaques.len() as u32));
        self.decoder.program.opaques.push(asm);
        for (to, result) in dests.into_iter().zip(results) {
            let rest = self.decoder.code.undefined(to.bits - result.bits());
            let value = self.decoder.code.concat(&[result, rest]);
            self.write(to, value);
        }
        self.extra_defs(end);

        let targets: Vec<_> = function.branch_targets(self.inst).collect();
        for (edge, &target) in (0..).zip(&targets) {
            let taken = self.decoder.code.with_number(
                Integer::Rem(Sign::Unsigned),
                digest,
                targets.len() as u128 + 1,
            );
            let is_taken = self.decoder.code.with_number(Integer::Equal, taken, edge);
            self.decoder.jump_if(is_taken, true, target);
        }
        Ok(())
    }

    fn asm_address(&mut self, operands: &[Operand]) -> Decoded<Place> {
        if let Some(&Operand::Stack(slot)) = operands.first()
            && self.decoder.function.frame.stack[slot].kind == StackKind::Spill
        {
            return Err("a spill slot as an operand of inline asm has no model".into());
        }
        let (base, offset) = self.sum(operands)?;
        Ok(self.decoder.code.with_number(Integer::Add, base, offset.into()))
    }

    /// Adds a result with the bits that the asm computes of a def. Any more of its place are undefined.
    fn asm_result(
        &mut self,
        asm: &mut Opaque,
        index: usize,
        def: RegOperand,
        kind: AsmKind,
    ) -> Option<Dest> {
        let (function, is_clobber) = (self.decoder.function, kind == AsmKind::Clobber);
        if def.reg == Reg::None
            || is_clobber && def.phys().is_some_and(|reg| function.registers().regs[reg].reserved)
        {
            return None;
        }
        let place = self.decoder.place(def);
        asm.results.push(self.decoder.code.variable(if is_clobber { 0 } else { place.bits() }, 0));
        // It may be written before the inputs are read. LLVM goes by the flag, not by the group's kind.
        if !is_clobber
            && def.flags.contains(RegFlags::EARLY_CLOBBER)
            && function.ties(self.inst).all(|(tied, _)| tied != index)
        {
            self.decoder.code.forget(place);
        }
        Some(self.dest(index, u32::MAX))
    }
}
