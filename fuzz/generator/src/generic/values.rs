//! Finds or makes a value of a wanted type, or for a wanted purpose.

use std::cmp::Ordering;

use mirdiff_mir::{IntPredicate, Opcode, Operand, Ty, VReg};
use smallvec::SmallVec;

use super::Builder;
use super::emit::with_predicate;
use crate::{Choose, numbers};

impl Builder<'_> {
    pub fn scalar_ty(&mut self) -> Ty {
        self.source.pick(&self.swarm.scalars)
    }

    /// `lane`, or as often as the swarm says, a vector of it.
    pub fn maybe_vector(&mut self, lane: Ty) -> Ty {
        let share = usize::from(self.swarm.vector_share);
        let is_vector = share > 0 && self.source.below(8) < share;
        if is_vector { lane.with_lanes(self.swarm.lanes) } else { lane }
    }

    pub fn int_ty(&mut self) -> Ty {
        let lane = self.scalar_ty();
        self.maybe_vector(lane)
    }

    pub fn float_ty(&mut self) -> Ty {
        self.maybe_vector(Ty::scalar(self.swarm.float_bits))
    }

    pub fn vector_ty(&mut self) -> Ty {
        self.scalar_ty().with_lanes(self.swarm.lanes)
    }

    /// Two types with the same lanes, the first narrower than the second.
    pub fn narrow_and_wide(&mut self) -> (Ty, Ty) {
        let ty = self.int_ty();
        let bits = ty.lane_bits();
        let mut other = self.scalar_ty().lane_bits();
        if other == bits {
            other =
                self.source.pick(&[bits * 2, bits / 2, 8, 16, 32, 64, 1]).clamp(1, Ty::MAX_BITS);
        }
        if other == bits {
            other = if bits > 32 { 32 } else { 64 };
        }
        (ty.with_lane_bits(bits.min(other)), ty.with_lane_bits(bits.max(other)))
    }

    /// A value in scope that `fits`, most likely a recent one.
    pub fn existing(&mut self, fits: impl Fn(&Self, VReg) -> bool) -> Option<VReg> {
        const REACH: usize = 8;
        let values = self.scope.iter().rev().chain(&self.code.arguments.values).copied();
        let found: SmallVec<[_; REACH]> =
            values.filter(|&value| fits(self, value)).take(REACH).collect();
        let index = self.source.below(REACH).min(self.source.below(REACH));
        found.get(index.checked_rem(found.len())?).copied()
    }

    pub fn is_constant(&self, value: VReg) -> bool {
        let def = self.function.unique_def(value);
        let opcode = def.map(|def| self.function.opcode(def.inst));
        matches!(opcode, Some(Opcode::Constant | Opcode::FConstant))
    }

    /// A value that is not a constant, as far as its own def tells.
    pub fn non_constant(&mut self, ty: Ty) -> VReg {
        let is_same = |b: &Self, value| b.ty(value) == ty && !b.is_constant(value);
        if !self.source.one_in(5)
            && let Some(value) = self.existing(is_same)
        {
            return value;
        }
        let can_resize = |b: &Self, value| {
            let other = b.ty(value);
            other.lanes() == ty.lanes() && !other.holds_pointers() && !b.is_constant(value)
        };
        if !ty.holds_pointers()
            && self.source.one_in(3)
            && let Some(other) = self.existing(can_resize)
        {
            return self.resized(other, ty);
        }
        self.argument(ty)
    }

    /// Any value: mostly a variable, else a constant, and in some functions undef.
    pub fn value(&mut self, ty: Ty) -> VReg {
        match self.source.below(16) {
            15 if self.swarm.has_undef => self.plain(Opcode::Undef, ty, &[]),
            12.. => self.any_constant(ty),
            _ => self.non_constant(ty),
        }
    }

    pub fn float_value(&mut self, ty: Ty) -> VReg {
        match self.source.below(16) {
            15 if self.swarm.has_undef => self.plain(Opcode::Undef, ty, &[]),
            11.. => {
                let bits = numbers::float(&mut self.source, ty.lane_bits());
                self.float_constant(ty, bits)
            }
            _ => self.non_constant(ty),
        }
    }

    /// A value that is seldom undefined or poison.
    pub fn defined(&mut self, ty: Ty) -> VReg {
        let found = self.existing(|b, value| {
            b.ty(value) == ty && !b.may_be_undefined(value) && !b.is_constant(value)
        });
        found.unwrap_or_else(|| self.argument(ty))
    }

    /// A boundary value, or one related to an earlier constant.
    pub fn number(&mut self, bits: u32) -> u128 {
        if !self.code.constants.is_empty() && self.source.one_in(3) {
            let earlier = self.source.pick(&self.code.constants);
            return numbers::related(&mut self.source, earlier, bits);
        }
        numbers::integer(&mut self.source, bits)
    }

    pub fn any_constant(&mut self, ty: Ty) -> VReg {
        self.constant_lanes(ty, |b| b.number(ty.lane_bits()))
    }

    /// A constant from `draw`. A vector is mostly a splat, but its lanes may differ or be undef.
    pub fn constant_lanes(&mut self, ty: Ty, mut draw: impl FnMut(&mut Self) -> u128) -> VReg {
        let value = draw(self);
        if !ty.is_vector() || !self.source.one_in(3) {
            return self.constant(ty, value);
        }
        let first = self.constant(ty.lane(), value);
        let lanes = (0..ty.lanes()).map(|_| match self.source.below(4) {
            0 | 1 => first,
            3 if self.swarm.has_undef => self.plain(Opcode::Undef, ty.lane(), &[]),
            _ => {
                let value = draw(self);
                self.constant(ty.lane(), value)
            }
        });
        let lanes: SmallVec<[_; 8]> = lanes.collect();
        self.plain(Opcode::BuildVector, ty, &lanes)
    }

    /// A shift amount for `bits`: nearly always in range, and often at an edge of it.
    pub fn shift_number(&mut self, bits: u32) -> u128 {
        match self.source.below(16) {
            0 => 1 % bits,
            1 => bits - 1,
            2 => bits / 2,
            3 => self.source.pick(&[0, bits, bits + 1]),
            4 | 5 => 8 * self.source.range(0, (bits - 1) / 8),
            6 | 7 => self.source.range(0, 4) % bits,
            _ => self.source.range(0, bits - 1),
        }
        .into()
    }

    /// The type of an amount by which to shift `ty`: usually the same.
    pub fn amount_ty(&mut self, ty: Ty) -> Ty {
        if self.source.one_in(5) { ty.with_lane_bits(self.source.pick(&[64, 32, 8])) } else { ty }
    }

    /// An amount by which to shift `ty`: a constant, a masked variable, or now and then any variable.
    pub fn amount(&mut self, ty: Ty) -> VReg {
        let (bits, amount_ty) = (ty.lane_bits(), self.amount_ty(ty));
        match self.source.below(8) {
            0..=4 => self.constant_lanes(amount_ty, |b| b.shift_number(bits)),
            5 | 6 => self.below_power_of_two(amount_ty, bits),
            _ => {
                let amount = self.non_constant(amount_ty);
                self.set_maybe_undefined(amount);
                amount
            }
        }
    }

    /// A variable that is masked to be below `limit`.
    pub fn below_power_of_two(&mut self, ty: Ty, limit: u32) -> VReg {
        let (value, mask) = (self.defined(ty), self.constant(ty, numbers::ones(limit.ilog2())));
        self.plain(Opcode::And, ty, &[value, mask])
    }

    /// A divisor that is zero on few inputs.
    pub fn divisor(&mut self, ty: Ty) -> VReg {
        match self.source.below(4) {
            0 if !ty.is_vector() => self.defined(ty),
            1 => {
                let (value, one) = (self.defined(ty), self.constant(ty, 1));
                self.plain(Opcode::Or, ty, &[value, one])
            }
            _ => {
                let divisor = self.number(ty.lane_bits()).max(1);
                self.constant(ty, divisor)
            }
        }
    }

    /// `value`, extended or truncated to `ty`, which has as many lanes.
    pub fn resized(&mut self, value: VReg, ty: Ty) -> VReg {
        let opcode = match ty.lane_bits().cmp(&self.ty(value).lane_bits()) {
            Ordering::Equal => return value,
            Ordering::Less => Opcode::Trunc,
            Ordering::Greater => self.source.pick(&[Opcode::ZExt, Opcode::SExt]),
        };
        self.plain(opcode, ty, &[value])
    }

    /// A new comparison, giving `ty`, of values that are seldom undefined or poison.
    pub fn comparison(&mut self, ty: Ty, operand_ty: Ty) -> VReg {
        let a = self.defined(operand_ty);
        let b = if self.source.one_in(2) {
            self.defined(operand_ty)
        } else {
            self.any_constant(operand_ty)
        };
        let predicate = Operand::IntPredicate(self.source.pick(IntPredicate::ALL));
        self.several(Opcode::ICmp, &[ty], &with_predicate(predicate, [a, b]))
    }

    /// A one-bit condition for each of `lanes`, which is seldom undefined or poison.
    pub fn condition(&mut self, lanes: u32) -> VReg {
        let ty = Ty::S1.with_lanes(lanes);
        if self.source.one_in(3)
            && let Some(value) =
                self.existing(|b, value| b.ty(value) == ty && !b.may_be_undefined(value))
        {
            return value;
        }
        let operand_ty = self.scalar_ty().with_lanes(lanes);
        self.comparison(ty, operand_ty)
    }
}
