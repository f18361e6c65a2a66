//! Generic instructions that touch memory.

use mirdiff_mir::{AccessFlags, MemOperand, Opcode, Shape, Ty};

use super::reshape::{repack, slice};
use super::{Generic, Lanes};
use crate::Ub;
use crate::bulk::{Bulk, BulkKind};
use crate::frames::Frames;
use crate::layout::Object;
use crate::lower::{Builder, Decoded, Decoder};
use crate::memory::Access;
use crate::primitives::integer::{Integer, Sign};
use crate::primitives::{Place, When};

impl Generic<'_, '_> {
    pub(super) fn access(&mut self, shape: Shape) -> Decoded {
        let mem = &self.decoder.function.mem_operands(self.inst)[0];
        let ty = self.ty(0);
        if matches!(
            shape,
            Shape::Load | Shape::ExtendingLoad | Shape::Store | Shape::ReadModifyWrite
        ) {
            self.keep_to_object(1);
        }
        match shape {
            Shape::Load | Shape::ExtendingLoad | Shape::FloatExtendingLoad => {
                let address = self.scalar(1);
                let value = self.load(ty, address, mem)?;
                self.define(0, &value)
            }
            Shape::Store => {
                let (value, address) = (self.input(0), self.scalar(1));
                self.store(ty, value, address, mem)
            }
            Shape::FloatTruncatingStore => {
                let (value, address, stored) =
                    (self.input(0), self.scalar(1), mem.ty.expect("verified"));
                let narrow = self.apply(Opcode::FpTrunc, stored, &[&value])?;
                self.store(stored, narrow, address, mem)
            }
            Shape::IndexedLoad | Shape::IndexedExtendingLoad | Shape::IndexedStore => {
                let (base, offset) = (self.scalar(2), self.scalar(3));
                let updated = self.apply(Opcode::PtrAdd, self.ty(2), &[&[base], &[offset]])?;
                let address = if self.imm(4) != 0 { updated[0] } else { base };
                if shape == Shape::IndexedStore {
                    let value = self.input(1);
                    self.store(self.ty(1), value, address, mem)?;
                    return self.define(0, &updated);
                }
                let value = self.load(ty, address, mem)?;
                self.define(0, &value)?;
                self.define(1, &updated)
            }
            Shape::ReadModifyWrite => {
                let (address, operand) = (self.scalar(1), self.input(2));
                let old = self.load(ty, address, mem)?;
                let updated = match update_of(self.opcode) {
                    Some(opcode) => self.apply(opcode, ty, &[&old, &operand])?,
                    None => operand,
                };
                self.store(ty, updated, address, mem)?;
                self.define(0, &old)
            }
            Shape::CompareExchange | Shape::CompareExchangeWithSuccess => {
                let first = self.operands.len() - 3;
                let [address, expected, new] = [0, 1, 2].map(|index| self.scalar(first + index));
                let old = self.load(ty, address, mem)?;
                let matches = self.decoder.code.binary(Integer::Equal, old[0], expected);
                let updated = self.decoder.code.select(matches, new, old[0]);
                self.store(ty, Lanes::from_slice(&[updated]), address, mem)?;
                if shape == Shape::CompareExchangeWithSuccess {
                    let bits = self.ty(1).bits();
                    let success = self.decoder.code.resize(Sign::Unsigned, matches, bits);
                    self.define(1, &[success])?;
                }
                self.define(0, &old)
            }
            _ => {
                self.bulk(shape);
                Ok(())
            }
        }
    }

    /// An address that is computed from that of an object may reach only that object, whatever else lies
    /// where it points. Selection relies on that.
    fn keep_to_object(&mut self, index: usize) {
        const MOST_STEPS: usize = 8;
        if self.decoder.program.frames != Frames::Matched || !self.decoder.code.is_original {
            return;
        }
        let (function, address) = (self.decoder.function, self.scalar(index));
        let mut base = self.operands[index].as_vreg().expect("verified");
        for _ in 0..MOST_STEPS {
            let def = function.defs(base).next().map(|def| def.inst);
            let step =
                def.filter(|&def| matches!(function.opcode(def), Opcode::PtrAdd | Opcode::Copy));
            match step.and_then(|step| function.operands(step)[1].as_vreg()) {
                Some(earlier) => base = earlier,
                None => break,
            }
        }
        let base = self.decoder.lanes(base)[0];
        let Decoder { code, program, .. } = &mut *self.decoder;
        let object = code.known(base).and_then(|base| program.layout.find(base as u64, 0).ok()?);
        if let Some(&Object { start, bytes, .. }) = object {
            let offset = code.with_number(Integer::Sub, address, start.into());
            let is_outside = code.reaches(offset, bytes as u32);
            code.ub_if(is_outside, When::Surely, Ub::OutOfBounds);
        }
    }

