//! Float literals. Up to 22, IR spells a `float` as the `double` of the same value, even in
//! hexadecimal. Later releases give the bits of the type itself, and have words for what is no number.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::Syntax;
use crate::Int;

/// How far a `float`'s fraction moves up in a `double`.
const FRACTION_SHIFT: u32 = 52 - 23;

pub(super) const TYPE_NAMES: [(u32, &str); 3] = [(16, "half"), (32, "float"), (64, "double")];

/// The bits of a literal, and the syntax that its form belongs to.
pub(super) fn parse(bits: u32, literal: &str) -> Option<(Int, Syntax)> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let (pattern, syntax) = if let Some(digits) = literal.strip_prefix("f0x") {
        (hex(digits)?, Syntax::FLOAT_BITS)
    } else if let Some(pattern) = worded(bits, literal) {
        (pattern, Syntax::FLOAT_BITS)
    } else if bits == 16
        && let Some(digits) = literal.strip_prefix("0xH")
    {
        (hex(digits)?, Syntax::empty())
    } else if let Some(double) = literal.strip_prefix("0x").and_then(hex) {
        (from_double(bits, double), Syntax::empty())
    } else {
        (rounded(bits, literal)?, Syntax::empty())
    };
    (u128::from(pattern) >> bits == 0).then(|| (Int::new(bits, pattern.into()), syntax))
}

/// `+inf`, `-qnan`, `+nan(0x5)` or `-snan(0x1)`. A payload leaves out the quiet bit.
fn worded(bits: u32, literal: &str) -> Option<u64> {
    let fraction_bits = match bits {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let (sign_bit, quiet) = (1_u64 << (bits - 1), 1_u64 << (fraction_bits - 1));
    let (sign, word) = match literal.split_at_checked(1)? {
        ("+", word) => (0, word),
        ("-", word) => (sign_bit, word),
        _ => return None,
    };
    let payload = |digits: &str| {
        let payload = u64::from_str_radix(digits.strip_suffix(')')?, 16).ok()?;
        (payload < quiet).then_some(payload)
    };
    let fraction = match word.split_once("(0x") {
        None if word == "inf" => 0,
        None if word == "qnan" => quiet,
        Some(("nan", digits)) => quiet | payload(digits)?,
        Some(("snan", digits)) => payload(digits).filter(|&payload| payload != 0)?,
        _ => return None,
    };
    Some(sign | (sign_bit - 2 * quiet) | fraction)
}

/// A decimal, or a hexadecimal such as `0x1.8p3`, rounded once to the type.
fn rounded(bits: u32, literal: &str) -> Option<u64> {
    // Far more than a `double` can need. The time to round grows faster than the length.
    const MOST_DIGITS: usize = 2000;
    let unsigned = literal.strip_prefix(['+', '-']).unwrap_or(literal);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit()) || literal.len() > MOST_DIGITS {
        return None;
    }
    Some(match bits {
        16 => literal.parse::<Half>().ok()?.to_bits(),
        32 => literal.parse::<Single>().ok()?.to_bits(),
        _ => literal.parse::<Double>().ok()?.to_bits(),
    } as u64)
}

fn from_double(bits: u32, double: u64) -> u64 {
    match bits {
        16 => {
            let half: Half = Double::from_bits(double.into()).convert(&mut false).value;
            half.to_bits() as u64
        }
        32 => narrow(double).into(),
        _ => double,
    }
}

pub(super) fn print(value: Int, syntax: Syntax) -> String {
    let (pattern, has_bits) = (value.unsigned() as u64, syntax.contains(Syntax::FLOAT_BITS));
    let (name, double) = match value.bits() {
        16 if has_bits => return format!("half f0x{pattern:04X}"),
        16 => return format!("half 0xH{pattern:04X}"),
        32 => ("float", widen(pattern as u32)),
        _ => ("double", pattern),
    };
    let decimal = format!("{:.6}", f64::from_bits(double));
    let is_exact = decimal.parse().map(f64::to_bits) == Ok(double);
    if is_exact && f64::from_bits(double).abs() < 1e9 {
        let digits = decimal.trim_end_matches('0');
        format!("{name} {digits}{}", if digits.ends_with('.') { "0" } else { "" })
    } else if has_bits {
        format!("{name} f0x{pattern:0width$X}", width = value.bits() as usize / 4)
    } else {
        format!("{name} 0x{double:016X}")
    }
}

// NaNs go by their bits, because a cast may quiet one or lose its payload.

fn narrow(double: u64) -> u32 {
    if !f64::from_bits(double).is_nan() {
        return (f64::from_bits(double) as f32).to_bits();
    }
    let fraction = (double >> FRACTION_SHIFT) as u32 & 0x007f_ffff;
    ((double >> 63) as u32) << 31 | 0x7f80_0000 | fraction
}

fn widen(float: u32) -> u64 {
    if !f32::from_bits(float).is_nan() {
        return f64::from(f32::from_bits(float)).to_bits();
    }
    u64::from(float >> 31) << 63 | 0x7ff << 52 | u64::from(float & 0x007f_ffff) << FRACTION_SHIFT
}
