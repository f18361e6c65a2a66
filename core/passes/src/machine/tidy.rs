//! What an edited register needs at the end: true flags and debug values, and one name for each
//! connected piece of its range.

use cranelift_entity::EntityRef;
use mirdiff_mir::{OperandRef, Reg, RegFlags, VReg};
use smallvec::{SmallVec, smallvec};

use super::{Code, Lapse};
use crate::analysis::{Def, LiveRange, Segment, Value};

type OperandList = SmallVec<[OperandRef; 16]>;

impl Code<'_> {
    /// Every operand that names `reg`, defs first.
    pub fn operand_list(&self, reg: VReg) -> OperandList {
        let mut list = OperandList::new();
        self.f.defs(reg).chain(self.f.uses(reg)).for_each(|at| list.push(at));
        list
    }

    /// The registers that were edited and are still in use.
    pub fn edited_regs(&self) -> Vec<VReg> {
        let is_named = |reg| self.f.defs(reg).chain(self.f.uses(reg)).next().is_some();
        self.f.vregs().filter(|&reg| self.edited_since(reg, 1) && is_named(reg)).collect()
    }

    /// Makes the debug value at `at` undefined.
    pub fn drop_debug_use(&mut self, at: OperandRef) {
        self.f
            .edit_reg(at.inst, at.index, |operand| (operand.reg, operand.sub) = (Reg::None, None));
    }

    /// Makes the debug values of `reg` undefined where it is not live, since it may come to hold
    /// something else there.
    pub fn drop_stale_debug_uses(&mut self, reg: VReg) {
        if self.has_debug_insts
            && !std::mem::replace(&mut self.states[reg].has_sound_debug_uses, true)
        {
            for at in self.operand_list(reg) {
                if self.is_debug(at.inst)
                    && self.range(reg).value_into(self.slot(at.inst)).is_none()
                {
                    self.drop_debug_use(at);
                }
            }
        }
    }

    /// Drops the `killed` flags of `reg`, and sets its `dead` flags from its range. Unreachable code
    /// can be left reading a register that has no def, and such a read becomes `undef`.
    pub fn refresh_flags(&mut self, reg: VReg) {
        self.make_exact(reg);
        self.states[reg].has_sound_debug_uses = false;
        self.drop_stale_debug_uses(reg);
        let has_def = self.f.defs(reg).next().is_some();
        for at in self.operand_list(reg) {
            let operand = self.operand(at);
            let mut flags = operand.flags;
            if !has_def && !self.live.cfg.is_reachable(self.f.block_of(at.inst)) {
                flags |= RegFlags::UNDEF;
            }
            if operand.is_def() {
                flags.set(
                    RegFlags::DEAD,
                    self.range(reg).value_out_of(self.slot(at.inst)).is_none(),
                );
            } else if !self.lapses(Lapse::KeepsKills) {
                flags.remove(RegFlags::KILLED);
            }
            if flags != operand.flags {
                self.f.edit_reg(at.inst, at.index, |operand| operand.flags = flags);
            }
        }
    }

    /// Unbinds the function's live-in registers from virtual ones that no longer copy them.
    pub fn refresh_live_ins(&mut self) {
        for index in 0..self.f.live_ins.len() {
            let bound = self.f.live_ins[index].1;
            self.f.live_ins[index].1 = bound.filter(|&reg| self.f.defs(reg).next().is_some());
        }
    }

    /// Gives every connected piece of the range of `reg` but the first a new register, and returns
    /// those.
    pub fn separate_pieces(&mut self, reg: VReg) -> SmallVec<[VReg; 4]> {
        let Some(pieces) = self.find_pieces(reg) else { return SmallVec::new() };
        let range = self.live.take(self.f, reg);
        let mut names: SmallVec<[Option<usize>; 16]> = smallvec![None; range.value_capacity()];
        let mut renumbered: SmallVec<[Option<Value>; 16]> = smallvec![None; range.value_capacity()];
        let mut parts = SmallVec::<[(VReg, LiveRange); 4]>::new();
        for segment in range.segments() {
            let index = *names[pieces.leader(segment.value).index()].get_or_insert_with(|| {
                let name = if parts.is_empty() { reg } else { self.add_reg(self.class(reg)) };
                parts.push((name, LiveRange::default()));
                parts.len() - 1
            });
            let part = &mut parts[index].1;
            let value = *renumbered[segment.value.index()]
                .get_or_insert_with(|| part.add_value(range.def(segment.value)));
            part.push(Segment { value, ..segment });
        }
        for at in self.operand_list(reg) {
            let slot = self.slot(at.inst);
            // An `undef` input follows the def, as it may be tied to it.
            let value = match self.operand(at) {
                operand if operand.is_def() || operand.is_undef() => range.value_defined_at(slot),
                _ => range.value_into(slot),
            };
            let index = value.and_then(|value| names[pieces.leader(value).index()]);
            if let Some(index @ 1..) = index {
                self.retarget(at, parts[index].0);
            }
        }
        let names = parts.iter().skip(1).map(|&(name, _)| name).collect();
        parts.into_iter().for_each(|(name, part)| self.live.set(name, part));
        names
    }

    /// The range of `reg` with the values of each piece fused, if there are several pieces.
    fn find_pieces(&self, reg: VReg) -> Option<LiveRange> {
        let range = self.range(reg);
        range.values().nth(1)?;
        let mut pieces = range.clone();
        for value in range.values() {
            let Def { slot, inst } = range.def(value);
            if let Some(inst) = inst {
                let is_partial = self.operands_of(inst, reg).any(|op| op.is_def() && op.reads());
                let is_linked = if is_partial {
                    !self.lapses(Lapse::SeparatesPartialDef)
                } else {
                    self.f
                        .ties(inst)
                        .any(|(def, _)| self.f.operands(inst)[def].as_vreg() == Some(reg))
                };
                if is_linked && let Some(earlier) = range.value_into(slot) {
                    pieces.fuse(value, earlier);
                }
            } else {
                let block = self.live.slots.block_at(self.f, slot);
                let skipped = if self.lapses(Lapse::SeparatesPhi) { 1 } else { 0 };
                for &from in self.live.cfg.predecessors(block).iter().skip(skipped) {
                    let input = range.value_before(self.live.slots.span(self.f, from).end);
                    input.into_iter().for_each(|input| pieces.fuse(value, input));
                }
            }
        }
        let first = pieces.segments().next()?.value;
        let is_connected = pieces.segments().all(|segment| segment.value == first);
        (!is_connected).then_some(pieces)
    }
}
