//! The instructions of control flow. Values mostly meet because arms and bodies overwrite variables.

use mirdiff_mir::targets::wasm::{IntBinary, Op, ValType};
use mirdiff_mir::{Block, Operand, VReg};
use smallvec::{SmallVec, smallvec};

use super::catalogue::at_i32;
use super::{Builder, Kind, Selected};
use crate::Choose;
use crate::convention::Values;
use crate::flow::{Branches, Kinds, Nested, NestingOdds};

impl Branches for Selected {
    type Condition = VReg;

    fn falls_through(b: &mut Builder<'_>) -> bool {
        b.source.one_in(2)
    }

    fn jump(b: &mut Builder<'_>, to: Block) {
        b.emit(at_i32(Op::Br), &[Operand::Block(to)]);
    }

    fn condition(b: &mut Builder<'_>) -> VReg {
        let value = b.variable(Kind::Data(ValType::I32));
        if b.source.one_in(4) {
            return value;
        }
        let bit = 1 << b.source.below(3);
        let inputs = [value, b.private_constant(ValType::I32, bit)].map(Operand::read);
        b.private(at_i32(Op::IntBinary(IntBinary::And)), &inputs)
    }

    fn branch(b: &mut Builder<'_>, condition: VReg, [yes, no]: [Block; 2]) -> Block {
        let is_inverted = b.source.one_in(4);
        let (op, taken, other) =
            if is_inverted { (Op::BrUnless, no, yes) } else { (Op::BrIf, yes, no) };
        b.emit(at_i32(op), &[Operand::Block(taken), Operand::read(condition)]);
        other
    }

    fn switch_index(b: &mut Builder<'_>) -> VReg {
        b.variable(Kind::Index)
    }

    fn switch(b: &mut Builder<'_>, index: VReg, targets: &[Block]) {
        let mut operands: SmallVec<[_; 6]> = smallvec![Operand::read(index)];
        operands.extend(targets.iter().copied().map(Operand::Block));
        operands.push(Operand::Block(b.source.pick(targets)));
        b.emit(at_i32(Op::BrTable), &operands);
    }

    fn counter(b: &mut Builder<'_>) -> VReg {
        let trips = b.source.range(1, 3);
        b.private_constant(ValType::I32, trips.into())
    }

    fn count_down(b: &mut Builder<'_>, counter: VReg) -> (VReg, VReg) {
        let inputs = [counter, b.private_constant(ValType::I32, 1)].map(Operand::read);
        b.emit_to(counter, at_i32(Op::IntBinary(IntBinary::Sub)), &inputs);
        (counter, counter)
    }
}

impl Nested for Selected {
    type Kind = ValType;
    const ODDS: NestingOdds =
        NestingOdds { arm: 0..=4, body: 0..=4, closed_body: 14, busy_latch: 16, skipped_switch: 8 };

    fn joined_kinds(b: &mut Builder<'_>) -> Kinds<Self> {
        if b.source.one_in(3) { smallvec![b.source.pick(&b.swarm.types)] } else { smallvec![] }
    }

    fn value(b: &mut Builder<'_>, ty: ValType, _: bool) -> VReg {
        b.variable(Kind::Data(ty))
    }

    fn copy(b: &mut Builder<'_>, to: VReg, from: VReg) {
        b.copy_to(to, Operand::read(from));
    }

    fn adopt(b: &mut Builder<'_>, reg: VReg, _: &[(VReg, Block)]) {
        b.adopt(reg, Kind::Data(b.ty(reg)));
    }

    fn store(b: &mut Builder<'_>, values: &[VReg]) {
        b.store_to_out(values);
    }

    fn unread(b: &mut Builder<'_>, first: usize) -> Values {
        let unread = b.scope[first..].iter().filter(|it| it.is_unread && it.kind != Kind::Pointer);
        unread.map(|variable| variable.reg).collect()
    }

    fn exit_early(b: &mut Builder<'_>) {
        let outer = b.scope.len();
        b.statements(1);
        if b.source.one_in(4) {
            b.emit(at_i32(Op::Unreachable), &[]);
        } else {
            b.leave(outer);
        }
    }
}

impl Builder<'_> {
    pub fn control_statement(&mut self) {
        let defs: SmallVec<[u8; 32]> = self.scope.iter().map(|variable| variable.defs).collect();
        self.control();
        // Whatever was read inside, nothing has yet read the values that meet here.
        for (variable, defs) in self.scope.iter_mut().zip(defs) {
            variable.is_unread |= variable.defs != defs;
        }
    }
}
