//! Float arithmetic: round to nearest even, subnormals kept, no traps.
//!
//! LLVM leaves much open here: a NaN's sign and payload, the sign of some zeros, the last place of
//! a library function, and everything under the inexact fast-math flags. All of it is [`Loose`].

use std::cmp::Ordering;

use mirdiff_mir::{InstFlags as F, Opcode, Shape};

use super::Answer::{self, Bits, Loose, Poison};
use super::Lane;
use super::float_format::Format;
use crate::value::{mask, sign_extend};
use crate::{Machine, Ub, Value};

const ANYTHING: u128 = u128::MAX;

/// How many of the inputs are floats, and whether the result is one.
pub(super) fn float_operands(opcode: Opcode) -> (usize, bool) {
    match opcode.desc().shape {
        Some(Shape::IntToFloat) => (0, true),
        Some(Shape::FloatToInt | Shape::FloatClass) => (1, false),
        Some(Shape::FloatCompare) => (2, false),
        Some(Shape::FloatBinary | Shape::CopySign) => (2, true),
        Some(Shape::FloatTernary) => (3, true),
        _ => (1, true),
    }
}

impl Machine {
    pub(super) fn float(&mut self, lane: &Lane) -> Result<Value, Ub> {
        use Opcode::*;
        let inputs @ [a, b, _] = lane.inputs.map(|slot| self.slots[slot]);
        let (count, gives_float) = float_operands(lane.opcode);
        let (bits, to) = (u32::from(lane.bits), Format(lane.bits.into()));
        let format = |index: usize| Format(lane.input_bits[index.min(1)].into());
        let floats = || (0..count).map(|index| (format(index), inputs[index]));
        // The undefined bits of a computed NaN don't matter to more arithmetic.
        let is_vague = floats()
            .any(|(format, input)| input.undef != 0 && !format.is_surely_nan(input))
            || inputs[count..].iter().any(|input| input.undef != 0);

        let rules_out = |format: Format, bits: u128| {
            lane.flags.contains(F::NNAN) && format.is_nan(bits)
                || lane.flags.contains(F::NINF) && bits & !format.sign() == format.infinity()
        };
        let is_inexact = lane.flags.intersects(F::INEXACT) || lane.opcode == FPowI;
        let may_be_poison =
            lane.flags.intersects(F::POISON) || matches!(lane.opcode, FpToSi | FpToUi);
        if inputs.iter().any(|input| input.poison != 0)
            || floats().any(|(format, input)| rules_out(format, input.bits))
            || may_be_poison && self.tracking && (is_vague || is_inexact)
        {
            return Ok(Value::poison(bits));
        }

        let mut value = match lane.opcode {
            // An instruction that is not arithmetic, such as a select, but has fast-math flags.
            Copy => a,
            FNeg => Value { bits: a.bits ^ to.sign(), ..a },
            FAbs => a.field(0, bits - 1),
            FCopySign => a.with_field(bits - 1, 1, b.field(format(1).0 - 1, 1)),
            _ => {
                let value =
                    self.settle(evaluate(lane, count, inputs.map(|input| input.bits)), lane.bits)?;
                self.loosened(value, if is_vague { mask(bits) } else { 0 })
            }
        };
        if gives_float {
            if rules_out(to, value.bits) {
                return Ok(Value::poison(bits));
            }
            let is_zero =
                |format: Format, value: Value| value.bits & !value.undef & !format.sign() == 0;
            if lane.flags.contains(F::NSZ)
                && (is_zero(to, value) || floats().any(|(format, input)| is_zero(format, input)))
            {
                value = self.loosened(
                    value,
                    if matches!(lane.opcode, FPow | FAtan2) { mask(bits) } else { to.sign() },
                );
            }
            value = self.loosened(value, if is_inexact { mask(bits) } else { 0 });
        }
        Ok(value)
    }
}

fn evaluate(lane: &Lane, count: usize, inputs: [u128; 3]) -> Answer {
    use Opcode::*;
    let (from, to) = (Format(lane.input_bits[0].into()), Format(lane.bits.into()));
    let [x, y, z] = inputs.map(|bits| from.decode(bits));
    let exponent =
        sign_extend(inputs[1], lane.input_bits[1].into()).clamp(-1 << 20, 1 << 20) as i32;
    let finish = |result: f64, free| {
        if result.is_nan() {
            nan(from, to, &inputs[..count])
        } else {
            Loose(to.encode(result), free)
        }
    };
    let result = match lane.opcode {
        FAdd => x + y,
        FSub => x - y,
        FMul => x * y,
        FDiv => x / y,
        FRem => libm::fmod(x, y),
        Fma => from.fused_multiply_add(x, y, z),
        FMad => to.decode(to.encode(x * y)) + z,
        FSqrt => x.sqrt(),
        FCanonicalize | FpExt | FpTrunc => x,
        FCeil => x.ceil(),
        FFloor => x.floor(),
        FTrunc => x.trunc(),
        FRound => x.round(),
        FRint | FNearbyInt | FRoundEven => x.round_ties_even(),
        FLdexp => libm::scalbn(x, exponent),
        FPowI => libm::pow(x, exponent.into()),
        FMinNum | FMinNumIeee | FMinimum | FMinimumNum | FMaxNum | FMaxNumIeee | FMaximum
        | FMaximumNum => {
            let (result, free) = extreme(lane.opcode, from, inputs[0], inputs[1]);
            return if free == ANYTHING {
                Loose(to.encode(result), free)
            } else {
                finish(result, free)
            };
        }
        FCmp => {
            let outcome = match x.partial_cmp(&y) {
                Some(Ordering::Equal) => 1,
                Some(Ordering::Greater) => 2,
                Some(Ordering::Less) => 4,
                None => 8,
            };
            return Bits(lane.boolean(lane.detail & outcome != 0));
        }
        IsFpClass => return Bits(lane.boolean(lane.detail >> class(from, inputs[0]) & 1 != 0)),
        FpToSi | FpToUi | FpToSiSat | FpToUiSat | LRound | LlRound | LRint | LlRint => {
            return to_int(lane, x);
        }
        SiToFp | UiToFp => return from_int(lane, inputs[0]),
        _ => {
            let result = library_function(lane.opcode, x, y);
            // Two places either way, with the carries that takes.
            let magnitude = to.encode(result.abs());
            let spread = (magnitude + 2) ^ magnitude.saturating_sub(2);
            let is_signalling = inputs[..count].iter().any(|&input| from.is_signalling(input));
            return finish(
                result,
                if is_signalling { ANYTHING } else { mask(128 - spread.leading_zeros()) },
            );
        }
    };
    finish(result, 0)
}

