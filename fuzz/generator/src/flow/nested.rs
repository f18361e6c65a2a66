//! `if`, loops, switches and early exits as statements.
//!
//! They nest, so the scope is a stack, and a variable in it has a def on every path. Values from
//! different paths meet in a PHI or, after SSA form, in the copies that a PHI leaves behind.

use std::ops::RangeInclusive;

use mirdiff_mir::{Block, Opcode, Operand, Position, Stage, VReg, VRegData};
use smallvec::SmallVec;

use super::{Branches, Targets};
use crate::Choose;
use crate::builder::Builder;
use crate::convention::Values;

pub(crate) type Kinds<C> = SmallVec<[<C as Nested>::Kind; 2]>;

/// A value that reaches a join, and the block that it comes from.
type Incoming = (VReg, Block);

pub(crate) struct NestingOdds {
    /// The number of statements in an arm, and in the body of a loop.
    pub arm: RangeInclusive<u32>,
    pub body: RangeInclusive<u32>,
    /// The chance, in sixteenths, that a loop's own variables end with its body.
    pub closed_body: u8,
    /// That there are statements after the second entry of a loop.
    pub busy_latch: u8,
    /// That a switch can skip all its arms.
    pub skipped_switch: u8,
}

pub(crate) trait Nested: Branches {
    /// What a value is asked for by, such as its type.
    type Kind: Copy;
    const ODDS: NestingOdds;

