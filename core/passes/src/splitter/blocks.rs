//! How one block is split, once it is known in which intervals the parent arrives and departs.

use std::ops::Range;

use mirdiff_mir::{Block, Inst, Position};

use super::editor::Interval;
use super::interference::{Clash, Unit};
use super::summary::{SplitPoint, Use, Visit};
use super::{Fault, Rule, Splitter};
use crate::analysis::Slot;

impl Splitter<'_, '_> {
    /// Gives a run of `uses` in `block` an interval of their own.
    pub(super) fn single_block(&mut self, block: Block, uses: Range<usize>, avoids: Option<Unit>) {
        self.run.count(Rule::SingleBlock);
        let limit = self.last_split_point(block);
        let interval = self.open_interval(avoids);
        let start = self.enter_before(interval, self.parent.uses[uses.start].inst, limit);
        self.leave_after_uses(interval, start, uses, limit);
    }

    /// The parent is live across all of `block`, and arrives or departs in an interval. If it does
    /// only one of the two, the block has no uses.
    pub(super) fn through_block(
        &mut self,
        block: Block,
        from: Option<Interval>,
        to: Option<Interval>,
    ) {
        self.run.count(Rule::ThroughBlock);
        match (from, to) {
            (Some(from), Some(to)) => self.cross_block(block, from, to),
            (Some(from), None) => self.leave_at_top(from, block),
            (None, Some(to)) => _ = self.enter_at_end(to, block),
            (None, None) => {}
        }
    }

    fn cross_block(&mut self, block: Block, from: Interval, to: Interval) {
        let span = self.span(block);
        let leave_by = self.clashes(from, block).first().and_then(|clash| clash.first);
        let enter_from = self.clashes(to, block).last().and_then(|clash| clash.last);
        if from == to && leave_by.is_none() {
            return self.use_span(from, span);
        }
        let is_blocked = |&(first, last): &(Inst, Inst)| {
            self.code.slot(first) <= self.code.slot(last)
                && (from == to || !self.planted(Fault::ThroughIgnoresGap))
        };
        let left_at = if let Some((first, last)) = leave_by.zip(enter_from).filter(is_blocked) {
            let entered_at = self.enter_after(to, last);
            self.use_span(to, entered_at..span.end);
            self.leave_before(self.before(first))
        } else if let Some(first) = leave_by {
            let limit = self.last_split_point(block);
            let entered_at = self.enter_before(to, first, limit);
            self.use_span(to, entered_at..span.end);
            entered_at
        } else {
            self.enter_at_end(to, block)
        };
        self.use_span(from, span.start..left_at);
    }

    /// The parent arrives in `interval`, and dies or departs in the complement.
    pub(super) fn reg_in_block(&mut self, visit: &Visit, interval: Interval) {
        self.run.count(Rule::RegInBlock);
        let clash = self.clashes(interval, visit.block).first().copied();
        let Some(clash) = clash.filter(|clash| clash.start < visit.span.end) else {
            return self.leave_block(visit, interval, visit.span.start);
        };
        let last = self.parent.uses[visit.uses.end - 1].slot;
        let horizon = if self.planted(Fault::RegInLastUse) { last.entry() } else { last.dead() };
        let first = match clash.first {
            Some(first) if clash.start < horizon => first,
            _ => return self.leave_block(visit, interval, visit.span.start),
        };
        let limit = self.last_split_point(visit.block);
        let local = self.open_interval(None);
        let handover = self.enter_before(local, first, limit);
        self.use_span(interval, visit.span.start..handover);
        self.leave_block(visit, local, handover);
    }

    /// The parent departs in `interval`, and is defined here or arrives in the complement.
    pub(super) fn reg_out_block(&mut self, visit: &Visit, interval: Interval) {
        self.run.count(Rule::RegOutBlock);
        let first = self.parent.uses[visit.uses.start];
        let is_in_the_way = |clash: &&Clash| match visit.is_live_in {
            true if self.planted(Fault::RegOutFirstUse) => clash.end > first.slot.dead(),
            true => clash.end > first.slot.entry(),
            false => clash.end > first.slot,
        };
        let clash = self.clashes(interval, visit.block).last().filter(is_in_the_way);
        let blocker = clash.and_then(|clash| clash.last);
        let limit = self.last_split_point(visit.block);
        let start = if let Some(blocker) = blocker {
            let handover = self.enter_after(interval, blocker);
            let local = self.open_interval(None);
            let start = self.enter_before(local, first.inst, limit);
            self.use_span(local, start..handover);
            handover
        } else {
            self.enter_before(interval, first.inst, limit)
        };
        self.use_span(interval, start..visit.span.end);
    }

    fn leave_block(&mut self, visit: &Visit, interval: Interval, start: Slot) {
        let limit = self.last_split_point(visit.block);
        self.leave_after_uses(interval, start, visit.uses.clone(), limit);
    }

    /// Gives `interval` everything from `start` to the last of `uses`, and then leaves it.
    fn leave_after_uses(
        &mut self,
        interval: Interval,
        start: Slot,
        uses: Range<usize>,
        limit: SplitPoint,
    ) {
        let uses = &self.parent.uses[uses];
        let last = uses[uses.len() - 1];
        let is_late = |entry: &&Use| entry.slot > limit.slot;
        let is_redefined_late = uses.iter().rev().take_while(is_late).any(|entry| entry.defines);
        let is_needed_later = self.parent.range.value_out_of(last.slot).is_some();
        if !is_late(&&last) || !is_needed_later || self.planted(Fault::SingleLeavesLate) {
            let end = self.leave_after(last);
            return self.use_span(interval, start..end);
        }
        let end = self.leave_before(limit);
        self.use_span(interval, start..end);
        // A late def must write the complement, so the late uses are all left to it.
        if !is_redefined_late {
            self.overlap_span(interval, end..last.slot);
        }
    }

    pub(super) fn clashes(&self, interval: Interval, block: Block) -> &[Clash] {
        let unit = self.edits.intervals[interval].avoids;
        unit.map_or(&[], |unit| self.interference.within(unit, self.span(block)))
    }

    fn before(&self, inst: Inst) -> SplitPoint {
        SplitPoint { position: Position::Before(inst), slot: self.code.slot(inst) }
    }
}
