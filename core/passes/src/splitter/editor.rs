//! The operations that a split is made of: opening intervals, defining them from the parent, and
//! giving them spans of slots.
//!
//! An inserted copy reads the parent by name. Which interval that means is decided at the end, by
//! who owns the slot, as for any other operand. Each operation returns the slot at which ownership
//! changes hands.

use std::ops::Range;

use mirdiff_mir::{
    Block, Inst, LaneMask, Opcode, Operand, Position, RegFlags, RegOperand, SubReg, VReg,
};

use super::interference::Unit;
use super::summary::{SplitPoint, Use};
use super::{Fault, Rule, Splitter};
use crate::Mode;
use crate::analysis::{Def, Slot, Value};
use crate::machine::{lanes, physical};

/// An index into [`Edits::intervals`].
pub(super) type Interval = usize;
pub(super) const COMPLEMENT: Interval = 0;

#[derive(Clone, Copy)]
pub(super) struct IntervalData {
    pub reg: VReg,
    /// The interference that it must stay clear of.
    pub avoids: Option<Unit>,
}

pub(super) struct Owned {
    pub span: Range<Slot>,
    pub interval: Interval,
}

/// A def of an interval, and the parent's value that it stands for.
#[derive(Clone, Copy)]
pub(super) struct Mapped {
    pub interval: Interval,
    pub value: Value,
    pub def: Def,
}

/// The state of one split.
#[derive(Default)]
pub(super) struct Edits {
    pub mode: Option<Mode>,
    pub intervals: Vec<IntervalData>,
    /// Disjoint. The gaps belong to the complement.
    pub owned: Vec<Owned>,
    pub defs: Vec<Mapped>,
    /// Where the parent's segments say nothing of the new liveness: for a value in one interval,
    /// and for a rematerialized value in all.
    pub forced: Vec<(Interval, Value)>,
    pub rematerialized: Vec<Value>,
}

impl Edits {
    pub fn start(&mut self, parent: VReg, mode: Mode) {
        self.mode = Some(mode);
        self.intervals.clear();
        self.intervals.push(IntervalData { reg: parent, avoids: None });
        self.owned.clear();
        self.defs.clear();
        self.forced.clear();
        self.rematerialized.clear();
    }

    pub fn parent(&self) -> VReg {
        self.intervals[COMPLEMENT].reg
    }

    pub fn is_spilling(&self) -> bool {
        self.mode != Some(Mode::Partition)
    }

    /// The index of the span that holds `slot`, once the spans are sorted.
    pub fn span_at(&self, slot: Slot) -> Option<usize> {
        let index = self.owned.partition_point(|owned| owned.span.end <= slot);
        self.owned.get(index).is_some_and(|owned| owned.span.start <= slot).then_some(index)
    }

    pub fn owner(&self, slot: Slot) -> Interval {
        self.span_at(slot).map_or(COMPLEMENT, |index| self.owned[index].interval)
    }
}

impl Splitter<'_, '_> {
    pub(super) fn open_interval(&mut self, avoids: Option<Unit>) -> Interval {
        self.run.count(Rule::OpenInterval);
        let reg = self.code.add_reg(self.code.class(self.edits.parent()));
        self.edits.intervals.push(IntervalData { reg, avoids });
        self.edits.intervals.len() - 1
    }

    pub(super) fn use_span(&mut self, interval: Interval, span: Range<Slot>) {
        if !span.is_empty() {
            self.run.count(Rule::UseSpan);
            self.edits.owned.push(Owned { span, interval });
        }
    }

    /// Lets `interval` serve the uses after a back-copy too, while the complement is live as well.
    pub(super) fn overlap_span(&mut self, interval: Interval, span: Range<Slot>) {
        self.run.count(Rule::OverlapSpan);
        if !self.planted(Fault::OverlapUnforced) {
            let value = self.parent.range.value_at(span.start);
            self.edits.forced.extend(value.map(|value| (COMPLEMENT, value)));
        }
        self.use_span(interval, span);
    }

    /// Enters before `inst`, or at `limit` if that comes first.
    pub(super) fn enter_before(
        &mut self,
        interval: Interval,
        inst: Inst,
        limit: SplitPoint,
    ) -> Slot {
        let slot = self.code.slot(inst);
        let Some(value) = self.parent.range.value_into(slot) else { return slot };
        self.run.count(Rule::EnterBefore);
        match self.parent.range.value_before(limit.slot) {
            Some(earlier) if limit.slot < slot => self.define(interval, earlier, limit.position),
            _ => self.define(interval, value, Position::Before(inst)),
        }
    }

    pub(super) fn enter_after(&mut self, interval: Interval, inst: Inst) -> Slot {
        self.define_after(interval, inst, Rule::EnterAfter)
    }

    /// Enters at the last split point of `block`, and owns the rest of it.
    pub(super) fn enter_at_end(&mut self, interval: Interval, block: Block) -> Slot {
        let limit = self.last_split_point(block);
        let start = self.define_at(interval, limit, Rule::EnterAtEnd);
        self.use_span(interval, start..self.span(block).end);
        start
    }

    pub(super) fn leave_before(&mut self, point: SplitPoint) -> Slot {
        self.define_at(COMPLEMENT, point, Rule::LeaveBefore)
    }

