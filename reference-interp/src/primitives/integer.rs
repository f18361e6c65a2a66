//! Integer primitives, at any width from 1 to 128. Where SMT-LIB has the operation, they agree with it.

use super::{Slot, Wide, partial};
use crate::value::{mask, sign_extend};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub fn of(is_signed: bool) -> Self {
        if is_signed { Self::Signed } else { Self::Unsigned }
    }
}

/// Both inputs have one width. So has the result, unless it is said otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Integer {
    Add,
    Sub,
    Mul,
    /// The upper half of the whole product.
    MulHigh(Sign),
    /// Rounds towards zero.
    Div(Sign),
    Rem(Sign),
    /// The low half of a product without carries.
    CarrylessMul,
    And,
    Or,
    Xor,
    /// A count of the width or more shifts everything out.
    ShiftLeft,
    ShiftRight(Sign),

    // These give one bit.
    Equal,
    NotEqual,
    Less(Sign),
    AtMost(Sign),
    AddOverflows(Sign),
    SubOverflows(Sign),
    MulOverflows(Sign),

    // These take one input.
    /// To a greater width.
    Extend(Sign),
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    ReverseBytes,
    ReverseBits,
    /// The input with 0 for each bit that is undefined or poison.
    DefinedBits,
}

impl Integer {
    #[inline]
    pub fn gives_one_bit(self) -> bool {
        use Integer::*;
        matches!(
            self,
            Equal
                | NotEqual
                | Less(_)
                | AtMost(_)
                | AddOverflows(_)
                | SubOverflows(_)
                | MulOverflows(_)
        )
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Compute {
    pub operation: Integer,
    /// The width of the inputs, and of the result.
    pub bits: u8,
    pub result_bits: u8,
    pub to: Slot,
    /// One that takes one input has it twice.
    pub inputs: [Slot; 2],
}

impl Compute {
    /// The inputs must be clear above their width. The result is not.
    ///
    /// It is inlined so that the narrow caller pays for no upper halves.
    #[inline(always)]
    pub fn evaluate(&self, a: Wide, b: Wide) -> Wide {
        if a.unknown | b.unknown == 0 {
            Wide::new(defined(self.operation, self.bits.into(), a.bits, b.bits))
        } else {
            partial::integer(self.operation, self.bits.into(), a, b)
        }
    }
}

#[inline(always)]
pub(crate) fn defined(operation: Integer, bits: u32, a: u128, b: u128) -> u128 {
    use Integer::*;
    use Sign::*;
    let signed = |value: u128| sign_extend(value, bits);
    let is_negative = |value: u128| value >> (bits - 1) & 1 != 0;
    let count = || b.min(bits.into()) as u32;
    match operation {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        MulHigh(sign) => high_product(sign, bits, a, b),
        Div(Unsigned) => a.checked_div(b).unwrap_or(u128::MAX),
        Rem(Unsigned) => a.checked_rem(b).unwrap_or(a),
        Div(Signed) if b == 0 => {
            if is_negative(a) {
                1
            } else {
                u128::MAX
            }
        }
        Div(Signed) => signed(a).wrapping_div(signed(b)) as u128,
        Rem(Signed) if b == 0 => a,
        Rem(Signed) => signed(a).wrapping_rem(signed(b)) as u128,
        CarrylessMul => {
            (0..bits).filter(|bit| b >> bit & 1 != 0).fold(0, |sum, bit| sum ^ a << bit)
        }
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        ShiftLeft => a.unbounded_shl(count()),
        ShiftRight(Unsigned) => a.unbounded_shr(count()),
        ShiftRight(Signed) => signed(a).unbounded_shr(count()) as u128,
        Equal => (a == b).into(),
        NotEqual => (a != b).into(),
        Less(Unsigned) | SubOverflows(Unsigned) => (a < b).into(),
        Less(Signed) => (signed(a) < signed(b)).into(),
        AtMost(Unsigned) => (a <= b).into(),
        AtMost(Signed) => (signed(a) <= signed(b)).into(),
        AddOverflows(Unsigned) => (a.wrapping_add(b) & mask(bits) < a).into(),
        AddOverflows(Signed) => is_negative(!(a ^ b) & (a ^ a.wrapping_add(b))).into(),
        SubOverflows(Signed) => is_negative((a ^ b) & (a ^ a.wrapping_sub(b))).into(),
        MulOverflows(sign) => {
            let fill =
                if sign == Signed && is_negative(a.wrapping_mul(b)) { mask(bits) } else { 0 };
            (high_product(sign, bits, a, b) & mask(bits) != fill).into()
        }
        Extend(Unsigned) | DefinedBits => a,
        Extend(Signed) => signed(a) as u128,
        LeadingZeros => (a.leading_zeros() - (128 - bits)).into(),
        TrailingZeros => a.trailing_zeros().min(bits).into(),
        CountOnes => a.count_ones().into(),
        ReverseBytes => a.swap_bytes() >> (128 - bits),
        ReverseBits => a.reverse_bits() >> (128 - bits),
    }
}

fn high_product(sign: Sign, bits: u32, a: u128, b: u128) -> u128 {
    let (low, high) = a.carrying_mul(b, 0);
    let mut product = low.unbounded_shr(bits) | high << (128 - bits);
    // A negative factor stands for itself less 2 to the width.
    for (factor, other) in [(a, b), (b, a)] {
        if sign == Sign::Signed && factor >> (bits - 1) != 0 {
            product = product.wrapping_sub(other);
        }
    }
    product
}
