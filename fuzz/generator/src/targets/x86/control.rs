//! The instructions of control flow, and the flags that stay live across it.

use mirdiff_mir::targets::x86::{EFLAGS, Opcode};
use mirdiff_mir::{Block, Operand, Reg, VReg};

use super::catalogue::{CATALOGUE, general};
use super::flags::FlagsDef;
use super::memory::address_operands;
use super::{Builder, Selected};
use crate::Choose;
use crate::flow::{Branches, Graph, GraphSwarm, Variable};

/// The condition code.
const GREATER: i64 = 15;

#[derive(Clone, Copy)]
pub(super) struct Condition {
    code: i64,
    flags: Option<FlagsDef>,
}

impl Branches for Selected {
    type Condition = Condition;

    fn falls_through(b: &mut Builder<'_>) -> bool {
        !b.source.one_in(2)
    }

    fn jump(b: &mut Builder<'_>, to: Block) {
        b.emit(Opcode::JMP, &[Operand::Block(to)]);
    }

    fn condition(b: &mut Builder<'_>) -> Condition {
        b.require_flags(true);
        Condition { code: b.source.below(16) as i64, flags: b.code.flags }
    }

    fn branch(b: &mut Builder<'_>, condition: Condition, [taken, other]: [Block; 2]) -> Block {
        b.emit(Opcode::JCC, &[Operand::Block(taken), Operand::Imm(condition.code)]);
        other
    }

    fn switch_index(b: &mut Builder<'_>) -> VReg {
        b.index(CATALOGUE.index_class, 3)
    }

    fn switch(b: &mut Builder<'_>, index: VReg, targets: &[Block]) {
        let entries = targets.iter().cycle().take(4).copied().collect();
        let table = Operand::JumpTable(b.function.frame.jump_tables.push(entries));
        let address = address_operands(Operand::read(Reg::None), 8, index.into(), table);
        let [through_register, through_memory] = CATALOGUE.indirect_jumps;
        if b.source.one_in(3) {
            let label = b.fresh(general(64));
            b.emit_load(CATALOGUE.load.at(64), label, address);
            b.emit(through_register, &[Operand::read(label)]);
        } else {
            b.emit(through_memory, &address);
        }
    }

    fn counter(b: &mut Builder<'_>) -> VReg {
        let (counter, trips) = (b.fresh(general(32)), b.source.range(2, 5));
        b.emit(Opcode::MOV32RI, &[Operand::def(counter), Operand::Imm(trips.into())]);
        b.code.pinned.push(counter);
        counter
    }

    fn count_down(b: &mut Builder<'_>, counter: VReg) -> (VReg, Condition) {
        b.emit(CATALOGUE.decrement, &[Operand::def(counter), Operand::read(counter)]);
        (counter, Condition { code: GREATER, flags: b.code.flags })
    }
}

impl Graph for Selected {
    fn graph_swarm<'s>(b: &'s Builder<'_>) -> &'s GraphSwarm {
        &b.swarm.graph
    }

    fn pinned<'s>(b: &'s Builder<'_>) -> &'s [VReg] {
        &b.code.pinned
    }

    fn enter(b: &mut Builder<'_>, condition: Option<Condition>) {
        b.code.flags = None;
        if let Some(condition) = condition
            && b.source.one_in(4)
        {
            b.code.flags = condition.flags;
            b.function.block_mut(b.block).live_ins.push(EFLAGS);
            b.set_flags_dead(false);
        }
    }

    fn test_early(b: &mut Builder<'_>, between: impl FnOnce(&mut Builder<'_>)) {
        b.require_flags(true);
        b.code.keeps_flags = true;
        between(b);
        b.code.keeps_flags = false;
    }

    fn special_fork(b: &mut Builder<'_>, targets: &[Block]) -> bool {
        let is_asm = b.swarm.has_asm_goto && b.source.one_in(3);
        if is_asm {
            b.asm_goto(targets[0], &targets[1..]);
        }
        is_asm
    }

    fn supply(b: &mut Builder<'_>, wanted: Variable, must_match: bool) {
        b.supply(wanted, must_match);
    }

    fn store(b: &mut Builder<'_>, variable: Variable) {
        b.store_to_out(variable);
    }

    fn leave(b: &mut Builder<'_>) {
        b.leave();
    }
}
