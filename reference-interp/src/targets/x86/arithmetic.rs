//! Arithmetic, logic and bit operations on general registers.

use mirdiff_mir::targets::x86::Info;

use super::flags::{Flag, Flags};
use super::{Operation as X, Step, Values, shifts};
use crate::Ub;
use crate::lower::Builder;
use crate::primitives::integer::Integer::{self, *};
use crate::primitives::integer::Sign::{self, *};
use crate::primitives::{Place, When};

impl Step<'_, '_> {
    /// The results, of which one may be narrower than the instruction, and is then extended with zeros.
    pub(super) fn arithmetic(
        &mut self,
        info: &Info,
        inputs: &[Place],
        flags: &mut Flags,
    ) -> Values {
        let (bits, zero) = (info.bits, Builder::zero(info.bits));
        let input = |index: usize| inputs.get(index).copied().unwrap_or(zero);
        let (a, b) = (input(0), input(1));
        let takes_carry = matches!(info.op, X::Adc | X::Sbb | X::CarryMask | X::Rcl | X::Rcr);
        let carry = takes_carry.then(|| self.flag(Flag::Carry));
        let condition = matches!(info.op, X::SetCc | X::Cmov).then(|| self.condition(info));
        let code = &mut self.decoder.code;
        let result = match (info.op, condition) {
            (X::SetCc, Some((bit, is))) => {
                if is {
                    bit
                } else {
                    code.not(bit)
                }
            }
            (_, Some((bit, is))) => {
                if is {
                    code.select(bit, b, a)
                } else {
                    code.select(bit, a, b)
                }
            }
            (X::Move, _) => a.field(0, a.bits().min(bits)),
            (X::SignExtend, _) => code.resize(Signed, a, bits),
            (X::SignFill, _) => code.resize(Signed, a.sign(), bits),
            (X::Add | X::Adc, _) => sum(code, flags, Add, [a, b], carry),
            (X::Sub | X::Sbb, _) => sum(code, flags, Sub, [a, b], carry),
            (X::Neg, _) => sum(code, flags, Sub, [zero, a], None),
            (X::CarryMask, _) => sum(code, flags, Sub, [zero, zero], carry),
            (X::Inc | X::Dec, _) => {
                let (operation, one) =
                    (if info.op == X::Inc { Add } else { Sub }, code.constant(bits, 1));
                let result = sum(code, flags, operation, [a, one], None);
                flags.set(code, Flag::Carry, |code| code.undefined(1));
                result
            }
            (X::Xadd, _) => return Values::from_slice(&[sum(code, flags, Add, [a, b], None), a]),
            (X::FetchAdd, _) => {
                return Values::from_slice(&[b, sum(code, flags, Add, [a, b], None)]);
            }
            (X::Xchg, _) => return Values::from_slice(&[b, a]),
            (X::Not, _) => code.not(a),
            (X::And, _) => logic(code, flags, And, a, b),
            (X::Or, _) => logic(code, flags, Or, a, b),
            (X::Xor, _) => logic(code, flags, Xor, a, b),
            // LLVM makes this an `or` or an `add`, which differ if the inputs share a bit after all.
            (X::DisjointAdd, _) => {
                let (either, both) = (logic(code, flags, Or, a, b), code.binary(And, a, b));
                let overlap = code.is_set(both);
                flags.forget_if(code, &Flag::ALL, |_| overlap);
                code.unless(overlap, Builder::undefined, either)
            }
            (X::Imul | X::WideImul | X::WideMul, _) => {
                let sign = Sign::of(info.op != X::WideMul);
                for flag in [Flag::Carry, Flag::Overflow] {
                    flags.set(code, flag, |code| code.binary(MulOverflows(sign), a, b));
                }
                if info.op != X::Imul {
                    return Values::from_slice(&[
                        code.binary(Mul, a, b),
                        code.binary(MulHigh(sign), a, b),
                    ]);
                }
                code.binary(Mul, a, b)
            }
            (X::Div | X::Idiv, _) => return divide(code, Sign::of(info.op == X::Idiv), inputs),
            (X::Bswap, _) => code.unary(ReverseBytes, a),
            (X::Bt | X::Bts | X::Btr | X::Btc, _) => test_bit(code, flags, info.op, a, b),
            // The tied form keeps its first input if the second is zero.
            (X::Bsf | X::Bsr, _) if inputs.len() == 2 => scan(code, flags, info.op, b, Some(a)),
            (X::Bsf | X::Bsr, _) => scan(code, flags, info.op, a, None),
            (X::Tzcnt | X::Lzcnt | X::Popcnt, _) => count(code, flags, info.op, a),
            (X::Shld | X::Shrd, _) => {
                shifts::double(code, flags, info.op == X::Shld, [a, b, input(2)])
            }
            (operation, _) => shifts::single(code, flags, operation, [a, b], carry),
        };
        Values::from_buf_and_len([result; _], 1)
    }
}

