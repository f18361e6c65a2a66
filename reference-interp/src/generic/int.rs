//! Integer arithmetic on defined inputs, at any width from 1 to 128.

use mirdiff_mir::{InstFlags as F, IntPredicate, Opcode};

use super::Answer::{self, Bits, Loose, Poison, Undefined, Unsettled};
use super::Lane;
use crate::Ub;
use crate::value::{mask, sign_extend};

/// A width, with the arithmetic that depends on it.
#[derive(Clone, Copy)]
struct Width(u32);

/// A result in its width, and whether the true result lay above or below that width's range.
#[derive(Clone, Copy)]
struct Wrapped {
    value: u128,
    overflow: Option<Side>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Above,
    Below,
}

impl Width {
    fn ones(self) -> u128 {
        mask(self.0)
    }

    fn sign_bit(self) -> u128 {
        1 << (self.0 - 1)
    }

    fn signed(self, value: u128) -> i128 {
        sign_extend(value, self.0)
    }

    fn is_negative(self, value: u128) -> bool {
        value & self.sign_bit() != 0
    }

    fn saturate(self, signed: bool, result: Wrapped) -> u128 {
        match (result.overflow, signed) {
            (None, _) => result.value,
            (Some(Side::Above), true) => self.sign_bit() - 1,
            (Some(Side::Below), true) => self.sign_bit(),
            (Some(Side::Above), false) => self.ones(),
            (Some(Side::Below), false) => 0,
        }
    }

    /// The side on which a signed result with the sign of `like` would overflow.
    fn side_of(self, like: u128) -> Side {
        if self.is_negative(like) { Side::Below } else { Side::Above }
    }

    fn add(self, signed: bool, a: u128, b: u128, carry: bool) -> Wrapped {
        let value = a.wrapping_add(b).wrapping_add(carry.into()) & self.ones();
        let overflow = if signed {
            self.is_negative((a ^ value) & (b ^ value)).then(|| self.side_of(a))
        } else {
            (value < a || carry && value == a).then_some(Side::Above)
        };
        Wrapped { value, overflow }
    }

    fn sub(self, signed: bool, a: u128, b: u128, borrow: bool) -> Wrapped {
        let value = a.wrapping_sub(b).wrapping_sub(borrow.into()) & self.ones();
        let overflow = if signed {
            self.is_negative((a ^ b) & (a ^ value)).then(|| self.side_of(a))
        } else {
            (a < b || borrow && a == b).then_some(Side::Below)
        };
        Wrapped { value, overflow }
    }

    /// The full product, shifted right by at most 128.
    fn mul(self, signed: bool, a: u128, b: u128, shift: u32) -> Wrapped {
        let extend = |value| if signed { self.signed(value) as u128 } else { value };
        let (a, b) = (extend(a), extend(b));
        let (low, mut high) = a.carrying_mul(b, 0);
        if signed {
            let if_negative = |x: u128, y: u128| if (x as i128) < 0 { y } else { 0 };
            high = high.wrapping_sub(if_negative(a, b)).wrapping_sub(if_negative(b, a));
        }
        let fill = if signed && (high as i128) < 0 { u128::MAX } else { 0 };
        let funnel = |upper: u128, lower: u128| {
            lower.unbounded_shr(shift) | upper.unbounded_shl(128 - shift)
        };
        let (low, high) = (funnel(high, low), funnel(fill, high));
        let value = low & self.ones();
        let fits = high == fill
            && extend(value) == low
            && (!signed || self.is_negative(value) == (fill != 0));
        Wrapped {
            value,
            overflow: (!fits).then_some(if fill == 0 { Side::Above } else { Side::Below }),
        }
    }

    fn shl(self, signed: bool, a: u128, amount: u32) -> Wrapped {
        let value = a << amount & self.ones();
        let overflow = if signed {
            (self.signed(value) >> amount != self.signed(a)).then(|| self.side_of(a))
        } else {
            (value >> amount != a).then_some(Side::Above)
        };
        Wrapped { value, overflow }
    }

