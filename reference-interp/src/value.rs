//! Up to 128 bits, each of which is defined, undefined or poison.

use std::fmt;

/// The low `bits` set, for `bits` from 0 to 128.
#[inline]
pub(crate) const fn mask(bits: u32) -> u128 {
    // A table, because a 128-bit shift by a variable takes several instructions.
    static MASKS: [u128; 129] = {
        let (mut masks, mut bits) = ([0; 129], 1);
        while bits <= 128 {
            masks[bits] = u128::MAX >> (128 - bits);
            bits += 1;
        }
        masks
    };
    MASKS[bits as usize]
}

#[inline]
pub(crate) const fn sign_extend(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

/// A lane, a register or a piece of memory. Bits above its width are zero in all three fields.
///
/// Poison is kept by the bit, so that a register or a chunk of memory can hold several lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub bits: u128,
    /// Bits that may be anything, at each use. Only the original function has any.
    pub undef: u128,
    pub poison: u128,
}

impl Value {
    #[inline]
    pub const fn new(bits: u128) -> Self {
        Self { bits, undef: 0, poison: 0 }
    }

    #[inline]
    pub const fn poison(bits: u32) -> Self {
        Self { bits: 0, undef: 0, poison: mask(bits) }
    }

    /// The bits that are undefined or poison.
    #[inline]
    pub const fn unknown(&self) -> u128 {
        self.undef | self.poison
    }

    /// The bits, if all are defined.
    #[inline]
    pub fn defined(&self) -> Option<u128> {
        (self.unknown() == 0).then_some(self.bits)
    }

    /// The defined bits that `actual` has otherwise.
    #[inline]
    pub const fn wrong_bits(&self, actual: u128) -> u128 {
        (self.bits ^ actual) & !self.unknown()
    }

    /// Applies a function that only moves, copies and clears bits.
    #[inline]
    pub(crate) fn map(self, rearrange: impl Fn(u128) -> u128) -> Self {
        Self {
            bits: rearrange(self.bits),
            undef: rearrange(self.undef),
            poison: rearrange(self.poison),
        }
    }

    #[inline]
    pub(crate) fn field(self, offset: u32, bits: u32) -> Self {
        let low = if offset == 0 { self } else { self.map(|word| word >> offset) };
        low.map(|word| word & mask(bits))
    }

    /// The shortest run of whole bytes that holds all of `selected`, and the index of its first.
    pub(crate) fn bytes_around(self, selected: u128) -> (u64, Self) {
        let (low, high) = (selected.trailing_zeros() & !7, 128 - (selected.leading_zeros() & !7));
        ((low / 8).into(), self.field(low, high - low))
    }

    /// This value, with the bits in `selected` taken from `other`.
    #[inline]
    fn blend(self, selected: u128, other: Self) -> Self {
        let pick = |own: u128, other: u128| own & !selected | other & selected;
        Self {
            bits: pick(self.bits, other.bits),
            undef: pick(self.undef, other.undef),
            poison: pick(self.poison, other.poison),
        }
    }

    #[inline]
    pub(crate) fn with_field(self, offset: u32, bits: u32, field: Self) -> Self {
        if offset == 0 {
            return self.blend(mask(bits), field);
        }
        self.blend(mask(bits) << offset, field.map(|word| word << offset))
    }
}

/// Hexadecimal, with `?` for a digit that has undefined bits and `P` for one that has poison.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.bits | self.unknown();
        if self.poison != 0 && self.poison == mask(128 - shown.leading_zeros()) {
            return f.write_str("poison");
        }
        f.write_str("0x")?;
        for digit in (0..(128 - shown.leading_zeros()).div_ceil(4).max(1)).rev() {
            match self.field(digit * 4, 4) {
                Self { poison: 1.., .. } => f.write_str("P")?,
                Self { undef: 1.., .. } => f.write_str("?")?,
                Self { bits, .. } => write!(f, "{bits:x}")?,
            }
        }
        Ok(())
    }
}
