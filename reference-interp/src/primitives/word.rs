//! What slots hold. Each bit is 0, 1, undefined or poison.
//!
//! Two masks say which. Where `unknown` is set, a 0 in `bits` is undefined and a 1 is poison. Only the
//! original function has undefined bits.

use std::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;

use super::{Compute, FloatCompute, Place, Slot};
use crate::Value;
use crate::value::mask;

/// The content of one slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word {
    pub bits: u64,
    pub unknown: u64,
}

/// The content of two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wide {
    pub bits: u128,
    pub unknown: u128,
}

impl Word {
    /// The low `bits` set, for `bits` from 1 to 64.
    #[inline]
    pub fn mask(bits: u32) -> u64 {
        debug_assert!((1..=64).contains(&bits));
        u64::MAX.wrapping_shr(bits.wrapping_neg())
    }

    #[inline]
    pub fn poison(self) -> u64 {
        self.bits & self.unknown
    }

    #[inline]
    pub fn field(self, offset: u32, bits: u32) -> Self {
        let mask = Self::mask(bits);
        Self { bits: self.bits >> offset & mask, unknown: self.unknown >> offset & mask }
    }

    /// This word, with the bits in `selected` taken from `other`.
    #[inline]
    pub fn blend(self, selected: u64, other: Self) -> Self {
        let pick = |own: u64, other: u64| own & !selected | other & selected;
        Self { bits: pick(self.bits, other.bits), unknown: pick(self.unknown, other.unknown) }
    }

    #[inline]
    pub fn with_field(self, offset: u32, bits: u32, field: Self) -> Self {
        let moved = Self { bits: field.bits << offset, unknown: field.unknown << offset };
        self.blend(Self::mask(bits) << offset, moved)
    }

    #[inline]
    pub fn widened(self) -> Wide {
        Wide { bits: self.bits.into(), unknown: self.unknown.into() }
    }
}

impl Wide {
    #[inline]
    pub fn new(bits: u128) -> Self {
        Self { bits, unknown: 0 }
    }

    /// `bits`, but undefined wherever `undefined` is set.
    #[inline]
    pub fn loose(bits: u128, undefined: u128) -> Self {
        Self { bits: bits & !undefined, unknown: undefined }
    }

    pub const POISON: Self = Self { bits: u128::MAX, unknown: u128::MAX };
    pub const UNDEFINED: Self = Self { bits: 0, unknown: u128::MAX };

    #[inline]
    pub fn has_poison(self) -> bool {
        self.bits & self.unknown != 0
    }

    /// The bits, if all are defined.
    #[inline]
    pub fn defined(self) -> Option<u128> {
        (self.unknown == 0).then_some(self.bits)
    }

    #[inline]
    pub fn truncated(self, bits: u32) -> Self {
        Self { bits: self.bits & mask(bits), unknown: self.unknown & mask(bits) }
    }

    /// The 64 bits from bit `start` on.
    #[inline]
    pub fn word(self, start: u32) -> Word {
        Word { bits: (self.bits >> start) as u64, unknown: (self.unknown >> start) as u64 }
    }
}

impl From<Value> for Wide {
    #[inline]
    fn from(value: Value) -> Self {
        Self { bits: value.bits & !value.undef | value.poison, unknown: value.unknown() }
    }
}

impl From<Wide> for Value {
    #[inline]
    fn from(Wide { bits, unknown }: Wide) -> Self {
        Self { bits: bits & !unknown, undef: unknown & !bits, poison: unknown & bits }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Slots(pub Vec<Word>);

impl Slots {
    /// The bits of a place of at most 128.
    #[inline(always)]
    pub fn read(&self, place: Place) -> Wide {
        if (1..=Slot::BITS - place.offset()).contains(&place.bits()) {
            return self[place.slot].field(place.offset(), place.bits()).widened();
        }
        self.read_pieces(place)
    }

    fn read_pieces(&self, place: Place) -> Wide {
        let (mut value, mut filled) = (Wide::default(), 0);
        for piece in place.pieces() {
            let part = self[piece.slot].field(piece.offset(), piece.bits()).widened();
            value.bits |= part.bits << filled;
            value.unknown |= part.unknown << filled;
            filled += piece.bits();
        }
        value
    }

    /// Writes a place of at most 128 bits, and keeps the rest of its slots.
    #[inline]
    pub fn write(&mut self, place: Place, value: Wide) {
        let mut written = 0;
        for piece in place.pieces() {
            self[piece.slot] =
                self[piece.slot].with_field(piece.offset(), piece.bits(), value.word(written));
            written += piece.bits();
        }
    }

    /// Overwrites the slots that a value of `bits` takes. It must be clear above that width.
    #[inline]
    pub fn set(&mut self, slot: Slot, bits: u32, value: Wide) {
        self[slot] = value.word(0);
        if bits > Slot::BITS {
            self[slot.plus(1)] = value.word(Slot::BITS);
        }
    }
}

/// The less common operations, out of the way of the loop that runs the others.
impl Slots {
    #[inline(never)]
    pub fn compute_wide(&mut self, compute: &Compute) {
        let [a, b] = compute.inputs.map(|slot| self.read(Place::low(slot, compute.bits.into())));
        let bits = compute.result_bits.into();
        self.set(compute.to, bits, compute.evaluate(a, b).truncated(bits));
    }

    #[inline(never)]
    pub fn compute_float(&mut self, compute: &FloatCompute, is_original: bool) {
        let input = |index: usize| {
            self.read(Place::low(compute.inputs[index], compute.input_bits[index].into()))
        };
        let (result, bits) =
            (compute.evaluate([0, 1, 2].map(input), is_original), compute.result_bits.into());
        self.set(compute.to, bits, result.truncated(bits));
    }
}

impl Index<Slot> for Slots {
    type Output = Word;

    #[inline]
    fn index(&self, slot: Slot) -> &Word {
        &self.0[slot.index()]
    }
}

impl IndexMut<Slot> for Slots {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Word {
        &mut self.0[slot.index()]
    }
}
