//! Control flow, for every kind of code.
//!
//! Blocks are laid out in one of two ways, and both end them through [`Branches`]. With [`Nested`],
//! an `if`, a loop, a switch or an early exit is one more statement, and the code may be in SSA
//! form. With [`Graph`], any graph is drawn first and then filled, and variables are given defs
//! along its edges. Either way every loop counts down, so every function ends.

mod graph;
mod kills;
mod nested;
mod pool;
mod shape;

pub(crate) use graph::{Graph, GraphSwarm};
use mirdiff_mir::{Block, VReg};
pub(crate) use nested::{Kinds, Nested, NestingOdds};
pub(crate) use pool::Variable;

use crate::builder::{Builder, Code};

type Targets = smallvec::SmallVec<[Block; 4]>;

/// The instructions of control flow. Each hook appends to the current block, and adds no edges.
pub(crate) trait Branches: Code {
    type Condition: Copy;

    /// Draws whether to leave out a jump to the next block.
    fn falls_through(b: &mut Builder<'_, Self>) -> bool;
    fn jump(b: &mut Builder<'_, Self>, to: Block);
    /// A condition that is seldom undefined, and goes either way.
    fn condition(b: &mut Builder<'_, Self>) -> Self::Condition;
    /// Branches so as to reach the first target if `condition` holds, and the second if not.
    /// Returns the one that is still to be jumped to.
    fn branch(b: &mut Builder<'_, Self>, condition: Self::Condition, targets: [Block; 2]) -> Block;
    /// A value that [`Self::switch`] can take.
    fn switch_index(b: &mut Builder<'_, Self>) -> VReg;
    /// Jumps through a table that has each of two to four `targets`.
    fn switch(b: &mut Builder<'_, Self>, index: VReg, targets: &[Block]);
    /// A small number of trips, in a register that no statement will overwrite.
    fn counter(b: &mut Builder<'_, Self>) -> VReg;
    /// Subtracts one, in place unless the code is in SSA form. Returns the new count, and the
    /// condition for another trip.
    fn count_down(b: &mut Builder<'_, Self>, counter: VReg) -> (VReg, Self::Condition);
}

impl<C: Branches> Builder<'_, C> {
    /// Makes a new block the current one, and the last in the layout.
    pub fn start_block(&mut self) -> Block {
        self.block = self.function.add_block();
        self.block
    }

    /// Appends to `block` for as long as `append` runs.
    fn within<T>(&mut self, block: Block, append: impl FnOnce(&mut Self) -> T) -> T {
        let current = std::mem::replace(&mut self.block, block);
        let result = append(self);
        self.block = current;
        result
    }

    fn add_edges(&mut self, from: Block, targets: &[Block]) {
        for &target in targets {
            self.function.add_edge(from, target);
        }
    }

    /// Ends `from` with a jump, or now and then by falling through if that leads to the same block.
    pub fn jump(&mut self, from: Block, to: Block) {
        self.function.add_edge(from, to);
        if self.function.next_block(from) != Some(to) || !C::falls_through(self) {
            self.within(from, |b| C::jump(b, to));
        }
    }

    /// Ends `from` by going to the first target if `condition` holds, and else to the second.
    pub fn branch(&mut self, from: Block, condition: C::Condition, targets: [Block; 2]) {
        self.add_edges(from, &targets);
        let other = self.within(from, |b| C::branch(b, condition, targets));
        self.jump(from, other);
    }

    fn switch(&mut self, from: Block, index: VReg, targets: &[Block]) {
        debug_assert!((2..=4).contains(&targets.len()));
        self.add_edges(from, targets);
        self.within(from, |b| C::switch(b, index, targets));
    }
}
