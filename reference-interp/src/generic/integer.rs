//! What each generic integer opcode means, on one lane.

use mirdiff_mir::{InstFlags as F, IntPredicate, Opcode as G};

use super::Lane;
use crate::Ub;
use crate::lower::Builder;
use crate::primitives::Place;
use crate::primitives::integer::Integer::{self, *};
use crate::primitives::integer::Sign::{self, *};
use crate::value::mask;

/// As the immediate of a count: the code is of a release which has settled what a zero gives.
pub(super) const ZERO_IS_POISON: u32 = 1;

pub(super) fn lower(code: &mut Builder, lane: &Lane) -> Place {
    let ([a, b, c], bits, sign) = (lane.inputs, lane.bits, sign_of(lane.opcode));
    match lane.opcode {
        G::Add => wrapping(code, lane, Add, AddOverflows),
        G::Sub => wrapping(code, lane, Sub, SubOverflows),
        G::Mul => wrapping(code, lane, Mul, MulOverflows),
        G::SMulH | G::UMulH => code.binary(MulHigh(sign), a, b),
        G::ClMul => code.binary(CarrylessMul, a, b),
        G::SDiv | G::UDiv | G::SRem | G::URem | G::SDivRem | G::UDivRem => divide(code, lane, sign),
        G::And | G::PtrMask => code.binary(And, a, b),
        G::Or => {
            let result = code.binary(Or, a, b);
            if_flagged(code, lane, F::DISJOINT, result, |code| {
                let shared = code.binary(And, a, b);
                code.is_set(shared)
            })
        }
        G::Xor => code.binary(Xor, a, b),
        G::Shl | G::LShr | G::AShr | G::SShlSat | G::UShlSat => shift(code, lane, sign),
        G::RotL | G::RotR => code.rotate(lane.opcode == G::RotL, a, b),
        G::FShl | G::FShr => {
            let count = code.count_modulo(c, bits);
            code.funnel(lane.opcode == G::FShl, [a, b], count)
        }
        G::ZExt | G::SExt | G::PtrToInt | G::IntToPtr => {
            let result = code.resize(sign, a, bits);
            if_flagged(code, lane, F::NNEG, result, |_| a.sign())
        }
        G::AnyExt if bits <= a.bits() => a.field(0, bits),
        G::AnyExt => {
            let rest = code.undefined(bits - a.bits());
            let result = code.concat(&[a, rest]);
            code.spread_poison(result)
        }
        G::SExtInReg => code.resize(Signed, a.field(0, lane.immediate), bits),
        G::Trunc => {
            no_wrap(code, lane, a.field(0, bits), |code, sign| exceeds(code, sign, a, bits))
        }
        G::FoldBarrier => a,
        G::Freeze => code.freeze(a),
        G::Select => code.select(a, b, c),
        G::ICmp => {
            let holds = code.compare(IntPredicate::ALL[lane.immediate as usize], a, b);
            let holds = if_flagged(code, lane, F::SAMESIGN, holds, |code| {
                code.binary(Xor, a.sign(), b.sign())
            });
            lane.boolean(code, holds)
        }
        G::PtrAdd => ptr_add(code, lane),
        G::Sbfx | G::Ubfx => bit_field(code, lane, sign),
        G::Bswap => code.unary(ReverseBytes, a),
        G::BitReverse => code.unary(ReverseBits, a),
        G::Ctlz | G::Cttz | G::CtlzZeroUndef | G::CttzZeroUndef | G::Ctpop | G::Ctls => {
            count(code, lane)
        }
        G::AssertZext | G::AssertSext | G::AssertAlign => {
            let is_false = match lane.opcode {
                G::AssertAlign if lane.immediate == 0 => return a,
                G::AssertAlign => code.is_set(a.field(0, lane.immediate.min(bits))),
                _ => exceeds(code, sign, a, lane.immediate),
            };
            code.promise_not(is_false, Ub::Assertion);
            a
        }
        _ => checked(code, lane, sign),
    }
}

fn sign_of(opcode: G) -> Sign {
    #[rustfmt::skip]
    let is_signed = matches!(opcode,
        G::SMulH | G::SDiv | G::SRem | G::SDivRem | G::AShr | G::SShlSat | G::SExt | G::Sbfx | G::AssertSext
        | G::SMin | G::SMax | G::AbdS | G::SAvgFloor | G::SAvgCeil | G::SAddSat | G::SSubSat | G::SAddO | G::SAddE
        | G::SSubO | G::SSubE | G::SMulO | G::SMulFix | G::SMulFixSat | G::TruncSSatS | G::SCmp
    );
    Sign::of(is_signed)
}

