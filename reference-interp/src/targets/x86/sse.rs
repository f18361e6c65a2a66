//! Logic and shuffles on `xmm` registers, and scalar float arithmetic.
//!
//! The processor gives a NaN result the payload of its first NaN input. LLVM commutes these
//! instructions all the same, so the sign and payload of a computed NaN count as undefined.

use mirdiff_mir::Opcode;
use mirdiff_mir::targets::x86::Info;

use super::flags::{Flag, Flags};
use super::{Operation as X, Values, packed};
use crate::generic::Lane;
use crate::lower::{Builder, Decoded};
use crate::primitives::Place;
use crate::primitives::float::Float;
use crate::primitives::integer::{Integer, Sign};

pub(super) fn is_sse(info: &Info) -> bool {
    #[rustfmt::skip]
    let is_float = matches!(info.op,
        X::FloatAdd | X::FloatSub | X::FloatMul | X::FloatDiv | X::FloatMin | X::FloatMax | X::FloatSqrt | X::LooseMin
        | X::LooseMax | X::FloatCompare | X::FloatMask | X::IntToFloat | X::FloatToInt | X::FloatResize | X::FloatRoundToInt
    );
    is_float
        || matches!(info.op, X::Packed(..))
        || info.bits == 128 && !matches!(info.op, X::Move | X::Cmov)
}

pub(super) fn lower(
    code: &mut Builder,
    info: &Info,
    inputs: &[Place],
    flags: &mut Flags,
) -> Decoded<Values> {
    let (a, b, bits) = (inputs[0], inputs[inputs.len().min(2) - 1], info.bits);
    let immediate = code.known(inputs[inputs.len() - 1]).unwrap_or(0) as u32;
    let half = |value: Place, which: u32| value.field(64 * (which & 1), 64);
    let result = match info.op {
        X::And => code.binary(Integer::And, a, b),
        X::AndNot => {
            let inverse = code.not(a);
            code.binary(Integer::And, inverse, b)
        }
        X::Or => code.binary(Integer::Or, a, b),
        X::Xor => code.binary(Integer::Xor, a, b),
        X::MergeLow => code.concat(&[half(b, 0), half(a, 1)]),
        X::Halves => code.concat(&[half(a, immediate), half(b, immediate >> 1)]),
        X::HighToLow => code.concat(&[half(b, 1), half(a, 1)]),
        X::ShuffleWords => {
            code.concat(&[0, 2, 4, 6].map(|at| a.field(32 * (immediate >> at & 3), 32)))
        }
        X::FloatAdd => code.float(Float::Add, bits, &[a, b]),
        X::FloatSub => code.float(Float::Sub, bits, &[a, b]),
        X::FloatMul => code.float(Float::Mul, bits, &[a, b]),
        X::FloatDiv => code.float(Float::Div, bits, &[a, b]),
        X::FloatSqrt => code.float(Float::Sqrt, bits, &[a]),
        X::FloatResize => code.float(Float::Resize, bits, &[a]),
        X::IntToFloat => code.float(Float::FromInteger(Sign::Signed), bits, &[a]),
        X::FloatToInt => to_integer(code, a, bits),
        X::FloatRoundToInt => {
            let rounded = Lane::new(Opcode::FRoundEven, a.bits(), &[a]).lower(code)?;
            to_integer(code, rounded, bits)
        }
        X::Packed(operation, lane) => packed::lower(code, operation, lane.into(), inputs, bits)?,
        X::FloatMask => {
            let tests = [Float::EQUAL, Float::LESS, Float::LESS | Float::EQUAL, Float::UNORDERED];
            let test = tests[immediate as usize & 3];
            let holds = code.float(
                Float::Compare(if immediate & 4 == 0 { test } else { !test }),
                1,
                &[a, b],
            );
            code.resize(Sign::Signed, holds, bits)
        }
        X::FloatCompare => {
            flags.clear(&[Flag::Sign, Flag::Overflow]);
            for (flag, outcome) in
                [(Flag::Parity, 0), (Flag::Zero, Float::EQUAL), (Flag::Carry, Float::LESS)]
            {
                flags.set(code, flag, |code| {
                    code.float(Float::Compare(outcome | Float::UNORDERED), 1, &[a, b])
                });
            }
            return Ok(Values::new());
        }
        operation => extreme(code, operation, a, b),
    };
    Ok(Values::from_slice(&[result]))
}

/// Rounds towards zero. What does not fit becomes the least integer.
pub(super) fn to_integer(code: &mut Builder, value: Place, bits: u32) -> Place {
    let (result, fits) = code.float_to_integer(Sign::Signed, value, bits);
    let least = code.constant(bits, 1 << (bits - 1));
    code.select(fits, result, least)
}

/// The second input, unless the first is surely less, or greater.
fn extreme(code: &mut Builder, operation: X, a: Place, b: Place) -> Place {
    let wanted =
        if matches!(operation, X::FloatMin | X::LooseMin) { Float::LESS } else { Float::GREATER };
    let takes_first = code.float(Float::Compare(wanted), 1, &[a, b]);
    let result = code.select(takes_first, a, b);
    if matches!(operation, X::FloatMin | X::FloatMax) || !code.is_original {
        return result;
    }
    // These may be commuted, which matters for a NaN and for zeros of two signs.
    let has_nan = code.float(Float::Compare(Float::UNORDERED), 1, &[a, b]);
    let (are_equal, differ) = (
        code.float(Float::Compare(Float::EQUAL), 1, &[a, b]),
        code.binary(Integer::NotEqual, a, b),
    );
    let are_two_zeros = code.binary(Integer::And, are_equal, differ);
    let is_open = code.binary(Integer::Or, has_nan, are_two_zeros);
    code.loosen_if(is_open, result, u128::MAX)
}
