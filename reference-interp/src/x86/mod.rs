//! Selected x86-64 code.
//!
//! An instruction decodes to a few operations: an address, a load, one computation, a store.
//!
//! Every 32-bit register has a hidden upper half, in bits 32 to 63 of its slot. Real instructions
//! clear it. A `COPY` may or may not become one, so it keeps an upper half of zeros and makes any
//! other undefined. `SUBREG_TO_REG` brings the half into view.

mod decode;
mod flags;
mod inline_asm;
mod integer;
mod operands;
mod pseudo;
mod shifts;
mod sse;

pub(crate) use decode::decode;
use mirdiff_mir::RegMask;
use mirdiff_mir::targets::x86::Op as Operation;

use crate::memory::Access;
use crate::program::{self, Place, Slot};
use crate::value::mask;
use crate::{Halt, Machine, Program, Value};

/// Where a result goes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dest {
    place: Place,
    /// Whether the rest of the slot becomes undefined.
    loses_rest: bool,
    /// The bits 32 to 63 that the original can't count on being cleared.
    unsettled: Unsettled,
}

/// To LLVM, a 32-bit def of part of a virtual register keeps the rest, unless it is marked `undef`.
/// The processor clears the rest. Where the two differ, the original has undefined bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unsettled {
    Nothing,
    /// Those that were set. Real code counts on arithmetic to clear bits that it never defined.
    Ones,
    /// Those that were set or undefined. A copy or a move may well end as no instruction.
    AllButZeros,
}

impl Dest {
    fn whole(slot: Slot) -> Self {
        Self { place: Place::low(slot, 128), loses_rest: false, unsettled: Unsettled::Nothing }
    }
}

pub(crate) struct Compute {
    operation: Operation,
    bits: u8,
    /// The width of the first input.
    source_bits: u8,
    writes_flags: bool,
    /// Any slot, if the flags are neither read nor written.
    flags: Slot,
    /// `None` stands for `immediate`.
    inputs: [Option<Place>; 3],
    immediate: i64,
    results: [Option<Dest>; 2],
}

/// `base + index * scale + offset`
#[derive(Clone, Copy)]
pub(crate) struct Sum {
    base: Slot,
    index: Slot,
    scale: u8,
    offset: u64,
}

pub(crate) enum Op {
    Integer(Compute),
    Sse(Compute),
    /// Truncates the sum to `bits`.
    Address {
        to: Dest,
        bits: u8,
        sum: Sum,
    },
    Load {
        to: Slot,
        address: Slot,
        access: Access,
    },
    Store {
        from: Place,
        address: Slot,
        access: Access,
    },
    /// Extends with zeros.
    Move {
        to: Dest,
        from: Place,
    },
    /// Sign-extends `value` to `bits`, and that with zeros.
    Constant {
        to: Dest,
        bits: u8,
        value: i64,
    },
    /// A `COPY` of the low 32 bits, and its effect on the next 32.
    CopyHalf {
        to: Dest,
        from: Slot,
    },
    /// A `COPY` of 32 bits from an `xmm` register. It clears the next 32, unless there is nothing to
    /// move and so may be no instruction.
    CopyAcross {
        to: Dest,
        from: Place,
    },
    /// Makes bits undefined: the low and the high half of a mask. New code keeps them unless `junk`.
    Forget {
        slot: Slot,
        bits: [u64; 2],
        junk: bool,
    },
    Clobber(RegMask),
    InlineAsm(Box<inline_asm::InlineAsm>),
}

impl From<Op> for program::Op {
    fn from(op: Op) -> Self {
        Self::X86(op)
    }
}

/// At most 64 bits, of which some may be undefined.
#[derive(Clone, Copy, Default)]
struct Word {
    bits: u64,
    undef: u64,
}

impl Word {
    fn new(bits: u64) -> Self {
        Self { bits, undef: 0 }
    }

