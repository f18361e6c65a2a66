//! Fills the blocks of a drawn graph, and carries the pool of variables along its edges.
//!
//! Blocks are filled in layout order. One starts with the variables that all its earlier
//! predecessors have. Where a path lacks one, it may be given a def there, much as PHI elimination
//! would; on a back edge it must be.

use cranelift_entity::SecondaryMap;
use mirdiff_mir::{Block, Stage, VReg};
use smallvec::SmallVec;

use super::{Branches, Variable, shape};
use crate::Choose;
use crate::builder::Builder;

/// The part of a swarm that shapes the graph and the pool.
pub(crate) struct GraphSwarm {
    pub blocks: usize,
    /// The weight of back edges, against 12 for the rest.
    pub loops: u8,
    /// The most statements in a block.
    pub length: u32,
    /// The number of variables beyond which old ones are forgotten.
    pub pool_size: usize,
    /// The chance, in sixteenths, that a variable is stored at an exit though something has read it.
    pub pressure: u8,
    pub marks_kills: bool,
}

pub(crate) trait Graph: Branches<Variable = Variable> {
    fn graph_swarm<'s>(b: &'s Builder<'_, Self>) -> &'s GraphSwarm;
    /// The registers outside the pool that live through the whole function, the counter among them.
    fn pinned<'s>(b: &'s Builder<'_, Self>) -> &'s [VReg];
    /// Starts the current block. `condition` is what its only predecessor branched on, if so.
    fn enter(b: &mut Builder<'_, Self>, condition: Option<Self::Condition>);
    /// Computes what the next condition will test, and keeps it live while `between` appends.
    fn test_early(b: &mut Builder<'_, Self>, between: impl FnOnce(&mut Builder<'_, Self>));
    /// Now and then forks in a way that only this target has. Returns whether it did.
    fn special_fork(b: &mut Builder<'_, Self>, targets: &[Block]) -> bool;
    /// Defines `wanted` by a copy or a constant, with at least its defined lanes if `must_match`.
    fn supply(b: &mut Builder<'_, Self>, wanted: Variable, must_match: bool);
    /// Stores all of `variable` in `@out`, without disturbing a condition.
    fn store(b: &mut Builder<'_, Self>, variable: Variable);
    /// Ends the function on this path.
    fn leave(b: &mut Builder<'_, Self>);
}

type Entries<C> = SecondaryMap<Block, Entry<<C as Branches>::Condition>>;

/// What a block starts with.
#[derive(Clone)]
struct Entry<Condition> {
    /// Unset until some edge leads here.
    pool: Option<Vec<Variable>>,
    edges: u32,
    condition: Option<Condition>,
}

impl<C: Graph> Builder<'_, C> {
    /// Completes the function, of which the current block is the entry.
    pub fn fill_graph(&mut self) {
        debug_assert!(self.recipe.stage >= Stage::NonSsa);
        let &GraphSwarm { blocks: count, loops, length, marks_kills, .. } = C::graph_swarm(self);
        let mut blocks: SmallVec<[Block; 12]> = smallvec::smallvec![self.block];
        blocks.extend((1..count).map(|_| self.function.add_block()));
        let successors = shape::draw(&mut self.source, &blocks, loops);
        let mut entries =
            SecondaryMap::with_default(Entry { pool: None, edges: 0, condition: None });
        let mut has_loop = false;
        for (&block, targets) in blocks.iter().zip(&successors) {
            for &target in targets {
                entries[target].edges += 1;
                has_loop |= target <= block;
            }
        }
        let counter = has_loop.then(|| C::counter(self));

        for (&block, targets) in blocks.iter().zip(&successors) {
            if let Some(pool) = &entries[block].pool {
                self.block = block;
                self.scope.clone_from(pool);
                C::enter(self, entries[block].condition);
            }
            debug_assert!(self.block == block, "an earlier block leads to each");
            self.some_statements(if count == 1 { length / 2..=length } else { 0..=length });
            let is_fork = targets.len() > 1 && targets[1] > block;
            if is_fork && self.source.one_in(2) {
                C::test_early(self, |b| b.prepare_edges(targets, &entries));
            } else {
                self.prepare_edges(targets, &entries);
            }
            let condition = self.end_block(targets, counter);
            for &target in targets.iter().filter(|&&target| target > block) {
                self.pass_on(&mut entries[target], condition);
            }
            if marks_kills {
                self.mark_kills();
            }
        }
    }

    /// Brings the pool into line with what each of `targets` has from other edges.
    fn prepare_edges(&mut self, targets: &[Block], entries: &Entries<C>) {
        self.add_edges(self.block, targets);
        self.retire_surplus();
        for &target in targets {
            let Some(wanted) = &entries[target].pool else { continue };
            // A block that is already filled relies on its variables. Any other can do without.
            let is_filled = target <= self.block;
            for &variable in wanted {
                let is_needed = match self.variable(variable.reg) {
                    Some(own) => is_filled && !own.defined.contains(variable.defined),
                    None => {
                        is_filled || self.source.chance(if variable.is_unread { 14 } else { 4 })
                    }
                };
                if is_needed {
                    C::supply(self, variable, is_filled);
                }
            }
            if !is_filled {
                for index in 0..self.scope.len() {
                    let own = self.scope[index];
                    if own.is_unread && wanted.iter().all(|kept| kept.reg != own.reg) {
                        self.retire(own, 0);
                    }
                }
            }
        }
    }

    /// Returns the condition, if the block ends with a forward branch on one.
    fn end_block(&mut self, targets: &[Block], counter: Option<VReg>) -> Option<C::Condition> {
        let block = self.block;
        match *targets {
            [] => C::leave(self),
            [target] => self.jump(block, target),
            [out, back] if back <= block => {
                let (_, again) = C::count_down(self, counter.expect("a loop has a counter"));
                self.branch(block, again, [back, out]);
            }
            _ if C::special_fork(self, targets) => {}
            [first, second] if !self.source.one_in(12) => {
                let condition = C::condition(self);
                self.branch(block, condition, [second, first]);
                return Some(condition);
            }
            _ => {
                let index = C::switch_index(self);
                self.switch(block, index, targets);
            }
        }
        None
    }

    /// Keeps, at the start of a later block, only what holds on the edge from this one too.
    fn pass_on(&self, entry: &mut Entry<C::Condition>, condition: Option<C::Condition>) {
        if entry.edges == 1 {
            entry.condition = condition;
        }
        match &mut entry.pool {
            None => entry.pool = Some(self.scope.clone()),
            Some(pool) => pool.retain_mut(|known| {
                let Some(own) = self.variable(known.reg) else { return false };
                known.defined &= own.defined;
                known.is_unread |= own.is_unread;
                true
            }),
        }
    }
}
