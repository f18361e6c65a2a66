//! Appends instructions, and brings their results into scope.

use mirdiff_mir::{Inst, InstFlags, Int, Opcode, Operand, Shape, Ty, VReg};
use smallvec::{SmallVec, smallvec};

use super::Builder;
use crate::Choose;

pub(super) type Inputs = SmallVec<[Operand; 4]>;

impl Builder<'_> {
    pub fn pointer_ty(&self) -> Ty {
        self.recipe.target.pointer_ty()
    }

    pub fn index_ty(&self) -> Ty {
        self.recipe.target.index_ty()
    }

    pub fn ty(&self, value: VReg) -> Ty {
        self.function.ty(value)
    }

    pub fn may_be_undefined(&self, value: VReg) -> bool {
        self.code.maybe_undefined.contains(value)
    }

    pub fn set_maybe_undefined(&mut self, value: VReg) {
        self.code.maybe_undefined.insert(value);
    }

    /// Appends an instruction exactly as given, and brings its results into scope.
    pub fn emit(&mut self, op: Opcode, flags: InstFlags, defs: &[Ty], uses: &[Operand]) -> Inst {
        use Shape::*;
        let mut operands = SmallVec::<[Operand; 6]>::new();
        let shape = op.desc().shape;
        let may_be_undefined = op == Opcode::AnyExt
            || matches!(shape, Some(Undef | BitField | Shuffle | FloatToInt | FixedPoint))
            || !flags.is_empty()
            || uses.iter().filter_map(Operand::as_vreg).any(|input| self.may_be_undefined(input));
        for &ty in defs {
            let result = self.function.add_vreg(ty);
            operands.push(Operand::def(result));
            self.scope.push(result);
            if may_be_undefined {
                self.set_maybe_undefined(result);
            }
        }
        operands.extend_from_slice(uses);
        let inst = self.append(op, &operands);
        self.function.set_flags(inst, flags);
        inst
    }

    pub fn result(&self, inst: Inst, index: usize) -> VReg {
        self.function.operands(inst)[index].as_vreg().expect("results are virtual registers")
    }

    /// Each flag that `opcode` can have, independently, at the swarm's odds.
    pub fn flags(&mut self, opcode: Opcode) -> InstFlags {
        let (odds, mut possible) = (self.swarm.flag_odds, self.recipe.dialect.flags(opcode));
        if odds == 0 || possible.is_empty() {
            return InstFlags::empty();
        }
        // The inexact flags leave nothing to compare, so they are rarer.
        if possible.intersects(InstFlags::INEXACT) && !self.source.one_in(4) {
            possible -= InstFlags::INEXACT;
        }
        let mut flags = InstFlags::empty();
        for flag in possible.iter() {
            if self.source.one_in(odds) {
                flags |= flag;
            }
        }
        flags
    }

    /// One result from any operands, with random flags.
    pub fn op_with(&mut self, opcode: Opcode, ty: Ty, inputs: &[Operand]) -> VReg {
        let flags = self.flags(opcode);
        let inst = self.emit(opcode, flags, &[ty], inputs);
        self.result(inst, 0)
    }

    /// One result from registers, with random flags.
    pub fn op(&mut self, opcode: Opcode, ty: Ty, inputs: &[VReg]) -> VReg {
        self.op_with(opcode, ty, &reads(inputs))
    }

    /// One result from registers, without flags: for scaffolding, which must not make poison.
    pub fn plain(&mut self, opcode: Opcode, ty: Ty, inputs: &[VReg]) -> VReg {
        self.several(opcode, &[ty], &reads(inputs))
    }

    /// Any results from any operands, without flags. Returns the first.
    pub fn several(&mut self, opcode: Opcode, results: &[Ty], inputs: &[Operand]) -> VReg {
        let inst = self.emit(opcode, InstFlags::empty(), results, inputs);
        self.result(inst, 0)
    }

    /// An integer or pointer constant, in every lane of `ty`.
    pub fn constant(&mut self, ty: Ty, value: u128) -> VReg {
        let value = Int::new(ty.lane_bits(), value);
        self.code.constants.push(value.unsigned());
        let lane = self.op_with(Opcode::Constant, ty.lane(), &[Operand::Int(value)]);
        self.splat(ty, lane)
    }

    /// A float constant with these bits, in every lane of `ty`.
    pub fn float_constant(&mut self, ty: Ty, bits: u128) -> VReg {
        let value = Operand::Float(Int::new(ty.lane_bits(), bits));
        let lane = self.op_with(Opcode::FConstant, ty.lane(), &[value]);
        self.splat(ty, lane)
    }

    pub fn splat(&mut self, ty: Ty, lane: VReg) -> VReg {
        if !ty.is_vector() {
            return lane;
        }
        let lanes: SmallVec<[_; 8]> = smallvec![lane; ty.lanes() as usize];
        self.plain(Opcode::BuildVector, ty, &lanes)
    }
}

pub(super) fn with_imm(inputs: &[VReg], imm: u32) -> Inputs {
    inputs.iter().map(|&input| Operand::read(input)).chain([Operand::Imm(imm.into())]).collect()
}

pub(super) fn with_predicate(predicate: Operand, [a, b]: [VReg; 2]) -> Inputs {
    smallvec![predicate, Operand::read(a), Operand::read(b)]
}

pub(super) fn reads(inputs: &[VReg]) -> Inputs {
    inputs.iter().map(|&input| Operand::read(input)).collect()
}
