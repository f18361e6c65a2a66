//! What each generic float opcode means, on one lane, and what its fast-math flags allow.

use mirdiff_mir::{InstFlags as F, Opcode as G, Shape};

use super::Lane;
use crate::lower::{Builder, Decoded};
use crate::primitives::float::{Float, Library, NanRule, Rounding};
use crate::primitives::integer::{Integer, Sign};
use crate::primitives::{Format, Place};

/// A copy stands for an instruction that is not arithmetic, such as a select, but has fast-math flags.
#[inline]
pub(super) fn is_float(opcode: G) -> bool {
    use Shape::*;
    matches!(
        opcode.desc().shape,
        None | Some(
            FloatUnary
                | FloatBinary
                | FloatTernary
                | CopySign
                | FloatScale
                | FloatCompare
                | FloatClass
                | FloatExtend
                | FloatTruncate
                | FloatToInt
                | IntToFloat
        )
    )
}

pub(super) fn lower(code: &mut Builder, lane: &Lane) -> Decoded<Place> {
    let (floats, gives_float) = match lane.opcode.desc().shape {
        Some(Shape::IntToFloat) => (&lane.inputs[..0], true),
        Some(Shape::FloatScale) => (&lane.inputs[..1], true),
        Some(Shape::FloatToInt | Shape::FloatClass | Shape::FloatCompare) => {
            (&lane.inputs[..lane.count], false)
        }
        _ => (&lane.inputs[..lane.count], true),
    };
    let mut widths =
        floats.iter().map(|float| float.bits()).chain(gives_float.then_some(lane.bits));
    if let Some(odd) = widths.find(|&bits| !Format::is_modelled(bits)) {
        return Err(format!("a float of {odd} bits"));
    }
    let is_inexact = lane.flags.intersects(F::INEXACT) || lane.opcode == G::FPowI;
    let may_be_poison =
        lane.flags.intersects(F::POISON) || matches!(lane.opcode, G::FpToSi | G::FpToUi);
    if is_inexact && may_be_poison && code.is_original {
        return Ok(code.poison(lane.bits));
    }

    let exact = operation(code, lane);
    let mut result = exact;
    let all_floats = || floats.iter().copied().chain(gives_float.then_some(exact));
    if gives_float && code.is_original && is_inexact {
        let anything = code.constant(lane.bits, u128::MAX);
        result = code.loosen(result, anything);
    } else if gives_float && code.is_original && lane.flags.contains(F::NSZ) {
        let open = if matches!(lane.opcode, G::FPow | G::FAtan2) {
            u128::MAX
        } else {
            Format(lane.bits).sign()
        };
        for float in all_floats() {
            let is_zero = code.is_zero(float.field(0, float.bits() - 1));
            result = code.loosen_if(is_zero, result, open);
        }
    }
    // New code is taken at its word.
    if gives_float && !code.is_original && lane.flags.intersects(F::INEXACT) {
        result = code.with_number(Integer::Xor, result, 1);
    } else if gives_float && !code.is_original && lane.flags.contains(F::NSZ) {
        let (is_zero, negated) =
            (code.is_zero(result.field(0, lane.bits - 1)), code.negate_float(result));
        result = code.select(is_zero, negated, result);
    }
    let mut ruled_out = 0;
    for (flag, classes) in [(F::NNAN, Float::NANS), (F::NINF, Float::INFINITIES)] {
        if lane.flags.contains(flag) {
            ruled_out |= classes;
        }
    }
    if ruled_out != 0 {
        for float in all_floats() {
            let is_ruled_out = code.float(Float::InClasses(ruled_out), 1, &[float]);
            result = code.poison_if(is_ruled_out, result);
        }
    }
    Ok(result)
}

