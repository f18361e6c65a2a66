//! The accesses of a pattern, and the idioms whose addresses depend on one another.

use mirdiff_mir::{Opcode, Ty, VReg};
use smallvec::SmallVec;

use super::grammar::Expr;
use super::{Instance, Role};
use crate::Choose;
use crate::generic::Builder;
use crate::generic::memory::Address;
use crate::world::World;

fn fits_a_buffer(ty: Ty) -> bool {
    ty.lane_bits().is_multiple_of(8) && ty.bytes() <= World::BUFFER_BYTES
}

impl Instance<'_, '_> {
    /// The accesses of one instance mostly share an address, so that their order matters.
    fn address(&mut self, bytes: u32) -> Address {
        match self.address {
            Some((address, room)) if bytes <= room && !self.b.source.one_in(4) => address,
            _ => self.address.insert((self.b.address(bytes, true), bytes)).0,
        }
    }

    pub(super) fn load(&mut self, opcode: Opcode, size: &Expr, ty: Ty) -> Option<VReg> {
        let bits = (self.size(size, ty.lane_bits()) & !7).max(8);
        let narrows = ty.is_scalar() && bits < ty.bits();
        let stored = if narrows { Ty::scalar(bits) } else { ty };
        if !fits_a_buffer(stored) {
            return None;
        }
        let address = self.address(stored.bytes());
        Some(self.b.load(if narrows { opcode } else { Opcode::Load }, ty, stored, address))
    }

    /// Gives the value stored.
    pub(super) fn store(&mut self, value: &Expr, ty: Ty) -> Option<VReg> {
        fits_a_buffer(ty).then(|| {
            let (value, address) = (self.value(value, ty, Role::Int), self.address(ty.bytes()));
            self.b.store(value, ty, address);
            value
        })
    }
}

/// One narrow access, which holds the bits of a wide value from `shift` up.
#[derive(Clone, Copy)]
struct Part {
    offset: u32,
    shift: u32,
}

impl Builder<'_> {
    /// A wide type, a narrow one, and places for all the narrow parts, in either byte order. Often
    /// the parts overlap or leave gaps, in memory or in the value.
    fn parts(&mut self) -> (Ty, Ty, SmallVec<[Part; 8]>) {
        let cuts = [(3, (1, 2)), (3, (2, 2)), (2, (4, 2)), (2, (1, 4)), (1, (2, 4)), (1, (1, 8))];
        let (bytes, count) = self.source.weighted(&cuts);
        let stride = if self.source.one_in(3) { self.source.range(1, 2 * bytes) } else { bytes };
        let (start, is_reversed) = (self.source.pick(&[0, 0, 1, 8]), self.source.one_in(3));
        let part = |index| Part {
            offset: start + stride * if is_reversed { count - 1 - index } else { index },
            shift: 8 * bytes * index,
        };
        let mut parts: SmallVec<[_; 8]> = (0..count).map(part).collect();
        let (one, other) = (self.source.below(parts.len()), self.source.below(parts.len()));
        match self.source.below(12) {
            0 => parts[one].offset = parts[other].offset,
            1 => parts[one].shift = parts[other].shift,
            2 => parts[one].shift += 1,
            3..=6 => parts.swap(one, other),
            _ => {}
        }
        let spare = if self.source.one_in(10) { 2 } else { 1 };
        (Ty::scalar(8 * bytes * count * spare), Ty::scalar(8 * bytes), parts)
    }

    fn shifted(&mut self, opcode: Opcode, value: VReg, by: u32) -> VReg {
        if by == 0 {
            return value;
        }
        let amount = self.constant(self.ty(value), by.into());
        self.plain(opcode, self.ty(value), &[value, amount])
    }

    /// Now and then, an access to one of the parts in the midst of the others.
    fn interfere(&mut self, base: Address, parts: &[Part]) {
        if self.source.one_in(4 * parts.len()) {
            let offset = self.source.pick(parts).offset;
            let address = self.offset_from(base, offset);
            if self.source.one_in(3) {
                let loaded = self.load(Opcode::Load, Ty::S8, Ty::S8, address);
                self.store_to_out(loaded);
            } else {
                let value = self.defined(Ty::S8);
                self.store(value, Ty::S8, address);
            }
        }
    }

    /// A value that is put together from narrow loads.
    pub(super) fn assembled_load(&mut self) {
        let ((wide, narrow, parts), base, outer) =
            (self.parts(), self.base(true), self.scope.len());
        let extends_itself = !self.source.one_in(3);
        let mut values = SmallVec::<[VReg; 8]>::new();
        for part in &parts {
            let address = self.offset_from(base, part.offset);
            let loaded = if extends_itself {
                self.load(Opcode::ZExtLoad, wide, narrow, address)
            } else {
                let loaded = self.load(Opcode::Load, narrow, narrow, address);
                self.plain(Opcode::ZExt, wide, &[loaded])
            };
            values.push(self.shifted(Opcode::Shl, loaded, part.shift));
            self.scope.truncate(outer);
            self.interfere(base, &parts);
        }
        while values.len() > 1 {
            let pair = [(); 2].map(|()| values.swap_remove(self.source.below(values.len())));
            self.scope.truncate(outer);
            values.push(self.op(Opcode::Or, wide, &pair));
        }
    }

    /// A value that is stored piece by piece.
    pub(super) fn scattered_store(&mut self) {
        let ((wide, narrow, parts), base) = (self.parts(), self.base(true));
        let value = self.non_constant(wide);
        let (shift, outer) = (self.source.pick(&[Opcode::LShr, Opcode::AShr]), self.scope.len());
        for part in &parts {
            let shifted = self.shifted(shift, value, part.shift);
            let piece = self.plain(Opcode::Trunc, narrow, &[shifted]);
            let address = self.offset_from(base, part.offset);
            self.store(piece, narrow, address);
            self.scope.truncate(outer);
            self.interfere(base, &parts);
        }
    }

    /// An access just before or after a step of its pointer, which lives on.
    pub(super) fn stepped_access(&mut self) {
        let ty = Ty::scalar(self.source.pick(&[32, 64, 8, 16]));
        let (mut address, step) =
            (self.address(ty.bytes() + 8, true), self.source.pick(&[8, 4, 1]));
        let (base, steps_first) = (address, self.source.one_in(2));
        let early = steps_first.then(|| self.offset_from(base, step));
        if let Some(stepped) = early
            && !self.source.one_in(4)
        {
            address = stepped;
        }
        if self.source.one_in(2) {
            self.load(Opcode::Load, ty, ty, address);
        } else {
            let value = self.value(ty);
            self.store(value, ty, address);
        }
        let stepped = early.unwrap_or_else(|| self.offset_from(base, step));
        self.store_to_out(stepped.pointer);
    }
}