    fn bulk(&mut self, shape: Shape) {
        let mems = self.decoder.function.mem_operands(self.inst);
        let (source, length) = match shape {
            Shape::MemZero => (Builder::zero(8), self.scalar(1)),
            _ => (self.scalar(1), self.scalar(2)),
        };
        let kind = match shape {
            _ if self.opcode == Opcode::MemMove => BulkKind::Move,
            Shape::MemCopy | Shape::MemCopyInline => BulkKind::Copy,
            _ => BulkKind::Set,
        };
        let align_log2 = [&mems[0], &mems[mems.len() - 1]].map(|mem| mem.align().ilog2() as u8);
        let volatile = mems.iter().any(|mem| mem.flags.contains(AccessFlags::VOLATILE));
        let to = self.scalar(0);
        self.decoder.bulk(Bulk { kind, to, source, length, align_log2, volatile });
    }

    /// The offset and the access of each piece of at most 16 bytes, from the lowest bits on.
    fn pieces<'m>(
        &self,
        mem: &'m MemOperand,
    ) -> impl Iterator<Item = (u64, Access)> + Clone + use<'m> {
        let (bytes, big_endian) =
            (mem.ty.expect("verified").bytes(), self.decoder.function.context.big_endian);
        (0..bytes).step_by(16).map(move |start| {
            let length = (bytes - start).min(16);
            let offset = if big_endian { bytes - start - length } else { start };
            let mut access = Access::new(length, Some(mem));
            access.align_log2 = access.align_log2.min(offset.trailing_zeros() as u8);
            (offset.into(), access)
        })
    }

    fn in_byte_order(&mut self, piece: Place) -> Place {
        if self.decoder.function.context.big_endian {
            self.decoder.code.unary(Integer::ReverseBytes, piece)
        } else {
            piece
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

    fn load(&mut self, ty: Ty, address: Place, mem: &MemOperand) -> Decoded<Lanes> {
        let extension = match self.opcode {
            Opcode::SExtLoad | Opcode::IndexedSExtLoad => Some(Opcode::SExt),
            Opcode::ZExtLoad | Opcode::IndexedZExtLoad => Some(Opcode::ZExt),
            Opcode::FpExtLoad => Some(Opcode::FpExt),
            _ => None,
        };
        let loaded = match (extension, mem.ty) {
            (Some(_), Some(stored)) if ty.is_vector() => stored,
            (Some(_), Some(stored)) => Ty::scalar(stored.bits()),
            _ => ty,
        };
        let stored = self.stored_ty(loaded, mem)?;
        let mut pieces = Lanes::new();
        for (offset, access) in self.pieces(mem) {
            let piece = self.decoder.code.load(address, offset, access);
            pieces.push(self.in_byte_order(piece));
        }
        let widths = (0..loaded.lanes()).map(|_| loaded.lane_bits());
        let mut lanes = repack(&mut self.decoder.code, widths, &slice(&pieces, 0, stored.bits()));
        for lane in &mut lanes {
            *lane = self.decoder.code.spread_poison(*lane);
            if mem.range.is_some() {
                let ranges = self.decoder.function.context.ranges(mem);
                *lane = unless_outside(&mut self.decoder.code, *lane, stored.bits(), ranges);
            }
        }
        let lanes = self.in_bit_order(lanes);
        match extension {
            Some(opcode) => self.apply(opcode, ty, &[&lanes]),
            None => Ok(lanes),
        }
    }

    fn store(&mut self, ty: Ty, value: Lanes, address: Place, mem: &MemOperand) -> Decoded {
        let stored = self.stored_ty(ty, mem)?;
        let (mut bits, pieces) =
            (slice(&self.in_bit_order(value), 0, stored.bits()), self.pieces(mem));
        // LLVM clears the rest of the last byte, though it does not promise to.
        if !self.decoder.code.is_original && !stored.bits().is_multiple_of(8) {
            bits.push(Builder::zero(8 - stored.bits() % 8));
        }
        let values =
            repack(&mut self.decoder.code, pieces.clone().map(|(_, access)| access.bits()), &bits);
        for ((offset, access), value) in pieces.zip(values) {
            let value = self.in_byte_order(value);
            self.decoder.code.store(address, offset, access, value);
        }
        Ok(())
    }
}

/// A value that was loaded from `stored` bits, with a promise that it is in one of `ranges`.
fn unless_outside(code: &mut Builder, value: Place, stored: u32, ranges: &[(i64, i64)]) -> Place {
    let loaded = value.field(0, value.bits().min(stored));
    let mut is_outside_all = code.constant(1, 1);
    for &(low, high) in ranges {
        let distance = code.with_number(Integer::Sub, loaded, low as u128);
        let length = code.constant(distance.bits(), (i128::from(high) - i128::from(low)) as u128);
        let is_outside = code.binary(Integer::AtMost(Sign::Unsigned), length, distance);
        is_outside_all = code.binary(Integer::And, is_outside_all, is_outside);
    }
    code.unless(is_outside_all, Builder::unsettled, value)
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
