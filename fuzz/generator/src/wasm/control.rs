//! Branches, loops and returns. The code is structured, so a variable in scope is defined on every
//! path, and every loop counts. Values meet because arms and bodies overwrite outer variables.

use mirdiff_mir::targets::wasm::{IntBinary, Op, Opcode, ValType};
use mirdiff_mir::{Block, Operand, VReg};
use smallvec::SmallVec;

use super::{Builder, Kind};
use crate::source::Choose;

fn untyped(op: Op) -> Opcode {
    Opcode::new(op, ValType::I32)
}

impl Builder<'_> {
    pub fn control(&mut self) {
        let defs: SmallVec<[u8; 32]> = self.scope.iter().map(|variable| variable.defs).collect();
        self.nesting += 1;
        match self.source.below(16) {
            0..=7 => self.choice(),
            8..=12 => self.counted_loop(),
            13 => self.early_exit(),
            _ => self.switch(),
        }
        self.nesting -= 1;
        // Whatever was read inside, nothing has yet read the values that meet here.
        for (variable, defs) in self.scope.iter_mut().zip(defs) {
            variable.is_unread |= variable.defs != defs;
        }
    }

    /// Shows what is unread from `first` on in the scope, and returns.
    pub fn leave(&mut self, first: usize) {
        let types = self.result_types.clone();
        let results: SmallVec<[_; 2]> =
            types.iter().map(|&ty| self.input(Kind::Shaky(ty))).collect();
        self.show_unread(first);
        self.emit(Opcode::RETURN, &results);
    }

    /// Makes a new block the current one, and the last in the layout.
    fn start_block(&mut self) -> Block {
        self.block = self.function.add_block();
        self.block
    }

    /// Ends the block `from` with a branch that has these operands.
    fn terminate(&mut self, from: Block, op: Op, operands: &[Operand]) {
        for to in operands.iter().filter_map(Operand::as_block) {
            self.function.add_edge(from, to);
        }
        let current = std::mem::replace(&mut self.block, from);
        self.emit(untyped(op), operands);
        self.block = current;
    }

    /// Falls through now and then, where that leads to the same place.
    fn jump(&mut self, from: Block, to: Block) {
        if self.function.next_block(from) == Some(to) && self.source.one_in(2) {
            self.function.add_edge(from, to);
        } else {
            self.terminate(from, Op::Br, &[Operand::Block(to)]);
        }
    }

    /// Goes to the first of `targets` unless `condition` is zero.
    fn branch(&mut self, from: Block, condition: Operand, targets: [Block; 2]) {
        let is_inverted = self.source.one_in(4);
        let op = if is_inverted { Op::BrUnless } else { Op::BrIf };
        self.terminate(from, op, &[Operand::Block(targets[usize::from(is_inverted)]), condition]);
        self.jump(from, targets[usize::from(!is_inverted)]);
    }

    /// An `i32` that is often zero, and often not.
    fn condition(&mut self) -> Operand {
        if self.source.one_in(4) {
            return self.input(Kind::Data(ValType::I32));
        }
        let bit = 1 << self.source.below(3);
        let inputs =
            [self.input(Kind::Data(ValType::I32)), self.private_constant(ValType::I32, bit)];
        self.private(ValType::I32, untyped(Op::IntBinary(IntBinary::And)), &inputs)
    }

    /// Fills a new block and any that it leads to, ending with a def of `merged`. Returns the first
    /// block and the last.
    fn arm(&mut self, merged: Option<(VReg, ValType)>) -> [Block; 2] {
        let (first, outer) = (self.start_block(), self.scope.len());
        let count = self.source.range(0, 4);
        self.statements(count);
        if let Some((reg, ty)) = merged {
            let value = self.input(Kind::Data(ty));
            self.copy_to(reg, value);
        }
        self.show_unread(outer);
        self.scope.truncate(outer);
        [first, self.block]
    }

    /// Fills `count` arms and starts the block where they meet. Returns their first blocks. Often
    /// a new variable has a def in each, as a PHI leaves behind.
    fn arms(&mut self, count: u32, all_paths: bool) -> SmallVec<[Block; 4]> {
        let ty = self.source.pick(&self.swarm.types);
        let merged =
            (all_paths && self.source.one_in(2)).then(|| (self.function.add_vreg(ty.class()), ty));
        let arms: SmallVec<[_; 3]> = (0..count).map(|_| self.arm(merged)).collect();
        let join = self.start_block();
        arms.iter().for_each(|&[_, last]| self.jump(last, join));
        if let Some((reg, ty)) = merged {
            self.adopt(reg, Kind::Data(ty));
        }
        arms.iter().map(|&[first, _]| first).chain((!all_paths).then_some(join)).collect()
    }

    /// An `if`, with or without an `else`.
    fn choice(&mut self) {
        let (condition, head, has_else) = (self.condition(), self.block, self.source.one_in(2));
        let targets = self.arms(1 + u32::from(has_else), has_else);
        self.branch(head, condition, [targets[0], targets[1]]);
    }

    fn switch(&mut self) {
        let (index, head) = (self.input(Kind::Index), self.block);
        let (count, all_paths) = (self.source.range(2, 3), self.source.one_in(2));
        let mut targets = self.arms(count, all_paths);
        targets.push(self.source.pick(&targets));
        let operands = [index].into_iter().chain(targets.into_iter().map(Operand::Block));
        self.terminate(head, Op::BrTable, &operands.collect::<SmallVec<[_; 6]>>());
    }

    fn early_exit(&mut self) {
        let (condition, head, scope) = (self.condition(), self.block, self.scope.clone());
        let exit = self.start_block();
        self.statements(1);
        if self.source.one_in(4) {
            self.emit(untyped(Op::Unreachable), &[]);
        } else {
            self.leave(scope.len());
        }
        self.scope = scope;
        let rest = self.start_block();
        self.branch(head, condition, [exit, rest]);
    }

    /// A loop that runs up to three times. Sometimes it has a second entry, and so is irreducible.
    fn counted_loop(&mut self) {
        let trips = self.source.range(1, 3);
        let counter = self.private_constant(ValType::I32, trips.into());
        let second_entry = self.source.one_in(6).then(|| self.condition());
        let (before, [header, _]) = (self.block, self.arm(None));
        match second_entry {
            Some(condition) => {
                let (body, [latch, _]) = (self.block, self.arm(None));
                self.jump(body, latch);
                self.branch(before, condition, [latch, header]);
            }
            None => self.jump(before, header),
        }
        let (one, reg) =
            (self.private_constant(ValType::I32, 1), counter.as_vreg().expect("a read"));
        self.emit_to(reg, untyped(Op::IntBinary(IntBinary::Sub)), &[counter, one]);
        let (latch, exit) = (self.block, self.start_block());
        self.branch(latch, counter, [header, exit]);
    }
}
