//! Shifts and rotates. A count is masked to five bits, or six for a 64-bit operand. A masked count
//! of zero sets no flag, and only a count of one sets the overflow flag.

use super::flags::{CARRY, Flags, OVERFLOW};
use super::integer::{Effect, signed};
use super::{Operation, Word};
use crate::value::mask;

/// Calls `shift` with the masked count, unless that is zero or undefined.
fn counted(word: Word, count: Word, bits: u32, shift: impl FnOnce(u32) -> Effect) -> Effect {
    match count.truncated(if bits == 64 { 6 } else { 5 }) {
        Word { undef: 1.., .. } => Word::mixed(0, 1).into(),
        Word { bits: 0, .. } => word.into(),
        Word { bits: count, .. } => shift(count as u32),
    }
}

/// Adds the overflow flag, which is always whether the sign changed.
fn finish(before: Word, after: Word, flags: Flags, count: u32, bits: u32) -> Effect {
    let change = Word { bits: before.bits ^ after.bits, undef: before.undef | after.undef };
    Effect::new(after, if count == 1 { flags.with_bit(OVERFLOW, change, bits - 1) } else { flags })
}

pub(super) fn single(operation: Operation, [word, count, carry]: [Word; 3], bits: u32) -> Effect {
    counted(word, count, bits, |count| {
        let (result, flags) = match operation {
            Operation::Shl | Operation::Shr | Operation::Sar => shift(operation, word, count, bits),
            _ => rotate(operation, word, carry, count, bits),
        };
        finish(word, result, flags, count, bits)
    })
}

fn shift(operation: Operation, word: Word, count: u32, bits: u32) -> (Word, Flags) {
    let by = |count: u32| {
        word.map(|word| match operation {
            Operation::Shl => word << count,
            Operation::Shr => word >> count,
            _ => (signed(word, bits) >> count) as u64,
        })
    };
    let (result, flags) = (by(count), Flags::of(by(count), bits));
    if count >= bits && operation != Operation::Sar {
        return (result, flags);
    }
    let leaving = if operation == Operation::Shl { bits - 1 } else { 0 };
    (result, flags.with_bit(CARRY, by(count - 1), leaving))
}

fn rotate(operation: Operation, word: Word, carry: Word, count: u32, bits: u32) -> (Word, Flags) {
    let through_carry = matches!(operation, Operation::Rcl | Operation::Rcr);
    let ring = bits + u32::from(through_carry);
    let leftwards = matches!(operation, Operation::Rol | Operation::Rcl);
    let left = if leftwards { count % ring } else { ring - count % ring };
    let turn = |word: u64, carry: u64| {
        let whole = (u128::from(carry) << bits | u128::from(word)) & mask(ring);
        (whole << left | whole >> (ring - left)) & mask(ring)
    };
    let (turned, undef) = (turn(word.bits, carry.bits), turn(word.undef, carry.undef));
    let carried = match operation {
        Operation::Rol => 0,
        Operation::Ror => bits - 1,
        _ => bits,
    };
    let flags = Flags::default().with(CARRY, turned >> carried & 1 != 0, undef >> carried & 1 != 0);
    (Word { bits: turned as u64, undef: undef as u64 }, flags)
}

pub(super) fn double(operation: Operation, [word, filler, count]: [Word; 3], bits: u32) -> Effect {
    counted(word, count, bits, |count| {
        if count > bits {
            return Effect::undefined();
        }
        let is_left = operation == Operation::Shld;
        let join = |word: u64, filler: u64| {
            if is_left {
                word << count | filler >> (bits - count)
            } else {
                word >> count | filler << (bits - count)
            }
        };
        let result =
            Word { bits: join(word.bits, filler.bits), undef: join(word.undef, filler.undef) };
        let leaving = if is_left { bits - count } else { count - 1 };
        finish(word, result, Flags::of(result, bits).with_bit(CARRY, word, leaving), count, bits)
    })
}