pub(super) fn sum(
    code: &mut Builder,
    flags: &mut Flags,
    operation: Integer,
    inputs: [Place; 2],
    carry: Option<Place>,
) -> Place {
    flags.set(code, Flag::Carry, |code| code.overflows(operation, Unsigned, inputs, carry));
    flags.set(code, Flag::Overflow, |code| code.overflows(operation, Signed, inputs, carry));
    let result = code.with_carry(operation, inputs, carry);
    flags.describe(code, result);
    result
}

fn logic(code: &mut Builder, flags: &mut Flags, operation: Integer, a: Place, b: Place) -> Place {
    let result = code.binary(operation, a, b);
    flags.describe(code, result);
    flags.clear(&[Flag::Carry, Flag::Overflow]);
    result
}

/// The inputs are the divisor, and the low and the high half of the dividend.
fn divide(code: &mut Builder, sign: Sign, inputs: &[Place]) -> Values {
    let (bits, dividend) = (inputs[0].bits(), code.concat(&inputs[1..]));
    let divisor = code.resize(sign, inputs[0], 2 * bits);
    let quotient = code.divide(Div(sign), dividend, divisor);
    let fitting = code.resize(sign, quotient.field(0, bits), 2 * bits);
    let overflows = code.binary(NotEqual, quotient, fitting);
    code.ub_if(overflows, When::Possibly, Ub::Division);
    Values::from_slice(
        &[quotient, code.binary(Rem(sign), dividend, divisor)].map(|result| result.field(0, bits)),
    )
}

fn test_bit(
    code: &mut Builder,
    flags: &mut Flags,
    operation: X,
    word: Place,
    index: Place,
) -> Place {
    let index = code.count_modulo(index, word.bits());
    flags.set(code, Flag::Carry, |code| code.binary(ShiftRight(Unsigned), word, index).field(0, 1));
    let one = code.constant(word.bits(), 1);
    let bit = code.binary(ShiftLeft, one, index);
    match operation {
        X::Bts => code.binary(Or, word, bit),
        X::Btr => {
            let others = code.not(bit);
            code.binary(And, word, others)
        }
        _ => code.binary(Xor, word, bit),
    }
}

fn scan(
    code: &mut Builder,
    flags: &mut Flags,
    operation: X,
    word: Place,
    kept: Option<Place>,
) -> Place {
    let (bits, is_zero) = (word.bits(), code.is_zero(word));
    flags.set(code, Flag::Zero, |_| is_zero);
    let mut index =
        code.unary(if operation == X::Bsf { TrailingZeros } else { LeadingZeros }, word);
    let mut fallback = kept.unwrap_or_else(|| code.undefined(bits));
    if operation == X::Bsr {
        index = code.taken_from((bits - 1).into(), index);
    } else {
        // LLVM may encode `BSF` as `TZCNT`, which gives the width instead.
        let differs = code.with_number(NotEqual, fallback, bits.into());
        fallback = code.unless(differs, Builder::undefined, fallback);
    }
    // Processors differ on whether the upper half is then cleared.
    if bits == 32 {
        let upper = code.undefined(32);
        (fallback, index) = (code.concat(&[fallback, upper]), code.resize(Unsigned, index, 64));
    }
    code.select(is_zero, fallback, index)
}

fn count(code: &mut Builder, flags: &mut Flags, operation: X, word: Place) -> Place {
    let count = match operation {
        X::Tzcnt => code.unary(TrailingZeros, word),
        X::Lzcnt => code.unary(LeadingZeros, word),
        _ => code.unary(CountOnes, word),
    };
    flags.set(code, Flag::Zero, |code| code.is_zero(count));
    if operation == X::Popcnt {
        flags.clear(&[Flag::Carry, Flag::Parity, Flag::Sign, Flag::Overflow]);
    } else {
        flags.set(code, Flag::Carry, |code| code.is_zero(word));
    }
    count
}
