//! Generic instructions that touch memory.

use mirdiff_mir::{AccessFlags, InstFlags, IntPredicate, MemOperand, Opcode, Shape, Ty};

use super::Op;
use super::decode::{Generic, Typed};
use super::reshape::{Bits, slice};
use crate::decode::Decoded;
use crate::layout::Layout;
use crate::memory::Access;
use crate::program::{Place, Slot};
use crate::value::mask;
use crate::{Halt, Machine, Ub, Value};

/// At most 16 bytes of an access.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub value: Slot,
    pub address: Slot,
    pub offset: u32,
    pub access: Access,
    pub big_endian: bool,
}

/// The `memcpy` family.
#[derive(Clone, Copy)]
pub(crate) struct Bulk {
    pub opcode: Opcode,
    pub to: Slot,
    /// The address to copy from, or the byte to set.
    pub source: Slot,
    pub length: Slot,
    pub align_log2: [u8; 2],
    pub volatile: bool,
}

pub(crate) enum MemoryOp {
    Load(Piece),
    Store(Piece),
    Bulk(Bulk),
}

impl Generic<'_, '_> {
    pub fn access(&mut self, shape: Shape) -> Decoded {
        let mems = self.decoder.function.mem_operands(self.inst);
        let (mem, none) = (&mems[0], InstFlags::empty());
        let [first, second] = [self.reg(0), self.reg(1)];
        match shape {
            Shape::Load | Shape::ExtendingLoad => self.load(first, second, mem)?,
            Shape::Store => self.store(first, second, mem)?,
            Shape::FloatExtendingLoad => {
                let narrow = self.temporary(mem.ty.expect("verified"));
                self.load(narrow, second, mem)?;
                self.lanewise(Opcode::FpExt, none, first, &[narrow], 0)?;
            }
            Shape::FloatTruncatingStore => {
                let narrow = self.temporary(mem.ty.expect("verified"));
                self.lanewise(Opcode::FpTrunc, none, narrow, &[first], 0)?;
                self.store(narrow, second, mem)?;
            }
            Shape::IndexedLoad | Shape::IndexedExtendingLoad | Shape::IndexedStore => {
                let (value, updated) =
                    if shape == Shape::IndexedStore { (second, first) } else { (first, second) };
                let [base, offset] = [self.reg(2), self.reg(3)];
                self.lanewise(Opcode::PtrAdd, none, updated, &[base, offset], 0)?;
                let address = if self.imm(4) != 0 { updated } else { base };
                if shape == Shape::IndexedStore {
                    self.store(value, address, mem)?
                } else {
                    self.load(value, address, mem)?
                }
            }
            Shape::ReadModifyWrite => {
                let (operand, mut updated) = (self.reg(2), self.temporary(first.ty));
                self.load(first, second, mem)?;
                match update_of(self.opcode) {
                    Some(opcode) => self.lanewise(opcode, none, updated, &[first, operand], 0)?,
                    None => updated = operand,
                }
                self.store(updated, second, mem)?;
            }
            Shape::CompareExchange | Shape::CompareExchangeWithSuccess => {
                let inputs = self.operands.len() - 3;
                let [address, expected, new] = [0, 1, 2].map(|index| self.reg(inputs + index));
                self.load(first, address, mem)?;
                let (matches, updated) =
                    (self.compare(IntPredicate::Eq, first, expected)?, self.temporary(first.ty));
                self.lanewise(Opcode::Select, none, updated, &[matches, new, first], 0)?;
                self.store(updated, address, mem)?;
                if shape == Shape::CompareExchangeWithSuccess {
                    self.lanewise(Opcode::ZExt, none, second, &[matches], 0)?;
                }
            }
            _ => {
                let (source, length) = match shape {
                    Shape::MemZero => (Slot::ZERO, second.slot),
                    _ => (second.slot, self.reg(2).slot),
                };
                let align_log2 = [mem, &mems[mems.len() - 1]].map(|mem| mem.align().ilog2() as u8);
                let volatile = mems.iter().any(|mem| mem.flags.contains(AccessFlags::VOLATILE));
                let bulk = Bulk {
                    opcode: self.opcode,
                    to: first.slot,
                    source,
                    length,
                    align_log2,
                    volatile,
                };
                self.decoder.emit(Op::Memory(MemoryOp::Bulk(bulk)));
            }
        }
        Ok(())
    }

