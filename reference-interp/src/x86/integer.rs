//! Arithmetic, logic and bit operations on general registers.

use super::flags::{self, CARRY, Flags, OVERFLOW, PARITY, SIGN, ZERO};
use super::{Compute, Operation, Word, shifts};
use crate::value::sign_extend;
use crate::{Machine, Ub};

/// What an instruction leaves behind.
#[derive(Default)]
pub(super) struct Effect {
    pub results: [Word; 2],
    pub flags: Flags,
    /// The bits of the first result that the manual leaves undefined, which may exceed its width.
    pub unspecified: u64,
}

impl Effect {
    pub fn new(result: Word, flags: Flags) -> Self {
        Self { results: [result, Word::default()], flags, unspecified: 0 }
    }

    pub fn undefined() -> Self {
        Self { unspecified: u64::MAX, ..Self::default() }
    }
}

impl From<Word> for Effect {
    fn from(result: Word) -> Self {
        Self::new(result, Flags::default())
    }
}

impl Machine {
    pub(super) fn integer(&mut self, compute: &Compute) -> Result<(), Ub> {
        let bits = u32::from(compute.bits);
        let immediate = Word::new(compute.immediate as u64).truncated(bits);
        let inputs = compute.inputs.map(|input| input.map_or(immediate, |place| self.word(place)));
        let Effect { results, flags, unspecified } =
            evaluate(compute, inputs, self.slots[compute.flags].into())?;
        let [mut first, second] = results.map(|result| result.truncated(bits).into());
        if unspecified != 0 {
            first = self.undefined(unspecified.into()).blend(!u128::from(unspecified), first);
        }
        for (to, value) in compute.results.into_iter().zip([first, second]) {
            if let Some(to) = to {
                self.put(to, value);
            }
        }
        if compute.writes_flags {
            self.set_flags(compute.flags, flags);
        }
        Ok(())
    }
}

#[inline]
fn evaluate(compute: &Compute, [a, b, c]: [Word; 3], flags: Word) -> Result<Effect, Ub> {
    use Operation::*;
    let bits = u32::from(compute.bits);
    let (zero, one, carry) = (Word::new(0), Word::new(1), flags.map(|word| word & CARRY));
    let keeping_carry = |effect: Effect| Effect { flags: effect.flags.without(CARRY), ..effect };
    let logic = |result: Word| {
        Effect::new(result, Flags::of(result, bits).with(CARRY | OVERFLOW, false, false))
    };
    Ok(match compute.operation {
        SignExtend => a.map(|word| signed(word, compute.source_bits.into()) as u64).into(),
        SignFill => a.map(|word| (signed(word, bits) >> 63) as u64).into(),
        Add => add(a, b, zero, bits),
        Adc => add(a, b, carry, bits),
        Sub => subtract(a, b, zero, bits),
        Sbb => subtract(a, b, carry, bits),
        Inc => keeping_carry(add(a, one, zero, bits)),
        Dec => keeping_carry(subtract(a, one, zero, bits)),
        Neg => subtract(zero, a, zero, bits),
        CarryMask => subtract(zero, zero, carry, bits),
        Xadd => {
            let sum = add(a, b, zero, bits);
            Effect { results: [sum.results[0], a], ..sum }
        }
        Xchg => Effect { results: [b, a], ..Effect::default() },
        Not => Word { bits: !a.bits, ..a }.into(),
        And => {
            let undef = (a.undef | b.undef) & (a.bits | a.undef) & (b.bits | b.undef);
            logic(Word { bits: a.bits & b.bits, undef })
        }
        // LLVM makes this an `or` or an `add`, which differ if the inputs share a bit after all.
        DisjointAdd if (a.bits | a.undef) & (b.bits | b.undef) != 0 => Effect::undefined(),
        Or | DisjointAdd => {
            let undef = (a.undef | b.undef) & (!a.bits | a.undef) & (!b.bits | b.undef);
            logic(Word { bits: a.bits | b.bits, undef })
        }
        Xor => logic(Word { bits: a.bits ^ b.bits, undef: a.undef | b.undef }),
        Imul | WideImul => multiply(a, b, bits, true),
        WideMul => multiply(a, b, bits, false),
        Div | Idiv => divide([a, b, c], bits, compute.operation == Idiv)?,
        SetCc => flags::condition(flags, a.bits).into(),
        Cmov => match flags::condition(flags, c.bits) {
            Word { undef: 1.., .. } => {
                Word { undef: a.undef | b.undef | (a.bits ^ b.bits), ..a }.into()
            }
            Word { bits: 0, .. } => a.into(),
            _ => b.into(),
        },
        Bswap => a.map(|word| word.swap_bytes() >> (64 - bits)).into(),
        Bt | Bts | Btr | Btc => test_bit(compute.operation, a, b, bits),
        // The tied form keeps its first input if the second is zero.
        Bsf | Bsr if compute.inputs[1].is_some() => scan(compute.operation, b, Some(a), bits),
        Bsf | Bsr => scan(compute.operation, a, None, bits),
        Tzcnt | Lzcnt | Popcnt => count(compute.operation, a, bits),
        Shld | Shrd => shifts::double(compute.operation, [a, b, c], bits),
        operation => shifts::single(operation, [a, b, carry], bits),
    })
}

pub(super) fn signed(word: u64, bits: u32) -> i64 {
    (word << (64 - bits)) as i64 >> (64 - bits)
}

