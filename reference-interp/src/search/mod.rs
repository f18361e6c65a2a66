//! Searches for inputs, where drawing them at random would not do.
//!
//! A run is [recorded](record): each value that depends on an argument, on memory or on a call's result
//! remembers how. Each branch, comparison and access has [goals]. For one that has not been met, the
//! [solver](solve) changes the input so that the run should get as far again, and meet it. The run on that
//! input is watched in turn, so guard after guard gives way. A run that enters a new block but can't be
//! compared is [rescued](rescue). With no goal left to try, the search wanders: it goes back to the blocks
//! that have been run least, with other values and by other paths.
//!
//! The solver only guesses. It can't raise a false alarm: all that comes of it is an input, on which both
//! functions are then run.

mod dice;
mod goals;
mod invert;
mod record;
mod rescue;
mod solve;
mod trace;
mod watch;

use std::collections::VecDeque;
use std::rc::Rc;

use dice::Dice;
use goals::{Aim, Goal, Goals, Progress};
use record::Recorder;
use rustc_hash::FxHashMap;
use solve::{Problem, Solver};
use trace::Touch;
use watch::{Seen, Watcher};

use crate::primitives::Op;
use crate::{Halt, Input, Machine, Outcome, Program, Read};

/// Why an input is to be run. The first kind is the most urgent.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Rescue,
    NewPath,
    MoreFuel,
    NewBoundary,
    Repeat,
    /// To start wandering from.
    Revisit,
    Wander,
}

const PURPOSES: usize = Purpose::Wander as usize + 1;

struct Proposal {
    input: Rc<Input>,
    fuel: u64,
    purpose: Purpose,
    aim: Option<Aim>,
}

/// A block of the original that a compared run has entered.
struct Visited {
    runs: usize,
    /// One of those runs, and its steps.
    input: Rc<Input>,
    steps: u64,
}

/// The search for one pair of functions.
#[derive(Default)]
pub struct Search {
    goals: Goals,
    recorder: Recorder,
    solver: Solver,
    dice: Dice,
    /// By purpose.
    proposals: [VecDeque<Proposal>; PURPOSES],
    /// That of the input in hand, unless it was drawn.
    purpose: Option<Purpose>,
    visited: Vec<Visited>,
    /// From the operation that starts a block to its place in `visited`.
    visited_by_op: FxHashMap<usize, usize>,
    /// The accesses of the last run of the original.
    touches: Vec<Touch>,
    /// The steps of the shortest run that was compared, and of the last.
    shortest: Option<u64>,
    last_steps: u64,
    runs: u32,
    watched_operations: u64,
    /// The fuel that runs have been given again after they ran out.
    refills: u64,
    has_all_reads: bool,
    has_met_new_goal: bool,
}

impl Search {
    /// The most fuel that one run gets.
    pub const LONG_RUN: u64 = 4_000_000;

    pub fn new(seed: u64) -> Self {
        Self { dice: Dice::new(seed), ..Self::default() }
    }

    /// The time that the search has added to its runs, in steps that take as long.
    pub fn cost(&self) -> u64 {
        3 * self.watched_operations + self.solver.work / 2
    }

    /// How many blocks of the original a run has entered that ended within the rules.
    pub fn blocks_entered(&self) -> usize {
        self.visited.len()
    }

    /// Whether an input is waiting that should meet a goal for the first time.
    pub fn has_leads(&self) -> bool {
        self.proposals[..=Purpose::NewBoundary as usize].iter().any(|queue| !queue.is_empty())
    }

    /// Whether the last run of the original did something new, so that new code is worth watching too.
    pub fn has_met_new_goal(&self) -> bool {
        self.has_met_new_goal
    }

    /// Prepares for an input that is not the search's own, and returns the fuel for it.
    pub fn expect_drawn(&mut self, program: &Program) -> u64 {
        self.purpose = None;
        fuel_after(program, self.shortest.unwrap_or(0))
    }

    /// Overwrites `input` with the one that is most worth a run, and returns the fuel for it.
    pub fn next(&mut self, program: &Program, input: &mut Input) -> Option<u64> {
        let proposal = self.most_urgent().or_else(|| self.revisit(program))?;
        input.clone_from(&proposal.input);
        self.purpose = Some(proposal.purpose);
        Some(proposal.fuel)
    }

    fn most_urgent(&mut self) -> Option<Proposal> {
        const MOST_REFILLS: u64 = 3 * Search::LONG_RUN;
        loop {
            let proposal = self.proposals.iter_mut().find_map(VecDeque::pop_front)?;
            let Some(aim) = proposal.aim else { return Some(proposal) };
            self.goals[aim].is_pending = false;
            let enough = if proposal.purpose == Purpose::Repeat { Progress::ENOUGH } else { 1 };
            if self.goals[aim].met >= enough {
                continue;
            }
            if proposal.purpose == Purpose::MoreFuel {
                if self.refills + proposal.fuel > MOST_REFILLS {
                    continue;
                }
                self.refills += proposal.fuel;
            }
            return Some(proposal);
        }
    }

    /// An input for one of the blocks that have been run least.
    fn revisit(&mut self, program: &Program) -> Option<Proposal> {
        let count = Some(self.visited.len()).filter(|&count| count > 0)?;
        let drawn = (0..4).map(|_| &self.visited[self.dice.below(count)]);
        let Visited { input, steps, .. } = drawn.min_by_key(|block| block.runs)?;
        let fuel = fuel_after(program, *steps);
        Some(Proposal { input: input.clone(), fuel, purpose: Purpose::Revisit, aim: None })
    }