    /// Emits the pieces of an access of `bytes`. Their values are in the slots from `first` on.
    fn pieces(
        &mut self,
        op: fn(Piece) -> MemoryOp,
        first: Slot,
        address: Typed,
        mem: &MemOperand,
        bytes: u32,
    ) {
        let big_endian = self.decoder.function.context.big_endian;
        for (index, place) in piece_places(first, bytes).iter().enumerate() {
            let (start, length) = (16 * index as u32, u32::from(place.bits) / 8);
            let offset = if big_endian { bytes - start - length } else { start };
            let mut access = Access::new(length, Some(mem));
            access.align_log2 = access.align_log2.min(offset.trailing_zeros() as u8);
            let piece =
                Piece { value: place.slot, address: address.slot, offset, access, big_endian };
            self.decoder.emit(Op::Memory(op(piece)));
        }
    }

    /// The type in memory, provided that it is clear which bits of `value` it holds.
    fn stored_ty(&self, value: Ty, mem: &MemOperand) -> Decoded<Ty> {
        let stored = mem.ty.expect("verified");
        let is_partial = value.is_vector() && stored.bits() < value.bits();
        if is_partial
            && (stored.lanes() == value.lanes() || self.decoder.function.context.big_endian)
        {
            return Err(
                "a vector is wider than its access, which may or may not mean lane by lane".into(),
            );
        }
        Ok(stored)
    }

    fn load(&mut self, result: Typed, address: Typed, mem: &MemOperand) -> Decoded {
        let extension = match self.opcode {
            Opcode::SExtLoad | Opcode::IndexedSExtLoad => Some(Opcode::SExt),
            Opcode::ZExtLoad | Opcode::IndexedZExtLoad => Some(Opcode::ZExt),
            _ => None,
        };
        let loaded = match (extension, mem.ty) {
            (Some(_), Some(stored)) if result.ty.is_vector() => self.temporary(stored),
            (Some(_), Some(stored)) => self.temporary(Ty::scalar(stored.bits())),
            _ => result,
        };
        let stored = self.stored_ty(loaded.ty, mem)?;
        if !loaded.ty.is_vector()
            && loaded.ty.bits() == 8 * stored.bytes()
            && stored.bits() == loaded.ty.bits()
        {
            self.pieces(MemoryOp::Load, loaded.slot, address, mem, stored.bytes());
        } else {
            let raw = self.decoder.temporaries(stored.bytes().div_ceil(16));
            self.pieces(MemoryOp::Load, raw, address, mem, stored.bytes());
            self.repack(
                &self.bits_of(loaded),
                &slice(&piece_places(raw, stored.bytes()), 0, stored.bits()),
                0,
            );
        }
        self.spread_poison(loaded);
        if let Some(range) = mem.range {
            self.poison_outside(loaded, stored, range)?;
        }
        extension.map_or(Ok(()), |opcode| {
            self.lanewise(opcode, InstFlags::empty(), result, &[loaded], 0)
        })
    }

    fn poison_outside(&mut self, value: Typed, stored: Ty, (low, high): (i64, i64)) -> Decoded {
        let none = InstFlags::empty();
        let ty = value.ty.with_lane_bits(value.ty.lane_bits().min(stored.bits()));
        let (start, length) = (
            self.constant(ty, low as u128),
            self.constant(ty, (high as i128 - low as i128) as u128),
        );
        let (distance, poison) = (self.temporary(ty), self.temporary(value.ty.lane()));
        self.lanewise(Opcode::Trunc, none, distance, &[value], 0)?;
        self.lanewise(Opcode::Sub, none, distance, &[distance, start], 0)?;
        let inside = self.compare(IntPredicate::Ult, distance, length)?;
        self.decoder.emit(Op::Unsettled { to: poison.slot, bits: poison.ty.bits() as u8 });
        self.lanewise(Opcode::Select, none, value, &[inside, value, poison], 0)
    }

    fn store(&mut self, value: Typed, address: Typed, mem: &MemOperand) -> Decoded {
        let stored = self.stored_ty(value.ty, mem)?;
        let mut first = value.slot;
        if value.ty.is_vector() || stored.bits() % 8 != 0 || stored.bits() > value.ty.bits() {
            first = self.decoder.temporaries(stored.bytes().div_ceil(16));
            let bits = slice(&self.bits_of(value), 0, stored.bits());
            self.repack(&piece_places(first, stored.bytes()), &bits, 0);
        }
        self.pieces(MemoryOp::Store, first, address, mem, stored.bytes());
        Ok(())
    }
}

