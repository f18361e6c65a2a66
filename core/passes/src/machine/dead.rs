//! Tightening loose ranges, and deleting the instructions that then turn out to be dead.

use mirdiff_mir::{Inst, Reg, RegFlags, RegOperand, VReg};
use smallvec::SmallVec;

use super::{Code, LIGHT, Lapse, physical};

impl Code<'_> {
    /// Deletes `inst` if it has no effects and nothing reads its results.
    pub fn delete_if_dead(&mut self, inst: Inst) -> bool {
        if !self.is_dead(inst) {
            return false;
        }
        let slot = self.slot(inst);
        for index in 0..self.f.operands(inst).len() {
            let Some(operand) = self.f.operands(inst)[index].as_reg() else { continue };
            let Some(reg) = operand.vreg() else { continue };
            if operand.is_def() {
                let mut range = self.live.take(self.f, reg);
                range.remove_dead_def(slot);
                self.live.set(reg, range);
            }
            if operand.reads() {
                self.loosen(reg);
            }
        }
        self.remove(inst);
        true
    }

    pub fn is_dead(&self, inst: Inst) -> bool {
        let f = &*self.f;
        let is_unread = |def: RegOperand| match def.reg {
            Reg::Virtual(reg) => self.range(reg).value_out_of(self.slot(inst)).is_none(),
            Reg::Physical(reg) => {
                def.flags.contains(RegFlags::DEAD)
                    || self.regs.regs[reg].bits == 0
                    || self.lapses(Lapse::DeletesLiveSideDef)
            }
            Reg::None => true,
        };
        f.has_inst(inst)
            && f.reg_operands(inst).all(|(_, operand)| !operand.is_def() || is_unread(operand))
            && (!f.has_effects(inst) || self.lapses(Lapse::DeletesEffects))
            && !physical::is_prologue(f, inst)
    }

    /// Tightens the small loose ranges and deletes what dies, transitively. Returns the number of
    /// instructions deleted.
    pub fn tighten(&mut self) -> usize {
        let mut deleted = 0;
        while let Some(reg) = self.loose.pop() {
            if !self.states[reg].is_loose {
                continue;
            } else if self.operand_count(reg) + self.live.known_size(reg) > LIGHT {
                self.postponed.push(reg);
            } else {
                deleted += self.tighten_one(reg);
            }
        }
        deleted
    }

    /// Whether any range is loose.
    pub fn has_loose_ranges(&self) -> bool {
        self.loose.iter().chain(&self.postponed).any(|&reg| self.states[reg].is_loose)
    }

    /// As [`Self::tighten`], with the large ranges too, as far as the budget goes.
    pub fn tighten_all(&mut self) -> usize {
        let mut deleted = self.tighten();
        for reg in std::mem::take(&mut self.postponed) {
            if self.states[reg].is_loose && self.afford(self.weight(reg)) {
                deleted += self.tighten_one(reg) + self.tighten();
            }
        }
        deleted
    }

    fn tighten_one(&mut self, reg: VReg) -> usize {
        self.make_exact(reg);
        let range = self.range(reg);
        let unread = range.segments().filter(|segment| segment.end == segment.start.dead());
        let defs: SmallVec<[Inst; 4]> =
            unread.filter_map(|segment| range.def(segment.value).inst).collect();
        defs.into_iter().filter(|&inst| self.delete_if_dead(inst)).count()
    }

    /// Tightens the range of `reg`, whatever it costs, and deletes nothing.
    pub fn make_exact(&mut self, reg: VReg) {
        if std::mem::take(&mut self.states[reg].is_loose) {
            self.states[reg].has_sound_debug_uses = false;
            self.live.invalidate(reg);
            self.note_edit(reg);
        }
    }
}