    /// The high half of `high:low`, after a shift left by `amount`, which is at most the width.
    fn funnel(self, high: u128, low: u128, amount: u32) -> u128 {
        high.unbounded_shl(amount) | low.unbounded_shr(self.0 - amount)
    }
}

/// `value`, or poison if `operation` overflows in a way that `flags` rule out.
#[inline]
fn unless_wrapped(flags: F, value: u128, operation: impl Fn(bool) -> Wrapped) -> Answer {
    let breaks = |flag, signed| flags.contains(flag) && operation(signed).overflow.is_some();
    poison_if(breaks(F::NUW, false) || breaks(F::NSW, true), value)
}

#[inline]
fn poison_if(broken: bool, value: u128) -> Answer {
    if broken { Poison } else { Bits(value) }
}

/// The result may have junk above its width. `is_original` asks to err towards poison.
#[inline(always)]
pub(super) fn evaluate(lane: &Lane, [a, b, c]: [u128; 3], is_original: bool) -> Answer {
    use Opcode::*;
    let (w, flags) = (Width(lane.input_bits[0].into()), lane.flags);
    match lane.opcode {
        Add => unless_wrapped(flags, a.wrapping_add(b), |signed| w.add(signed, a, b, false)),
        Sub => unless_wrapped(flags, a.wrapping_sub(b), |signed| w.sub(signed, a, b, false)),
        Mul => unless_wrapped(flags, a.wrapping_mul(b), |signed| w.mul(signed, a, b, 0)),
        And | PtrMask => Bits(a & b),
        Or => poison_if(flags.contains(F::DISJOINT) && a & b != 0, a | b),
        Xor => Bits(a ^ b),
        Shl | LShr | AShr | SShlSat | UShlSat => shift(lane, w, a, b),
        ZExt => poison_if(flags.contains(F::NNEG) && w.is_negative(a), a),
        SExt => Bits(w.signed(a) as u128),
        SExtInReg => Bits(sign_extend(a, lane.detail.into()) as u128),
        PtrToInt | IntToPtr => Bits(a),
        Trunc => {
            unless_wrapped(flags, a, |signed| narrow(w, signed, Width(lane.bits.into()), signed, a))
        }
        ICmp if flags.contains(F::SAMESIGN) && w.is_negative(a ^ b) => Poison,
        ICmp => Bits(lane.boolean(compare(IntPredicate::ALL[usize::from(lane.detail)], w, a, b))),
        PtrAdd => ptr_add(lane, w, a, b, is_original),
        SDiv | UDiv | SRem | URem => divide(lane, w, a, b),
        // LLVM asks that a field be in range, and its analyses count on that.
        Sbfx | Ubfx if c == 0 || b.saturating_add(c) > w.0.into() => {
            if is_original {
                Undefined(Ub::Field)
            } else {
                Unsettled
            }
        }
        _ => uncommon(lane, w, [a, b, c]),
    }
}

