//! Logic and shuffles on `xmm` registers, and scalar float arithmetic.
//!
//! The processor gives a NaN result the payload of its first NaN input. LLVM commutes these
//! instructions all the same, so the sign and payload of a computed NaN count as undefined.

use std::cmp::Ordering;

use super::flags::{CARRY, Flags, OVERFLOW, PARITY, SIGN, ZERO};
use super::integer::signed;
use super::{Compute, Operation};
use crate::generic::Format;
use crate::value::mask;
use crate::{Machine, Value};

impl Machine {
    pub(super) fn sse(&mut self, compute: &Compute) {
        use Operation::*;
        let immediate = compute.immediate as u32;
        let [a, b] = [0, 1]
            .map(|index| compute.inputs[index].map(|place| self.read(place)).unwrap_or_default());
        let half = |value: Value, which: u32| value.field(64 * (which & 1), 64);
        let bitwise = |bits| Value { bits, undef: a.unknown() | b.unknown(), poison: 0 };
        // A defined zero on either side of an `and` decides the bit.
        let and = |x: u128, y: u128| {
            let undef = bitwise(0).undef & (x | a.unknown()) & (y | b.unknown());
            Value { undef, ..bitwise(x & y) }
        };
        let result = match compute.operation {
            And => and(a.bits, b.bits),
            AndNot => and(!a.bits, b.bits),
            Or => bitwise(a.bits | b.bits),
            Xor => bitwise(a.bits ^ b.bits),
            MergeLow => a.with_field(0, 64, b),
            Halves => half(a, immediate).with_field(64, 64, half(b, immediate >> 1)),
            HighToLow => a.with_field(0, 64, half(b, 1)),
            ShuffleWords => (0..4).fold(a, |result, lane| {
                result.with_field(32 * lane, 32, a.field(32 * (immediate >> (2 * lane) & 3), 32))
            }),
            FloatCompare => return self.compare_floats(compute, a, b),
            _ => {
                let (bits, loose) = scalar(compute, a.bits, b.bits);
                let loose = if a.unknown() | b.unknown() == 0 { loose } else { u128::MAX };
                self.loosened(Value::new(bits), loose).field(0, compute.bits.into())
            }
        };
        self.put(compute.results[0].expect("only comparisons have no result"), result);
    }

    fn compare_floats(&mut self, compute: &Compute, a: Value, b: Value) {
        let format = Format(compute.bits.into());
        let order = format.decode(a.bits).partial_cmp(&format.decode(b.bits));
        let is_vague =
            a.unknown() | b.unknown() != 0 && !format.is_surely_nan(a) && !format.is_surely_nan(b);
        let flags = Flags::default()
            .with(SIGN | OVERFLOW, false, false)
            .with(PARITY, order.is_none(), is_vague)
            .with(ZERO, order.is_none_or(Ordering::is_eq), is_vague)
            .with(CARRY, order.is_none_or(Ordering::is_lt), is_vague);
        self.set_flags(compute.flags, flags);
    }
}

/// The result, and the bits of it that are left open.
fn scalar(compute: &Compute, a: u128, b: u128) -> (u128, u128) {
    use Operation::*;
    let (from, to) = (Format(compute.source_bits.into()), Format(compute.bits.into()));
    let (x, y) = (from.decode(a), from.decode(b));
    let is_loose = matches!(compute.operation, LooseMin | LooseMax)
        && x.partial_cmp(&y).is_none_or(|order| order.is_eq() && a != b);
    let choose =
        |takes_first| (if takes_first { a } else { b }, if is_loose { u128::MAX } else { 0 });
    // A double holds enough digits that rounding its result to a float again loses nothing.
    let result = match compute.operation {
        FloatAdd => x + y,
        FloatSub => x - y,
        FloatMul => x * y,
        FloatDiv => x / y,
        FloatSqrt => x.sqrt(),
        FloatMin | LooseMin => return choose(x < y),
        FloatMax | LooseMax => return choose(x > y),
        FloatMask => {
            let tests = [x == y, x < y, x <= y, x.is_nan() || y.is_nan()];
            let holds = tests[compute.immediate as usize & 3] != (compute.immediate & 4 != 0);
            return (if holds { mask(to.0) } else { 0 }, 0);
        }
        FloatToInt => {
            let (whole, lowest) = (x.trunc(), i64::MIN >> (64 - to.0));
            let fits = whole >= lowest as f64 && whole < -(lowest as f64);
            return (if fits { whole as i64 } else { lowest } as u128, 0);
        }
        IntToFloat if to.0 == 32 => (signed(a as u64, from.0) as f32).into(),
        IntToFloat => signed(a as u64, from.0) as f64,
        _ => x,
    };
    let nan = to.infinity() | to.quiet();
    if result.is_nan() { (nan, !nan) } else { (to.encode(result), 0) }
}
