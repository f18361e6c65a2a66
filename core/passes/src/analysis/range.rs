//! A live range: where a register is live, and which value it holds there.

use std::cell::Cell;
use std::ops::Range;

use cranelift_entity::{EntityRef, entity_impl};
use mirdiff_mir::Inst;
use smallvec::SmallVec;

use super::Slot;

/// A value number. It means something only within its own range.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// Where a value starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Def {
    pub slot: Slot,
    /// `None` for a PHI value, which starts a block where several values meet. A register that is
    /// read before any def has one at the entry of the function.
    pub inst: Option<Inst>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub start: Slot,
    /// Not included: the write slot of the last reader, a dead slot, or the end of a block.
    pub end: Slot,
    pub value: Value,
}

#[derive(Clone, Debug)]
struct ValueNode {
    def: Def,
    /// The value that this one was fused into, or itself. Segments keep the old number, so fusing
    /// takes constant time.
    leader: Cell<Value>,
}

/// Sorted, disjoint segments. Neighbours that touch may hold the same value.
#[derive(Clone, Debug, Default)]
pub struct LiveRange {
    segments: SmallVec<[Segment; 3]>,
    values: SmallVec<[ValueNode; 3]>,
}

impl LiveRange {
    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    pub fn segment_count(&self) -> usize {
        self.segments.len()
    }