fn library_function(opcode: Opcode, x: f64, y: f64) -> f64 {
    match opcode {
        Opcode::FPow => libm::pow(x, y),
        Opcode::FAtan2 => libm::atan2(x, y),
        Opcode::FExp => libm::exp(x),
        Opcode::FExp2 => libm::exp2(x),
        Opcode::FExp10 => libm::exp10(x),
        Opcode::FLog => libm::log(x),
        Opcode::FLog2 => libm::log2(x),
        Opcode::FLog10 => libm::log10(x),
        Opcode::FSin => libm::sin(x),
        Opcode::FCos => libm::cos(x),
        Opcode::FTan => libm::tan(x),
        Opcode::FAsin => libm::asin(x),
        Opcode::FAcos => libm::acos(x),
        Opcode::FAtan => libm::atan(x),
        Opcode::FSinh => libm::sinh(x),
        Opcode::FCosh => libm::cosh(x),
        Opcode::FTanh => libm::tanh(x),
        other => unreachable!("{other} was decoded as float arithmetic"),
    }
}

/// A computed NaN. It is quiet unless it may be a signalling input, passed on as it was.
fn nan(from: Format, to: Format, inputs: &[u128]) -> Answer {
    let passed_on = inputs.iter().copied().find(|&input| from == to && from.is_nan(input));
    let may_signal = inputs.iter().any(|&input| from.is_signalling(input));
    let fixed = to.infinity() | if may_signal { 0 } else { to.quiet() };
    Loose(passed_on.unwrap_or(to.infinity() | to.quiet()), !fixed)
}

/// A minimum or a maximum, and the bits of it that are left open.
fn extreme(opcode: Opcode, format: Format, a: u128, b: u128) -> (f64, u128) {
    use Opcode::*;
    let (x, y) = (format.decode(a), format.decode(b));
    let wants_least = matches!(opcode, FMinNum | FMinNumIeee | FMinimum | FMinimumNum);
    let is_vague = matches!(opcode, FMinNum | FMaxNum | FMinNumIeee | FMaxNumIeee);
    if x.is_nan() || y.is_nan() {
        let signals = is_vague && (format.is_signalling(a) || format.is_signalling(b));
        let other = if matches!(opcode, FMinimum | FMaximum) { f64::NAN } else { x.min(y) };
        return (other, if signals { ANYTHING } else { 0 });
    }
    let result = if x.total_cmp(&y).is_lt() == wants_least { x } else { y };
    (result, if is_vague && x == y { a ^ b } else { 0 })
}

/// The bit that stands for a value's class in the mask of `G_IS_FPCLASS`.
fn class(format: Format, bits: u128) -> u32 {
    let magnitude = bits & !format.sign();
    let distance_from_zero = match magnitude {
        _ if format.is_nan(bits) => return (!format.is_signalling(bits)).into(),
        0 => 0,
        _ if format.is_subnormal(bits) => 1,
        _ if magnitude < format.infinity() => 2,
        _ => 3,
    };
    if magnitude == bits { 6 + distance_from_zero } else { 5 - distance_from_zero }
}

fn to_int(lane: &Lane, x: f64) -> Answer {
    use Opcode::*;
    let bits = u32::from(lane.bits);
    let whole = match lane.opcode {
        LRound | LlRound => x.round(),
        LRint | LlRint => x.round_ties_even(),
        _ => x.trunc(),
    };
    let (fits, clamped) = if matches!(lane.opcode, FpToUi | FpToUiSat) {
        ((0.0..libm::scalbn(1.0, bits as i32)).contains(&whole), (whole as u128).min(mask(bits)))
    } else {
        let (limit, most) = (libm::scalbn(1.0, bits as i32 - 1), mask(bits - 1) as i128);
        ((-limit..limit).contains(&whole), (whole as i128).clamp(!most, most) as u128)
    };
    match lane.opcode {
        FpToSi | FpToUi if !fits => Poison,
        LRound | LlRound | LRint | LlRint if !fits => Loose(clamped, ANYTHING),
        _ => Bits(clamped),
    }
}

fn from_int(lane: &Lane, bits: u128) -> Answer {
    let signed = sign_extend(bits, lane.input_bits[0].into());
    if lane.flags.contains(F::NNEG) && signed < 0 {
        return Poison;
    }
    let is_negative = lane.opcode == Opcode::SiToFp && signed < 0;
    let magnitude = if is_negative { signed.unsigned_abs() } else { bits };
    // One rounding only. An integer that an `f32` rounds is too large for a half anyway.
    let rounded = if lane.bits == 64 { magnitude as f64 } else { f64::from(magnitude as f32) };
    Bits(Format(lane.bits.into()).encode(if is_negative { -rounded } else { rounded }))
}
