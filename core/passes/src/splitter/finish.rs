//! Completes a split: renames the operands, derives each interval's range, and checks the result.
//!
//! A new range comes from the parent's, as it would in an allocator, and is then trusted to tell
//! dead defs and connected pieces. An interpreter sees a range only through those, so each is also
//! compared with the one that its operands imply, and with the interference that it was to avoid.

use std::ops::Range;

use mirdiff_mir::{Block, VReg};
use smallvec::SmallVec;

use super::editor::{COMPLEMENT, Interval, IntervalData, Mapped};
use super::{Fault, Rule, Splitter};
use crate::analysis::{Def, LiveRange, RangeBuilder, Segment, Slot, Value};

/// How an interval's liveness for one parent value is found.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mapping {
    /// The parent's segments, all holding the value of this one def.
    Simple(Def),
    /// The parent's segments, with values that flow from several defs.
    Complex,
    /// Only what the real reads need.
    Forced,
}

/// A read of an interval, which needs it live up to `until`.
#[derive(Clone, Copy)]
struct Read {
    block: Block,
    until: Slot,
    /// Of the parent.
    value: Option<Value>,
}

#[derive(Default)]
pub(super) struct Scratch {
    builder: RangeBuilder,
    /// The parent's segments, cut where the owner changes.
    pieces: Vec<(Interval, Segment)>,
    reads: Vec<(Interval, Read)>,
    simple: Vec<(Segment, Def)>,
}

type Promise = Result<(), &'static str>;

impl Splitter<'_, '_> {
    pub(super) fn finish(&mut self) -> Promise {
        self.edits.owned.sort_unstable_by_key(|owned| owned.span.start);
        if self.edits.owned.windows(2).any(|pair| pair[0].span.end > pair[1].span.start) {
            return Err("two intervals own one slot");
        }
        for value in self.parent.range.values() {
            let def = self.parent.range.def(value);
            self.edits.defs.push(Mapped { interval: self.edits.owner(def.slot), value, def });
        }
        self.sort_mappings();
        if self.edits.is_spilling() {
            self.thin_back_copies();
            self.sort_mappings();
        }
        self.cut_segments();
        self.rewrite_operands();

        let mut scratch = std::mem::take(&mut self.scratch);
        let outcome = (0..self.edits.intervals.len()).try_for_each(|interval| {
            let range = self.derive_range(interval, &mut scratch);
            self.check(self.edits.intervals[interval], &range)?;
            self.install(self.edits.intervals[interval].reg, range);
            Ok(())
        });
        self.scratch = scratch;
        outcome
    }

    fn sort_mappings(&mut self) {
        self.edits
            .defs
            .sort_unstable_by_key(|mapped| (mapped.interval, mapped.value, mapped.def.slot));
        self.edits.forced.sort_unstable();
        self.edits.rematerialized.sort_unstable();
    }

    fn cut_segments(&mut self) {
        let pieces = &mut self.scratch.pieces;
        pieces.clear();
        let mut spans = self.edits.owned.iter().peekable();
        for mut rest in self.parent.range.segments() {
            while rest.start < rest.end {
                while spans.next_if(|owned| owned.span.end <= rest.start).is_some() {}
                let (interval, end) = match spans.peek() {
                    Some(owned) if owned.span.start <= rest.start => {
                        (owned.interval, owned.span.end)
                    }
                    Some(owned) => (COMPLEMENT, owned.span.start),
                    None => (COMPLEMENT, rest.end),
                };
                pieces.push((interval, Segment { end: end.min(rest.end), ..rest }));
                rest.start = end;
            }
        }
        pieces.sort_unstable_by_key(|&(interval, piece)| (interval, piece.start));
    }

    fn rewrite_operands(&mut self) {
        self.run.count(Rule::OperandRewrite);
        let (parent, range) = (self.edits.parent(), &self.parent.range);
        self.scratch.reads.clear();
        self.code.note_edit(parent);
        for at in self.code.operand_list(parent) {
            let (operand, slot) = (self.code.operand(at), self.code.slot(at.inst));
            let defined = range.value_defined_at(slot).map(|value| range.def(value).slot);
            let key = match defined {
                // A back-copy has named the complement from the start.
                None if operand.is_def() => continue,
                Some(written) if operand.is_def() => written,
                _ if operand.is_undef() || self.run.planted(Fault::ReadAtWriteSlot) => slot.write(),
                _ => slot.entry(),
            };
            let interval = self.edits.owner(key);
            if interval != COMPLEMENT {
                self.code.retarget(at, self.edits.intervals[interval].reg);
            }
            if operand.reads() && !self.code.is_debug(at.inst) {
                let (block, until) =
                    (self.code.f.block_of(at.inst), defined.unwrap_or(slot.write()));
                let read = Read { block, until, value: range.value_into(slot) };
                self.scratch.reads.push((interval, read));
            }
        }
        self.scratch.reads.sort_unstable_by_key(|&(interval, _)| interval);
    }

    fn mapping(&self, interval: Interval, value: Value) -> Mapping {
        let edits = &self.edits;
        if !self.parent.subranges.is_empty()
            || edits.rematerialized.binary_search(&value).is_ok()
            || edits.forced.binary_search(&(interval, value)).is_ok()
        {
            return Mapping::Forced;
        }
        match equal_range(&edits.defs, (interval, value), |mapped| (mapped.interval, mapped.value))
        {
            [only] => Mapping::Simple(only.def),
            [first, ..] if self.planted(Fault::SimpleWithManyDefs) => Mapping::Simple(first.def),
            _ => Mapping::Complex,
        }
    }