#[inline]
fn add(a: Word, b: Word, carry: Word, bits: u32) -> Effect {
    let sum = u128::from(a.bits) + u128::from(b.bits) + u128::from(carry.bits);
    let overflows = (a.bits ^ sum as u64) & (b.bits ^ sum as u64);
    arithmetic(sum, overflows, a.undef | b.undef | carry.undef, bits)
}

#[inline]
fn subtract(a: Word, b: Word, borrow: Word, bits: u32) -> Effect {
    let difference = u128::from(a.bits).wrapping_sub(u128::from(b.bits) + u128::from(borrow.bits));
    let overflows = (a.bits ^ b.bits) & (a.bits ^ difference as u64);
    arithmetic(difference, overflows, a.undef | b.undef | borrow.undef, bits)
}

/// `exact` has the carry in the bit above the result, and `overflows` that flag in the sign bit.
#[inline]
fn arithmetic(exact: u128, overflows: u64, undef: u64, bits: u32) -> Effect {
    let result = Word::carried(exact as u64, undef);
    let flags = Flags::of(result, bits).with(CARRY, exact >> bits & 1 != 0, undef != 0).with(
        OVERFLOW,
        overflows >> (bits - 1) & 1 != 0,
        undef != 0,
    );
    Effect::new(result, flags)
}

fn multiply(a: Word, b: Word, bits: u32, is_signed: bool) -> Effect {
    let extend = |word: u64| {
        if is_signed {
            signed(word, bits) as u128
        } else {
            Word::new(word).truncated(bits).bits.into()
        }
    };
    let (product, undef) = (extend(a.bits).wrapping_mul(extend(b.bits)), a.undef | b.undef);
    Effect {
        results: [
            Word::carried(product as u64, undef),
            Word::mixed((product >> bits) as u64, undef),
        ],
        flags: Flags::default().with(
            CARRY | OVERFLOW,
            product != extend(product as u64),
            undef != 0,
        ),
        unspecified: 0,
    }
}

fn divide([divisor, low, high]: [Word; 3], bits: u32, is_signed: bool) -> Result<Effect, Ub> {
    let dividend = u128::from(high.bits) << bits | u128::from(low.bits);
    let results = if is_signed {
        let (dividend, divisor) =
            (sign_extend(dividend, 2 * bits), signed(divisor.bits, bits).into());
        let fits = |&quotient: &i128| quotient == sign_extend(quotient as u128, bits);
        dividend
            .checked_div(divisor)
            .filter(fits)
            .map(|quotient| [quotient as u64, (dividend % divisor) as u64])
    } else {
        let divisor = u128::from(divisor.bits);
        let fits = |&quotient: &u128| quotient >> bits == 0;
        dividend
            .checked_div(divisor)
            .filter(fits)
            .map(|quotient| [quotient as u64, (dividend % divisor) as u64])
    };
    let results =
        results.filter(|_| divisor.undef | low.undef | high.undef == 0).ok_or(Ub::Division)?;
    Ok(Effect { results: results.map(Word::new), ..Effect::default() })
}

fn test_bit(operation: Operation, word: Word, index: Word, bits: u32) -> Effect {
    let index = index.truncated(bits.ilog2());
    if index.undef != 0 {
        return Effect::undefined();
    }
    let bit = 1 << index.bits;
    let changed = match operation {
        Operation::Bts => word.bits | bit,
        Operation::Btr => word.bits & !bit,
        _ => word.bits ^ bit,
    };
    Effect::new(
        Word { bits: changed, ..word },
        Flags::default().with_bit(CARRY, word, index.bits as u32),
    )
}

fn scan(operation: Operation, word: Word, fallback: Option<Word>, bits: u32) -> Effect {
    if word.undef != 0 {
        return Effect::undefined();
    }
    let flags = Flags::default().with(ZERO, word.bits == 0, false);
    if word.bits == 0 {
        // LLVM may encode `BSF` as `TZCNT`, which gives the width instead.
        let is_sure = |kept: &Word| {
            operation == Operation::Bsr || (kept.bits, kept.undef) == (bits.into(), 0)
        };
        let fallback = fallback.filter(is_sure);
        // Processors differ on whether the upper half is then cleared.
        let unspecified = fallback.map_or(u64::MAX, |_| u64::MAX.unbounded_shl(bits));
        return Effect { unspecified, ..Effect::new(fallback.unwrap_or_default(), flags) };
    }
    let index =
        if operation == Operation::Bsf { word.bits.trailing_zeros() } else { word.bits.ilog2() };
    Effect::new(Word::new(index.into()), flags)
}

fn count(operation: Operation, word: Word, bits: u32) -> Effect {
    let is_vague = word.undef != 0;
    let count = match operation {
        Operation::Tzcnt => word.bits.trailing_zeros().min(bits),
        Operation::Lzcnt => word.bits.leading_zeros() - (64 - bits),
        _ => word.bits.count_ones(),
    };
    let flags = Flags::default().with(ZERO, count == 0, is_vague);
    let flags = match operation {
        Operation::Popcnt => flags.with(CARRY | PARITY | SIGN | OVERFLOW, false, false),
        _ => flags.with(CARRY, word.bits == 0, is_vague),
    };
    Effect::new(Word::mixed(count.into(), word.undef), flags)
}