    /// Draws the kinds of the values that will meet where some paths do.
    fn joined_kinds(b: &mut Builder<'_, Self>) -> Kinds<Self>;
    /// Finds or makes a value.
    fn value(b: &mut Builder<'_, Self>, kind: Self::Kind, may_be_constant: bool) -> VReg;
    fn copy(b: &mut Builder<'_, Self>, to: VReg, from: VReg);
    /// Brings into scope a register that holds one of `sources`, or any value if there are none.
    fn adopt(b: &mut Builder<'_, Self>, reg: VReg, sources: &[Incoming]);
    /// The values of `scope[first..]` that would be dead if they were forgotten now.
    fn unread(b: &mut Builder<'_, Self>, first: usize) -> Values;
    /// Stores `values` in `@out`.
    fn store(b: &mut Builder<'_, Self>, values: &[VReg]);
    /// Appends a statement and ends the function. The scope is restored afterwards.
    fn exit_early(b: &mut Builder<'_, Self>);
}

impl<C: Nested> Builder<'_, C> {
    /// `weight`, if [`Self::control`] may be drawn. Every level multiplies the steps of a run.
    pub fn control_weight(&self, weight: u8) -> u8 {
        if self.nesting < 2 { weight } else { 0 }
    }

    pub fn control(&mut self) {
        self.nesting += 1;
        match self.source.below(16) {
            0..=7 => self.choice(),
            8..=12 => self.counted_loop(),
            13 => self.early_exit(),
            _ => self.multiway_choice(),
        }
        self.nesting -= 1;
    }

    fn is_ssa(&self) -> bool {
        self.recipe.stage <= Stage::Ssa
    }

    fn values_of(&mut self, kinds: &[C::Kind]) -> Values {
        kinds.iter().map(|&kind| C::value(self, kind, true)).collect()
    }

    /// Forgets the variables from `outer` on, after storing those that would be dead.
    pub fn close_scope(&mut self, outer: usize, kept: &[VReg]) {
        let mut dead = C::unread(self, outer);
        dead.retain(|value| !kept.contains(value));
        C::store(self, &dead);
        self.scope.truncate(outer);
    }

    /// A new variable like `model`, which [`Self::merge`] must then define.
    fn declare_like(&mut self, model: VReg, sources: &[Incoming]) -> VReg {
        // A typed value has a class only where the convention demands one.
        let data = self.function.vreg(model);
        let reg = self.function.add_vreg(data.ty.map_or(data, VRegData::from));
        C::adopt(self, reg, sources);
        reg
    }

    /// Makes `result` hold, at the start of `block`, the value from the path that was taken.
    /// Assumes that the blocks it comes from have no terminators yet.
    fn merge(&mut self, block: Block, result: VReg, incoming: &[Incoming]) {
        debug_assert!(
            incoming.iter().all(|&(_, from)| self.function.successors(from).count() == 0)
        );
        if self.is_ssa() {
            let mut operands: SmallVec<[_; 9]> = smallvec::smallvec![Operand::def(result)];
            for &(value, from) in incoming {
                operands.extend([Operand::read(value), Operand::Block(from)]);
            }
            self.function.insert(Position::Start(block), Opcode::Phi, &operands);
        } else {
            for &(value, from) in incoming {
                self.within(from, |b| C::copy(b, result, value));
            }
        }
    }

    /// A new variable for values that meet at the start of the current block.
    pub fn join(&mut self, incoming: &[Incoming]) -> VReg {
        let result = self.declare_like(incoming[0].0, incoming);
        self.merge(self.block, result, incoming);
        result
    }

    /// Fills `count` arms and starts the block where they meet. `skipping` has the values for a path
    /// that goes round them all, if there is one. Returns where each path starts.
    fn arms(&mut self, count: u32, kinds: &[C::Kind], skipping: Option<Values>) -> Targets {
        let (head, outer) = (self.block, self.scope.len());
        let (mut starts, mut paths) = (Targets::new(), SmallVec::<[_; 4]>::new());
        for _ in 0..count {
            starts.push(self.start_block());
            self.some_statements(C::ODDS.arm);
            let values = self.values_of(kinds);
            self.close_scope(outer, &values);
            paths.push((values, self.block));
        }
        let join = self.start_block();
        if let Some(values) = skipping {
            starts.push(join);
            paths.push((values, head));
        }
        for index in 0..kinds.len() {
            let incoming = paths.iter().map(|(values, from)| (values[index], *from));
            self.join(&incoming.collect::<SmallVec<[_; 4]>>());
        }
        for &(_, end) in &paths[..count as usize] {
            self.jump(end, join);
        }
        starts
    }

    /// An `if`, with or without an `else`.
    fn choice(&mut self) {
        let (kinds, has_else) = (C::joined_kinds(self), self.source.one_in(2));
        let (count, skipping) =
            if has_else { (2, None) } else { (1, Some(self.values_of(&kinds))) };
        let (condition, head) = (C::condition(self), self.block);
        let starts = self.arms(count, &kinds, skipping);
        let taken = self.source.below(2);
        self.branch(head, condition, [starts[taken], starts[1 - taken]]);
    }

    fn multiway_choice(&mut self) {
        let kinds = C::joined_kinds(self);
        let skipping = self.source.chance(C::ODDS.skipped_switch).then(|| self.values_of(&kinds));
        let (index, head, count) = (C::switch_index(self), self.block, self.source.range(2, 3));
        let starts = self.arms(count, &kinds, skipping);
        self.switch(head, index, &starts);
    }

    fn early_exit(&mut self) {
        let (condition, head, scope) = (C::condition(self), self.block, self.scope.clone());
        let exit = self.start_block();
        C::exit_early(self);
        self.scope = scope;
        let rest = self.start_block();
        self.branch(head, condition, [exit, rest]);
    }

    /// A loop of a few trips. Sometimes it has a second entry, and so is irreducible.
    fn counted_loop(&mut self) {
        let kinds = C::joined_kinds(self);
        let (initial, trips) = (self.values_of(&kinds), C::counter(self));
        let second_entry = self.source.one_in(6).then(|| C::condition(self));
        let (before, outer, header) = (self.block, self.scope.len(), self.start_block());

        let carried: Values = initial.iter().map(|&value| self.declare_like(value, &[])).collect();
        let counter =
            if self.is_ssa() { self.declare_like(trips, &[(trips, before)]) } else { trips };
        self.some_statements(C::ODDS.body);
        let mut next: Values = kinds.iter().map(|&kind| C::value(self, kind, false)).collect();
        if second_entry.is_some() || self.source.chance(C::ODDS.closed_body) {
            self.close_scope(outer, &next);
        }

        let (body_end, mut count) = (self.block, counter);
        let second_entry = second_entry.map(|condition| (condition, self.start_block()));
        if let Some((_, entry)) = second_entry {
            for (value, &first) in next.iter_mut().zip(&initial) {
                *value = self.join(&[(*value, body_end), (first, before)]);
            }
            if self.is_ssa() {
                count = self.join(&[(counter, body_end), (trips, before)]);
            }
            self.jump(body_end, entry);
            if self.source.chance(C::ODDS.busy_latch) {
                self.some_statements(C::ODDS.arm);
                self.close_scope(outer, &next);
            }
        }

        let (count, again) = C::count_down(self, count);
        let (latch, exit) = (self.block, self.start_block());
        for ((&result, &first), &later) in carried.iter().zip(&initial).zip(&next) {
            self.merge(header, result, &[(first, before), (later, latch)]);
        }
        if self.is_ssa() {
            self.merge(header, counter, &[(trips, before), (count, latch)]);
        }
        match second_entry {
            Some((condition, entry)) => self.branch(before, condition, [entry, header]),
            None => self.jump(before, header),
        }
        self.branch(latch, again, [header, exit]);
        // The values that go round may feed nothing else.
        C::store(self, &next);
    }
}
