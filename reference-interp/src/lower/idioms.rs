//! Operations that several targets have, as a few primitives each.

use mirdiff_mir::IntPredicate;

use super::Builder;
use crate::Ub;
use crate::primitives::float::Float;
use crate::primitives::integer::Integer::{self, *};
use crate::primitives::integer::Sign::{self, *};
use crate::primitives::{Format, Place, When};

impl Builder {
    pub fn not(&mut self, a: Place) -> Place {
        self.with_number(Xor, a, u128::MAX)
    }

    pub fn is_zero(&mut self, a: Place) -> Place {
        self.binary(Equal, a, Self::zero(a.bits()))
    }

    /// A condition that holds if any bit is set.
    pub fn is_set(&mut self, a: Place) -> Place {
        if a.bits() == 1 { a } else { self.binary(NotEqual, a, Self::zero(a.bits())) }
    }

    /// `number - a`
    pub fn taken_from(&mut self, number: u128, a: Place) -> Place {
        let number = self.constant(a.bits(), number);
        self.binary(Sub, number, a)
    }

    pub fn compare(&mut self, predicate: IntPredicate, a: Place, b: Place) -> Place {
        match predicate {
            IntPredicate::Eq => self.binary(Equal, a, b),
            IntPredicate::Ne => self.binary(NotEqual, a, b),
            IntPredicate::Ult => self.binary(Less(Unsigned), a, b),
            IntPredicate::Ule => self.binary(AtMost(Unsigned), a, b),
            IntPredicate::Ugt => self.binary(Less(Unsigned), b, a),
            IntPredicate::Uge => self.binary(AtMost(Unsigned), b, a),
            IntPredicate::Slt => self.binary(Less(Signed), a, b),
            IntPredicate::Sle => self.binary(AtMost(Signed), a, b),
            IntPredicate::Sgt => self.binary(Less(Signed), b, a),
            IntPredicate::Sge => self.binary(AtMost(Signed), b, a),
        }
    }

    /// Whether an unsigned count of any width is `limit` or more.
    pub fn reaches(&mut self, count: Place, limit: u32) -> Place {
        if let Some(count) = self.known(count) {
            return self.constant(1, (count >= limit.into()).into());
        }
        let count =
            self.resize(Unsigned, count, count.bits().max(u32::BITS - limit.leading_zeros()));
        let limit = self.constant(count.bits(), limit.into());
        self.binary(AtMost(Unsigned), limit, count)
    }

    /// `value`, or `other(bits)` if the condition holds.
    pub fn unless(
        &mut self,
        condition: Place,
        other: fn(&mut Self, u32) -> Place,
        value: Place,
    ) -> Place {
        if self.known(condition) == Some(0) {
            return value;
        }
        let other = other(self, value.bits());
        self.select(condition, other, value)
    }

    pub fn poison_if(&mut self, condition: Place, value: Place) -> Place {
        self.unless(condition, Self::poison, value)
    }

    /// For a result that is specified only in part: the original may have anything in the bits that may
    /// be set in `open`. New code gets `value`, so that vagueness on our side can't raise an alarm.
    pub fn loosen(&mut self, value: Place, open: Place) -> Place {
        if !self.is_original {
            return value;
        }
        let anything = self.undefined(value.bits());
        let doubt = self.binary(And, anything, open);
        self.binary(Xor, value, doubt)
    }

    pub fn loosen_if(&mut self, condition: Place, value: Place, open: u128) -> Place {
        if !self.is_original {
            return value;
        }
        let open = self.constant(value.bits(), open);
        let loose = self.loosen(value, open);
        self.select(condition, loose, value)
    }

    /// In the original, makes a value wholly poison if any of it is. New code is spared this, so that a
    /// wide load and store can copy bytes of which some are poison, as an expanded `memcpy` does.
    pub fn spread_poison(&mut self, value: Place) -> Place {
        if self.is_original { self.binary(Or, value, Self::zero(value.bits())) } else { value }
    }

    /// Undefined behaviour if a promise may be broken in the original, or surely is in new code.
    pub fn promise_not(&mut self, is_broken: Place, ub: Ub) {
        self.ub_if(is_broken, if self.is_original { When::Possibly } else { When::Surely }, ub);
    }

