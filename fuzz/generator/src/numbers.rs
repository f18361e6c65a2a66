//! The numbers at which compilers go wrong, for constants and for inputs alike.

use crate::source::Choose;

/// The low `bits` set.
#[inline]
pub(crate) fn ones(bits: u32) -> u128 {
    !u128::MAX.unbounded_shl(bits)
}

/// A boundary value, a mask, a small number or, now and then, any value of this width.
pub(crate) fn integer(choose: &mut impl Choose, bits: u32) -> u128 {
    let sign = 1 << (bits - 1);
    let value = match choose.below(16) {
        0 => 0,
        1 => 1,
        2 => u128::MAX,
        3 => sign,
        4 => sign - 1,
        5 | 6 => choose.below(9) as u128,
        7 => (choose.below(9) as u128).wrapping_neg(),
        8 | 9 => 1 << choose.range(0, bits - 1),
        10 => ones(choose.range(1, bits)),
        11 => u128::MAX << choose.range(0, bits - 1),
        12 => ones(choose.range(1, bits)) << choose.range(0, bits - 1),
        13 => choose.byte().into(),
        _ => choose.bits(bits),
    };
    value & ones(bits)
}

/// A number that a rule could mistake for `value`, or that pairs with it.
pub(crate) fn related(choose: &mut impl Choose, value: u128, bits: u32) -> u128 {
    let amount = (value % u128::from(bits)) as u32;
    let related = match choose.below(12) {
        0..=2 => value,
        3 => value.wrapping_add(1),
        4 => value.wrapping_sub(1),
        5 => !value,
        6 => value.wrapping_neg(),
        7 => value ^ 1 << choose.range(0, bits - 1),
        8 => (bits - amount).into(),
        9 => ones(amount),
        10 => 1 << amount,
        _ => u128::MAX << amount,
    };
    related & ones(bits)
}

/// The bits of a float of 16, 32 or 64 bits: mostly zeros, infinities, NaNs, limits and round numbers.
pub(crate) fn float(choose: &mut impl Choose, bits: u32) -> u128 {
    let encode = |value| encode_float(value, bits);
    let infinity = encode(f64::INFINITY);
    let least_normal = 1 << infinity.trailing_zeros();
    let magnitude = match choose.below(16) {
        0..=2 => 0,
        3..=5 => encode(1.0),
        6 => infinity,
        7 => infinity | least_normal >> 1,
        8 => choose.pick(&[infinity + 1, infinity - 1, 1, least_normal, least_normal - 1]),
        9..=11 => encode(choose.below(17) as f64 / 2.0),
        12 => encode(2_f64.powi(choose.pick(&[7, 8, 15, 16, 24, 31, 32, 53, 63, 64, -1, -10]))),
        13 => encode(f64::from(choose.byte()) / 10.0),
        _ => choose.bits(bits - 1),
    };
    if choose.one_in(3) { magnitude | 1 << (bits - 1) } else { magnitude }
}

/// The bits of the nearest float of 16, 32 or 64 bits.
pub(crate) fn encode_float(value: f64, bits: u32) -> u128 {
    match bits {
        16 => half::f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits().into(),
    }
}
