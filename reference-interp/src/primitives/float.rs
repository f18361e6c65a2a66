//! Float primitives: round to nearest even, subnormals kept, no traps.
//!
//! LLVM leaves much open here: a NaN's sign and payload, the sign of some zeros, and the last place of
//! a library function. The original has undefined bits there. New code gets the likeliest value, so
//! that vagueness on our side can't raise an alarm.

use std::cmp::Ordering;

use super::integer::Sign;
use super::{Format, Slot, Wide};
use crate::value::{mask, sign_extend};

const ANYTHING: u128 = u128::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Float {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    MulAdd,
    Sqrt,
    /// To the format of the result, which may be the same.
    Resize,
    Round(Rounding),
    /// The second input is a signed integer, of a width of its own.
    ScaleByPowerOfTwo,
    PowerOfInteger,
    Library(Library),
    Least(NanRule),
    Greatest(NanRule),
    /// One bit: whether the outcome is in a set. 1 is equal, 2 greater, 4 less and 8 unordered.
    Compare(u8),
    /// One bit: whether the input is in a set of classes, as `G_IS_FPCLASS` numbers them.
    InClasses(u16),
    /// Rounds towards zero, and saturates. A NaN gives 0.
    ToInteger(Sign),
    /// One bit: whether [`Self::ToInteger`] needs no saturation for an integer of this width.
    Fits(Sign, u8),
    FromInteger(Sign),
}

impl Float {
    pub const EQUAL: u8 = 1;
    pub const GREATER: u8 = 2;
    pub const LESS: u8 = 4;
    pub const UNORDERED: u8 = 8;
    pub const NANS: u16 = 0b11;
    pub const INFINITIES: u16 = 1 << 2 | 1 << 9;

