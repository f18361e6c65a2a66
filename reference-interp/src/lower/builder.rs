//! Emits primitives, and gives out the slots that they work on.
//!
//! Each method returns a place that holds its result. That is a constant if the inputs are, and may be a
//! part of an input: a value in a *variable* must be [extracted](Builder::extract) to outlive a write to it.

use cranelift_entity::EntityRef;

use crate::Ub;
use crate::memory::Access;
use crate::primitives::float::Float;
use crate::primitives::integer::{Integer, Sign};
use crate::primitives::{Address, Compute, FloatCompute, Op, Place, Slot, Slots, When, Wide, Word};

#[derive(Default)]
pub(crate) struct Builder {
    /// Whether undefined bits are tracked, or replaced by junk.
    pub is_original: bool,
    pub ops: Vec<Op>,
    /// What each slot holds at the start of a run.
    pub initial: Slots,
    /// In new code, the bits that each run fills with junk.
    pub junk: Vec<(Slot, u64)>,
    /// By slot: whether it always holds what `initial` says.
    is_constant: Vec<bool>,
    /// The result of the last operation, if nothing has read it.
    fresh: Option<Place>,
}

impl Builder {
    pub fn new(is_original: bool, instructions: usize) -> Self {
        let mut builder = Self { is_original, ..Self::default() };
        builder.ops.reserve(3 * instructions);
        builder.initial.0.reserve(4 * instructions);
        builder.is_constant.reserve(4 * instructions);
        if !is_original {
            builder.junk.reserve(instructions);
        }
        // For `zero`.
        builder.slots(128, Wide::default(), true);
        builder
    }

    #[inline]
    pub fn emit(&mut self, op: Op) {
        self.fresh = None;
        self.ops.push(op);
    }

    /// Emits an operation whose result is a new place.
    #[inline]
    fn emit_into(&mut self, bits: u32, op: impl FnOnce(Slot) -> Op) -> Place {
        let result = self.variable(bits, 0);
        self.ops.push(op(result.slot));
        *self.fresh.insert(result)
    }

    /// Says that the last result has a reader still to come, other than an assignment.
    #[inline]
    pub fn keep_result(&mut self) {
        self.fresh = None;
    }

    /// The lowest two of the slots start as `value`, and any others as its upper half.
    #[inline(always)]
    fn slots(&mut self, bits: u32, value: Wide, is_constant: bool) -> Place {
        let first = Slot::new(self.is_constant.len());
        let mut push = |word: Word, bits: u32| {
            self.initial.0.push(word.field(0, bits.clamp(1, Slot::BITS)));
            self.is_constant.push(is_constant);
        };
        push(value.word(0), bits);
        let mut start = Slot::BITS;
        while start < bits {
            push(value.word(Slot::BITS), bits - start);
            start += Slot::BITS;
        }
        Place::low(first, bits)
    }

    /// A place to write, which starts each run with this value.
    #[inline]
    pub fn variable(&mut self, bits: u32, value: u128) -> Place {
        self.slots(bits, Wide::new(value), false)
    }

    /// A place to write, which starts each run undefined.
    pub fn undefined_variable(&mut self, bits: u32) -> Place {
        if self.is_original {
            return self.slots(bits, Wide::UNDEFINED, false);
        }
        let place = self.variable(bits, 0);
        self.junk.extend(place.pieces().map(|piece| (piece.slot, Word::mask(piece.bits()))));
        place
    }

    #[inline]
    pub fn constant(&mut self, bits: u32, value: u128) -> Place {
        if value == 0 && bits <= 128 {
            Self::zero(bits)
        } else {
            self.slots(bits, Wide::new(value), true)
        }
    }

    /// Of at most 128 bits.
    #[inline]
    pub fn zero(bits: u32) -> Place {
        Place::low(Slot::new(0), bits)
    }

    /// Undefined to the original, and junk to new code.
    pub fn undefined(&mut self, bits: u32) -> Place {
        if self.is_original {
            self.slots(bits, Wide::UNDEFINED, true)
        } else {
            self.undefined_variable(bits)
        }
    }

    pub fn poison(&mut self, bits: u32) -> Place {
        self.slots(bits, Wide::POISON, true)
    }

    /// Poison to the original and junk to new code, where LLVM has it both ways.
    pub fn unsettled(&mut self, bits: u32) -> Place {
        if self.is_original { self.poison(bits) } else { self.undefined(bits) }
    }

    #[inline]
    fn content(&self, place: Place) -> Option<Wide> {
        (self.is_constant[place.slot.index()] && place.bits() <= 128)
            .then(|| self.initial.read(place))
    }

