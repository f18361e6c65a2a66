//! Generic instructions. The decoder unrolls vectors, so nearly every operation here is on one lane.

pub(crate) mod aarch64;
mod access;
mod decode;
mod float;
mod float_format;
mod int;
mod partial;
mod reshape;

pub(crate) use access::{Bulk, MemoryOp, Piece};
pub(crate) use decode::decode;
pub(crate) use float_format::Format;
use mirdiff_mir::{InstFlags, Int, Opcode};

use crate::program::{self, Place, Slot};
use crate::value::mask;
use crate::{EventKind, Halt, Machine, Program, Ub, Value};

/// One lane of an arithmetic instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lane {
    pub opcode: Opcode,
    pub flags: InstFlags,
    pub to: Slot,
    /// [`Slot::ZERO`] for those that the opcode lacks.
    pub inputs: [Slot; 3],
    /// The width of the result, and of the first two inputs.
    pub bits: u8,
    pub input_bits: [u8; 2],
    /// A predicate, an immediate, or which of two results this is.
    pub detail: u16,
    /// True is all ones in a vector, and 1 elsewhere.
    pub in_vector: bool,
}

impl Lane {
    /// `opcode` on scalars that are all `bits` wide.
    pub fn new(opcode: Opcode, bits: u32, to: Slot, inputs: [Slot; 3]) -> Self {
        let (flags, bits) = (InstFlags::empty(), bits as u8);
        Self { opcode, flags, to, inputs, bits, input_bits: [bits; 2], detail: 0, in_vector: false }
    }

    #[inline]
    fn boolean(&self, holds: bool) -> u128 {
        match (holds, self.in_vector) {
            (false, _) => 0,
            (true, false) => 1,
            (true, true) => mask(self.bits.into()),
        }
    }
}

pub(crate) enum Op {
    Constant {
        to: Slot,
        value: Int,
    },
    /// Makes the low `bits` undefined, and clears the rest.
    Undefined {
        to: Slot,
        bits: u8,
    },
    /// Poison to the original and undefined to new code, where LLVM has it both ways.
    Unsettled {
        to: Slot,
        bits: u8,
    },
    Move {
        to: Slot,
        from: Slot,
    },
    /// Moves bits into a slot of their own.
    Extract {
        to: Slot,
        from: Place,
    },
    /// Moves bits into part of a slot.
    Deposit {
        to: Place,
        from: Place,
    },
    /// In the original, makes a lane wholly poison if any of it is.
    SpreadPoison {
        slot: Slot,
        bits: u8,
    },
    /// In the original, requires a condition wider than a bit to be zero or `truth` ones.
    CheckBoolean {
        slot: Slot,
        truth: u8,
    },
    Int(Lane),
    Float(Lane),
    Select(Lane),
    Freeze(Lane),
    Lanes(reshape::LaneOp),
    Memory(access::MemoryOp),
    Fence,
}

impl From<Op> for program::Op {
    fn from(op: Op) -> Self {
        Self::Generic(op)
    }
}

/// What an operation gives for inputs that are fully defined.
enum Answer {
    Bits(u128),
    /// The likeliest value, of which the second field's bits may be anything.
    Loose(u128, u128),
    Poison,
    /// See [`Op::Unsettled`].
    Unsettled,
    Undefined(Ub),
}

impl Machine {
    #[inline]
    pub(crate) fn generic(&mut self, program: &Program, op: &Op) -> Result<(), Halt> {
        match *op {
            Op::Int(ref lane) => {
                let [a, b, c] = lane.inputs.map(|slot| &self.slots[slot]);
                self.slots[lane.to] = if a.unknown() | b.unknown() | c.unknown() == 0 {
                    let answer = int::evaluate(lane, [a.bits, b.bits, c.bits], self.tracking);
                    self.settle(answer, lane.bits)?
                } else {
                    self.partly_defined(lane)?
                };
            }
            Op::Constant { to, value } => self.slots[to] = Value::new(value.unsigned()),
            Op::Undefined { to, bits } => self.slots[to] = self.undefined(mask(bits.into())),
            Op::Unsettled { to, bits } => self.slots[to] = self.settle(Answer::Unsettled, bits)?,
            Op::Move { to, from } => self.slots[to] = self.slots[from],
            Op::Extract { to, from } => self.slots[to] = self.read(from),
            Op::Deposit { to, from } => self.write(to, self.read(from)),
            Op::SpreadPoison { slot, bits } => {
                if self.slots[slot].poison != 0 {
                    self.slots[slot] = Value::poison(bits.into());
                }
            }
            Op::CheckBoolean { slot, truth } => {
                let value = self.slots[slot];
                let is_boolean = |bits| bits == 0 || bits == mask(truth.into());
                if value.poison == 0 && !value.defined().is_some_and(is_boolean) {
                    return Err(Ub::Boolean.into());
                }
            }
            Op::Float(ref lane) => self.slots[lane.to] = self.float(lane)?,
            Op::Select(ref lane) => self.slots[lane.to] = self.select(lane),
            Op::Freeze(ref lane) => {
                let value = self.slots[lane.inputs[0]];
                self.slots[lane.to] = if value.poison == 0 {
                    value
                } else {
                    value.blend(value.poison, self.undefined(value.poison))
                };
            }
            Op::Lanes(ref op) => self.lane_op(op),
            Op::Memory(ref op) => self.memory_op(&program.layout, op)?,
            Op::Fence => self.outcome.record(EventKind::Fence, 0),
        }
        Ok(())
    }

    #[inline]
    fn settle(&mut self, answer: Answer, bits: u8) -> Result<Value, Ub> {
        let all = mask(bits.into());
        Ok(match answer {
            Answer::Bits(value) => Value::new(value & all),
            Answer::Loose(value, free) => self.loosened(Value::new(value & all), free & all),
            Answer::Unsettled if !self.tracking => self.undefined(all),
            Answer::Poison | Answer::Unsettled => Value::poison(bits.into()),
            Answer::Undefined(ub) => return Err(ub),
        })
    }

    #[inline]
    fn select(&self, lane: &Lane) -> Value {
        let [condition, a, b] = lane.inputs.map(|slot| self.slots[slot]);
        match condition.defined() {
            Some(0) => b,
            Some(_) => a,
            None if condition.poison | a.poison | b.poison != 0 => Value::poison(lane.bits.into()),
            None => Value { undef: a.undef | b.undef | (a.bits ^ b.bits), ..a },
        }
    }
}