    /// How many inputs, from the first on, are floats.
    fn float_inputs(self, given: usize) -> usize {
        match self {
            Self::FromInteger(_) => 0,
            Self::ScaleByPowerOfTwo | Self::PowerOfInteger => 1,
            _ => given,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Up,
    Down,
    TowardsZero,
    TiesAway,
    TiesToEven,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum Library {
    Pow, Atan2, Exp, Exp2, Exp10, Log, Log2, Log10, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh,
}

/// What a minimum or a maximum makes of one NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NanRule {
    Spreads,
    IsIgnored,
    /// It is ignored if it is quiet, and anything may come of it if not.
    IsIgnoredIfQuiet,
    /// The same, and either of two zeros will do.
    Vague,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FloatCompute {
    pub operation: Float,
    pub to: Slot,
    pub result_bits: u8,
    pub inputs: [Slot; 3],
    /// Zero for an input that the operation lacks.
    pub input_bits: [u8; 3],
}

impl FloatCompute {
    /// The inputs must be clear above their widths. The result is not.
    pub fn evaluate(&self, inputs: [Wide; 3], is_original: bool) -> Wide {
        let from = Format(self.input_bits[0].into());
        let given = self.input_bits.iter().filter(|&&bits| bits != 0).count();
        let floats = self.operation.float_inputs(given);
        if inputs.iter().any(|input| input.has_poison()) {
            return Wide::POISON;
        }
        // An undefined bit reads as 0, so this holds only of what is a NaN whatever those bits are.
        let is_nan = |index: usize| index < floats && from.is_quiet_nan(inputs[index].bits);
        let is_decided = match self.operation {
            Float::Compare(_) => is_nan(0) || is_nan(1),
            // One defined zero in the exponent makes a number finite.
            Float::InClasses(classes) if classes & !(Float::NANS | Float::INFINITIES) == 0 => {
                from.infinity() & !(inputs[0].bits | inputs[0].unknown) != 0
            }
            _ => false,
        };
        if !is_decided && (0..given).any(|index| inputs[index].unknown != 0 && !is_nan(index)) {
            return Wide::UNDEFINED;
        }
        let (likeliest, open) = self.defined(inputs.map(|input| input.bits), floats);
        Wide::loose(likeliest, if is_original { open } else { 0 })
    }

    /// The likeliest result, and the bits of it that are left open.
    fn defined(&self, inputs: [u128; 3], floats: usize) -> (u128, u128) {
        let (from, to) = (Format(self.input_bits[0].into()), Format(self.result_bits.into()));
        let [x, y, z] = inputs.map(|bits| from.decode(bits));
        let exponent =
            || sign_extend(inputs[1], self.input_bits[1].into()).clamp(-1 << 20, 1 << 20) as i32;
        let mut open = 0;
        // A double holds enough digits that rounding its result to a narrower float loses nothing.
        let result = match self.operation {
            Float::Add => x + y,
            Float::Sub => x - y,
            Float::Mul => x * y,
            Float::Div => x / y,
            Float::Rem => libm::fmod(x, y),
            Float::MulAdd => from.fused_multiply_add(x, y, z),
            Float::Sqrt => x.sqrt(),
            Float::Resize => x,
            Float::Round(Rounding::Up) => x.ceil(),
            Float::Round(Rounding::Down) => x.floor(),
            Float::Round(Rounding::TowardsZero) => x.trunc(),
            Float::Round(Rounding::TiesAway) => x.round(),
            Float::Round(Rounding::TiesToEven) => x.round_ties_even(),
            Float::ScaleByPowerOfTwo => libm::scalbn(x, exponent()),
            Float::PowerOfInteger => libm::pow(x, exponent().into()),
            Float::Library(function) => {
                let result = function.of(x, y);
                // Two places either way, with the carries that takes.
                let magnitude = to.encode(result.abs());
                let spread = (magnitude + 2) ^ magnitude.saturating_sub(2);
                let signals = inputs[..floats].iter().any(|&input| from.is_signalling(input));
                open = if signals { ANYTHING } else { mask(128 - spread.leading_zeros()) };
                result
            }
            Float::Least(rule) | Float::Greatest(rule) => {
                let wants_least = matches!(self.operation, Float::Least(_));
                let result;
                (result, open) = extreme(wants_least, rule, from, inputs[0], inputs[1]);
                if open == ANYTHING {
                    return (to.encode(result), open);
                }
                result
            }
            Float::Compare(accepted) => return ((accepted & outcome(x, y) != 0).into(), 0),
            Float::InClasses(classes) => {
                return ((classes >> class(from, inputs[0]) & 1).into(), 0);
            }
            Float::ToInteger(sign) => return (to_integer(sign, to.0, x).0, 0),
            Float::Fits(sign, bits) => return (to_integer(sign, bits.into(), x).1.into(), 0),
            Float::FromInteger(sign) => from_integer(sign, from.0, inputs[0], to),
        };
        if result.is_nan() { nan(from, to, &inputs[..floats]) } else { (to.encode(result), open) }
    }
}

impl Library {
    fn of(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Pow => libm::pow(x, y),
            Self::Atan2 => libm::atan2(x, y),
            Self::Exp => libm::exp(x),
            Self::Exp2 => libm::exp2(x),
            Self::Exp10 => libm::exp10(x),
            Self::Log => libm::log(x),
            Self::Log2 => libm::log2(x),
            Self::Log10 => libm::log10(x),
            Self::Sin => libm::sin(x),
            Self::Cos => libm::cos(x),
            Self::Tan => libm::tan(x),
            Self::Asin => libm::asin(x),
            Self::Acos => libm::acos(x),
            Self::Atan => libm::atan(x),
            Self::Sinh => libm::sinh(x),
            Self::Cosh => libm::cosh(x),
            Self::Tanh => libm::tanh(x),
        }
    }
}

fn outcome(x: f64, y: f64) -> u8 {
    match x.partial_cmp(&y) {
        Some(Ordering::Equal) => Float::EQUAL,
        Some(Ordering::Greater) => Float::GREATER,
        Some(Ordering::Less) => Float::LESS,
        None => Float::UNORDERED,
    }
}

/// A computed NaN. It is quiet unless it may be a signalling input, passed on as it was.
fn nan(from: Format, to: Format, inputs: &[u128]) -> (u128, u128) {
    let passed_on = inputs.iter().copied().find(|&input| from == to && from.is_nan(input));
    let may_signal = inputs.iter().any(|&input| from.is_signalling(input));
    let fixed = to.infinity() | if may_signal { 0 } else { to.quiet() };
    (passed_on.unwrap_or(to.infinity() | to.quiet()), !fixed)
}

/// A minimum or a maximum, and the bits of it that are left open.
fn extreme(wants_least: bool, rule: NanRule, format: Format, a: u128, b: u128) -> (f64, u128) {
    let (x, y, is_vague) = (format.decode(a), format.decode(b), rule == NanRule::Vague);
    if x.is_nan() || y.is_nan() {
        let minds_signals = is_vague || rule == NanRule::IsIgnoredIfQuiet;
        let signals = minds_signals && (format.is_signalling(a) || format.is_signalling(b));
        let number = if x.is_nan() { y } else { x };
        return (
            if rule == NanRule::Spreads { f64::NAN } else { number },
            if signals { ANYTHING } else { 0 },
        );
    }
    let result = if x.total_cmp(&y).is_lt() == wants_least { x } else { y };
    (result, if is_vague && x == y { a ^ b } else { 0 })
}

/// The bit that stands for a value's class in the mask of `G_IS_FPCLASS`.
fn class(format: Format, bits: u128) -> u32 {
    let magnitude = bits & !format.sign();
    let distance_from_zero = match magnitude {
        _ if format.is_nan(bits) => return format.is_quiet_nan(bits).into(),
        0 => 0,
        _ if format.is_subnormal(bits) => 1,
        _ if magnitude < format.infinity() => 2,
        _ => 3,
    };
    if magnitude == bits { 6 + distance_from_zero } else { 5 - distance_from_zero }
}

/// The nearest integer of `bits` towards zero, and whether that took no saturation.
fn to_integer(sign: Sign, bits: u32, x: f64) -> (u128, bool) {
    let whole = x.trunc();
    if sign == Sign::Unsigned {
        return (
            (whole as u128).min(mask(bits)),
            (0.0..libm::scalbn(1.0, bits as i32)).contains(&whole),
        );
    }
    let (limit, most) = (libm::scalbn(1.0, bits as i32 - 1), mask(bits - 1) as i128);
    ((whole as i128).clamp(!most, most) as u128, (-limit..limit).contains(&whole))
}

fn from_integer(sign: Sign, bits: u32, integer: u128, to: Format) -> f64 {
    let signed = sign_extend(integer, bits);
    let is_negative = sign == Sign::Signed && signed < 0;
    let magnitude = if is_negative { signed.unsigned_abs() } else { integer };
    // One rounding only. An integer that an `f32` rounds is too large for a half anyway.
    let rounded = if to.0 == 64 { magnitude as f64 } else { f64::from(magnitude as f32) };
    if is_negative { -rounded } else { rounded }
}
