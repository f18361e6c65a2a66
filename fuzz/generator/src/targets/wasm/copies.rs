//! Copies, constants, undefined values and debug values.

use mirdiff_mir::targets::wasm::{self, Op, ValType};
use mirdiff_mir::{Opcode, Operand, Reg, VReg};

use super::{Builder, Kind};
use crate::Choose;

impl Builder<'_> {
    pub fn private_constant(&mut self, ty: ValType, bits: u128) -> VReg {
        let (opcode, inputs) = wasm::constant(ty, bits);
        self.private(opcode, &inputs)
    }

    pub fn any_constant(&mut self, ty: ValType) -> VReg {
        let (opcode, inputs) = wasm::constant(ty, self.number(ty));
        self.assign(Kind::Data(ty), opcode, &inputs)
    }

    pub fn copy(&mut self, ty: ValType) {
        let wanted = self.source.weighted(&[
            (14, Kind::MaybeUndefined(ty)),
            (1, Kind::Index),
            (1, Kind::Pointer),
        ]);
        let (input, kind) = self.input_of_kind(wanted);
        let (original, result) = (self.code.last_input, self.destination(kind, &[]));
        self.copy_to(result, input);
        // What leaving SSA form makes of a loop: an update of the copy, and a copy back.
        if kind == Kind::Data(ty) && self.source.one_in(4) && self.mark_read(result) == kind {
            let mut inputs = [Operand::read(result), self.input(kind)];
            inputs.rotate_left(self.source.below(2));
            let (opcode, original) = (self.mixing_opcode(ty), self.overwrite(original));
            self.emit_to(result, opcode, &inputs);
            self.copy_to(original, Operand::read(result));
        }
    }

    pub fn copy_to(&mut self, result: VReg, input: Operand) {
        if self.swarm.has_typed_copies {
            self.emit_to(result, wasm::Opcode::new(Op::Copy, self.ty(result)), &[input]);
        } else {
            self.append(Opcode::Copy, &[Operand::def(result), input]);
        }
    }

    pub fn undefined(&mut self, ty: ValType) {
        let result = Operand::def(self.destination(Kind::MaybeUndefined(ty), &[]));
        self.append(Opcode::ImplicitDef, &[result]);
    }

    pub fn debug_value(&mut self, ty: ValType) {
        let found = self.find(|variable| Kind::Data(ty).accepts(variable.kind));
        let reg = found.map_or(Reg::None, |position| self.scope[position].reg.into());
        let [reg, none] = [reg, Reg::None].map(Operand::read);
        let variable = self.source.pick(&self.code.catalogue.debug_variables);
        let expression = self.code.catalogue.debug_expression;
        let inst = self.append(Opcode::DbgValue, &[reg, none, variable, expression]);
        self.function.set_annotations(inst, Some(self.code.catalogue.debug_location));
    }
}