fn uncommon(lane: &Lane, w: Width, [a, b, c]: [u128; 3]) -> Answer {
    use Opcode::*;
    let (x, y) = (w.signed(a), w.signed(b));
    let modulo = |amount: u128| (amount % u128::from(w.0)) as u32;
    let to = Width(lane.bits.into());
    // These have two results, the second of which says whether the first overflowed.
    let checked = |result: Wrapped| {
        if lane.detail == 0 { result.value } else { lane.boolean(result.overflow.is_some()) }
    };
    Bits(match lane.opcode {
        SMin => x.min(y) as u128,
        SMax => x.max(y) as u128,
        UMin => a.min(b),
        UMax => a.max(b),
        Abs => x.unsigned_abs(),
        AbdS => x.abs_diff(y),
        AbdU => a.abs_diff(b),
        SAvgFloor => ((x & y) + ((x ^ y) >> 1)) as u128,
        UAvgFloor => (a & b) + ((a ^ b) >> 1),
        SAvgCeil => ((x | y) - ((x ^ y) >> 1)) as u128,
        UAvgCeil => (a | b) - ((a ^ b) >> 1),
        SMulH | UMulH => w.mul(lane.opcode == SMulH, a, b, w.0).value,
        SAddSat => w.saturate(true, w.add(true, a, b, false)),
        UAddSat => w.saturate(false, w.add(false, a, b, false)),
        SSubSat => w.saturate(true, w.sub(true, a, b, false)),
        USubSat => a.saturating_sub(b),
        SAddO | SAddE => checked(w.add(true, a, b, c != 0)),
        UAddO | UAddE => checked(w.add(false, a, b, c != 0)),
        SSubO | SSubE => checked(w.sub(true, a, b, c != 0)),
        USubO | USubE => checked(w.sub(false, a, b, c != 0)),
        SMulO | UMulO => checked(w.mul(lane.opcode == SMulO, a, b, 0)),
        SMulFix | UMulFix | SMulFixSat | UMulFixSat => return fixed_point(lane, w, a, b),
        RotL => w.funnel(a, a, modulo(b)),
        RotR => w.funnel(a, a, w.0 - modulo(b)),
        FShl => w.funnel(a, b, modulo(c)),
        FShr => w.funnel(a, b, w.0 - modulo(c)),
        Sbfx => sign_extend(a >> b, c as u32) as u128,
        Ubfx => a >> b & mask(c as u32),
        Bswap => a.swap_bytes() >> (128 - w.0),
        BitReverse => a.reverse_bits() >> (128 - w.0),
        // A detail says that the code is of a release which has settled this.
        CtlzZeroUndef | CttzZeroUndef if a == 0 && lane.detail != 0 => return Poison,
        CtlzZeroUndef | CttzZeroUndef if a == 0 => return Unsettled,
        Ctls => return count(to, (x ^ x >> 127).leading_zeros() - (128 - w.0) - 1),
        ClMul => (0..w.0).filter(|bit| b >> bit & 1 != 0).fold(0, |sum, bit| sum ^ a << bit),
        Ctlz | CtlzZeroUndef => return count(to, a.leading_zeros() - (128 - w.0)),
        Cttz | CttzZeroUndef => return count(to, a.trailing_zeros().min(w.0)),
        Ctpop => return count(to, a.count_ones()),
        TruncSSatS => to.saturate(true, narrow(w, true, to, true, a)),
        TruncSSatU => to.saturate(false, narrow(w, true, to, false, a)),
        TruncUSatU => to.saturate(false, narrow(w, false, to, false, a)),
        SCmp => x.cmp(&y) as i128 as u128,
        UCmp => a.cmp(&b) as i128 as u128,
        AssertZext if a >> lane.detail == 0 => a,
        AssertSext if sign_extend(a, lane.detail.into()) == x => a,
        AssertAlign if a.trailing_zeros() >= lane.detail.into() => a,
        AssertZext | AssertSext | AssertAlign => return Undefined(Ub::Assertion),
        AtomicNand => !(a & b),
        AtomicUIncWrap => {
            if a >= b {
                0
            } else {
                a + 1
            }
        }
        AtomicUDecWrap => {
            if a == 0 || a > b {
                b
            } else {
                a - 1
            }
        }
        AtomicUSubCond => a.checked_sub(b).unwrap_or(a),
        other => unreachable!("{other} was decoded as integer arithmetic"),
    })
}

#[inline]
fn shift(lane: &Lane, w: Width, a: u128, amount: u128) -> Answer {
    if amount >= w.0.into() {
        return Poison;
    }
    let amount = amount as u32;
    let inexact = lane.flags.contains(F::EXACT) && a & mask(amount) != 0;
    match lane.opcode {
        Opcode::Shl => unless_wrapped(lane.flags, a << amount, |signed| w.shl(signed, a, amount)),
        Opcode::LShr => poison_if(inexact, a >> amount),
        Opcode::AShr => poison_if(inexact, (w.signed(a) >> amount) as u128),
        opcode => {
            let signed = opcode == Opcode::SShlSat;
            Bits(w.saturate(signed, w.shl(signed, a, amount)))
        }
    }
}