    /// As [`Machine::run`], and learns from the run. New code must follow the original on the same input.
    pub fn run<'m>(
        &mut self,
        machine: &'m mut Machine,
        program: &Program,
        input: &Input,
        fuel: u64,
    ) -> &'m Outcome {
        let seen = self.watch(machine, program, input, fuel);
        let (input, outcome) = (Rc::new(input.clone()), machine.outcome());
        if !program.code.is_original {
            self.count_met(&seen);
            self.pursue(program, &input, &seen, self.last_steps);
            self.pursue_reordered(program, &input);
        } else if outcome.is_conclusive() {
            self.last_steps = outcome.steps;
            self.shortest = Some(self.shortest.map_or(outcome.steps, |old| old.min(outcome.steps)));
            self.has_met_new_goal = self.count_met(&seen);
            self.touches.clone_from(&self.recorder.trace.touches);
            self.note_blocks(program, &input, &seen);
            self.pursue(program, &input, &seen, outcome.steps);
            if self.purpose == Some(Purpose::Revisit) {
                self.wander(program, &input);
            }
        } else {
            self.has_met_new_goal = false;
            self.rescue(machine, program, &input, &seen, fuel);
            // A branch that is never taken may be the only way to an end.
            if self.visited.is_empty() || self.dice.one_in(4) {
                self.pursue(program, &input, &seen, 0);
            }
        }
        machine.outcome()
    }

    fn watch(
        &mut self,
        machine: &mut Machine,
        program: &Program,
        input: &Input,
        fuel: u64,
    ) -> Seen {
        self.runs += 1;
        self.recorder.start(program, input);
        self.goals.make_room(usize::from(!program.code.is_original), program.code.ops.len());
        let Self { recorder, goals, dice, .. } = self;
        let mut watcher =
            Watcher { program, recorder, goals, dice, run: self.runs, seen: Seen::default() };
        machine.run_watched(program, input, fuel, &mut watcher);
        let seen = watcher.seen;
        self.watched_operations += seen.operations;
        self.has_all_reads = !seen.is_cut_short && !self.recorder.has_read_unseen;
        seen
    }

    /// Returns whether any goal was met for the first time.
    fn count_met(&mut self, seen: &Seen) -> bool {
        let mut is_new = false;
        for &aim in &seen.met {
            is_new |= self.goals[aim].met == 0;
            self.goals[aim].met = self.goals[aim].met.saturating_add(1);
        }
        is_new
    }

    fn note_blocks(&mut self, program: &Program, input: &Rc<Input>, seen: &Seen) {
        let steps = self.last_steps;
        for aim in seen.met.iter().filter(|aim| starts_block(program, **aim)) {
            let index = *self.visited_by_op.entry(aim.op).or_insert_with(|| {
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

    fn solve(&mut self, program: &Program, input: &Input, wish: trace::Wish) -> Option<Rc<Input>> {
        let (trace, layout) = (&self.recorder.trace, &program.layout);
        let mut problem = Problem { trace, input, layout, dice: &mut self.dice };
        self.solver.solve(&mut problem, wish).map(Rc::new)
    }

    fn propose(&mut self, purpose: Purpose, aim: Option<Aim>, input: Rc<Input>, fuel: u64) {
        if let Some(aim) = aim {
            self.goals[aim].is_pending = true;
        }
        self.proposals[purpose as usize].push_back(Proposal { input, fuel, purpose, aim });
    }

    /// Proposes inputs for the wishes of a run that took `steps`.
    fn pursue(&mut self, program: &Program, input: &Input, seen: &Seen, steps: u64) {
        for &(aim, wish) in &seen.wishes {
            let progress = &mut self.goals[aim];
            let is_branch =
                matches!(program.code.ops[aim.op], Op::JumpIf { .. } | Op::Enter { .. });
            let purpose = match aim.goal {
                _ if progress.met > 0 => Purpose::Repeat,
                _ if is_branch => Purpose::NewPath,
                Goal::Aliases | Goal::IsMisaligned => Purpose::Repeat,
                _ => Purpose::NewBoundary,
            };
            progress.tried = progress.tried.saturating_add(1);
            if let Some(input) = self.solve(program, input, wish) {
                self.propose(purpose, Some(aim), input, fuel_after(program, steps));
            }
        }
    }

    /// A pass may reorder two accesses only if they can't touch the same bytes. So they are made to.
    fn pursue_reordered(&mut self, program: &Program, input: &Input) {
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
                    self.propose(Purpose::NewBoundary, Some(aim), input, fuel);
                }
            }
        }
    }

    fn rescue(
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

    /// Proposes inputs like that of the last run: with other values, and with one branch reversed.
    fn wander(&mut self, program: &Program, input: &Input) {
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

    /// Whether [`Self::reads`] has all that the last run read.
    pub fn has_all_reads(&self) -> bool {
        self.has_all_reads
    }

    /// What the last run read from memory and from calls, in order.
    pub fn reads(&self) -> impl Iterator<Item = Read> + '_ {
        self.recorder.trace.reads()
    }
}

fn starts_block(program: &Program, aim: Aim) -> bool {
    matches!(program.code.ops[aim.op], Op::Enter { .. })
}

/// The fuel for an input like one that took `steps`. A loop that an input has made long is not worth more.
fn fuel_after(program: &Program, steps: u64) -> u64 {
    2_000 + 2 * (program.size() + steps)
}
