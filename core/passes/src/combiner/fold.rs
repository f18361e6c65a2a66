//! Constant folding. It shares no arithmetic with the interpreter, so each checks the other.

use mirdiff_mir::{Opcode, Opcode::*};
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::bits::{below, ones, sign_bit, signed};

/// `x op y`, with junk above the low `width` bits. `None` if the result is not a number.
pub(super) fn integer(op: Opcode, x: u128, y: u128, width: u32) -> Option<u128> {
    let signed_divisor = || Some(signed(y, width)).filter(|&divisor| divisor != 0);
    Some(match op {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        UDiv => x.checked_div(y)?,
        URem => x.checked_rem(y)?,
        SDiv => signed(x, width).wrapping_div(signed_divisor()?) as u128,
        SRem => signed(x, width).wrapping_rem(signed_divisor()?) as u128,
        Shl => x << below(y, width)?,
        LShr => x >> below(y, width)?,
        AShr => (signed(x, width) >> below(y, width)?) as u128,
        _ => return None,
    })
}

pub(super) fn is_float_width(width: u32) -> bool {
    matches!(width, 16 | 32 | 64)
}

/// `op` of a float of width `from`, rounded once to a float of width `to`.
pub(super) fn float(op: Opcode, bits: u128, from: u32, to: u32) -> Option<u128> {
    // A quad holds each narrower float exactly.
    let value: Quad = match from {
        16 => convert(Half::from_bits(bits)),
        32 => convert(Single::from_bits(bits)),
        64 => convert(Double::from_bits(bits)),
        _ => return None,
    };
    let result = match op {
        FNeg => return Some(bits ^ sign_bit(from)),
        FAbs => return Some(bits & ones(from - 1)),
        FpTrunc => value,
        FSqrt => square_root(value),
        FLog2 => exact_log2(value)?,
        _ => return None,
    };
    match to {
        16 => Some(convert::<_, Half>(result).to_bits()),
        32 => Some(convert::<_, Single>(result).to_bits()),
        64 => Some(convert::<_, Double>(result).to_bits()),
        _ => None,
    }
}

fn convert<From: FloatConvert<To>, To: Float>(value: From) -> To {
    value.convert(&mut false).value
}

/// The root to some 60 bits and a sticky bit, which rounds as the true root does.
fn square_root(value: Quad) -> Quad {
    if value.is_nan() || value.is_negative() && !value.is_zero() {
        return Quad::NAN;
    } else if !value.is_finite_non_zero() {
        return value;
    }
    let half_scale = 60 - value.ilogb().div_euclid(2);
    let square = value.scalbn(2 * half_scale).to_u128(128).value;
    let root = square.isqrt();
    let sticky = if root * root == square { 0 } else { 1 };
    Quad::from_u128(root << 1 | sticky).value.scalbn(-half_scale - 1)
}

/// Only a power of two has a logarithm on which all maths libraries agree.
fn exact_log2(value: Quad) -> Option<Quad> {
    let exponent = value.is_finite_non_zero().then(|| value.ilogb())?;
    let is_power = value.scalbn(-exponent) == Quad::from_u128(1).value;
    is_power.then(|| Quad::from_i128(exponent.into()).value)
}