    /// The bits of a constant, if all are defined.
    #[inline]
    pub fn known(&self, place: Place) -> Option<u128> {
        self.content(place)?.defined()
    }

    /// A copy of the bits, at the start of slots that nothing else writes.
    #[inline]
    pub fn extract(&mut self, from: Place) -> Place {
        if self.fresh == Some(from) {
            return from;
        }
        match self.content(from) {
            Some(value) => self.slots(from.bits(), value, true),
            None if from.offset() + from.bits() <= Slot::BITS => {
                self.emit_into(from.bits(), |to| Op::Extract { to, from })
            }
            None => self.join(&[from]),
        }
    }

    /// The same bits at the start of a slot, where operations can read them.
    #[inline]
    pub fn aligned(&mut self, place: Place) -> Place {
        if place.offset() == 0 { place } else { self.extract(place) }
    }

    /// The parts side by side, the first lowest.
    pub fn concat(&mut self, parts: &[Place]) -> Place {
        if let [only] = parts { *only } else { self.join(parts) }
    }

    fn join(&mut self, parts: &[Place]) -> Place {
        let whole = self.variable(parts.iter().map(|part| part.bits()).sum(), 0);
        self.fill(whole.whole_slots(), parts);
        whole
    }

    /// Overwrites the slots of `to` with the parts, and with zeros above them. No part may be in a slot
    /// that an earlier one has been written to.
    pub fn fill(&mut self, to: Place, parts: &[Place]) {
        let mut filled = 0;
        for &part in parts {
            self.move_bits(to.field(filled, part.bits()), part, true);
            filled += part.bits();
        }
        for slot in filled.div_ceil(Slot::BITS)..to.bits().div_ceil(Slot::BITS) {
            self.emit(Op::Extract { to: to.slot.plus(slot), from: Self::zero(1) });
        }
    }

    /// Overwrites the slots of a variable with `value`, extended with zeros.
    ///
    /// The operation that has just made `value` may write the variable instead, so `value` must not be
    /// read again, unless [`Self::keep_result`] was called.
    #[inline]
    pub fn assign(&mut self, to: Place, value: Place) {
        debug_assert!(to.offset() == 0 && value.bits() <= to.whole_slots().bits());
        if self.fresh == Some(value) && value.whole_slots().bits() == to.whole_slots().bits() {
            *self.ops.last_mut().and_then(Op::result_mut).expect("it made the value") = to.slot;
            self.fresh = None;
        } else {
            self.fill(to, &[value]);
        }
    }

    /// Writes `value` to as many bits of a variable, and keeps its others.
    pub fn deposit(&mut self, to: Place, value: Place) {
        debug_assert_eq!(to.bits(), value.bits());
        self.move_bits(to, value, false);
    }

    /// With `may_clear`, the bits above `to` in its last slot are lost.
    #[inline]
    fn move_bits(&mut self, mut to: Place, mut from: Place, may_clear: bool) {
        while to.bits() > 0 {
            let bits = to.bits().min(Slot::BITS - to.offset().max(from.offset()));
            if to.offset() == 0 && (may_clear || bits == Slot::BITS) {
                self.emit(Op::Extract { to: to.slot, from: from.field(0, bits) });
            } else {
                self.emit(Op::Deposit {
                    to: to.slot,
                    at: to.offset() as u8,
                    from: from.field(0, bits),
                });
            }
            (to, from) = (to.above(bits), from.above(bits));
        }
    }

    /// Makes bits of a variable undefined.
    pub fn forget(&mut self, place: Place) {
        let undefined = self.undefined(place.bits());
        self.deposit(place, undefined);
    }

    #[inline]
    pub fn binary(&mut self, operation: Integer, a: Place, b: Place) -> Place {
        debug_assert_eq!(a.bits(), b.bits(), "{operation:?}");
        let inputs = [self.aligned(a), self.aligned(b)];
        self.compute(operation, if operation.gives_one_bit() { 1 } else { a.bits() }, inputs)
    }

    /// As [`Self::binary`], with a number for the second input.
    #[inline]
    pub fn with_number(&mut self, operation: Integer, a: Place, number: u128) -> Place {
        let b = self.constant(a.bits(), number);
        self.binary(operation, a, b)
    }

    pub fn unary(&mut self, operation: Integer, a: Place) -> Place {
        let a = self.aligned(a);
        self.compute(operation, a.bits(), [a, a])
    }

    /// Truncates or extends.
    #[inline]
    pub fn resize(&mut self, sign: Sign, a: Place, bits: u32) -> Place {
        if bits <= a.bits() {
            return a.field(0, bits);
        }
        let a = self.aligned(a);
        self.compute(Integer::Extend(sign), bits, [a, a])
    }

