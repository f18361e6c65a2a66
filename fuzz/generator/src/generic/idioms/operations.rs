//! Works out the inputs of an operation from its result type, shape by shape.

use mirdiff_mir::{FloatPredicate, IntPredicate, Opcode, Operand, Shape, Traits, Ty, VReg};

use super::grammar::{Expr, Operation};
use super::leaves::is_float;
use super::{Instance, Role};
use crate::Choose;
use crate::convention::Values;
use crate::generic::emit::{reads, with_imm, with_predicate};

/// The type and the role of an input.
pub(super) type Need = (Ty, Role);

impl Instance<'_, '_> {
    /// `None`, with nothing built, if the operation can't give `ty` or the dialect lacks it.
    pub fn apply(&mut self, op: Operation, inputs: &[Expr], ty: Ty, role: Role) -> Option<VReg> {
        let opcode = match op {
            Operation::Opcode(opcode) if self.b.recipe.dialect.has(opcode) => opcode,
            Operation::Opcode(_) => return None,
            Operation::Compare(predicate) => {
                return self.compare(Operand::IntPredicate(predicate), inputs, ty);
            }
            Operation::Unmerge(cut) => return self.unmerge(cut, &inputs[0], ty),
        };
        let (same, int) = ((ty, role), (ty, Role::Int));
        let index = (self.b.index_ty().with_lanes(ty.lanes()), Role::Int);
        let needs: &[Need] = match opcode.desc().shape {
            None | Some(Shape::Identity) => &[same],
            Some(Shape::Select) => {
                let lanes = if self.bends(4) { 1 } else { ty.lanes() };
                &[(Ty::S1.with_lanes(lanes), Role::Condition), same, same]
            }
            Some(Shape::Phi) => {
                let values = self.inputs(inputs, &[same, same]);
                return Some(self.b.either(values[0], values[1]));
            }
            Some(Shape::PtrAdd) if ty.holds_pointers() => &[int, index],
            Some(Shape::IntToPtr) if ty.holds_pointers() => {
                let bits =
                    self.b.source.pick(&[index.0.lane_bits(), self.compared.lane_bits(), 128, 16]);
                &[(ty.with_lane_bits(bits), Role::Int)]
            }
            _ if ty.holds_pointers() => return None,
            Some(_) => return self.on_numbers(opcode, inputs, ty),
        };
        Some(self.simple(opcode, ty, inputs, needs))
    }

    fn on_numbers(&mut self, opcode: Opcode, inputs: &[Expr], ty: Ty) -> Option<VReg> {
        use Shape::*;
        let (bits, int, float) = (ty.lane_bits(), (ty, Role::Int), (ty, Role::Float));
        let (half, double) = (bits.div_ceil(2), 2 * bits);
        let amount = (ty.with_lane_bits(self.amount_bits.unwrap_or(bits)), Role::Amount(bits));
        let compared = (self.compared.with_lanes(ty.lanes()), Role::Int);
        let needs: &[Need] = match opcode.desc().shape? {
            Unary if opcode == Opcode::Bswap && bits % 16 != 0 => return None,
            Unary | Count => &[int],
            Binary if opcode.is(Traits::TRAPS) => &[int, (ty, Role::Divisor)],
            Binary => &[int, int],
            Shift => &[int, amount],
            Funnel => &[int, int, amount],
            BitField if ty.is_scalar() => &[int, (ty, Role::Amount(half)), (ty, Role::Size(half))],
            Extend => &[(self.narrower(ty)?, Role::Int)],
            Truncate => &[(self.wider(ty)?, Role::Int)],
            ThreeWay if bits >= 2 => &[compared, compared],
            PtrToInt => &[(self.b.pointer_ty().with_lanes(ty.lanes()), Role::Int)],
            FloatUnary if is_float(ty) => &[float],
            FloatBinary | CopySign if is_float(ty) => &[float, float],
            FloatTernary if is_float(ty) => &[float, float, float],
            FloatScale if is_float(ty) && ty.is_scalar() => &[float, (Ty::S32, Role::Amount(8))],
            FloatExtend if matches!(bits, 32 | 64) => &[(ty.with_lane_bits(half), Role::Float)],
            FloatTruncate if matches!(bits, 16 | 32) => &[(ty.with_lane_bits(double), Role::Float)],
            FloatToInt if ty.is_scalar() || matches!(opcode, Opcode::FpToSi | Opcode::FpToUi) => {
                &[self.float_need(ty)]
            }
            IntToFloat if is_float(ty) => &[(self.b.scalar_ty().with_lanes(ty.lanes()), Role::Int)],
            Overflow | Carry => return Some(self.with_carry(opcode, inputs, ty)),
            InReg if opcode == Opcode::SExtInReg && bits >= 2 => {
                let value = self.value(&inputs[0], ty, Role::Int);
                let size = self.size(&inputs[1], bits).clamp(1, bits - 1);
                return Some(self.b.op_with(opcode, ty, &with_imm(&[value], size)));
            }
            Compare => {
                let predicate = Operand::IntPredicate(self.b.source.pick(IntPredicate::ALL));
                return self.compare(predicate, inputs, ty);
            }
            FloatCompare => {
                let predicate = Operand::FloatPredicate(self.b.source.pick(FloatPredicate::ALL));
                return self.compare(predicate, inputs, ty);
            }
            Load | ExtendingLoad => return self.load(opcode, &inputs[0], ty),
            Store => return self.store(&inputs[0], ty),
            _ => return self.regroup(opcode, inputs, ty),
        };
        Some(self.simple(opcode, ty, inputs, needs))
    }