fn operation(code: &mut Builder, lane: &Lane) -> Place {
    let ([a, b, c], bits, inputs) = (lane.inputs, lane.bits, &lane.inputs[..lane.count]);
    match lane.opcode {
        G::Copy => a,
        G::FNeg => code.negate_float(a),
        G::FAbs => code.with_sign(a, Builder::zero(1)),
        G::FCopySign => code.with_sign(a, b.sign()),
        G::FMad => {
            let product = code.float(Float::Mul, bits, &[a, b]);
            code.float(Float::Add, bits, &[product, c])
        }
        G::FCmp | G::IsFpClass => {
            let test = if lane.opcode == G::FCmp {
                Float::Compare(lane.immediate as u8)
            } else {
                Float::InClasses(lane.immediate as u16)
            };
            let holds = code.float(test, 1, inputs);
            lane.boolean(code, holds)
        }
        G::FpToSi | G::FpToUi => {
            let (result, fits) = code.float_to_integer(Sign::of(lane.opcode == G::FpToSi), a, bits);
            let poison = code.poison(bits);
            code.select(fits, result, poison)
        }
        G::LRound | G::LlRound | G::LRint | G::LlRint => {
            let rounding = if matches!(lane.opcode, G::LRound | G::LlRound) {
                Rounding::TiesAway
            } else {
                Rounding::TiesToEven
            };
            let whole = code.float(Float::Round(rounding), a.bits(), &[a]);
            let (result, fits) = code.float_to_integer(Sign::Signed, whole, bits);
            let overflows = code.not(fits);
            code.loosen_if(overflows, result, u128::MAX)
        }
        G::UiToFp if lane.flags.contains(F::NNEG) => {
            let result = code.float(Float::FromInteger(Sign::Unsigned), bits, inputs);
            code.poison_if(a.sign(), result)
        }
        opcode => code.float(primitive(opcode), bits, inputs),
    }
}

fn primitive(opcode: G) -> Float {
    match opcode {
        G::FAdd => Float::Add,
        G::FSub => Float::Sub,
        G::FMul => Float::Mul,
        G::FDiv => Float::Div,
        G::FRem => Float::Rem,
        G::Fma => Float::MulAdd,
        G::FSqrt => Float::Sqrt,
        G::FCanonicalize | G::FpExt | G::FpTrunc => Float::Resize,
        G::FCeil => Float::Round(Rounding::Up),
        G::FFloor => Float::Round(Rounding::Down),
        G::FTrunc => Float::Round(Rounding::TowardsZero),
        G::FRound => Float::Round(Rounding::TiesAway),
        G::FRint | G::FNearbyInt | G::FRoundEven => Float::Round(Rounding::TiesToEven),
        G::FLdexp => Float::ScaleByPowerOfTwo,
        G::FPowI => Float::PowerOfInteger,
        G::FMinNum => Float::Least(NanRule::Vague),
        G::FMaxNum => Float::Greatest(NanRule::Vague),
        G::FMinNumIeee => Float::Least(NanRule::IsIgnoredIfQuiet),
        G::FMaxNumIeee => Float::Greatest(NanRule::IsIgnoredIfQuiet),
        G::FMinimum => Float::Least(NanRule::Spreads),
        G::FMaximum => Float::Greatest(NanRule::Spreads),
        G::FMinimumNum => Float::Least(NanRule::IsIgnored),
        G::FMaximumNum => Float::Greatest(NanRule::IsIgnored),
        G::FpToSiSat => Float::ToInteger(Sign::Signed),
        G::FpToUiSat => Float::ToInteger(Sign::Unsigned),
        G::SiToFp => Float::FromInteger(Sign::Signed),
        G::UiToFp => Float::FromInteger(Sign::Unsigned),
        G::FPow => Float::Library(Library::Pow),
        G::FAtan2 => Float::Library(Library::Atan2),
        G::FExp => Float::Library(Library::Exp),
        G::FExp2 => Float::Library(Library::Exp2),
        G::FExp10 => Float::Library(Library::Exp10),
        G::FLog => Float::Library(Library::Log),
        G::FLog2 => Float::Library(Library::Log2),
        G::FLog10 => Float::Library(Library::Log10),
        G::FSin => Float::Library(Library::Sin),
        G::FCos => Float::Library(Library::Cos),
        G::FTan => Float::Library(Library::Tan),
        G::FAsin => Float::Library(Library::Asin),
        G::FAcos => Float::Library(Library::Acos),
        G::FAtan => Float::Library(Library::Atan),
        G::FSinh => Float::Library(Library::Sinh),
        G::FCosh => Float::Library(Library::Cosh),
        G::FTanh => Float::Library(Library::Tanh),
        other => unreachable!("{other} is not float arithmetic"),
    }
}