/// The opcodes that compare, saturate or report an overflow.
fn checked(code: &mut Builder, lane: &Lane, sign: Sign) -> Place {
    let ([a, b, c], bits) = (lane.inputs, lane.bits);
    let carry = (lane.count == 3).then_some(c);
    match lane.opcode {
        G::SMin | G::UMin | G::SMax | G::UMax => {
            let is_less = code.binary(Less(sign), a, b);
            if matches!(lane.opcode, G::SMin | G::UMin) {
                code.select(is_less, a, b)
            } else {
                code.select(is_less, b, a)
            }
        }
        G::Abs => distance(code, Signed, a, Builder::zero(bits)),
        G::AbdS | G::AbdU => distance(code, sign, a, b),
        G::SAvgFloor | G::UAvgFloor | G::SAvgCeil | G::UAvgCeil => {
            let (base, step) = if matches!(lane.opcode, G::SAvgFloor | G::UAvgFloor) {
                (And, Add)
            } else {
                (Or, Sub)
            };
            let (base, differing) = (code.binary(base, a, b), code.binary(Xor, a, b));
            let half = code.with_number(ShiftRight(sign), differing, 1);
            code.binary(step, base, half)
        }
        G::SAddSat | G::UAddSat | G::SSubSat | G::USubSat => {
            let operation = if matches!(lane.opcode, G::SAddSat | G::UAddSat) { Add } else { Sub };
            let (result, overflows) =
                (code.binary(operation, a, b), code.overflows(operation, sign, [a, b], None));
            let limit = if lane.opcode == G::USubSat {
                Builder::zero(bits)
            } else {
                limit(code, sign, a.sign(), bits)
            };
            code.select(overflows, limit, result)
        }
        G::SAddO | G::UAddO | G::SAddE | G::UAddE | G::SSubO | G::USubO | G::SSubE | G::USubE => {
            let operation = if matches!(lane.opcode, G::SAddO | G::UAddO | G::SAddE | G::UAddE) {
                Add
            } else {
                Sub
            };
            if !lane.is_second {
                return code.with_carry(operation, [a, b], carry);
            }
            let overflows = code.overflows(operation, sign, [a, b], carry);
            lane.boolean(code, overflows)
        }
        G::SMulO | G::UMulO if !lane.is_second => code.binary(Mul, a, b),
        G::SMulO | G::UMulO => {
            let overflows = code.binary(MulOverflows(sign), a, b);
            lane.boolean(code, overflows)
        }
        G::SMulFix | G::UMulFix | G::SMulFixSat | G::UMulFixSat => fixed_point(code, lane, sign),
        G::TruncSSatS | G::TruncUSatU | G::TruncSSatU => {
            let (overflows, limit) =
                (exceeds(code, sign, a, bits), limit(code, sign, a.sign(), bits));
            let result = code.select(overflows, limit, a.field(0, bits));
            if lane.opcode == G::TruncSSatU {
                code.select(a.sign(), Builder::zero(bits), result)
            } else {
                result
            }
        }
        G::SCmp | G::UCmp => {
            let [is_less, is_greater] = [(a, b), (b, a)].map(|(a, b)| {
                let holds = code.binary(Less(sign), a, b);
                code.resize(Unsigned, holds, bits)
            });
            code.binary(Sub, is_greater, is_less)
        }
        _ => atomic_update(code, lane.opcode, a, b),
    }
}

/// The updates that no ordinary opcode makes.
fn atomic_update(code: &mut Builder, opcode: G, old: Place, operand: Place) -> Place {
    let (condition, first, second) = match opcode {
        G::AtomicNand => {
            let both = code.binary(And, old, operand);
            return code.not(both);
        }
        G::AtomicUIncWrap => (
            code.binary(Less(Unsigned), old, operand),
            code.with_number(Add, old, 1),
            Builder::zero(old.bits()),
        ),
        // From zero, this wraps round to a number that is less than none.
        G::AtomicUDecWrap => {
            let lower = code.with_number(Sub, old, 1);
            (code.binary(Less(Unsigned), lower, operand), lower, operand)
        }
        G::AtomicUSubCond => {
            (code.binary(Less(Unsigned), old, operand), old, code.binary(Sub, old, operand))
        }
        other => unreachable!("{other} is not integer arithmetic"),
    };
    code.select(condition, first, second)
}

