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
mod pursue;
mod record;
mod rescue;
mod solve;
mod trace;
mod visits;
mod watch;

use std::collections::VecDeque;
use std::rc::Rc;

use dice::Dice;
use goals::{Aim, Goals};
use record::Recorder;
use rustc_hash::FxHashMap;
use solve::Solver;
use trace::Touch;
use visits::Visited;
use watch::{Seen, Watcher};

use crate::primitives::Op;
use crate::{Input, Machine, Outcome, Program, Read};

/// Why an input is to be run. The first kind is the most urgent.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Rescue,
    /// For a goal in a block that the pass changed.
    Focus,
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
    /// How many blocks of the original are in focus, and the places in `visited` of those that are there.
    focus_blocks: usize,
    visited_focus: Vec<usize>,
    /// The place in `visited` of the block that is nearest to the focus, after its distance.
    nearest: Option<(u8, usize)>,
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
    is_worth_following: bool,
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

    /// Whether an input is waiting that should meet a goal for the first time.
    pub fn has_leads(&self) -> bool {
        self.proposals[..=Purpose::NewBoundary as usize].iter().any(|queue| !queue.is_empty())
    }

    /// Whether the last run of the original makes new code worth watching on the same input.
    pub fn is_worth_following(&self) -> bool {
        self.is_worth_following
    }

    /// Prepares for an input that is not the search's own, and returns the fuel for it.
    pub fn expect_drawn(&mut self, program: &Program) -> u64 {
        self.purpose = None;
        fuel_after(program, self.shortest.unwrap_or(0))
    }

    /// Overwrites `input` with the one that is most worth a run, and returns the fuel for it.
    pub fn next(&mut self, program: &Program, input: &mut Input) -> Option<u64> {
        // Wandering about the focus takes turns with all but the most urgent goals.
        let is_urgent =
            self.proposals[..=Purpose::Focus as usize].iter().any(|queue| !queue.is_empty());
        let proposal = if !is_urgent && self.nearest.is_some() && self.dice.one_in(3) {
            self.proposals[Purpose::Wander as usize].pop_front()
        } else {
            self.most_urgent()
        };
        let proposal = proposal.or_else(|| self.revisit(program))?;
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
            let is_repeat = matches!(proposal.purpose, Purpose::Repeat | Purpose::Focus);
            if self.goals[aim].is_met_enough() || self.goals[aim].met > 0 && !is_repeat {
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
            let is_in_focus = seen.met.iter().any(|&aim| self.goals[aim].is_in_focus());
            self.is_worth_following = self.count_met(&seen) || is_in_focus && self.dice.one_in(2);
            self.touches.clone_from(&self.recorder.trace.touches);
            self.note_blocks(program, &input, &seen);
            self.pursue(program, &input, &seen, outcome.steps);
            if self.purpose == Some(Purpose::Revisit) {
                self.wander(program, &input);
            }
        } else {
            self.is_worth_following = false;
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
