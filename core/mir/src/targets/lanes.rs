//! Sets of lanes: the parts of a register that can be written and be live on their own.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not, Sub, SubAssign};

/// A lane is a byte, so unlike in LLVM the upper half of a 64-bit register has lanes of its own,
/// although no sub-register index names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LaneMask(u16);

impl LaneMask {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u16::MAX);

    /// The lanes of `bits` bits from `offset`. A register that holds no value still has one lane.
    #[inline]
    pub fn of_bits(offset: u32, bits: u32) -> Self {
        Self(u16::MAX >> (u16::BITS - bits.div_ceil(8).clamp(1, u16::BITS))).moved_up(offset)
    }

    #[inline]
    pub(super) fn moved_up(self, bits: u32) -> Self {
        Self(self.0 << (bits / 8))
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    #[inline]
    pub fn contains(self, other: Self) -> bool {
        (other - self).is_empty()
    }
}

impl Not for LaneMask {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

macro_rules! set_operator {
    ($trait:ident::$method:ident, $assign_trait:ident::$assign:ident, $apply:expr) => {
        impl $trait for LaneMask {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self($apply(self.0, other.0))
            }
        }

        impl $assign_trait for LaneMask {
            #[inline]
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}

set_operator!(BitAnd::bitand, BitAndAssign::bitand_assign, u16::bitand);
set_operator!(BitOr::bitor, BitOrAssign::bitor_assign, u16::bitor);
set_operator!(Sub::sub, SubAssign::sub_assign, |a: u16, b: u16| a & !b);