/// `value`, or poison if the lane has `flag` and that is false.
#[inline]
fn if_flagged(
    code: &mut Builder,
    lane: &Lane,
    flag: F,
    value: Place,
    is_false: impl FnOnce(&mut Builder) -> Place,
) -> Place {
    if !lane.flags.intersects(flag) {
        return value;
    }
    let is_false = is_false(code);
    code.poison_if(is_false, value)
}

#[inline]
fn no_wrap(
    code: &mut Builder,
    lane: &Lane,
    value: Place,
    overflows: impl Fn(&mut Builder, Sign) -> Place,
) -> Place {
    let value = if_flagged(code, lane, F::NUW, value, |code| overflows(code, Unsigned));
    if_flagged(code, lane, F::NSW, value, |code| overflows(code, Signed))
}

#[inline]
fn wrapping(
    code: &mut Builder,
    lane: &Lane,
    operation: Integer,
    test: fn(Sign) -> Integer,
) -> Place {
    let [a, b, _] = lane.inputs;
    let result = code.binary(operation, a, b);
    no_wrap(code, lane, result, |code, sign| code.binary(test(sign), a, b))
}

/// Whether a number does not fit in `bits`.
fn exceeds(code: &mut Builder, sign: Sign, a: Place, bits: u32) -> Place {
    match sign {
        _ if bits >= a.bits() => Builder::zero(1),
        Unsigned => code.is_set(a.above(bits)),
        Signed => {
            let fitting = code.resize(Signed, a.field(0, bits), a.bits());
            code.binary(NotEqual, a, fitting)
        }
    }
}

/// What a result that is too large saturates to, or a signed one that is too small.
fn limit(code: &mut Builder, sign: Sign, is_negative: Place, bits: u32) -> Place {
    if sign == Unsigned {
        return code.constant(bits, u128::MAX);
    }
    let (least, greatest) =
        (code.constant(bits, 1 << (bits - 1)), code.constant(bits, mask(bits - 1)));
    code.select(is_negative, least, greatest)
}

fn distance(code: &mut Builder, sign: Sign, a: Place, b: Place) -> Place {
    let (is_less, up, down) =
        (code.binary(Less(sign), a, b), code.binary(Sub, b, a), code.binary(Sub, a, b));
    code.select(is_less, up, down)
}

fn divide(code: &mut Builder, lane: &Lane, sign: Sign) -> Place {
    let [a, b, _] = lane.inputs;
    if lane.is_second || matches!(lane.opcode, G::SRem | G::URem) {
        return code.divide(Rem(sign), a, b);
    }
    let quotient = code.divide(Div(sign), a, b);
    if_flagged(code, lane, F::EXACT, quotient, |code| {
        let remainder = code.binary(Rem(sign), a, b);
        code.is_set(remainder)
    })
}

fn shift(code: &mut Builder, lane: &Lane, sign: Sign) -> Place {
    let ([a, count, _], bits) = (lane.inputs, lane.bits);
    let is_too_far = code.reaches(count, bits);
    let count = code.resize(Unsigned, count, bits);
    let is_leftwards = !matches!(lane.opcode, G::LShr | G::AShr);
    let result = code.binary(if is_leftwards { ShiftLeft } else { ShiftRight(sign) }, a, count);
    // Shifting back gives the input exactly if nothing was lost.
    let loses = |code: &mut Builder, back: Integer| {
        let restored = code.binary(back, result, count);
        code.binary(NotEqual, restored, a)
    };
    let result = match lane.opcode {
        G::Shl => no_wrap(code, lane, result, |code, sign| loses(code, ShiftRight(sign))),
        G::LShr | G::AShr => {
            if_flagged(code, lane, F::EXACT, result, |code| loses(code, ShiftLeft))
        }
        _ => {
            let (overflows, limit) =
                (loses(code, ShiftRight(sign)), limit(code, sign, a.sign(), bits));
            code.select(overflows, limit, result)
        }
    };
    code.poison_if(is_too_far, result)
}

