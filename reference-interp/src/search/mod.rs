//! Searches for inputs, where drawing them at random would not do.
//!
//! A run is [watched](watch): each value that depends on an argument, on memory or on a call's result
//! remembers how. Each comparison has *goals*: to hold, to fail, and to have its two sides equal or one
//! apart. For a goal that has not been met, the search works [backwards](invert) from the comparison to one
//! such value, and changes it. The run on that input is watched in turn, so guard after guard gives way.
//!
//! Working backwards is a guess, since one value may feed several things. It can't raise a false alarm:
//! all that comes of it is an input, on which both functions are then run.

mod invert;
mod watch;

use std::collections::VecDeque;
use std::rc::Rc;

use invert::{Graph, Leaf, Wish};
use watch::Watcher;

use crate::{Input, Machine, Outcome, Program, Read};

/// What may be wanted of one operation.
#[derive(Clone, Copy)]
enum Goal {
    Holds,
    Fails,
    OneBelow,
    Equal,
    OneAbove,
    /// Of an access: to touch what an earlier one did.
    Aliases,
    /// Of an access: to have the alignment that it claims.
    IsAligned,
}

const GOALS: usize = Goal::IsAligned as usize + 1;

/// The record of one goal.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// The runs that met it.
    met: u8,
    tried: u8,
    /// The last run that met it, and the last that tried for it, counting from 1.
    last_met: u32,
    last_tried: u32,
}

impl Progress {
    /// A wrong result at a boundary need not show in the first run that gets there.
    const ENOUGH: u8 = 3;
    const MOST_TRIES: u8 = 8;

    fn meet(&mut self, run: u32) {
        if std::mem::replace(&mut self.last_met, run) != run {
            self.met = self.met.saturating_add(1);
        }
    }

    fn is_open(self, run: u32) -> bool {
        self.met < Self::ENOUGH && self.tried < Self::MOST_TRIES && self.last_tried != run
    }
}

/// An input that has been run, and one change to it.
struct Proposal {
    base: Rc<Input>,
    leaf: Leaf,
    value: u64,
}

/// The search for one pair of functions.
#[derive(Default)]
pub struct Search {
    /// For the original and for new code: by operation, and by goal.
    progress: [Vec<[Progress; GOALS]>; 2],
    /// Those for goals that no run had met come first.
    proposals: [VecDeque<Proposal>; 2],
    runs: u32,
    graph: Graph,
    has_all_reads: bool,
}

impl Search {
    /// Overwrites `input` with one that should meet an open goal. Returns false if there is none.
    pub fn next(&mut self, input: &mut Input) -> bool {
        let [first, later] = &mut self.proposals;
        let Some(Proposal { base, leaf, value }) = first.pop_front().or_else(|| later.pop_front())
        else {
            return false;
        };
        input.clone_from(&base);
        match leaf {
            Leaf::Argument { index, shift } => {
                let argument = &mut input.args[index];
                *argument =
                    *argument & !(u128::from(u64::MAX) << shift) | u128::from(value) << shift;
            }
            Leaf::Read(read) => {
                input
                    .reads
                    .retain(|earlier| (earlier.from, earlier.bytes) != (read.from, read.bytes));
                input.reads.push(Read { value, ..read });
            }
        }
        true
    }

    /// As [`Machine::run`], and learns from the run.
    pub fn run<'m>(
        &mut self,
        machine: &'m mut Machine,
        program: &Program,
        input: &Input,
        fuel: u64,
    ) -> &'m Outcome {
        self.runs += 1;
        self.graph.clear();
        let progress = &mut self.progress[usize::from(!program.code.is_original)];
        progress.resize(program.code.ops.len(), Default::default());
        let mut watcher = Watcher::new(program, input, &mut self.graph, progress, self.runs);
        machine.run_watched(program, input, fuel, &mut watcher);

        self.has_all_reads = watcher.has_seen_all_reads();
        let (wishes, base) = (watcher.wishes, Rc::new(input.clone()));
        for Wish { node, value, care, is_first } in wishes {
            if let Some((leaf, value)) = self.graph.solve(node, value, care, self.runs)
                && program.layout.is_public(value)
            {
                let proposal = Proposal { base: base.clone(), leaf, value };
                self.proposals[usize::from(!is_first)].push_back(proposal);
            }
        }
        machine.outcome()
    }

    /// Whether [`Self::reads`] has all that the last run read.
    pub fn has_all_reads(&self) -> bool {
        self.has_all_reads
    }

    /// What the last run read from memory and from calls, in order.
    pub fn reads(&self) -> impl Iterator<Item = Read> + '_ {
        self.graph.reads()
    }
}