    fn derive_range(&mut self, interval: Interval, scratch: &mut Scratch) -> LiveRange {
        let Scratch { builder, pieces, reads, simple } = scratch;
        for index in equal_indexes(&self.edits.defs, interval, |mapped| mapped.interval) {
            let Mapped { value, def, .. } = self.edits.defs[index];
            let mapping = self.mapping(interval, value);
            self.run.count(match mapping {
                Mapping::Simple(_) => Rule::SimpleMapping,
                Mapping::Complex => Rule::ComplexMapping,
                Mapping::Forced => Rule::ForcedRecompute,
            });
            match def.inst {
                Some(inst) => builder.def(self.code.f, inst, def.slot),
                // The builder finds the inputs of the PHI values that it makes itself.
                None if mapping == Mapping::Simple(def) => self.extend_phi(interval, def, builder),
                None => {}
            }
        }
        simple.clear();
        for &(_, piece) in equal_range(pieces, interval, |&(owner, _)| owner) {
            match self.mapping(interval, piece.value) {
                Mapping::Simple(def) => simple.push((piece, def)),
                Mapping::Complex => self.need_all_of(piece, builder),
                Mapping::Forced => {}
            }
        }
        for &(_, read) in equal_range(reads, interval, |&(owner, _)| owner) {
            let mapping = read.value.map(|value| self.mapping(interval, value));
            if !matches!(mapping, Some(Mapping::Simple(_))) {
                builder.need(read.block, read.until);
            }
        }
        let live = &self.code.live;
        let mut range = builder.finish(self.code.f, &live.cfg, &live.slots);
        add_simple_segments(&mut range, simple);
        range
    }

    /// Keeps the recomputed values that feed `phi` live to the ends of their blocks.
    fn extend_phi(&mut self, interval: Interval, phi: Def, builder: &mut RangeBuilder) {
        let live = &self.code.live;
        for &from in live.cfg.predecessors(live.slots.block_at(self.code.f, phi.slot)) {
            let end = live.slots.span(self.code.f, from).end;
            let Some(input) = self.parent.range.value_before(end) else { continue };
            if self.mapping(interval, input) == Mapping::Forced
                && !self.planted(Fault::PhiNotExtended)
            {
                self.run.count(Rule::PhiExtend);
                builder.need(from, end);
            }
        }
    }

    fn need_all_of(&self, piece: Segment, builder: &mut RangeBuilder) {
        let f = &*self.code.f;
        let first = self.code.live.slots.block_at(f, piece.start);
        for &block in &f.blocks()[f.block_position(first)..] {
            let end = self.span(block).end;
            builder.need(block, end.min(piece.end));
            if piece.end <= end {
                break;
            }
        }
    }

    fn check(&self, interval: IntervalData, range: &LiveRange) -> Promise {
        let is_taken = |unit, segment: Segment| {
            !self.interference.within(unit, segment.start..segment.end).is_empty()
        };
        if interval
            .avoids
            .is_some_and(|unit| range.segments().any(|segment| is_taken(unit, segment)))
        {
            return Err("a new interval overlaps the interference that it was to avoid");
        }
        let is_covered = |needed: Segment| {
            let found = range.overlapping(needed.start..needed.end);
            let reach =
                found.fold(needed.start, |reach, s| if s.start <= reach { s.end } else { reach });
            reach >= needed.end
        };
        if !self.code.live.compute(self.code.f, interval.reg).segments().all(is_covered) {
            return Err("a new interval is not live everywhere that its reads need it");
        }
        Ok(())
    }

    fn install(&mut self, reg: VReg, range: LiveRange) {
        self.code.live.set(reg, range);
        let is_allowed = self.run.allows(Rule::SplitComponents);
        let pieces = if is_allowed { self.code.separate_pieces(reg) } else { SmallVec::new() };
        self.run.count_if(!pieces.is_empty(), Rule::SplitComponents);
        for reg in pieces.into_iter().chain([reg]) {
            if self.code.range(reg).segments().any(|segment| segment.end == segment.start.dead()) {
                self.code.loosen(reg);
            }
        }
    }
}

/// Lays pieces of the parent into `range`, which already has the value of every instruction's def.
fn add_simple_segments(range: &mut LiveRange, pieces: &mut [(Segment, Def)]) {
    // A PHI value starts one of its own pieces. It may be new to the range.
    let mut phis = SmallVec::<[(Slot, Value); 4]>::new();
    for &(_, def) in
        pieces.iter().filter(|(piece, def)| (piece.start..piece.end).contains(&def.slot))
    {
        if range.value_at(def.slot).is_none() {
            phis.push((def.slot, range.add_value(def)));
        }
    }
    for (piece, def) in pieces.iter_mut() {
        let added = || Some(equal_range(&phis, def.slot, |&(slot, _)| slot).first()?.1);
        piece.value =
            range.value_at(def.slot).or_else(added).unwrap_or_else(|| range.add_value(*def));
    }
    range.cover_all(pieces.iter().map(|&(piece, _)| piece));
}

/// The indexes of the entries with this key, in a list that is sorted by it.
fn equal_indexes<T, K: Ord>(list: &[T], key: K, key_of: impl Fn(&T) -> K) -> Range<usize> {
    let start = list.partition_point(|entry| key_of(entry) < key);
    start..start + list[start..].partition_point(|entry| key_of(entry) == key)
}

fn equal_range<T, K: Ord>(list: &[T], key: K, key_of: impl Fn(&T) -> K) -> &[T] {
    &list[equal_indexes(list, key, key_of)]
}
