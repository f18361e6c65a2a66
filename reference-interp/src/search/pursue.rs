//! Turns what a run has shown into further inputs.

use std::rc::Rc;

use super::goals::{Aim, Goal};
use super::solve::Problem;
use super::watch::{self, Seen};
use super::{Proposal, Purpose, Search, fuel_after, rescue, starts_block, trace};
use crate::primitives::Op;
use crate::{Halt, Input, Machine, Program};

impl Search {
    pub(super) fn solve(
        &mut self,
        program: &Program,
        input: &Input,
        wish: trace::Wish,
    ) -> Option<Rc<Input>> {
        let (trace, layout) = (&self.recorder.trace, &program.layout);
        let mut problem = Problem { trace, input, layout, dice: &mut self.dice };
        self.solver.solve(&mut problem, wish).map(Rc::new)
    }

    pub(super) fn propose(
        &mut self,
        purpose: Purpose,
        aim: Option<Aim>,
        input: Rc<Input>,
        fuel: u64,
    ) {
        if let Some(aim) = aim {
            self.goals[aim].is_pending = true;
        }
        self.proposals[purpose as usize].push_back(Proposal { input, fuel, purpose, aim });
    }

    /// Proposes inputs for the wishes of a run that took `steps`.
    pub(super) fn pursue(&mut self, program: &Program, input: &Input, seen: &Seen, steps: u64) {
        let has_passed_focus = seen.met.iter().any(|&aim| self.goals[aim].is_in_focus());
        for &(aim, wish) in &seen.wishes {
            let is_branch =
                matches!(program.code.ops[aim.op], Op::JumpIf { .. } | Op::Enter { .. });
            // What goes wrong in the focus may show only further on.
            let leads_on = is_branch && has_passed_focus && self.goals[aim].met == 0;
            if !leads_on && !self.is_on_the_way(aim) && !self.dice.one_in(8) {
                continue;
            }
            let progress = &mut self.goals[aim];
            let purpose = match aim.goal {
                Goal::Aliases | Goal::IsMisaligned => Purpose::Repeat,
                _ if progress.is_in_focus() => Purpose::Focus,
                _ if progress.met > 0 => Purpose::Repeat,
                _ if is_branch => Purpose::NewPath,
                _ => Purpose::NewBoundary,
            };
            progress.tried = progress.tried.saturating_add(1);
            if let Some(input) = self.solve(program, input, wish) {
                self.propose(purpose, Some(aim), input, fuel_after(program, steps));
            }
        }
    }

    /// A pass may reorder two accesses only if they can't touch the same bytes. So they are made to.
    pub(super) fn pursue_reordered(&mut self, program: &Program, input: &Input) {
        for (later, earlier) in watch::reordered(&self.touches, &self.recorder.trace) {
            let aim = Aim { side: 1, op: later.op, goal: Goal::AliasesPassed };
            let (first, second) =
                if self.dice.one_in(2) { (later, earlier) } else { (earlier, later) };
            if self.goals[aim].is_due(aim.goal, self.runs, &mut self.dice)
                && let Some(wish) = watch::meeting(program, first, second)
            {
                self.goals[aim].tried += 1;
                let wish = trace::Wish { guards: later.guards, ..wish };
                if let Some(input) = self.solve(program, input, wish) {
                    let fuel = fuel_after(program, self.last_steps);
                    self.propose(Purpose::Focus, Some(aim), input, fuel);
                }
            }
        }
    }

    pub(super) fn rescue(
        &mut self,
        machine: &Machine,
        program: &Program,
        input: &Rc<Input>,
        seen: &Seen,
        fuel: u64,
    ) {
        const MOST_RESCUES: u8 = 48;
        // The count of rescues is kept with the block's other goal, which it has no use for.
        let is_new = |aim: &&Aim| starts_block(program, **aim) && self.goals[**aim].met == 0;
        let new_block = seen.met.iter().rfind(is_new).copied();
        if let Some(block) = new_block {
            let rescues = &mut self.goals[Aim { goal: Goal::Fails, ..block }].tried;
            if *rescues < MOST_RESCUES {
                *rescues += 1;
                let solved = (0..3).find_map(|_| {
                    let wish =
                        rescue::remedy(machine, program, &self.recorder, seen, &mut self.dice)?;
                    self.solve(program, input, wish)
                });
                if let Some(input) = solved {
                    self.propose(Purpose::Rescue, Some(block), input, fuel);
                }
            }
        }
        // What no run has reached may lie behind a long loop.
        if machine.outcome().halt == Halt::OutOfFuel
            && fuel < Self::LONG_RUN
            && let Some(aim) = new_block.or(seen.untaken.last().copied())
            && self.proposals[Purpose::MoreFuel as usize].len() < 4
        {
            let fuel = Self::LONG_RUN.min(16 * fuel);
            let proposal =
                Proposal { input: input.clone(), fuel, purpose: Purpose::MoreFuel, aim: Some(aim) };
            self.proposals[Purpose::MoreFuel as usize].push_front(proposal);
        }
    }
}
