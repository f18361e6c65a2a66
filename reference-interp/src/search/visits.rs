//! Keeps an input for each block that has been entered, and goes back to those that matter most: the
//! blocks that the pass changed, those on the way there, and those that have been run least.

use std::rc::Rc;

use mirdiff_mir::Block;

use super::goals::Aim;
use super::solve::Problem;
use super::watch::Seen;
use super::{Proposal, Purpose, Search, fuel_after, starts_block};
use crate::primitives::Op;
use crate::{Input, Program};

/// A block of the original that a compared run has entered.
pub(super) struct Visited {
    runs: usize,
    /// One of those runs, and its steps.
    input: Rc<Input>,
    steps: u64,
}

impl Search {
    /// How many blocks of the original a run has entered that ended within the rules.
    pub fn blocks_entered(&self) -> usize {
        self.visited.len()
    }

    /// Says how many jumps the blocks of either function are from one that the pass changed. The goals of
    /// the changed blocks come first, and are met more often.
    pub fn focus_on(&mut self, program: &Program, distances: &[(Block, u8)]) {
        let (side, ops) = (usize::from(!program.code.is_original), &program.code.ops);
        self.goals.make_room(side, ops.len());
        for &(block, distance) in distances {
            let start = program.block_starts[block] as usize;
            let Op::Enter { cost, .. } = ops[start] else { unreachable!("it starts a block") };
            (start..start + cost as usize)
                .for_each(|op| self.goals.set_distance(side, op, distance));
        }
        if program.code.is_original {
            self.focus_blocks = distances.iter().filter(|&&(_, distance)| distance == 0).count();
        }
    }

    /// Whether there are blocks in focus, and each has been entered.
    fn has_entered_focus(&self) -> bool {
        self.focus_blocks > 0 && self.visited_focus.len() == self.focus_blocks
    }

    /// Whether some block in focus has had few runs.
    pub fn wants_more_focus(&self) -> bool {
        const ENOUGH_RUNS: usize = 1024;
        self.visited_focus.len() < self.focus_blocks
            || self.visited_focus.iter().any(|&index| self.visited[index].runs < ENOUGH_RUNS)
    }

    /// Whether a goal is in the focus, or may lead there. Without a focus, all are.
    pub(super) fn is_on_the_way(&self, aim: Aim) -> bool {
        const DETOUR: u8 = 3;
        let Some((least, _)) = self.nearest else { return true };
        let furthest = if self.has_entered_focus() { 0 } else { least.saturating_add(DETOUR) };
        // With some of the focus entered, there is no telling the way to the rest.
        least == 0 && !self.has_entered_focus()
            || self.goals[aim].distance.is_some_and(|distance| distance <= furthest)
    }

    pub(super) fn note_blocks(&mut self, program: &Program, input: &Rc<Input>, seen: &Seen) {
        let steps = self.last_steps;
        for aim in seen.met.iter().filter(|aim| starts_block(program, **aim)) {
            let index = *self.visited_by_op.entry(aim.op).or_insert_with(|| {
                if self.goals[*aim].is_in_focus() {
                    self.visited_focus.push(self.visited.len());
                }
                if let Some(distance) = self.goals[*aim].distance
                    && self.nearest.is_none_or(|(least, _)| distance < least)
                {
                    self.nearest = Some((distance, self.visited.len()));
                }
                self.visited.push(Visited { runs: 0, input: input.clone(), steps });
                self.visited.len() - 1
            });
            let block = &mut self.visited[index];
            block.runs += 1;
            // Runs take turns to stand for a block, and short ones are preferred.
            if self.dice.one_in(if steps <= 2 * block.steps { 4 } else { 64 }) {
                (block.input, block.steps) = (input.clone(), steps);
            }
        }
    }

    /// An input for one of the blocks that have been run least.
    pub(super) fn revisit(&mut self, program: &Program) -> Option<Proposal> {
        let count = Some(self.visited.len()).filter(|&count| count > 0)?;
        let is_aimed = self.dice.one_in(2);
        let drawn = (0..4).map(|_| match (self.nearest, self.visited_focus.len()) {
            (_, entered @ 1..) if is_aimed => {
                &self.visited[self.visited_focus[self.dice.below(entered)]]
            }
            (Some((_, nearest)), _) if is_aimed => &self.visited[nearest],
            _ => &self.visited[self.dice.below(count)],
        });
        let Visited { input, steps, .. } = drawn.min_by_key(|block| block.runs)?;
        let fuel = fuel_after(program, *steps);
        Some(Proposal { input: input.clone(), fuel, purpose: Purpose::Revisit, aim: None })
    }

    /// Proposes inputs like that of the last run: with other values, and with one branch reversed.
    pub(super) fn wander(&mut self, program: &Program, input: &Input) {
        let fuel = fuel_after(program, self.last_steps);
        for _ in 0..4 {
            let (trace, layout) = (&self.recorder.trace, &program.layout);
            let index = self.dice.below(trace.guards.len().max(1));
            let is_branch = trace.guards.get(index).is_some_and(|guard| guard.branch.is_some());
            let reversal = is_branch.then(|| trace.reversal(index));
            let varied =
                self.solver.vary(&mut Problem { trace, input, layout, dice: &mut self.dice });
            let reversed = reversal.and_then(|wish| self.solve(program, input, wish));
            for input in varied.map(Rc::new).into_iter().chain(reversed) {
                self.propose(Purpose::Wander, None, input, fuel);
            }
        }
    }
}
