//! Builds new instructions. Each method gives `None` if the target can't have the instruction.

use std::cmp::Ordering;

use mirdiff_mir::{Inst, InstFlags, Int, MemOperand, Opcode, Operand, Ty, VReg};
use smallvec::SmallVec;

use super::{Combiner, legality, require};
use crate::bits::ones;
use crate::node::{Lanes, Matchers};

impl Combiner<'_, '_> {
    /// Any instruction. The other builders all come here.
    pub(super) fn emit(&mut self, op: Opcode, operands: &[Operand]) -> Option<Inst> {
        require(legality::is_legal(self.f, op, operands))?;
        Some(self.f.insert(self.at, op, operands))
    }

    /// An instruction with one result, from operands of any kind.
    pub(super) fn build_from(
        &mut self,
        op: Opcode,
        flags: InstFlags,
        ty: Ty,
        inputs: impl IntoIterator<Item = Operand>,
    ) -> Option<VReg> {
        let result = self.f.add_vreg(ty);
        let mut operands = SmallVec::<[Operand; 4]>::new();
        operands.push(Operand::def(result));
        operands.extend(inputs);
        let inst = self.emit(op, &operands)?;
        self.f.set_flags(inst, flags & op.desc().flags);
        Some(result)
    }

    pub(super) fn build_flagged(
        &mut self,
        op: Opcode,
        flags: InstFlags,
        ty: Ty,
        inputs: &[VReg],
    ) -> Option<VReg> {
        self.build_from(op, flags, ty, inputs.iter().copied().map(Operand::read))
    }

    pub(super) fn build(&mut self, op: Opcode, ty: Ty, inputs: &[VReg]) -> Option<VReg> {
        self.build_flagged(op, InstFlags::empty(), ty, inputs)
    }

    /// An instruction with `count` results of type `ty`.
    pub(super) fn build_many(
        &mut self,
        op: Opcode,
        ty: Ty,
        count: usize,
        inputs: &[VReg],
    ) -> Option<Lanes<VReg>> {
        let results: Lanes<_> = (0..count).map(|_| self.f.add_vreg(ty)).collect();
        let (defs, reads) = (results.iter().copied(), inputs.iter().copied());
        let operands: Lanes<_> = defs.map(Operand::def).chain(reads.map(Operand::read)).collect();
        self.emit(op, &operands)?;
        Some(results)
    }

    /// A load, a store or an indexed form of either.
    pub(super) fn emit_access(
        &mut self,
        op: Opcode,
        operands: &[Operand],
        mem: MemOperand,
    ) -> Option<()> {
        require(legality::is_legal_access(self.f, op, mem.ty?))?;
        let inst = self.emit(op, operands)?;
        self.f.set_mem_operands(inst, &[mem]);
        Some(())
    }

    pub(super) fn load(
        &mut self,
        op: Opcode,
        ty: Ty,
        address: VReg,
        mem: MemOperand,
    ) -> Option<VReg> {
        let value = self.f.add_vreg(ty);
        self.emit_access(op, &[Operand::def(value), Operand::read(address)], mem)?;
        Some(value)
    }

    /// The low bits of `value`, in every lane.
    pub(super) fn int(&mut self, ty: Ty, value: u128) -> Option<VReg> {
        self.constants(Opcode::Constant, ty, &[value])
    }

    /// A `G_CONSTANT` or `G_FCONSTANT` for each lane, or one for all.
    pub(super) fn constants(&mut self, op: Opcode, ty: Ty, values: &[u128]) -> Option<VReg> {
        let kind = if op == Opcode::Constant { Operand::Int } else { Operand::Float };
        let mut lane = |value| {
            let operand = kind(Int::new(ty.lane_bits(), value));
            self.build_from(op, InstFlags::empty(), ty.lane(), [operand])
        };
        if values.iter().all(|&value| value == values[0]) {
            let lane = lane(values[0])?;
            return self.splat(ty, lane);
        }
        let lanes: Option<Lanes<_>> = values.iter().copied().map(lane).collect();
        self.build(Opcode::BuildVector, ty, &lanes?)
    }

    pub(super) fn splat(&mut self, ty: Ty, lane: VReg) -> Option<VReg> {
        if !ty.is_vector() {
            return Some(lane);
        }
        let lanes = std::iter::repeat_n(Operand::read(lane), ty.lanes() as usize);
        self.build_from(Opcode::BuildVector, InstFlags::empty(), ty, lanes)
    }

    /// A shift amount with the type of the amount `like`, if it fits.
    pub(super) fn amount(&mut self, like: VReg, value: u32) -> Option<VReg> {
        let ty = self.ty(like);
        require(u128::from(value) <= ones(ty.lane_bits()))?;
        self.int(ty, value.into())
    }

    /// `value` shifted by a constant, which may be 0.
    pub(super) fn shifted(&mut self, op: Opcode, value: VReg, by: u32) -> Option<VReg> {
        if by == 0 {
            return Some(value);
        }
        let amount = self.amount(value, by)?;
        self.build(op, self.ty(value), &[value, amount])
    }

    /// `address` plus a constant, which may be 0.
    pub(super) fn displaced(&mut self, address: VReg, offset: u128) -> Option<VReg> {
        if offset == 0 {
            return Some(address);
        }
        let ty = self.ty(address);
        let offset = self.int(ty.with_lane_bits(ty.lane_bits()), offset)?;
        self.build(Opcode::PtrAdd, ty, &[address, offset])
    }

    /// `value` as `ty`: extended by `extension`, truncated, or as it is.
    pub(super) fn resized(&mut self, extension: Opcode, value: VReg, ty: Ty) -> Option<VReg> {
        match ty.lane_bits().cmp(&self.ty(value).lane_bits()) {
            Ordering::Less => self.build(Opcode::Trunc, ty, &[value]),
            Ordering::Equal => Some(value),
            Ordering::Greater => self.build(extension, ty, &[value]),
        }
    }

    /// The same bits as another type of the same size.
    pub(super) fn cast(&mut self, value: VReg, ty: Ty) -> Option<VReg> {
        let op = match self.ty(value) {
            from if from == ty => return Some(value),
            from if from.is_pointer() && ty.is_scalar() => Opcode::PtrToInt,
            from if from.is_scalar() && ty.is_pointer() => Opcode::IntToPtr,
            from if from.holds_pointers() || ty.holds_pointers() => return None,
            _ => Opcode::Bitcast,
        };
        self.build(op, ty, &[value])
    }

    /// `value` made safe to read more than once: each read of an undefined bit may differ.
    pub(super) fn frozen(&mut self, value: VReg) -> Option<VReg> {
        match self.def_opcode(value)? {
            Opcode::Freeze | Opcode::Constant | Opcode::FConstant => Some(value),
            _ => self.build(Opcode::Freeze, self.ty(value), &[value]),
        }
    }
}

/// The access of `ty` at `offset` from another. Claims about the old value do not carry over.
pub(super) fn part_of(mem: MemOperand, offset: u32, ty: Ty) -> MemOperand {
    let offset = mem.offset.wrapping_add(offset.into());
    MemOperand { ty: Some(ty), offset, range: None, metadata: None, ..mem }
}
