//! Fills the blocks of a drawn graph, and carries the pool of variables along its edges.

use cranelift_entity::SecondaryMap;
use mirdiff_mir::targets::x86::{EFLAGS, Opcode};
use mirdiff_mir::{Block, Operand, Reg, RegFlags, VReg};
use smallvec::SmallVec;

use super::memory::address_operands;
use super::variables::{Pool, Variable};
use super::{Builder, FlagsDef};
use crate::flow::{self, Exit};
use crate::source::Choose;

const GREATER: i64 = 15;

/// What a block starts with.
#[derive(Clone, Default)]
struct Entry {
    /// Unset until some edge leads here.
    pool: Option<Pool>,
    edges: u32,
    /// The flags at the end of the only predecessor.
    flags: Option<FlagsDef>,
}

impl Builder<'_> {
    pub fn fill_blocks(&mut self) {
        let exits = flow::draw(&mut self.source, self.swarm.blocks, self.swarm.loops);
        let mut blocks: SmallVec<[Block; 12]> = smallvec::smallvec![self.block];
        blocks.extend((1..exits.len()).map(|_| self.function.add_block()));
        let mut entries = SecondaryMap::<Block, Entry>::with_capacity(blocks.len());
        let targets_of = |exit: &Exit| {
            exit.targets().into_iter().map(|target| blocks[target]).collect::<SmallVec<[_; 3]>>()
        };
        exits.iter().flat_map(targets_of).for_each(|target| entries[target].edges += 1);
        if exits.iter().any(|exit| matches!(exit, Exit::Loop { .. })) {
            let (countdown, trips) =
                (self.fresh(self.catalogue.general_class(32)), self.source.range(2, 5));
            self.emit(Opcode::MOV32RI, &[Operand::def(countdown), Operand::Imm(trips.into())]);
            self.countdown = Some(countdown);
        }

        for (&block, exit) in blocks.iter().zip(&exits) {
            if let Some(pool) = entries[block].pool.clone() {
                (self.block, self.pool) = (block, pool);
                self.flags = entries[block].flags.filter(|_| self.source.one_in(4));
                if self.flags.is_some() {
                    self.function.block_mut(block).live_ins.push(EFLAGS);
                    self.set_flags_dead(false);
                }
            }
            let count = self
                .source
                .range(u32::from(blocks.len() == 1) * self.swarm.length / 2, self.swarm.length);
            self.statements(count);
            self.end_block(exit, &targets_of(exit), &mut entries);
            if self.swarm.marks_kills {
                self.mark_kills(!matches!(exit, Exit::Leave));
            }
        }
    }

    fn end_block(
        &mut self,
        exit: &Exit,
        targets: &[Block],
        entries: &mut SecondaryMap<Block, Entry>,
    ) {
        // Setting the flags before the copies for the edges keeps them live across those.
        if matches!(exit, Exit::Fork(_)) && self.source.one_in(2) {
            self.require_flags(true);
            self.keeps_flags = true;
        }
        self.retire_surplus();
        for &target in targets {
            self.function.add_edge(self.block, target);
            self.prepare_edge(target, &entries[target]);
        }
        self.keeps_flags = false;
        let mut passes_flags = false;
        match (exit, targets) {
            (Exit::Leave, _) => self.leave(),
            (Exit::Loop { .. }, &[out, back]) => {
                let countdown = self.countdown.expect("a function with loops has one");
                self.emit(
                    self.catalogue.decrement,
                    &[Operand::def(countdown), Operand::read(countdown)],
                );
                self.branch(back, GREATER, out);
            }
            (_, &[target]) => self.jump(target),
            _ if self.swarm.has_asm_goto && self.source.one_in(3) => self.asm_goto(targets),
            (_, &[first, second]) if !self.source.one_in(12) => {
                self.require_flags(true);
                let condition = self.source.below(16) as i64;
                self.branch(second, condition, first);
                passes_flags = true;
            }
            _ => self.switch(targets),
        }
        for &target in targets {
            let entry = &mut entries[target];
            entry.flags = self.flags.filter(|_| passes_flags && entry.edges == 1);
            if target > self.block {
                let known = entry.pool.get_or_insert_with(|| self.pool.clone());
                known.retain(|known| {
                    self.variable(known.reg).is_some_and(|own| {
                        known.solid &= own.solid;
                        known.is_unseen |= own.is_unseen;
                        true
                    })
                });
            }
        }
    }

    /// Defines variables that `target` has from other edges. For a block that is already filled,
    /// that is a must; otherwise those that are left out just leave the pool.
    fn prepare_edge(&mut self, target: Block, entry: &Entry) {
        let Some(wanted) = &entry.pool else { return };
        let is_back_edge = target <= self.block;
        for &variable in wanted {
            let is_needed = match self.variable(variable.reg) {
                Some(own) => is_back_edge && !own.solid.contains(variable.solid),
                None => is_back_edge || self.chance(if variable.is_unseen { 14 } else { 4 }),
            };
            if is_needed {
                self.supply(variable, is_back_edge);
            }
        }
        if !is_back_edge {
            let is_lost =
                |own: &&Variable| own.is_unseen && wanted.iter().all(|kept| kept.reg != own.reg);
            let lost: Pool = self.pool.iter().filter(is_lost).copied().collect();
            lost.into_iter().for_each(|variable| self.retire(variable, 0));
        }
    }

    fn jump(&mut self, target: Block) {
        if self.function.next_block(self.block) != Some(target) || self.source.one_in(2) {
            self.emit(Opcode::JMP, &[Operand::Block(target)]);
        }
    }

    fn branch(&mut self, taken: Block, condition: i64, otherwise: Block) {
        self.emit(Opcode::JCC, &[Operand::Block(taken), Operand::Imm(condition)]);
        self.jump(otherwise);
    }

    fn asm_goto(&mut self, targets: &[Block]) {
        targets[1..]
            .iter()
            .for_each(|&target| self.function.block_mut(target).is_asm_target = true);
        self.inline_asm(&targets[1..]);
        // A read after the asm is past the last point at which a live range can be split.
        if self.source.one_in(2) {
            self.show_any();
        }
        self.emit(Opcode::JMP, &[Operand::Block(targets[0])]);
    }

    fn switch(&mut self, targets: &[Block]) {
        let index = self.index(self.catalogue.index_class, 3);
        let table =
            self.function.frame.jump_tables.push(targets.iter().cycle().take(4).copied().collect());
        let address =
            address_operands(Operand::read(Reg::None), 8, index.into(), Operand::JumpTable(table));
        let [through_register, through_memory] = self.catalogue.indirect_jumps;
        if self.source.one_in(3) {
            let label = self.fresh(self.catalogue.general_class(64));
            self.emit(self.catalogue.load.at(64), &[&[Operand::def(label)], &address[..]].concat());
            self.emit(through_register, &[Operand::read(label)]);
        } else {
            self.emit(through_memory, &address);
        }
    }

    /// Marks the last reads and the unread defs of the current block.
    fn mark_kills(&mut self, has_successors: bool) {
        let mut live = SecondaryMap::<VReg, bool>::with_capacity(self.function.vregs().len());
        let lasting = self.pointers.iter().map(|&(pointer, _)| pointer).chain(self.countdown);
        for reg in self.pool.iter().map(|variable| variable.reg).chain(lasting) {
            live[reg] = has_successors;
        }
        let mut at = self.function.last_inst(self.block);
        while let Some(inst) = at {
            let operands: SmallVec<[_; 6]> = self
                .function
                .reg_operands(inst)
                .filter_map(|(index, operand)| Some((index, operand, operand.vreg()?)))
                .collect();
            for &(index, operand, reg) in operands
                .iter()
                .filter(|&&(_, operand, reg)| !live[reg] && (operand.is_def() || operand.reads()))
            {
                let is_written = operands.iter().any(|&(_, other, of)| of == reg && other.is_def());
                if operand.is_def() || !is_written {
                    let flag = if operand.is_def() { RegFlags::DEAD } else { RegFlags::KILLED };
                    self.function.edit_reg(inst, index, |operand| operand.flags |= flag);
                }
            }
            operands
                .iter()
                .filter(|(_, operand, _)| operand.is_def())
                .for_each(|&(_, _, reg)| live[reg] = false);
            operands
                .iter()
                .filter(|(_, operand, _)| operand.reads())
                .for_each(|&(_, _, reg)| live[reg] = true);
            at = self.function.prev_inst(inst);
        }
    }
}