    pub fn segments(&self) -> impl DoubleEndedIterator<Item = Segment> + '_ {
        self.segments.iter().map(|&segment| self.resolved(segment))
    }

    /// The segments that share a slot with `span`, whole.
    #[inline]
    pub fn overlapping(&self, span: Range<Slot>) -> impl Iterator<Item = Segment> + '_ {
        let rest = self.segments[self.first_ending_after(span.start)..].iter();
        rest.take_while(move |segment| segment.start < span.end && span.start < span.end)
            .map(|&segment| self.resolved(segment))
    }

    #[inline]
    pub fn segment_at(&self, slot: Slot) -> Option<Segment> {
        let segment = self.segments.get(self.first_ending_after(slot))?;
        (segment.start <= slot).then(|| self.resolved(*segment))
    }

    #[inline]
    pub fn value_at(&self, slot: Slot) -> Option<Value> {
        self.segment_at(slot).map(|segment| segment.value)
    }

    /// The value that the instruction at `slot` finds.
    #[inline]
    pub fn value_into(&self, slot: Slot) -> Option<Value> {
        self.value_at(slot.entry())
    }

    /// The value that is live after the instruction at `slot`.
    #[inline]
    pub fn value_out_of(&self, slot: Slot) -> Option<Value> {
        self.value_at(slot.dead())
    }

    /// The value that is live just before `slot`, such as the end of a block.
    #[inline]
    pub fn value_before(&self, slot: Slot) -> Option<Value> {
        self.value_at(slot.just_before())
    }

    /// The value that the instruction or block at `slot` starts, read or not.
    #[inline]
    pub fn value_defined_at(&self, slot: Slot) -> Option<Value> {
        self.value_at(slot.write()).filter(|&value| self.def(value).slot.entry() == slot.entry())
    }

    #[inline]
    pub fn def(&self, value: Value) -> Def {
        self.values[value.index()].def
    }

    /// Every value, in the layout order of the defs.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.segments().filter_map(|Segment { start, end, value }| {
            (start..end).contains(&self.def(value).slot).then_some(value)
        })
    }

    /// The values that start in `span`, in layout order.
    pub fn starting_in(&self, span: Range<Slot>) -> impl Iterator<Item = Value> + '_ {
        self.overlapping(span.clone()).filter_map(move |Segment { start, end, value }| {
            let slot = self.def(value).slot;
            (span.contains(&slot) && (start..end).contains(&slot)).then_some(value)
        })
    }

    /// The last segment that starts before `slot`.
    pub fn segment_before(&self, slot: Slot) -> Option<Segment> {
        let count = self.segments.partition_point(|segment| segment.start < slot);
        self.segments[..count].last().map(|&segment| self.resolved(segment))
    }

    /// An upper bound on value numbers, for sizing tables.
    pub fn value_capacity(&self) -> usize {
        self.values.len()
    }

    pub fn add_value(&mut self, def: Def) -> Value {
        let value = Value::new(self.values.len());
        self.values.push(ValueNode { def, leader: Cell::new(value) });
        value
    }

    /// Adds the values of `other`, and returns the function from their old numbers to the new.
    pub fn add_values_of(&mut self, other: &Self) -> impl Fn(Value) -> Value + use<> {
        let offset = self.values.len();
        let renumber = move |value: Value| Value::new(value.index() + offset);
        self.values.extend(other.values.iter().map(|node| ValueNode {
            def: node.def,
            leader: Cell::new(renumber(node.leader.get())),
        }));
        renumber
    }

    /// Makes `value` another name for `into`, whose def stands for both.
    pub fn fuse(&mut self, value: Value, into: Value) {
        self.values[self.leader(value).index()].leader.set(self.leader(into));
    }

    /// The value that `value` has been fused into, or itself.
    #[inline]
    pub fn leader(&self, mut value: Value) -> Value {
        loop {
            let link = &self.values[value.index()].leader;
            let parent = link.get();
            if parent == value {
                return value;
            }
            value = self.values[parent.index()].leader.get();
            link.set(value);
        }
    }

    /// Adds a segment that starts at or after the end of all others.
    #[inline]
    pub fn push(&mut self, segment: Segment) {
        match self.segments.last_mut() {
            Some(last) if last.end == segment.start && last.value == segment.value => {
                last.end = segment.end;
            }
            _ => self.segments.push(segment),
        }
    }

    /// Makes the range live over `segment`. Where it is live already, it keeps its value.
    pub fn cover(&mut self, segment: Segment) {
        let mut index = self.first_ending_after(segment.start);
        let mut start = segment.start;
        while start < segment.end {
            let next = self.segments.get(index).copied();
            let end = next.map_or(segment.end, |next| next.start.min(segment.end));
            if start < end {
                let touches = |index: usize, slot: Slot| {
                    self.segments.get(index).is_some_and(|other| {
                        (other.end == slot || other.start == slot)
                            && self.leader(other.value) == self.leader(segment.value)
                    })
                };
                if touches(index.wrapping_sub(1), start) {
                    self.segments[index - 1].end = end;
                } else if touches(index, end) {
                    self.segments[index].start = start;
                } else {
                    self.segments.insert(index, Segment { start, end, value: segment.value });
                    index += 1;
                }
            }
            start = next.map_or(segment.end, |next| next.end);
            index += 1;
        }
    }

    /// [`Self::cover`] for many segments in layout order, in one sweep.
    pub fn cover_all(&mut self, segments: impl Iterator<Item = Segment>) {
        let old = std::mem::take(&mut self.segments);
        let mut rest = &old[..];
        for segment in segments {
            let count = rest.iter().take_while(|old| old.start < segment.end).count();
            self.segments.extend_from_slice(&rest[..count]);
            rest = &rest[count..];
            self.cover(segment);
        }
        self.segments.extend_from_slice(rest);
    }

    /// Forgets the unread value that the instruction at `slot` defines.
    pub fn remove_dead_def(&mut self, slot: Slot) {
        let index = self.first_ending_after(slot.write());
        if self.segments.get(index).is_some_and(|segment| segment.end == slot.dead()) {
            self.segments.remove(index);
        }
    }

    #[inline]
    fn first_ending_after(&self, slot: Slot) -> usize {
        self.segments.partition_point(|segment| segment.end <= slot)
    }

    #[inline]
    fn resolved(&self, segment: Segment) -> Segment {
        Segment { value: self.leader(segment.value), ..segment }
    }
}