    pub(super) fn leave_after(&mut self, last: Use) -> Slot {
        let keeps_value = !last.defines || self.planted(Fault::LeaveBeforeRedef);
        let value = self.parent.range.value_out_of(last.slot);
        let is_read = self.parent.range.value_into(last.slot).is_some();
        // A store before the last reader frees the register sooner.
        match value {
            Some(value) if self.edits.is_spilling() && keeps_value && is_read => {
                self.run.count(Rule::LeaveAfter);
                self.edits.forced.push((COMPLEMENT, value));
                self.define(COMPLEMENT, value, Position::Before(last.inst));
                if last.defines { last.slot.dead() } else { last.slot }
            }
            _ => self.define_after(COMPLEMENT, last.inst, Rule::LeaveAfter),
        }
    }

    /// Leaves at the top of `block`, which `interval` owns up to there.
    pub(super) fn leave_at_top(&mut self, interval: Interval, block: Block) {
        let start = self.span(block).start;
        if let Some(value) = self.parent.range.value_at(start) {
            self.run.count(Rule::LeaveAtTop);
            let end = self.define(COMPLEMENT, value, self.layout.top(block));
            self.use_span(interval, start..end);
        }
    }

    fn define_at(&mut self, interval: Interval, point: SplitPoint, rule: Rule) -> Slot {
        let Some(value) = self.parent.range.value_before(point.slot) else { return point.slot };
        self.run.count(rule);
        self.define(interval, value, point.position)
    }

    fn define_after(&mut self, interval: Interval, inst: Inst, rule: Rule) -> Slot {
        let (f, slot) = (&*self.code.f, self.code.slot(inst));
        let Some(value) = self.parent.range.value_out_of(slot) else { return slot.dead() };
        self.run.count(rule);
        let prologue = self.layout.blocks[f.block_of(inst)].prologue;
        let last =
            prologue.filter(|&last| physical::is_prologue(f, inst) && self.code.slot(last) > slot);
        self.define(interval, value, Position::After(last.unwrap_or(inst)))
    }

    /// Inserts a def of `interval` that gives it `value` of the parent. Returns its write slot.
    pub(super) fn define(&mut self, interval: Interval, value: Value, at: Position) -> Slot {
        let (parent, reg) = (self.edits.parent(), self.edits.intervals[interval].reg);
        let copy =
            self.code.f.insert(at, Opcode::Copy, &[Operand::def(reg), Operand::read(parent)]);
        let slot = self.code.live.slots.place(self.code.f, copy).expect("the driver made room");
        self.code.count_operands(copy, 1);
        let def = Def { slot: slot.write(), inst: Some(copy) };
        self.edits.defs.push(Mapped { interval, value, def });

        let origin =
            self.parent.range.def(value).inst.map(|inst| self.origins[inst].unwrap_or(inst));
        self.origins[copy] = origin;
        if origin.is_some_and(|origin| self.rematerialize(origin, copy, reg)) {
            self.run.count(Rule::DefByRemat);
            self.edits.rematerialized.push(value);
            self.origins[copy] = None;
        } else {
            self.run.count(Rule::DefByCopy);
            self.narrow_to_live_lanes(copy, slot);
        }
        def.slot
    }

    fn rematerialize(&mut self, origin: Inst, copy: Inst, reg: VReg) -> bool {
        let code = &mut self.code;
        let Some(result) = code.repeatable_result(origin, self.run.options.remat) else {
            return false;
        };
        let side_defs = code.can_repeat(origin, copy, self.edits.parent());
        let Some(side_defs) = side_defs else { return false };
        if !self.run.allows(Rule::DefByRemat) {
            return false;
        }
        code.repeat(origin, copy, part_def(reg, result.sub), side_defs, &[]);
        true
    }

    /// With subranges, makes `copy` move only the smallest part that holds every live lane.
    fn narrow_to_live_lanes(&mut self, copy: Inst, slot: Slot) {
        if self.parent.subranges.is_empty() {
            return;
        }
        let live = self.parent.subranges.iter().filter(|(_, range)| range.value_at(slot).is_some());
        let live = live.fold(LaneMask::NONE, |all, &(unit, _)| all | unit);
        let (regs, class) = (self.code.regs, self.code.class(self.edits.parent()));
        let holds_live = |&sub: &SubReg| {
            let part = lanes::of(regs, Some(sub));
            let is_enough = part.contains(live)
                || self.planted(Fault::CopyMissesLanes) && part.intersects(live);
            is_enough && part != LaneMask::ALL && regs.has_sub_reg(class, sub)
        };
        let smallest =
            regs.sub_regs.keys().filter(holds_live).min_by_key(|&s| regs.sub_regs[s].bits);
        let f = &mut *self.code.f;
        if smallest.is_some() {
            f.edit_reg(copy, 0, |def| {
                (def.sub, def.flags) = (smallest, def.flags | RegFlags::UNDEF)
            });
            f.edit_reg(copy, 1, |source| source.sub = smallest);
        }
    }
}

/// A def of part `sub` of `reg` that leaves the rest undefined.
fn part_def(reg: VReg, sub: Option<SubReg>) -> RegOperand {
    let flags = if sub.is_some() { RegFlags::DEF | RegFlags::UNDEF } else { RegFlags::DEF };
    RegOperand { sub, ..RegOperand::new(reg, flags) }
}
