//! Statements that only compute: arithmetic, constants and copies.

use mirdiff_mir::targets::wasm::{self, Conversion, FloatBinary, IntBinary, Op, Opcode, ValType};
use mirdiff_mir::{Operand, OperandKind, Reg, Traits, VReg};
use smallvec::SmallVec;

use super::swarm::result_type;
use super::{Builder, Kind};
use crate::numbers;
use crate::source::Choose;

impl Builder<'_> {
    fn number(&mut self, ty: ValType) -> u128 {
        let draw = if ty.is_float() { numbers::float } else { numbers::integer };
        draw(&mut self.source, ty.bits())
    }

    pub fn any_constant(&mut self, ty: ValType) -> VReg {
        let (opcode, inputs) = wasm::constant(ty, self.number(ty));
        self.assign(Kind::Data(ty), opcode, &inputs)
    }

    /// Emits an instruction whose first result is a `ty`.
    pub fn compute(&mut self, ty: ValType) -> VReg {
        let drawn =
            self.swarm.opcodes.get(self.source.below(self.swarm.opcodes.len() + 2)).copied();
        let drawn = drawn.filter(|&opcode| result_type(opcode) == ty);
        let opcode = drawn.unwrap_or_else(|| self.mixing_opcode(ty));
        let (inputs, is_shaky) = self.inputs_for(opcode);
        let kind = if is_shaky { Kind::Shaky(ty) } else { Kind::Data(ty) };
        let mut operands = self.destinations(opcode.desc().defs.iter().map(|_| kind));
        operands.extend(inputs);
        self.emit(opcode, &operands);
        operands[0].as_vreg().expect("it is a result")
    }

    /// An opcode whose result shows any change in an input: one that commutes, or one that doesn't.
    fn mixing_opcode(&mut self, ty: ValType) -> Opcode {
        let commutes = self.source.one_in(2);
        let int = if commutes { IntBinary::Add } else { IntBinary::Sub };
        let op = match ty {
            ValType::I32 | ValType::I64 => Op::IntBinary(int),
            ValType::V128 => Op::LaneWise(int, wasm::Lanes::I32x4),
            _ => Op::FloatBinary(if commutes { FloatBinary::Add } else { FloatBinary::Sub }),
        };
        Opcode::new(op, ty)
    }

    /// The inputs, and whether the results may have undefined bits.
    fn inputs_for(&mut self, opcode: Opcode) -> (SmallVec<[Operand; 4]>, bool) {
        let (desc, op) = (opcode.desc(), opcode.op());
        // These show the sign or the payload of a NaN, which Wasm leaves open.
        let mut is_shaky = matches!(
            op,
            Op::Convert(Conversion::Reinterpret, ValType::F32 | ValType::F64)
                | Op::FloatBinary(FloatBinary::CopySign)
        );
        let mut inputs = SmallVec::new();
        for (index, &kind) in desc.uses.iter().enumerate() {
            inputs.push(match (kind, op) {
                (OperandKind::Class(class) | OperandKind::Address(class), _) => {
                    let ty = ValType::of_class(class);
                    if desc.traits.contains(Traits::TRAPS) {
                        self.input_for_trap(ty, index + 1 == desc.uses.len())
                    } else {
                        let (input, kind) = self.input_of_kind(Kind::Shaky(ty));
                        is_shaky |= matches!(kind, Kind::Shaky(_));
                        input
                    }
                }
                (_, Op::VectorConst(lanes)) if lanes.lane_ty().is_float() => {
                    lanes.lane_ty().literal(self.number(lanes.lane_ty()))
                }
                (_, Op::VectorConst(lanes)) => {
                    lanes.lane_ty().literal(numbers::integer(&mut self.source, lanes.lane_bits()))
                }
                (_, Op::ExtractLane { lanes, .. } | Op::ReplaceLane(lanes)) => {
                    Operand::Imm(self.source.below(lanes.count() as usize) as i64)
                }
                _ => unreachable!("{opcode:?} is not arithmetic"),
            });
        }
        (inputs, is_shaky)
    }

    /// The last input is the one that decides the trap, and is usually made safe.
    fn input_for_trap(&mut self, ty: ValType, is_last: bool) -> Operand {
        if !is_last || self.source.one_in(12) {
            return self.input(Kind::Data(ty));
        }
        if ty.is_float() {
            let (small, convert) =
                (self.input(Kind::Index), Op::Convert(Conversion::ConvertU, ValType::I32));
            let whole = self.private(ty, Opcode::new(convert, ty), &[small]);
            let root = Opcode::new(Op::FloatUnary(wasm::FloatUnary::Sqrt), ty);
            return self.private(ty, root, &[whole]);
        }
        let inputs = [self.input(Kind::Data(ty)), self.private_constant(ty, 1)];
        self.private(ty, Opcode::new(Op::IntBinary(IntBinary::Or), ty), &inputs)
    }

    pub fn copy(&mut self, ty: ValType) {
        let wanted =
            self.source.weighted(&[(14, Kind::Shaky(ty)), (1, Kind::Index), (1, Kind::Pointer)]);
        let (input, kind) = self.input_of_kind(wanted);
        let (original, result) = (self.last_input, self.destination(kind, &[]));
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
            let ty = ValType::of_vreg(&self.function, result).expect("it has a class");
            self.emit_to(result, Opcode::new(Op::Copy, ty), &[input]);
        } else {
            self.function.append(
                self.block,
                mirdiff_mir::Opcode::Copy,
                &[Operand::def(result), input],
            );
        }
    }

    pub fn undefined(&mut self, ty: ValType) {
        let result = Operand::def(self.destination(Kind::Shaky(ty), &[]));
        self.function.append(self.block, mirdiff_mir::Opcode::ImplicitDef, &[result]);
    }

    pub fn debug_value(&mut self, kind: Kind) {
        let reg = self.existing(kind).map_or(Reg::None, |variable| variable.reg.into());
        let variable = self.source.pick(&self.symbols.debug_variables);
        let operands =
            [Operand::read(reg), Operand::read(Reg::None), variable, self.symbols.debug_expression];
        let inst = self.function.append(self.block, mirdiff_mir::Opcode::DbgValue, &operands);
        self.function.set_annotations(inst, Some(self.symbols.debug_location));
    }
}