/// LLVM asks that a field be in range, and its analyses count on that.
fn bit_field(code: &mut Builder, lane: &Lane, sign: Sign) -> Place {
    let ([a, start, width], bits) = (lane.inputs, lane.bits);
    let mut is_outside = code.is_zero(width);
    // Each is checked alone first, so that their sum can't wrap.
    let [start_16, width_16] = [start, width].map(|number| code.resize(Unsigned, number, 16));
    let end = code.binary(Add, start_16, width_16);
    for number in [start, width, end] {
        let is_too_large = code.reaches(number, bits + 1);
        is_outside = code.binary(Or, is_outside, is_too_large);
    }
    let [left, right] = [end, width_16].map(|number| {
        let count = code.taken_from(bits.into(), number);
        code.resize(Unsigned, count, bits)
    });
    let at_the_top = code.binary(ShiftLeft, a, left);
    let field = code.binary(ShiftRight(sign), at_the_top, right);
    if code.is_original {
        code.promise_not(is_outside, Ub::Field);
        return field;
    }
    code.unless(is_outside, Builder::undefined, field)
}

fn count(code: &mut Builder, lane: &Lane) -> Place {
    let (a, bits) = (lane.inputs[0], lane.bits);
    let count = match lane.opcode {
        G::Ctlz | G::CtlzZeroUndef => code.unary(LeadingZeros, a),
        G::Cttz | G::CttzZeroUndef => code.unary(TrailingZeros, a),
        G::Ctpop => code.unary(CountOnes, a),
        _ => {
            let signs = code.resize(Signed, a.sign(), a.bits());
            let differing = code.binary(Xor, a, signs);
            let same = code.unary(LeadingZeros, differing);
            code.with_number(Sub, same, 1)
        }
    };
    let mut result = code.resize(Unsigned, count, bits);
    // Nothing says what becomes of a count that its type can't hold.
    if u128::from(a.bits()) > mask(bits) {
        let is_too_large = exceeds(code, Unsigned, count, bits);
        result = code.loosen_if(is_too_large, result, u128::MAX);
    }
    if !matches!(lane.opcode, G::CtlzZeroUndef | G::CttzZeroUndef) {
        return result;
    }
    let is_zero = code.is_zero(a);
    code.unless(
        is_zero,
        if lane.immediate == ZERO_IS_POISON { Builder::poison } else { Builder::unsettled },
        result,
    )
}

fn fixed_point(code: &mut Builder, lane: &Lane, sign: Sign) -> Place {
    let ([a, b, _], bits, scale) = (lane.inputs, lane.bits, lane.immediate.min(lane.bits));
    let (low, high) = (code.binary(Mul, a, b), code.binary(MulHigh(sign), a, b));
    let count = code.constant(bits, scale.into());
    let mut result = code.funnel(false, [high, low], count);
    let overflows = if scale == 0 {
        code.binary(MulOverflows(sign), a, b)
    } else {
        exceeds(code, sign, high, scale)
    };
    if matches!(lane.opcode, G::SMulFixSat | G::UMulFixSat) {
        let limit = limit(code, sign, high.sign(), bits);
        result = code.select(overflows, limit, result);
    } else {
        code.promise_not(overflows, Ub::Overflow);
    }
    if scale == 0 || !code.is_original {
        return result;
    }
    // The rounding may go either way.
    let (is_inexact, rounded_up) =
        (code.is_set(low.field(0, scale)), code.with_number(Add, result, 1));
    let open = code.binary(Xor, result, rounded_up);
    let loose = code.loosen(result, open);
    code.select(is_inexact, loose, result)
}

fn ptr_add(code: &mut Builder, lane: &Lane) -> Place {
    let ([base, given, _], bits) = (lane.inputs, lane.bits);
    let offset = code.resize(Signed, given, bits);
    let sum = code.binary(Add, base, offset);
    let wraps = |code: &mut Builder| code.binary(AddOverflows(Unsigned), base, offset);
    let result = if_flagged(code, lane, F::NUW, sum, wraps);
    // A negative offset stays in range exactly when the unsigned sum carries.
    let result = if_flagged(code, lane, F::NUSW | F::INBOUNDS, result, |code| {
        let wraps = wraps(code);
        code.binary(Xor, wraps, offset.sign())
    });
    if !code.is_original {
        return result;
    }
    // Objects have no bounds here, but none holds null, and none fills much of the address space.
    if_flagged(code, lane, F::INBOUNDS, result, |code| {
        let (from_null, to_null) = (code.is_zero(base), code.is_zero(sum));
        let (touches_null, moves) = (code.binary(Or, from_null, to_null), code.is_set(offset));
        let leaves = code.binary(And, touches_null, moves);
        let length = distance(code, Signed, given, Builder::zero(given.bits()));
        let is_huge = exceeds(code, Unsigned, length, bits - 8);
        code.binary(Or, leaves, is_huge)
    })
}
