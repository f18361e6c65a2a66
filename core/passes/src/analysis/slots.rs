//! Slot indexes: numbers that put every point of a function in layout order.
//!
//! Instructions are numbered far apart, so a new one takes a number between its neighbours and no
//! other number changes. Each has four slots, held in the two low bits.

use std::fmt;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use mirdiff_mir::{Block, Function, Inst, RegFlags, RegOperand};

/// A point in the layout. The start of a block has a number of its own.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u64);

impl Slot {
    /// Where the instruction's inputs are live.
    pub const fn entry(self) -> Self {
        Self(self.0 & !3)
    }

    /// Where its early-clobber results are written.
    pub const fn early(self) -> Self {
        Self(self.entry().0 | 1)
    }

    /// Where its inputs die and its other results are written.
    pub const fn write(self) -> Self {
        Self(self.entry().0 | 2)
    }

    /// Where its unread results die.
    pub const fn dead(self) -> Self {
        Self(self.0 | 3)
    }

    /// Where it writes `def`.
    pub fn write_of(self, def: RegOperand) -> Self {
        if def.flags.contains(RegFlags::EARLY_CLOBBER) { self.early() } else { self.write() }
    }

    pub fn is_early(self) -> bool {
        self == self.early()
    }

    /// The last point before this one, which may belong to no instruction.
    pub const fn just_before(self) -> Self {
        Self(self.0 - 1)
    }

    /// The first point after this one, which may belong to no instruction.
    pub const fn just_after(self) -> Self {
        Self(self.0 + 1)
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}{}", self.0 >> 2, ["B", "E", "W", "D"][self.0 as usize & 3])
    }
}

/// The numbering of one function. It lasts until a block is added or moved.
pub struct Slots {
    insts: SecondaryMap<Inst, Slot>,
    /// By layout position, and then the end of the function.
    block_starts: Vec<Slot>,
    /// The distance between neighbours in a fresh numbering: a power of two.
    spacing: u64,
    /// The least distance between neighbours so far.
    narrowest: u64,
}

impl Slots {
    pub fn new(function: &Function) -> Self {
        let points = function.inst_count() + function.blocks().len() + 2;
        let spacing = 1 << (points as u64).leading_zeros();
        let mut insts = SecondaryMap::with_capacity(function.inst_capacity());
        let mut block_starts = Vec::with_capacity(function.blocks().len() + 1);
        let mut number = 0;
        let mut next = || {
            number += spacing;
            Slot(number)
        };
        for &block in function.blocks() {
            block_starts.push(next());
            function.insts(block).for_each(|inst| insts[inst] = next());
        }
        block_starts.push(next());
        Self { insts, block_starts, spacing, narrowest: spacing }
    }

    /// The entry slot of `inst`. A removed instruction keeps its last one.
    #[inline]
    pub fn of(&self, inst: Inst) -> Slot {
        self.insts[inst]
    }

    /// The slots of `block`. It ends where the next one starts.
    #[inline]
    pub fn span(&self, function: &Function, block: Block) -> Range<Slot> {
        let position = function.block_position(block);
        self.block_starts[position]..self.block_starts[position + 1]
    }

    pub fn block_at(&self, function: &Function, slot: Slot) -> Block {
        function.blocks()[self.block_starts.partition_point(|&start| start <= slot) - 1]
    }

    /// Numbers `inst`, which was just inserted or moved between numbered neighbours. Returns `None`
    /// if they have no room between them; the caller then needs a new numbering.
    #[must_use]
    pub fn place(&mut self, function: &Function, inst: Inst) -> Option<Slot> {
        let block = self.span(function, function.block_of(inst));
        let low = function.prev_inst(inst).map_or(block.start, |prev| self.of(prev)).0;
        let high = function.next_inst(inst).map_or(block.end, |next| self.of(next)).0;
        // Insertions come in runs, each next to the last. Halving the gap every time would use it
        // up in a few dozen, so a run takes short strides away from its newest member.
        let half = (high - low) / 2;
        let stride = half.min(self.spacing >> 20);
        let is_new = |number: u64| !number.is_multiple_of(self.spacing);
        let number = match (is_new(low), is_new(high)) {
            (true, false) => low + stride,
            (false, true) => high - stride,
            _ => low + half,
        };
        let slot =
            Some(Slot(number).entry()).filter(|slot| slot.0 > low + 4 && slot.0 + 4 < high)?;
        self.narrowest = self.narrowest.min(slot.0 - low).min(high - slot.0);
        self.insts[inst] = slot;
        Some(slot)
    }

    /// Whether [`Self::place`] is sure to find room for `count` instructions between any two.
    pub fn has_room_for(&self, count: u32) -> bool {
        self.narrowest.min(self.spacing >> 20) >> count >= 16
    }
}
