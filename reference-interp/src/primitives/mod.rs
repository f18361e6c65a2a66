//! The few dozen operations that all code is lowered to, and the slots that they work on.
//!
//! Every computation is *total*: it has a result for any inputs. What makes an instruction poison or
//! undefined behaviour is spelt out beside it, as a [`Op::Select`] of poison or an [`Op::UbIf`]. So
//! the meaning of an opcode is written once, as its lowering, and only the operations here need a
//! rule for undefined bits, or a translation for a solver.
//!
//! A slot holds 64 bits, and a wider value takes consecutive slots. An operation ignores the bits of
//! an input above its width, and clears those of its result.

pub(crate) mod float;
mod format;
pub(crate) mod integer;
mod partial;
mod word;

use std::ops::Range;

use cranelift_entity::entity_impl;
pub(crate) use float::FloatCompute;
pub(crate) use format::Format;
pub(crate) use integer::Compute;
use mirdiff_mir::{Block, Ordering, RegMask};
pub(crate) use word::{Slots, Wide, Word};

use crate::memory::Access;
use crate::{Halt, Ub};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Slot(u32);
entity_impl!(Slot, "slot");

impl Slot {
    pub const BITS: u32 = 64;

    #[inline]
    pub fn plus(self, count: u32) -> Self {
        Self(self.0 + count)
    }
}

/// A run of bits, which starts in one slot and may go on into the next ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub slot: Slot,
    /// Less than [`Slot::BITS`].
    offset: u8,
    bits: u16,
}

impl Place {
    #[inline]
    pub fn low(slot: Slot, bits: u32) -> Self {
        Self { slot, offset: 0, bits: bits as u16 }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.bits.into()
    }

    #[inline]
    pub fn offset(self) -> u32 {
        self.offset.into()
    }

    /// `bits` of it, from bit `start` on.
    #[inline]
    pub fn field(self, start: u32, bits: u32) -> Self {
        let start = self.offset() + start;
        Self {
            slot: self.slot.plus(start / Slot::BITS),
            offset: (start % Slot::BITS) as u8,
            bits: bits as u16,
        }
    }

    /// What is left of it above the lowest `count` bits.
    #[inline]
    pub fn above(self, count: u32) -> Self {
        self.field(count, self.bits() - count)
    }

    #[inline]
    pub fn sign(self) -> Self {
        self.field(self.bits() - 1, 1)
    }

    /// With the rest of its last slot. It must start a slot.
    #[inline]
    pub fn whole_slots(self) -> Self {
        debug_assert_eq!(self.offset, 0);
        Self::low(self.slot, self.bits().next_multiple_of(Slot::BITS))
    }

    /// Its part in each of its slots, lowest first.
    #[inline]
    pub fn pieces(self) -> impl Iterator<Item = Self> {
        let mut rest = self;
        std::iter::from_fn(move || {
            let piece = rest.field(0, rest.bits().min(Slot::BITS - rest.offset()));
            rest = rest.above(piece.bits());
            (piece.bits > 0).then_some(piece)
        })
    }
}

/// What doubt about its condition is enough for an [`Op::UbIf`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    /// It is true, undefined or poison.
    Possibly,
    /// It is true or undefined.
    UnlessPoison,
    Surely,
}

/// A condition is the lowest bit of its slot. No [`Place`] here is in more than one slot.
pub(crate) enum Op {
    /// On at most 64 bits.
    Compute(Compute),
    /// On at most 128.
    ComputeWide(Compute),
    Float(FloatCompute),
    /// Moves bits into a slot of their own.
    Extract {
        to: Slot,
        from: Place,
    },
    /// Moves bits into a slot from bit `at` on, and keeps the rest of it.
    Deposit {
        to: Slot,
        at: u8,
        from: Place,
    },
    /// Ignores the arm that it does not choose, even if that is poison.
    Select {
        to: Slot,
        condition: Slot,
        arms: [Slot; 2],
        bits: u8,
    },
    /// Turns poison into undefined bits.
    Freeze {
        to: Slot,
        from: Slot,
    },
    UbIf {
        condition: Slot,
        when: When,
        ub: Ub,
    },

    Load {
        to: Slot,
        at: Address,
        access: Access,
    },
    Store {
        from: Slot,
        at: Address,
        access: Access,
    },
    /// An index into `Program::bulks`.
    Bulk(u32),
    /// An effect that does nothing but keep its place, and show its operand.
    Fence {
        operand: Place,
        ordering: Option<Ordering>,
    },
    /// An index into `Program::opaques`.
    Opaque(u32),
    /// An index into `Program::calls`.
    Call(u32),
    /// Starts or ends the lifetime of one of `Program::locals`.
    Lifetime {
        local: u32,
        starts: bool,
    },
    /// Makes the registers outside the mask undefined.
    Clobber(RegMask),

    /// Starts each block: pays for its `cost` operations, and takes the edge's PHI inputs.
    Enter {
        block: Block,
        cost: u32,
        phis: Range<u32>,
    },
    Jump(Block),
    JumpIf {
        condition: Slot,
        is: bool,
        to: Block,
    },
    /// Jumps through `Program::targets[targets]`. The last is for any index past the others, if `has_default`.
    JumpTable {
        index: Place,
        targets: Range<u32>,
        has_default: bool,
    },
    /// A range of `Program::labelled`.
    Return(Range<u32>),
    Halt(Halt),
}

/// A pointer in a slot, and a number that is added to it in 64 bits.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
pub(crate) struct Address {
    pub base: Slot,
    pub offset: u64,
}

impl Op {
    /// The slot that it overwrites, if it does nothing else to any slot.
    pub fn result_mut(&mut self) -> Option<&mut Slot> {
        match self {
            Self::Compute(Compute { to, .. })
            | Self::ComputeWide(Compute { to, .. })
            | Self::Float(FloatCompute { to, .. })
            | Self::Extract { to, .. }
            | Self::Select { to, .. }
            | Self::Load { to, .. } => Some(to),
            _ => None,
        }
    }
}
