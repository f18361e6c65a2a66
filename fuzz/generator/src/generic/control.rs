//! Branches and loops. The code is structured, so scopes follow dominance, and every loop counts.

use mirdiff_mir::{Block, InstFlags, IntPredicate, Opcode, Operand, Position, Ty, VReg};
use smallvec::SmallVec;

use super::Builder;
use crate::source::Choose;

/// A value that reaches a join, and the block that it comes from.
type Incoming = (VReg, Block);

impl Builder<'_> {
    pub fn control(&mut self) {
        self.depth += 1;
        match self.source.below(16) {
            0..=7 => self.choice(),
            8..=12 => self.counted_loop(),
            13 => self.early_return(),
            _ => self.switch(),
        }
        self.depth -= 1;
    }

    /// Makes a new block the current one, and the last in the layout.
    fn start_block(&mut self) -> Block {
        self.block = self.function.add_block();
        self.block
    }

    /// Ends `from` with a jump, or now and then by falling through where that leads to the same place.
    fn jump(&mut self, from: Block, to: Block) {
        self.function.add_edge(from, to);
        if self.function.next_block(from) != Some(to) || !self.source.one_in(3) {
            self.function.append(from, Opcode::Br, &[Operand::Block(to)]);
        }
    }

    fn branch(&mut self, from: Block, condition: VReg, taken: Block, otherwise: Block) {
        self.function.add_edge(from, taken);
        self.function.append(
            from,
            Opcode::BrCond,
            &[Operand::read(condition), Operand::Block(taken)],
        );
        self.jump(from, otherwise);
    }

    /// A condition that nothing else reads, as often as not.
    fn branch_condition(&mut self) -> VReg {
        if self.source.one_in(8) {
            let ty = self.scalar_ty();
            let value = self.solid(ty);
            return self.compare_with(Ty::S32, value, InstFlags::empty());
        }
        self.condition(1)
    }

    /// Fills a new block, and any that it leads to. Returns its first block, and a value of each type.
    fn arm(&mut self, types: &[Ty]) -> (Block, SmallVec<[Incoming; 2]>) {
        let (first, outer) = (self.start_block(), self.scope.len());
        let count = self.source.range(0, 3);
        self.statements(count);
        let values: SmallVec<[_; 2]> = types.iter().map(|&ty| self.value(ty)).collect();
        self.close_scope(outer, &values);
        (first, values.into_iter().map(|value| (value, self.block)).collect())
    }

    /// Shows the inner values that nothing reads, other than `kept`, and forgets them all.
    fn close_scope(&mut self, outer: usize, kept: &[VReg]) {
        for value in self.unseen_values(outer).into_iter().filter(|value| !kept.contains(value)) {
            self.store_to_out(value);
        }
        self.scope.truncate(outer);
    }

    fn phi(&mut self, block: Block, result: VReg, incoming: impl IntoIterator<Item = Incoming>) {
        let mut operands: SmallVec<[_; 8]> = smallvec::smallvec![Operand::def(result)];
        for (value, from) in incoming {
            operands.extend([Operand::read(value), Operand::Block(from)]);
            if self.is_shaky(value) {
                self.set_shaky(result);
            }
        }
        self.function.insert(Position::Start(block), Opcode::Phi, &operands);
    }

    fn joined_types(&mut self) -> SmallVec<[Ty; 2]> {
        (0..self.source.range(1, 2)).map(|_| self.int_ty()).collect()
    }

    /// Starts the block where `arms` meet, with a PHI for each of their values.
    fn join(&mut self, arms: &[SmallVec<[Incoming; 2]>]) -> Block {
        let join = self.start_block();
        for index in 0..arms[0].len() {
            let result = self.function.add_vreg(self.ty(arms[0][index].0));
            self.phi(join, result, arms.iter().map(|arm| arm[index]));
            self.scope.push(result);
        }
        join
    }

    /// An `if`, with or without an `else`.
    fn choice(&mut self) {
        let (types, has_else) = (self.joined_types(), self.source.one_in(2));
        let skipping: SmallVec<[_; 2]> =
            types.iter().filter(|_| !has_else).map(|&ty| self.value(ty)).collect();
        let (condition, head) = (self.branch_condition(), self.block);
        let (first, first_values) = self.arm(&types);
        let (second, second_values) = if has_else {
            let (second, values) = self.arm(&types);
            (Some(second), values)
        } else {
            (None, skipping.into_iter().map(|value| (value, head)).collect())
        };
        let ends = [first_values[0].1, second_values[0].1];
        let join = self.join(&[first_values, second_values]);
        ends.into_iter().filter(|&end| end != head).for_each(|end| self.jump(end, join));
        let targets = [first, second.unwrap_or(join)];
        let taken = self.source.below(2);
        self.branch(head, condition, targets[taken], targets[1 - taken]);
    }

    /// A PHI of two values, after a branch round an empty block.
    pub fn either(&mut self, a: VReg, b: VReg) -> VReg {
        let (condition, head) = (self.branch_condition(), self.block);
        let arm = self.start_block();
        let join = self.join(&[smallvec::smallvec![(a, arm)], smallvec::smallvec![(b, head)]]);
        self.jump(arm, join);
        self.branch(head, condition, join, arm);
        *self.scope.last().expect("the PHI is in scope")
    }

    fn switch(&mut self) {
        let (types, target) = (self.joined_types(), self.recipe.target);
        let (index, head) = (self.below_power_of_two(target.index_ty(), 4), self.block);
        let (firsts, arms): (SmallVec<[_; 3]>, SmallVec<[_; 3]>) =
            (0..self.source.range(2, 3)).map(|_| self.arm(&types)).unzip();
        let join = self.join(&arms);
        arms.iter().for_each(|arm| self.jump(arm[0].1, join));

        let entries = (0..4)
            .map(|entry| firsts.get(entry).copied().unwrap_or_else(|| self.source.pick(&firsts)));
        let table = Operand::JumpTable(self.function.frame.jump_tables.push(entries.collect()));
        let address = self.function.add_vreg(target.pointer_ty());
        self.function.append(head, Opcode::JumpTable, &[Operand::def(address), table]);
        self.function.append(
            head,
            Opcode::BrJt,
            &[Operand::read(address), table, Operand::read(index)],
        );
        firsts.into_iter().for_each(|first| self.function.add_edge(head, first));
    }

    fn early_return(&mut self) {
        let (condition, head) = (self.branch_condition(), self.block);
        self.returns_early = true;
        let exit = self.start_block();
        // Only the arm's own values are shown here, so that the others stay unread.
        let hidden = std::mem::take(&mut self.scope);
        self.statements(1);
        self.leave();
        self.scope = hidden;
        let rest = self.start_block();
        self.branch(head, condition, exit, rest);
    }

    /// A loop that runs up to four times. Sometimes it has a second entry, and so is irreducible.
    fn counted_loop(&mut self) {
        let (counter_ty, mut types) = (Ty::S32, self.joined_types());
        let mut initial: SmallVec<[_; 3]> = types.iter().map(|&ty| self.value(ty)).collect();
        let trips = self.source.range(1, 3);
        initial.push(if self.source.one_in(2) {
            self.below_power_of_two(counter_ty, 4)
        } else {
            self.constant(counter_ty, trips.into())
        });
        types.push(counter_ty);
        let second_entry = self.source.one_in(6).then(|| self.branch_condition());
        let (before, outer, header) = (self.block, self.scope.len(), self.start_block());

        let carried: SmallVec<[_; 3]> =
            types.iter().map(|&ty| self.function.add_vreg(ty)).collect();
        let (&(mut counter), values) = carried.split_last().expect("the counter is there");
        // What comes round the loop is not known yet.
        values.iter().for_each(|&value| self.set_shaky(value));
        self.scope.extend_from_slice(&carried);
        let count = self.source.range(1, 3);
        self.statements(count);
        let mut next: SmallVec<[_; 3]> =
            values.iter().map(|&value| self.variable(self.ty(value))).collect();

        if let Some(condition) = second_entry {
            self.close_scope(outer, &next);
            next.push(counter);
            let body_end = self.block;
            let entries = [(&next, body_end), (&initial, before)];
            let latch = self.join(
                &entries.map(|(values, from)| values.iter().map(|&value| (value, from)).collect()),
            );
            next = self.scope[outer..].into();
            counter = next.pop().expect("the counter is there");
            self.jump(body_end, latch);
            self.branch(before, condition, latch, header);
        } else {
            self.jump(before, header);
        }

        let (one, zero) = (self.constant(counter_ty, 1), self.constant(counter_ty, 0));
        next.push(self.plain(Opcode::Sub, counter_ty, &[counter, one]));
        let inputs =
            [Operand::IntPredicate(IntPredicate::Ne), Operand::read(counter), Operand::read(zero)];
        let again = self.emit(Opcode::ICmp, InstFlags::empty(), &[Ty::S1], &inputs);
        let (latch, exit) = (self.block, self.start_block());
        self.branch(latch, self.result(again, 0), header, exit);
        for ((&result, &first), &later) in carried.iter().zip(&initial).zip(&next) {
            self.phi(header, result, [(first, before), (later, latch)]);
        }
        // The values that go round may feed nothing else.
        next[..values.len()].iter().for_each(|&value| self.store_to_out(value));
    }
}
