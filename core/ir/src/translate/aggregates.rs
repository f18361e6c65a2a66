//! Takes values apart and puts them together: structures, arrays and vectors.

use std::ops::Range;

use mirdiff_mir::text::ir::{IrType, IrTypeKind};
use mirdiff_mir::{IntPredicate, Opcode, Operand, VReg};

use super::Translator;
use crate::builder::{Known, Regs};
use crate::leaves::leaf;
use crate::stop::{Read, Stop, require};

impl Translator<'_> {
    /// Reads a list of indexes, and gives the leaves of the member that it leads to.
    fn member(&mut self, mut ty: &IrType) -> Read<Range<usize>> {
        let mut first = 0;
        while self.text.eat_operand_comma() {
            let index: u32 = self.text.number()?;
            match &ty.kind {
                IrTypeKind::Array { length, element } if u64::from(index) < *length => {
                    first += u64::from(index) * element.leaves;
                    ty = element;
                }
                IrTypeKind::Struct { fields, .. } if (index as usize) < fields.len() => {
                    let (before, rest) = fields.split_at(index as usize);
                    first += before.iter().map(|(_, field)| field.leaves).sum::<u64>();
                    ty = &rest[0].1;
                }
                _ => return Err(Stop::invalid("an index names no field")),
            }
        }
        Ok(first as usize..(first + ty.leaves) as usize)
    }

    pub(super) fn extract_value(&mut self) -> Read<Regs> {
        let whole = self.typed_value()?;
        Ok(whole.regs[self.member(&whole.ty)?].into())
    }

    pub(super) fn insert_value(&mut self) -> Read<Regs> {
        let (mut whole, part) = (self.typed_value()?, self.next_value()?);
        let member = &mut whole.regs[self.member(&whole.ty)?];
        require(
            self.code.have_same_types(member, &part.regs),
            "a value is not of its field's type",
        )?;
        member.copy_from_slice(&part.regs);
        Ok(whole.regs)
    }

    pub(super) fn extract_lane(&mut self) -> Read<VReg> {
        let (vector, index) = (self.typed_value()?.reg()?, self.next_value()?.reg()?);
        let ty = self.code.ty(vector);
        if !ty.is_vector() {
            return Ok(self.only_lane(vector, index));
        }
        Ok(self.code.apply(Opcode::ExtractLane, ty.lane(), &[vector, index]))
    }

    pub(super) fn insert_lane(&mut self) -> Read<VReg> {
        let (vector, lane) = (self.typed_value()?.reg()?, self.next_value()?.reg()?);
        let (ty, index) = (self.code.ty(vector), self.next_value()?.reg()?);
        if !ty.is_vector() {
            return Ok(self.only_lane(lane, index));
        }
        Ok(self.code.apply(Opcode::InsertLane, ty, &[vector, lane, index]))
    }

    /// A vector of one lane is that lane, and any index but 0 is out of range.
    fn only_lane(&mut self, lane: VReg, index: VReg) -> VReg {
        let is_outside = self.code.compare_with(IntPredicate::Ne, index, 0);
        self.code.poison_if(is_outside, lane)
    }

    pub(super) fn shuffle(&mut self) -> Read<VReg> {
        let (a, b) = (self.typed_value()?.reg()?, self.next_value()?.reg()?);
        self.text.expect(",")?;
        let mask = self.shuffle_mask()?;
        let ty = self.code.ty(a).with_lanes(mask.len() as u32);
        let mask = Operand::ShuffleMask(self.code.function.add_mask(mask));
        Ok(self.code.define(Opcode::Shuffle, ty, &[Operand::read(a), Operand::read(b), mask]))
    }

    /// With -1 for `undef` and `poison`.
    fn shuffle_mask(&mut self) -> Read<Vec<i32>> {
        let mask = self.typed_value()?;
        let (lanes, reg) = (leaf(&mask.ty)?.ty.lanes() as usize, mask.reg()?);
        let function = &self.code.function;
        let def = function.unique_def(reg).map(|def| def.inst);
        let regs: Vec<_> = match def.map(|inst| (function.opcode(inst), function.operands(inst))) {
            Some((Opcode::Undef, _)) => return Ok(vec![-1; lanes]),
            Some((Opcode::BuildVector, [_, lanes @ ..])) => {
                lanes.iter().filter_map(Operand::as_vreg).collect()
            }
            _ => vec![reg],
        };
        let index = |reg| match self.code.known(reg) {
            Some(Known::Undefined | Known::Poison) => Ok(-1),
            Some(Known::Int(index)) => Ok(index.unsigned().try_into().unwrap_or(i32::MAX)),
            _ => Err(Stop::invalid("the mask of a shuffle is not a constant")),
        };
        regs.into_iter().map(index).collect()
    }
}