fn divide(lane: &Lane, w: Width, a: u128, b: u128) -> Answer {
    let signed = matches!(lane.opcode, Opcode::SDiv | Opcode::SRem);
    if b == 0 || signed && a == w.sign_bit() && b == w.ones() {
        return Undefined(Ub::Division);
    }
    let quotient = if signed { (w.signed(a) / w.signed(b)) as u128 } else { a / b };
    let remainder = a.wrapping_sub(quotient.wrapping_mul(b)) & w.ones();
    match lane.opcode {
        Opcode::SRem | Opcode::URem => Bits(remainder),
        _ => poison_if(lane.flags.contains(F::EXACT) && remainder != 0, quotient),
    }
}

#[inline]
fn compare(predicate: IntPredicate, w: Width, a: u128, b: u128) -> bool {
    let (x, y) = (w.signed(a), w.signed(b));
    match predicate {
        IntPredicate::Eq => a == b,
        IntPredicate::Ne => a != b,
        IntPredicate::Ugt => a > b,
        IntPredicate::Uge => a >= b,
        IntPredicate::Ult => a < b,
        IntPredicate::Ule => a <= b,
        IntPredicate::Sgt => x > y,
        IntPredicate::Sge => x >= y,
        IntPredicate::Slt => x < y,
        IntPredicate::Sle => x <= y,
    }
}

fn narrow(from: Width, from_signed: bool, to: Width, to_signed: bool, a: u128) -> Wrapped {
    let value = a & to.ones();
    let back = if to_signed { to.signed(value) as u128 & from.ones() } else { value };
    let side = if from_signed { from.side_of(a) } else { Side::Above };
    Wrapped { value, overflow: (back != a).then_some(side) }
}

/// Nothing says what becomes of a count that its type can't hold.
fn count(to: Width, count: u32) -> Answer {
    let count = u128::from(count);
    Loose(count, if count > to.ones() { u128::MAX } else { 0 })
}

fn fixed_point(lane: &Lane, w: Width, a: u128, b: u128) -> Answer {
    let signed = matches!(lane.opcode, Opcode::SMulFix | Opcode::SMulFixSat);
    let saturates = matches!(lane.opcode, Opcode::SMulFixSat | Opcode::UMulFixSat);
    let product = w.mul(signed, a, b, lane.detail.into());
    if product.overflow.is_some() && !saturates {
        return Undefined(Ub::Overflow);
    }
    // The rounding may go either way.
    let extend = |value| if signed { w.signed(value) as u128 } else { value };
    let is_exact = extend(a).wrapping_mul(extend(b)) & mask(lane.detail.into()) == 0;
    let value = w.saturate(signed, product);
    Loose(value, if is_exact { 0 } else { value ^ value.wrapping_add(1) })
}

fn ptr_add(lane: &Lane, w: Width, base: u128, offset: u128, is_original: bool) -> Answer {
    let signed_offset = sign_extend(offset, lane.input_bits[1].into());
    let offset = signed_offset as u128 & w.ones();
    let sum = w.add(false, base, offset, false);
    // A negative offset stays in range exactly when the unsigned sum carries.
    let leaves_range = sum.overflow.is_some() != w.is_negative(offset);
    // Objects have no bounds here, but none holds null, and none fills much of the address space.
    let leaves_object = is_original
        && offset != 0
        && (base == 0 || sum.value == 0 || signed_offset.unsigned_abs() >> (w.0 - 8) != 0);
    let broken = lane.flags.contains(F::NUW) && sum.overflow.is_some()
        || lane.flags.intersects(F::NUSW | F::INBOUNDS) && leaves_range
        || lane.flags.contains(F::INBOUNDS) && leaves_object;
    poison_if(broken, sum.value)
}