    #[inline]
    fn compute(&mut self, operation: Integer, result_bits: u32, [a, b]: [Place; 2]) -> Place {
        debug_assert!((1..=128).contains(&a.bits()) && result_bits <= 128);
        let (bits, inputs) = (a.bits() as u8, [a.slot, b.slot]);
        let compute = |to| Compute { operation, bits, result_bits: result_bits as u8, to, inputs };
        if self.is_constant[a.slot.index()] && self.is_constant[b.slot.index()] {
            return self.fold(&compute(a.slot));
        }
        if a.bits().max(result_bits) <= Slot::BITS {
            self.emit_into(result_bits, |to| Op::Compute(compute(to)))
        } else {
            self.emit_into(result_bits, |to| Op::ComputeWide(compute(to)))
        }
    }

    fn fold(&mut self, compute: &Compute) -> Place {
        let [a, b] =
            compute.inputs.map(|slot| self.initial.read(Place::low(slot, compute.bits.into())));
        self.slots(compute.result_bits.into(), compute.evaluate(a, b), true)
    }

    pub fn float(&mut self, operation: Float, result_bits: u32, given: &[Place]) -> Place {
        let (mut inputs, mut input_bits) = ([Slot::new(0); 3], [0; 3]);
        for (index, &input) in given.iter().enumerate() {
            (inputs[index], input_bits[index]) = (self.aligned(input).slot, input.bits() as u8);
        }
        let bits = result_bits as u8;
        self.emit_into(result_bits, |to| {
            Op::Float(FloatCompute { operation, to, result_bits: bits, inputs, input_bits })
        })
    }

    /// `first` if the condition, which is one bit, holds. Otherwise `second`.
    pub fn select(&mut self, condition: Place, first: Place, second: Place) -> Place {
        debug_assert_eq!((condition.bits(), first.bits()), (1, second.bits()));
        if let Some(holds) = self.known(condition) {
            return if holds != 0 { first } else { second };
        }
        let condition = self.aligned(condition).slot;
        let arms = [self.aligned(first).slot, self.aligned(second).slot];
        if first.bits() <= Slot::BITS {
            return self.emit_into(first.bits(), |to| Op::Select {
                to,
                condition,
                arms,
                bits: first.bits() as u8,
            });
        }
        let result = self.variable(first.bits(), 0);
        for (index, piece) in (0..).zip(result.pieces()) {
            let arms = arms.map(|arm| arm.plus(index));
            self.emit(Op::Select { to: piece.slot, condition, arms, bits: piece.bits() as u8 });
        }
        result
    }

    pub fn freeze(&mut self, value: Place) -> Place {
        let (value, result) = (self.aligned(value), self.variable(value.bits(), 0));
        for (to, from) in result.pieces().zip(value.pieces()) {
            self.emit(Op::Freeze { to: to.slot, from: from.slot });
        }
        result
    }

    pub fn ub_if(&mut self, condition: Place, when: When, ub: Ub) {
        if self.known(condition) != Some(0) {
            let condition = self.aligned(condition).slot;
            self.emit(Op::UbIf { condition, when, ub });
        }
    }

    pub fn load(&mut self, base: Place, offset: u64, access: Access) -> Place {
        let at = Address { base: self.aligned(base).slot, offset };
        self.emit_into(access.bits(), |to| Op::Load { to, at, access })
    }

    /// Stores the low bytes of `value`, of which there must be enough.
    pub fn store(&mut self, base: Place, offset: u64, access: Access, value: Place) {
        debug_assert!(access.bits() <= value.bits());
        let (at, from) =
            (Address { base: self.aligned(base).slot, offset }, self.aligned(value).slot);
        self.emit(Op::Store { from, at, access });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Halt, Input, Machine, Program};

    #[test]
    fn a_register_may_span_many_slots() {
        let mut code = Builder::new(true, 0);
        let register = code.undefined_variable(512);
        let (low, high) = (code.variable(128, u128::MAX / 3), code.variable(8, 0x7f));
        code.deposit(register.field(200, 128), low);
        code.deposit(register.field(328, 8), high);
        let copy = code.extract(register.above(8));
        let sum = code.with_number(Integer::Add, copy.field(200, 128), 1);
        code.emit(Op::Halt(Halt::Trapped));

        let mut machine = Machine::default();
        machine.run(&Program { code, ..Program::default() }, &Input::default(), 0);
        assert_eq!(machine.slots.read(sum), Wide::new((0x7f << 120 | (u128::MAX / 3) >> 8) + 1));
        assert_eq!(machine.slots.read(copy.field(324, 8)), Wide::loose(7, 0xf0));
    }
}
