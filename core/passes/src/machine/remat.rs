//! Rematerialization: repeating the instruction that made a value, in place of a copy of it.

use mirdiff_mir::{Inst, MemOperand, Operand, Reg, RegFlags, RegOperand, Traits, VReg};
use smallvec::SmallVec;

use super::{Code, Lapse, physical};
use crate::Remat;

/// What becomes of the physical registers that the repeated instruction writes in passing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SideDefs {
    None,
    /// They are not live there.
    Dead,
    /// They are, and another opcode leaves them alone.
    Avoided,
}

impl Code<'_> {
    /// The result of `original`, if the instruction is of a kind that can be repeated.
    pub fn repeatable_result(&self, original: Inst, scope: Remat) -> Option<RegOperand> {
        let f = &*self.f;
        let traits = f.opcode(original).desc().traits;
        let is_worthwhile = match scope {
            Remat::None => false,
            Remat::Cheap => traits.contains(Traits::CHEAP),
            Remat::All => true,
        };
        if !is_worthwhile || !traits.contains(Traits::REMATERIALIZABLE) || f.has_effects(original) {
            return None;
        }
        let result = f.operands(original)[0].as_reg()?;
        let is_whole = !result.reads() || self.lapses(Lapse::RepeatsPartialDef);
        let reads_constants = f.mem_operands(original).iter().all(MemOperand::is_invariant_load)
            || self.lapses(Lapse::RepeatsMutableLoad);
        (f.def_count(original) == 1 && is_whole && reads_constants).then_some(result)
    }

    /// Whether `original` would give the same result in the place of `copy`, and harm nothing. It
    /// must not read `except`.
    pub fn can_repeat(&self, original: Inst, copy: Inst, except: VReg) -> Option<SideDefs> {
        let f = &*self.f;
        let mut side_defs = SideDefs::None;
        for (_, operand) in f.reg_operands(original).skip(1) {
            match (operand.reg, operand.is_def()) {
                (Reg::None, _) => {}
                (Reg::Physical(reg), _) if physical::is_constant(f, reg) => {}
                (Reg::Virtual(reg), false) if reg != except && operand.reads() => {
                    let [then, now] =
                        [original, copy].map(|inst| self.range(reg).value_into(self.slot(inst)));
                    if then? != now? && !self.lapses(Lapse::RepeatsWithOtherInputs) {
                        return None;
                    }
                }
                (Reg::Physical(reg), true) => {
                    let is_live =
                        physical::is_live_after(f, copy, reg, physical::written_lanes(f, reg));
                    if is_live && !self.lapses(Lapse::RepeatsOverSideDef) {
                        let opcode = f.opcode(original);
                        opcode.without_side_defs()?;
                        if !opcode.desc().implicit_defs.contains(&reg) {
                            return None;
                        }
                        side_defs = SideDefs::Avoided;
                    } else if side_defs == SideDefs::None {
                        side_defs = SideDefs::Dead;
                    }
                }
                _ => return None,
            }
        }
        Some(side_defs)
    }

    /// Turns `copy` into a repeat of `original` that writes `result`. The instruction keeps its
    /// identity and its slot, so the range of the result stays right.
    pub fn repeat(
        &mut self,
        original: Inst,
        copy: Inst,
        result: RegOperand,
        side_defs: SideDefs,
        more: &[Operand],
    ) {
        let mut operands = SmallVec::<[Operand; 8]>::from_slice(self.f.operands(original));
        for operand in &mut operands {
            if let Operand::Reg(operand) = operand {
                operand.flags.set(RegFlags::DEAD, operand.is_def());
                operand.flags.remove(RegFlags::KILLED);
            }
        }
        operands[0] = Operand::Reg(result);
        operands.extend_from_slice(more);
        let mem: SmallVec<[MemOperand; 1]> = self.f.mem_operands(original).into();

        self.count_operands(copy, -1);
        self.f.set_opcode(copy, self.f.opcode(original));
        self.f.set_flags(copy, self.f.flags(original));
        self.f.set_operands(copy, &operands);
        self.f.set_mem_operands(copy, &mem);
        if side_defs == SideDefs::Avoided {
            self.f.drop_side_defs(copy);
        }
        self.count_operands(copy, 1);
    }
}
