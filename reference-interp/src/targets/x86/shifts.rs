//! Shifts and rotates. A count is masked to five bits, or six for a 64-bit operand. A masked count
//! of zero sets no flag, and only a count of one sets the overflow flag.

use super::Operation as X;
use super::flags::{Flag, Flags};
use crate::lower::Builder;
use crate::primitives::Place;
use crate::primitives::integer::Integer::{self, *};
use crate::primitives::integer::Sign::{self, *};

fn masked(code: &mut Builder, count: Place, bits: u32) -> Place {
    code.resize(Unsigned, count.field(0, if bits == 64 { 6 } else { 5 }), bits)
}

/// The last bit that a shift by `count` moves out of `word`.
fn last_out(code: &mut Builder, shift: Integer, word: Place, count: Place) -> Place {
    let one_less = code.with_number(Sub, count, 1);
    let shifted = code.binary(shift, word, one_less);
    if shift == ShiftLeft { shifted.sign() } else { shifted.field(0, 1) }
}

/// Adds the overflow flag, which is always whether the sign changed.
fn finish(code: &mut Builder, flags: &mut Flags, before: Place, after: Place, count: Place) {
    flags.set(code, Flag::Overflow, |code| code.binary(Xor, before.sign(), after.sign()));
    flags.forget_if(code, &[Flag::Overflow], |code| code.with_number(NotEqual, count, 1));
    flags.forget_if(code, &Flag::ALL, |code| code.is_zero(count));
}

pub(super) fn single(
    code: &mut Builder,
    flags: &mut Flags,
    operation: X,
    [word, count]: [Place; 2],
    carry: Option<Place>,
) -> Place {
    let (bits, count) = (word.bits(), masked(code, count, word.bits()));
    let result = if matches!(operation, X::Shl | X::Shr | X::Sar) {
        let shift =
            if operation == X::Shl { ShiftLeft } else { ShiftRight(Sign::of(operation == X::Sar)) };
        let result = code.binary(shift, word, count);
        flags.describe(code, result);
        flags.set(code, Flag::Carry, |code| last_out(code, shift, word, count));
        if operation != X::Sar {
            flags.forget_if(code, &[Flag::Carry], |code| code.reaches(count, bits));
        }
        result
    } else {
        let ring = carry.map_or(word, |carry| code.concat(&[word, carry]));
        let turned = code.rotate(matches!(operation, X::Rol | X::Rcl), ring, count);
        flags.set(code, Flag::Carry, |_| {
            if operation == X::Rol { turned.field(0, 1) } else { turned.sign() }
        });
        turned.field(0, bits)
    };
    finish(code, flags, word, result, count);
    result
}

pub(super) fn double(
    code: &mut Builder,
    flags: &mut Flags,
    leftwards: bool,
    [word, filler, count]: [Place; 3],
) -> Place {
    let (bits, count) = (word.bits(), masked(code, count, word.bits()));
    let mut result =
        code.funnel(leftwards, if leftwards { [word, filler] } else { [filler, word] }, count);
    flags.describe(code, result);
    let shift = if leftwards { ShiftLeft } else { ShiftRight(Unsigned) };
    flags.set(code, Flag::Carry, |code| last_out(code, shift, word, count));
    finish(code, flags, word, result, count);
    if bits == 16 {
        let is_too_far = code.reaches(count, bits + 1);
        flags.forget_if(code, &Flag::ALL, |_| is_too_far);
        result = code.unless(is_too_far, Builder::undefined, result);
    }
    result
}
