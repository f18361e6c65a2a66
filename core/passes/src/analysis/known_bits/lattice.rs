//! Arithmetic on partly known values.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use mirdiff_mir::IntPredicate;

use crate::bits::{length, ones, sign_bit, signed};

/// The bits of a lane that are known to be 0, and those known to be 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    pub zero: u128,
    pub one: u128,
    pub width: u32,
}

impl KnownBits {
    pub(super) fn unknown(width: u32) -> Self {
        Self { zero: 0, one: 0, width }
    }

    pub(super) fn constant(value: u128, width: u32) -> Self {
        Self { zero: !value & ones(width), one: value, width }
    }

    pub(super) fn at_most(limit: u128, width: u32) -> Self {
        Self::unknown(width).with_zeros(!ones(length(limit)))
    }

    /// The least unsigned value that fits.
    pub fn min(self) -> u128 {
        self.one
    }

    /// The greatest unsigned value that fits.
    pub fn max(self) -> u128 {
        !self.zero & ones(self.width)
    }

    pub fn leading_zeros(self) -> u32 {
        self.width - length(self.max())
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zero.trailing_ones()
    }

    /// The outcome of a comparison, if it is the same for all values that fit.
    pub fn compare(self, predicate: IntPredicate, other: Self) -> Option<bool> {
        use IntPredicate::*;
        // Flipping the sign bit turns signed order into unsigned order.
        let flip = |known: Self| known ^ Self::constant(sign_bit(known.width), known.width);
        let less = |x: Self, y: Self| decide(x.max() < y.min(), x.min() >= y.max());
        let equal = || {
            let difference = self ^ other;
            decide(difference.max() == 0, difference.min() != 0)
        };
        match predicate {
            Eq => equal(),
            Ne => equal().map(bool::not),
            Ult => less(self, other),
            Ugt => less(other, self),
            Uge => less(self, other).map(bool::not),
            Ule => less(other, self).map(bool::not),
            Slt => flip(self).compare(Ult, flip(other)),
            Sgt => flip(self).compare(Ugt, flip(other)),
            Sge => flip(self).compare(Uge, flip(other)),
            Sle => flip(self).compare(Ule, flip(other)),
        }
    }

    /// Moves the known bits about.
    pub(super) fn map(self, permute: impl Fn(u128) -> u128) -> Self {
        let mask = ones(self.width);
        Self { zero: permute(self.zero) & mask, one: permute(self.one) & mask, ..self }
    }

    pub(super) fn with_zeros(self, zeros: u128) -> Self {
        Self { zero: self.zero | zeros & ones(self.width), ..self }
    }

    /// What holds of a value that is either of the two.
    pub(super) fn common(self, other: Self) -> Self {
        Self { zero: self.zero & other.zero, one: self.one & other.one, ..self }
    }

    /// This and the next two also truncate.
    pub(super) fn anyext(self, width: u32) -> Self {
        Self { width, ..self }.map(|bits| bits)
    }

    pub(super) fn zext(self, width: u32) -> Self {
        self.anyext(width).with_zeros(!ones(self.width))
    }

    pub(super) fn sext(self, width: u32) -> Self {
        Self { width, ..self }.map(|bits| signed(bits, self.width) as u128)
    }

    /// The value with this as its low part.
    pub(super) fn below(self, high: Self) -> Self {
        let (zero, one) = (self.zero | high.zero << self.width, self.one | high.one << self.width);
        Self { zero, one, width: self.width + high.width }
    }

    /// Each carry grows with the inputs, so it is known where the least and the greatest inputs
    /// give the same one.
    pub(super) fn sum(self, other: Self, carry_in: bool) -> Self {
        let carries = |x: u128, y: u128| x.wrapping_add(y).wrapping_add(carry_in.into()) ^ x ^ y;
        let (least, most) = (carries(self.min(), other.min()), carries(self.max(), other.max()));
        self ^ other ^ Self { zero: !most, one: least, ..self }.map(|bits| bits)
    }

    pub(super) fn product(self, other: Self) -> Self {
        let width = self.width;
        let low_known = |known: Self| (known.zero | known.one).trailing_ones();
        let exact = ones(low_known(self).min(low_known(other)));
        let low = self.one.wrapping_mul(other.one);
        let zeros = (self.trailing_zeros() + other.trailing_zeros()).min(width);
        let high = Self::at_most(self.max().saturating_mul(other.max()), width);
        Self { one: low & exact, ..high }.with_zeros(!low & exact | ones(zeros))
    }
}

fn decide(always: bool, never: bool) -> Option<bool> {
    (always || never).then_some(always)
}

impl Not for KnownBits {
    type Output = Self;

    fn not(self) -> Self {
        Self { zero: self.one, one: self.zero, ..self }
    }
}

impl BitAnd for KnownBits {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self { zero: self.zero | other.zero, one: self.one & other.one, ..self }
    }
}

impl BitOr for KnownBits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        !(!self & !other)
    }
}

impl BitXor for KnownBits {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        self & !other | !self & other
    }
}
