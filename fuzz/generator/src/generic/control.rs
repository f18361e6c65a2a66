//! The instructions of control flow, and the values that meet in PHIs.

use mirdiff_mir::{Block, IntPredicate, Opcode, Operand, Ty, VReg};

use super::emit::with_predicate;
use super::{Builder, Generic};
use crate::Choose;
use crate::convention::Values;
use crate::flow::{Branches, Kinds, Nested, NestingOdds};

const TABLE_ENTRIES: u32 = 4;

impl Branches for Generic {
    type Condition = VReg;

    fn falls_through(b: &mut Builder<'_>) -> bool {
        b.source.one_in(3)
    }

    fn jump(b: &mut Builder<'_>, to: Block) {
        b.append(Opcode::Br, &[Operand::Block(to)]);
    }

    fn condition(b: &mut Builder<'_>) -> VReg {
        if !b.source.one_in(8) {
            return b.condition(1);
        }
        let ty = b.scalar_ty();
        b.comparison(Ty::S32, ty)
    }

    fn branch(b: &mut Builder<'_>, condition: VReg, [taken, other]: [Block; 2]) -> Block {
        b.append(Opcode::BrCond, &[Operand::read(condition), Operand::Block(taken)]);
        other
    }

    fn switch_index(b: &mut Builder<'_>) -> VReg {
        b.below_power_of_two(b.index_ty(), TABLE_ENTRIES)
    }

    fn switch(b: &mut Builder<'_>, index: VReg, targets: &[Block]) {
        let mut entries = targets.to_vec();
        entries.resize_with(TABLE_ENTRIES as usize, || b.source.pick(targets));
        let table = Operand::JumpTable(b.function.frame.jump_tables.push(entries));
        let address = b.function.add_vreg(b.pointer_ty());
        b.append(Opcode::JumpTable, &[Operand::def(address), table]);
        b.append(Opcode::BrJt, &[Operand::read(address), table, Operand::read(index)]);
    }

    fn counter(b: &mut Builder<'_>) -> VReg {
        let trips = b.source.range(1, 3).into();
        if b.source.one_in(2) {
            b.below_power_of_two(Ty::S32, 4)
        } else {
            b.constant(Ty::S32, trips)
        }
    }

    fn count_down(b: &mut Builder<'_>, counter: VReg) -> (VReg, VReg) {
        let (one, zero) = (b.constant(Ty::S32, 1), b.constant(Ty::S32, 0));
        let next = b.plain(Opcode::Sub, Ty::S32, &[counter, one]);
        let inputs = with_predicate(Operand::IntPredicate(IntPredicate::Ne), [counter, zero]);
        (next, b.several(Opcode::ICmp, &[Ty::S1], &inputs))
    }
}

impl Nested for Generic {
    type Kind = Ty;
    const ODDS: NestingOdds =
        NestingOdds { arm: 0..=3, body: 1..=3, closed_body: 0, busy_latch: 0, skipped_switch: 0 };

    fn joined_kinds(b: &mut Builder<'_>) -> Kinds<Self> {
        (0..b.source.range(1, 2)).map(|_| b.int_ty()).collect()
    }

    fn value(b: &mut Builder<'_>, ty: Ty, may_be_constant: bool) -> VReg {
        if may_be_constant { b.value(ty) } else { b.non_constant(ty) }
    }

    fn copy(b: &mut Builder<'_>, to: VReg, from: VReg) {
        b.append(Opcode::Copy, &[Operand::def(to), Operand::read(from)]);
    }

    fn adopt(b: &mut Builder<'_>, reg: VReg, sources: &[(VReg, Block)]) {
        if sources.is_empty() || sources.iter().any(|&(source, _)| b.may_be_undefined(source)) {
            b.set_maybe_undefined(reg);
        }
        b.scope.push(reg);
    }

    fn store(b: &mut Builder<'_>, values: &[VReg]) {
        for &value in values {
            b.store_to_out(value);
        }
    }

    /// Those that nothing reads, and now and then one that something does.
    fn unread(b: &mut Builder<'_>, first: usize) -> Values {
        let mut unread = Values::new();
        for index in first..b.scope.len() {
            let value = b.scope[index];
            // Dead code, and a second use, are both things that a rule must not trip over.
            let is_wanted = match b.function.uses(value).next() {
                None => !b.source.one_in(32),
                Some(_) => b.source.one_in(24),
            };
            if is_wanted && !b.is_constant(value) {
                unread.push(value);
            }
        }
        unread
    }

    fn exit_early(b: &mut Builder<'_>) {
        b.code.returns_early = true;
        // Only this path's own values are returned, so that the others stay unread.
        b.scope.clear();
        b.statements(1);
        b.leave();
    }
}

impl Builder<'_> {
    /// A PHI of two values, after a branch round an empty block.
    pub fn either(&mut self, a: VReg, b: VReg) -> VReg {
        let (condition, head) = (Generic::condition(self), self.block);
        let (arm, join) = (self.start_block(), self.start_block());
        let result = self.join(&[(a, arm), (b, head)]);
        self.jump(arm, join);
        self.branch(head, condition, [join, arm]);
        result
    }
}