fn piece_places(first: Slot, bytes: u32) -> Bits {
    (0..bytes.div_ceil(16))
        .map(|index| Place::low(first.lane(index), 8 * (bytes - 16 * index).min(16)))
        .collect()
}

/// What an atomic update computes. An exchange computes nothing.
fn update_of(atomic: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match atomic {
        AtomicXchg => return None,
        AtomicAdd => Add,
        AtomicSub => Sub,
        AtomicAnd => And,
        AtomicOr => Or,
        AtomicXor => Xor,
        AtomicFAdd => FAdd,
        AtomicFSub => FSub,
        AtomicFMax => FMaxNum,
        AtomicFMin => FMinNum,
        AtomicFMaximum => FMaximum,
        AtomicFMinimum => FMinimum,
        AtomicFMaximumNum => FMaximumNum,
        AtomicFMinimumNum => FMinimumNum,
        AtomicMax => SMax,
        AtomicMin => SMin,
        AtomicUMax => UMax,
        AtomicUMin => UMin,
        AtomicUSubSat => USubSat,
        without_twin => without_twin,
    })
}

impl Piece {
    #[inline]
    fn address(&self, machine: &Machine) -> Value {
        let base = machine.slots[self.address];
        Value { bits: base.bits + u128::from(self.offset), ..base }
    }

    #[inline]
    fn in_byte_order(&self, value: Value) -> Value {
        let unused = 128 - 8 * u32::from(self.access.bytes);
        if self.big_endian { value.map(|word| word.swap_bytes() >> unused) } else { value }
    }
}

impl Machine {
    #[inline]
    pub(super) fn memory_op(&mut self, layout: &Layout, op: &MemoryOp) -> Result<(), Halt> {
        match op {
            MemoryOp::Load(piece) => {
                let value = self.load(layout, piece.address(self), piece.access)?;
                self.slots[piece.value] = piece.in_byte_order(value);
            }
            MemoryOp::Store(piece) => {
                let bits = 8 * u32::from(piece.access.bytes);
                let value = storable(self.slots[piece.value].field(0, bits), bits);
                self.store(layout, piece.address(self), piece.access, piece.in_byte_order(value))?;
            }
            MemoryOp::Bulk(bulk) => self.bulk(layout, bulk)?,
        }
        Ok(())
    }

    fn bulk(&mut self, layout: &Layout, bulk: &Bulk) -> Result<(), Halt> {
        self.outcome.accesses_unspecified |= bulk.volatile;
        let length = self.slots[bulk.length].defined().ok_or(Ub::Address)?;
        let length = u64::try_from(length).map_err(|_| Ub::OutOfBounds)?;
        if length == 0 {
            return Ok(());
        }
        let check = |machine: &Self, slot, align_log2| {
            let address = machine.checked_address(machine.slots[slot], length, align_log2)?;
            layout.find(address, length).map(|_| address)
        };
        let to = check(self, bulk.to, bulk.align_log2[0])?;
        let pieces =
            (0..length).step_by(16).map(|offset| (offset, (length - offset).min(16) as u32));
        let copies = !matches!(bulk.opcode, Opcode::MemSet | Opcode::MemSetInline | Opcode::BZero);
        let from = if copies { check(self, bulk.source, bulk.align_log2[1])? } else { to };
        if bulk.opcode != Opcode::MemMove && from != to && from.abs_diff(to) < length {
            return Err(Ub::Overlap.into());
        }
        self.burn(length / 16)?;
        self.require_room(length / 16)?;

        let repeated =
            storable(self.slots[bulk.source].field(0, 8), 8).map(|byte| byte * (u128::MAX / 0xff));
        self.scratch.clear();
        for (offset, bytes) in pieces.clone() {
            let value =
                if copies { self.memory.read(layout, from + offset, bytes)? } else { repeated };
            self.scratch.push(value);
        }
        for ((offset, bytes), &value) in pieces.zip(&self.scratch) {
            self.memory.write(layout, to + offset, bytes, value)?;
        }
        Ok(())
    }
}

/// A pass may delete a store of undef, which leaves whatever was there, even poison.
#[inline]
fn storable(value: Value, bits: u32) -> Value {
    if value.unknown() == mask(bits) { Value::poison(bits) } else { value }
}
