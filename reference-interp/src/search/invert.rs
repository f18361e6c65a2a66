//! The way back through one operation: from the result that is wanted, to an input that gives it.

use super::dice::Dice;
use crate::primitives::Word;
use crate::primitives::integer::{Integer, Sign, defined};

/// What input `side` should be, and which of its bits matter, for the result to be `target` in `care`.
pub(super) fn input_for(
    operation: Integer,
    bits: u32,
    values: [u64; 2],
    side: usize,
    target: u64,
    care: u64,
    dice: &mut Dice,
) -> Option<(u64, u64)> {
    use Integer::*;
    let (own, other, all) = (values[side], values[1 - side], Word::mask(bits));
    let apply = |operation, a: u64, b: u64| {
        defined(operation, bits, (a & all).into(), (b & all).into()) as u64
    };
    let whole = |value: u64| Some((value & all, all));
    // Bits above the highest that matters can stay, as carries go upwards.
    let low = |value: u64| Some((value, all & u64::MAX.checked_shr(care.leading_zeros())?));
    match (operation, side) {
        (Add, _) => low(target.wrapping_sub(other)),
        (Sub, 0) => low(target.wrapping_add(other)),
        (Sub, _) => low(other.wrapping_sub(target)),
        (Xor, _) => Some((target ^ other, care & all)),
        (And, _) => Some((target, care & other & all)),
        (Or, _) => Some((target, care & !other & all)),
        (Mul, _) if other != 0 => {
            let quotient = apply(Div(Sign::Signed), target, other);
            if apply(Mul, quotient, other) & all == target & all || other % 2 == 0 {
                return whole(quotient);
            }
            // Each round of Newton's method doubles the right bits of the inverse.
            let inverse = (0..6)
                .fold(other, |x, _| x.wrapping_mul(2_u64.wrapping_sub(other.wrapping_mul(x))));
            whole(target.wrapping_mul(inverse))
        }
        (Div(_), 0) => whole(target.wrapping_mul(other)),
        (Rem(sign), 0) => {
            whole(own.wrapping_sub(apply(Rem(sign), own, other)).wrapping_add(target))
        }
        (MulHigh(_), _) if other != 0 => {
            whole((u128::from(target & all) << bits).div_ceil(other.into()) as u64)
        }
        (ShiftLeft, 0) => Some((
            apply(ShiftRight(Sign::Unsigned), target, other),
            apply(ShiftRight(Sign::Unsigned), care, other),
        )),
        (ShiftRight(_), 0) => {
            Some((apply(ShiftLeft, target, other), apply(ShiftLeft, care, other) & all))
        }
        (Extend(Sign::Signed), _) if care & all == 0 => Some((!own, 1 << (bits - 1))),
        (Extend(_) | DefinedBits, _) => Some((target, care & all)),
        (ReverseBytes | ReverseBits, _) => {
            Some((apply(operation, target, 0) & all, apply(operation, care, 0) & all))
        }
        // Anything else, comparisons above all, is tried on the likeliest values.
        _ => {
            let (least, one) = (1 << (bits - 1), 1_u64.unbounded_shl(target as u32));
            // Most values are counts or pointers, and code gets far only on small or aligned ones.
            let first = match dice.below(8) {
                0 | 1 if bits >= 32 => dice.pointer(),
                2 => other.wrapping_add(dice.below(32) as u64),
                3 => dice.below(32) as u64,
                _ => other,
            };
            let near = [first, other, other.wrapping_add(1), other.wrapping_sub(1)];
            let far = [other.wrapping_neg(), !other, 0, 1, all, least, least - 1, one];
            let candidates =
                near.into_iter().chain(far).chain([least.unbounded_shr(target as u32)]);
            let counts = if matches!(operation, ShiftLeft | ShiftRight(_)) {
                0..u64::from(bits)
            } else {
                0..0
            };
            whole(counts.chain(candidates).find(|&candidate| {
                let mut tried = values;
                tried[side] = candidate;
                (apply(operation, tried[0], tried[1]) ^ target) & care == 0
            })?)
        }
    }
}
