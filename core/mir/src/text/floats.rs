//! Float literals. IR spells a `float` as the `double` of the same value, even in hexadecimal.

use crate::Int;

/// How far a `float`'s fraction moves up in a `double`.
const FRACTION_SHIFT: u32 = 52 - 23;

pub(super) const TYPE_NAMES: [(u32, &str); 3] = [(16, "half"), (32, "float"), (64, "double")];

pub(super) fn parse(bits: u32, literal: &str) -> Option<Int> {
    if let Some(digits) = literal.strip_prefix("0xH").filter(|_| bits == 16) {
        return Some(Int::new(16, u16::from_str_radix(digits, 16).ok()?.into()));
    }
    let double = match literal.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => literal.parse::<f64>().ok()?.to_bits(),
    };
    let pattern = match bits {
        16 => half::f16::from_f64(f64::from_bits(double)).to_bits().into(),
        32 => narrow(double).into(),
        _ => double,
    };
    Some(Int::new(bits, pattern.into()))
}

pub(super) fn print(value: Int) -> String {
    let pattern = value.unsigned() as u64;
    let (name, double) = match value.bits() {
        16 => return format!("half 0xH{pattern:04X}"),
        32 => ("float", widen(pattern as u32)),
        _ => ("double", pattern),
    };
    let decimal = format!("{:.6}", f64::from_bits(double));
    let is_exact = decimal.parse().map(f64::to_bits) == Ok(double);
    if is_exact && f64::from_bits(double).abs() < 1e9 {
        let digits = decimal.trim_end_matches('0');
        format!("{name} {digits}{}", if digits.ends_with('.') { "0" } else { "" })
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