    /// `Div` or `Rem`, with undefined behaviour for a divisor of zero and for the least number by -1.
    pub fn divide(&mut self, operation: Integer, a: Place, b: Place) -> Place {
        let by_zero = self.is_zero(b);
        self.ub_if(by_zero, When::Possibly, Ub::Division);
        if matches!(operation, Div(Signed) | Rem(Signed)) {
            let by_minus_one = self.with_number(Equal, b, u128::MAX);
            if self.known(by_minus_one) != Some(0) {
                let is_least = self.with_number(Equal, a, 1 << (a.bits() - 1));
                let overflows = self.select(by_minus_one, is_least, Self::zero(1));
                self.promise_not(overflows, Ub::Division);
            }
        }
        self.binary(operation, a, b)
    }

    /// `Add` or `Sub` of two numbers and a carry of one bit.
    pub fn with_carry(
        &mut self,
        operation: Integer,
        [a, b]: [Place; 2],
        carry: Option<Place>,
    ) -> Place {
        let result = self.binary(operation, a, b);
        let Some(carry) = carry else { return result };
        let carry = self.resize(Unsigned, carry, a.bits());
        self.binary(operation, result, carry)
    }

    /// Whether [`Self::with_carry`] overflows.
    pub fn overflows(
        &mut self,
        operation: Integer,
        sign: Sign,
        [a, b]: [Place; 2],
        carry: Option<Place>,
    ) -> Place {
        let test = if operation == Add { AddOverflows(sign) } else { SubOverflows(sign) };
        let Some(carry) = carry else { return self.binary(test, a, b) };
        // With a carry, `a + b + 1` is `a - !b` and `a - b - 1` is `a + !b`, but for an unsigned wrap.
        let inverse = self.not(b);
        let with = match (operation, sign) {
            (Add, Signed) => self.binary(SubOverflows(Signed), a, inverse),
            (Add, Unsigned) => self.binary(AtMost(Unsigned), inverse, a),
            (_, Signed) => self.binary(AddOverflows(Signed), a, inverse),
            (_, Unsigned) => self.binary(AtMost(Unsigned), a, b),
        };
        let without = self.binary(test, a, b);
        self.select(carry, with, without)
    }

    /// An unsigned count of any width, modulo `bits`, and in that many bits.
    pub fn count_modulo(&mut self, count: Place, bits: u32) -> Place {
        let count = self.resize(Unsigned, count, count.bits().max(8));
        let count = if bits.is_power_of_two() {
            self.with_number(And, count, (bits - 1).into())
        } else {
            self.with_number(Rem(Unsigned), count, bits.into())
        };
        self.resize(Unsigned, count, bits)
    }

    /// One half of `high:low` after a shift by `count`, which is at most the width: the upper half for a
    /// shift left, and the lower for one right.
    pub fn funnel(&mut self, leftwards: bool, [high, low]: [Place; 2], count: Place) -> Place {
        let rest = self.taken_from(high.bits().into(), count);
        let (left, right) = if leftwards { (count, rest) } else { (rest, count) };
        let (high, low) =
            (self.binary(ShiftLeft, high, left), self.binary(ShiftRight(Unsigned), low, right));
        self.binary(Or, high, low)
    }

    pub fn rotate(&mut self, leftwards: bool, a: Place, count: Place) -> Place {
        let count = self.count_modulo(count, a.bits());
        self.funnel(leftwards, [a, a], count)
    }

    /// The nearest integer of `bits` towards zero, and whether that took no saturation.
    pub fn float_to_integer(&mut self, sign: Sign, a: Place, bits: u32) -> (Place, Place) {
        (
            self.float(Float::ToInteger(sign), bits, &[a]),
            self.float(Float::Fits(sign, bits as u8), 1, &[a]),
        )
    }

    pub fn negate_float(&mut self, a: Place) -> Place {
        self.with_number(Xor, a, Format(a.bits()).sign())
    }

    /// The magnitude of the float `a`, with a sign of one bit.
    pub fn with_sign(&mut self, a: Place, sign: Place) -> Place {
        let joined = self.concat(&[a.field(0, a.bits() - 1), sign]);
        self.binary(Or, joined, Self::zero(a.bits()))
    }
}
