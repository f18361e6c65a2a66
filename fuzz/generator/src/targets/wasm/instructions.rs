//! Appends instructions, and makes those that only compute.

use mirdiff_mir::targets::wasm::{self, Conversion, FloatBinary, IntBinary, Op, Opcode, ValType};
use mirdiff_mir::{Inst, Operand, OperandKind, Position, Traits, VReg};
use smallvec::SmallVec;

use super::catalogue::result_type;
use super::{Builder, Kind};
use crate::{Choose, numbers};

impl Builder<'_> {
    pub fn emit(&mut self, opcode: Opcode, operands: &[Operand]) -> Inst {
        wasm::insert(&mut self.function, Position::End(self.block), opcode, operands)
    }

    /// Emits an instruction with one result, which is of `kind`.
    pub fn assign(&mut self, kind: Kind, opcode: Opcode, inputs: &[Operand]) -> VReg {
        let result = self.destination(kind, &[]);
        self.emit_to(result, opcode, inputs);
        result
    }

    /// Takes at most three inputs.
    pub fn emit_to(&mut self, result: VReg, opcode: Opcode, inputs: &[Operand]) -> Inst {
        let mut operands = [Operand::def(result); 4];
        operands[1..=inputs.len()].copy_from_slice(inputs);
        self.emit(opcode, &operands[..=inputs.len()])
    }

    /// Emits an instruction whose result is no variable.
    pub fn private(&mut self, opcode: Opcode, inputs: &[Operand]) -> VReg {
        let result = self.function.add_vreg(result_type(opcode).class());
        self.emit_to(result, opcode, inputs);
        result
    }

    pub fn number(&mut self, ty: ValType) -> u128 {
        let draw = if ty.is_float() { numbers::float } else { numbers::integer };
        draw(&mut self.source, ty.bits())
    }

    /// Emits an instruction whose first result is a `ty`.
    pub fn compute(&mut self, ty: ValType) -> VReg {
        let index = self.source.below(self.swarm.opcodes.len() + 2);
        let opcode = match self.swarm.opcodes.get(index) {
            Some(&opcode) if result_type(opcode) == ty => opcode,
            _ => self.mixing_opcode(ty),
        };
        let (inputs, may_be_undefined) = self.inputs_for(opcode);
        let kind = if may_be_undefined { Kind::MaybeUndefined(ty) } else { Kind::Data(ty) };
        let mut operands = self.destinations(opcode.desc().defs.iter().map(|_| kind));
        operands.extend_from_slice(&inputs);
        self.emit(opcode, &operands);
        operands[0].as_vreg().expect("it is a result")
    }

    /// An opcode that passes on any change in an input: one that commutes, or one that doesn't.
    pub fn mixing_opcode(&mut self, ty: ValType) -> Opcode {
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
        // These expose the sign or the payload of a NaN, which Wasm leaves open.
        let is_float_cast =
            matches!(op, Op::Convert(Conversion::Reinterpret, from) if from.is_float());
        let mut may_be_undefined = is_float_cast || op == Op::FloatBinary(FloatBinary::CopySign);
        let mut inputs = SmallVec::new();
        for (index, &kind) in desc.uses.iter().enumerate() {
            inputs.push(match (kind, op) {
                (OperandKind::Class(class) | OperandKind::Address(class), _) => {
                    let ty = ValType::of_class(class);
                    if desc.traits.contains(Traits::TRAPS) {
                        self.input_for_trap(ty, index + 1 == desc.uses.len())
                    } else {
                        let (input, kind) = self.input_of_kind(Kind::MaybeUndefined(ty));
                        may_be_undefined |= matches!(kind, Kind::MaybeUndefined(_));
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
        (inputs, may_be_undefined)
    }

    /// The last input is the one that decides the trap, and is usually made safe.
    fn input_for_trap(&mut self, ty: ValType, is_last: bool) -> Operand {
        if !is_last || self.source.one_in(12) {
            return self.input(Kind::Data(ty));
        }
        if ty.is_float() {
            let (small, convert) =
                (self.input(Kind::Index), Op::Convert(Conversion::ConvertU, ValType::I32));
            let whole = Operand::read(self.private(Opcode::new(convert, ty), &[small]));
            let root = Opcode::new(Op::FloatUnary(wasm::FloatUnary::Sqrt), ty);
            return Operand::read(self.private(root, &[whole]));
        }
        let inputs = [self.input(Kind::Data(ty)), Operand::read(self.private_constant(ty, 1))];
        Operand::read(self.private(Opcode::new(Op::IntBinary(IntBinary::Or), ty), &inputs))
    }
}