    pub fn inputs(&mut self, inputs: &[Expr], needs: &[Need]) -> Values {
        assert_eq!(inputs.len(), needs.len(), "a pattern has the wrong number of inputs");
        inputs.iter().zip(needs).map(|(input, &(ty, role))| self.value(input, ty, role)).collect()
    }

    /// Rules must cope with either order, and with a constant on the left.
    fn shuffled_inputs(&mut self, opcode: Opcode, inputs: &[Expr], needs: &[Need]) -> Values {
        let mut values = self.inputs(inputs, needs);
        let commutes = opcode.desc().commutes.is_some();
        let may_swap = needs.len() >= 2 && needs[0] == needs[1];
        if may_swap && if commutes { self.b.source.one_in(4) } else { self.bends(10) } {
            values.swap(0, 1);
        }
        values
    }

    pub fn simple(&mut self, opcode: Opcode, ty: Ty, inputs: &[Expr], needs: &[Need]) -> VReg {
        let values = self.shuffled_inputs(opcode, inputs, needs);
        let result = self.b.op(opcode, ty, &values);
        if needs.iter().any(|(_, role)| matches!(role, Role::Amount(_) | Role::Index(_))) {
            self.b.set_maybe_undefined(result);
        }
        result
    }

    fn with_carry(&mut self, opcode: Opcode, inputs: &[Expr], ty: Ty) -> VReg {
        let takes_carry = inputs.len() == 3;
        let flag = if takes_carry { ty.with_lane_bits(1) } else { self.b.boolean_ty(ty) };
        let needs = [(ty, Role::Int), (ty, Role::Int), (flag, Role::Int)];
        let values = self.shuffled_inputs(opcode, inputs, &needs[..inputs.len()]);
        self.b.several(opcode, &[ty, flag], &reads(&values))
    }

    fn float_need(&self, like: Ty) -> Need {
        let (compared, usual) = (self.compared.lane_bits(), self.b.swarm.float_bits);
        (like.with_lane_bits(if is_float(self.compared) { compared } else { usual }), Role::Float)
    }

    fn compare(&mut self, predicate: Operand, inputs: &[Expr], ty: Ty) -> Option<VReg> {
        let of = |lane: Ty| (lane.with_lanes(ty.lanes()), Role::Int);
        let (opcode, need) = match predicate {
            _ if ty.holds_pointers() => return None,
            Operand::FloatPredicate(_) => (Opcode::FCmp, self.float_need(ty)),
            _ if self.bends(16) => (Opcode::ICmp, of(self.b.pointer_ty())),
            _ => (Opcode::ICmp, of(self.compared)),
        };
        let values = self.shuffled_inputs(opcode, inputs, &[need, need]);
        Some(self.b.op_with(opcode, ty, &with_predicate(predicate, [values[0], values[1]])))
    }

    /// A number of bits, for an immediate or a memory operand.
    pub(super) fn size(&mut self, expr: &Expr, width: u32) -> u32 {
        let &Expr::Number(number) = expr else { panic!("a size in a pattern is not a number") };
        self.number(number, Ty::S8, Role::Size(width)) as u32
    }
}