    /// Applies a function that only moves, copies and clears bits.
    fn map(self, rearrange: impl Fn(u64) -> u64) -> Self {
        Self { bits: rearrange(self.bits), undef: rearrange(self.undef) }
    }

    /// A sum or product of inputs that are undefined in `undef`: doubt spreads upwards only.
    fn carried(bits: u64, undef: u64) -> Self {
        Self { bits, undef: undef | undef.wrapping_neg() }
    }

    /// A result that any doubt in the inputs makes wholly undefined.
    fn mixed(bits: u64, undef: u64) -> Self {
        Self { bits, undef: if undef == 0 { 0 } else { u64::MAX } }
    }

    fn truncated(self, bits: u32) -> Self {
        self.map(|word| word & u64::MAX >> (64 - bits))
    }
}

impl From<Value> for Word {
    fn from(value: Value) -> Self {
        Self { bits: value.bits as u64, undef: value.unknown() as u64 }
    }
}

impl From<Word> for Value {
    fn from(word: Word) -> Self {
        Self { bits: word.bits.into(), undef: word.undef.into(), poison: 0 }
    }
}

impl Machine {
    #[inline]
    pub(crate) fn x86(&mut self, program: &Program, op: &Op) -> Result<(), Halt> {
        match *op {
            Op::Integer(ref compute) => self.integer(compute)?,
            Op::Sse(ref compute) => self.sse(compute),
            Op::Address { to, bits, sum: Sum { base, index, scale, offset } } => {
                let [base, index] = [base, index].map(|slot| Word::from(self.slots[slot]));
                let index = index.map(|word| word.wrapping_mul(scale.into()));
                let sum = base.bits.wrapping_add(index.bits).wrapping_add(offset);
                self.put(
                    to,
                    Word::carried(sum, base.undef | index.undef).truncated(bits.into()).into(),
                );
            }
            Op::Load { to, address, access } => {
                self.slots[to] = self.load(&program.layout, self.slots[address], access)?;
            }
            Op::Store { from, address, access } => {
                self.store(&program.layout, self.slots[address], access, self.read(from))?;
            }
            Op::Move { to, from } => self.put(to, self.read(from)),
            Op::Constant { to, bits, value } => {
                self.put(to, Value::new(i128::from(value) as u128 & mask(bits.into())));
            }
            Op::CopyHalf { to, from } => {
                let mut value = self.slots[from].field(0, 64);
                if (value.bits | value.unknown()) >> 32 != 0 {
                    value = value.with_field(32, 32, self.undefined(mask(32)));
                }
                self.put(to, value);
            }
            Op::CopyAcross { to, from } => {
                let value = self.read(from);
                let value =
                    self.loosened(value, if value.undef == mask(32) { mask(64) } else { 0 });
                self.put(to, value);
            }
            Op::Forget { slot, bits: [low, high], junk } => {
                let bits = u128::from(high) << 64 | u128::from(low);
                if junk || self.tracking {
                    self.slots[slot] = self.slots[slot].blend(bits, self.undefined(bits));
                }
            }
            Op::Clobber(mask) => self.clobber(program, mask),
            Op::InlineAsm(ref asm) => self.inline_asm(asm),
        }
        Ok(())
    }

    #[inline(always)]
    fn put(&mut self, to: Dest, mut value: Value) {
        if to.unsettled != Unsettled::Nothing {
            let old = self.slots[to.place.slot];
            let kept = match to.unsettled {
                Unsettled::Ones => old.bits & !old.unknown(),
                _ => old.bits | old.unknown(),
            };
            value = self.loosened(value, kept & mask(32) << 32);
        }
        if to.loses_rest {
            self.slots[to.place.slot] = self.undefined(u128::MAX);
        }
        self.write(to.place, value);
    }

    /// The low bits of a general register, or of a slot that stands in for one.
    #[inline]
    fn word(&self, place: Place) -> Word {
        Word::from(self.slots[place.slot])
            .map(|word| word >> place.offset)
            .truncated(place.bits.into())
    }
}
