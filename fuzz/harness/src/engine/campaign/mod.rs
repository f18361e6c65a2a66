//! A fuzzing run: many generated cases, over several subjects and threads, until time is up.
//!
//! Work comes in numbered *units*, each a run of cases for one lane. A case depends only on the
//! seed and its number, and new causes are claimed in the order of units. So the same seed and
//! number of cases give the same counts and findings on any number of threads.

mod budget;
mod causes;
mod intake;
mod turns;
mod worker;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use budget::Allowance;
pub use budget::Budget;
use causes::Causes;
use mirdiff_interp::Program;
use mirdiff_mir::Target;
use turns::Turns;
use worker::Worker;

use crate::{
    Case, Corpus, Error, Finding, Known, Profile, Result, Subject, Tally, Verdict, interrupt,
};

/// A subject, on one target.
pub struct Lane {
    pub subject: Box<dyn Subject>,
    pub target: Target,
}

impl Lane {
    pub fn profile(&self) -> Profile {
        let options_of = self.subject.role().built_in;
        Profile { recipe: self.subject.recipe(self.target), options_of }
    }

    fn case(&self, seed: u64, number: u64) -> Case {
        let mut case = self.profile().case(seed, number);
        if self.subject.takes_big_endian()
            && case.input_seed.is_multiple_of(8)
            && self.target.big_endian_triple().is_some()
        {
            let little = case.function.context.clone();
            Arc::make_mut(&mut case.function.context).big_endian = true;
            // The function may have no meaning in that order.
            if Program::original(&case.function).is_err() {
                case.function.context = little;
            }
        }
        case
    }
}

/// One of `count` disjoint parts of the cases. The first has index 0.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

pub struct Campaign {
    pub lanes: Vec<Lane>,
    pub budget: Budget,
    pub seed: u64,
    pub shard: Shard,
    pub jobs: usize,
    pub corpus: Corpus,
    /// Findings that don't count as new.
    pub known: Known,
    /// Stop at the first new finding.
    pub fail_fast: bool,
}

/// A finding, as a run reports it.
pub struct Report {
    pub finding: Finding,
    /// Where it is, and the command that shows it again. An error if it could not be saved.
    pub saved: Result<(PathBuf, String), String>,
    /// When its cause was first seen.
    pub seen_after: Duration,
    pub is_known: bool,
}

/// Told of a run's progress, from any thread.
pub trait Observer: Sync {
    /// So many more functions have been tried.
    fn progress(&self, _functions: u64, _findings: usize) {}

    /// Called once for each signature, when the finding is on disk.
    fn finding(&self, _report: &Report) {}

    /// A function was unsupported or rejected.
    fn skipped(&self, _verdict: &Verdict, _lane: &Lane, _case: u64) {}
}

/// Observes nothing.
impl Observer for () {}

#[derive(Default)]
pub struct Summary {
    pub tally: Tally,
    /// One for each signature, in order of signature.
    pub reports: Vec<Report>,
    pub elapsed: Duration,
    /// What ended the run early. The rest of the summary still holds.
    pub error: Option<Error>,
    /// The failures that the run ended too soon to tell from known ones.
    unsorted: u64,
}

impl Summary {
    /// Keeps the first error. Running out of time is how a timed run ends, and is none.
    fn fail(&mut self, error: Option<Error>) {
        if self.error.is_none() && !matches!(error, Some(Error::OutOfTime)) {
            self.error = error;
        }
    }
}

/// What the workers share.
struct Shared<'a> {
    campaign: &'a Campaign,
    observer: &'a dyn Observer,
    turns: Turns,
    causes: Causes,
    summary: Mutex<Summary>,
}

impl Shared<'_> {
    fn summary(&self) -> MutexGuard<'_, Summary> {
        self.summary.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_failed(&self) -> bool {
        let summary = self.summary();
        summary.error.is_some()
            || self.campaign.fail_fast && summary.reports.iter().any(|report| !report.is_known)
    }
}

impl Campaign {
    /// A run on every core, with seed 0.
    pub fn new(lanes: Vec<Lane>, budget: Budget, corpus: Corpus) -> Self {
        let jobs = std::thread::available_parallelism().map_or(1, usize::from);
        let shard = Shard { index: 0, count: 1 };
        Self {
            lanes,
            budget,
            seed: 0,
            shard,
            jobs,
            corpus,
            known: Known::default(),
            fail_fast: false,
        }
    }

    pub fn run(&self, observer: &dyn Observer) -> Result<Summary> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.jobs).build();
        let pool = pool.map_err(|error| {
            Error::Setup(format!("cannot start {} threads: {error}", self.jobs))
        })?;
        let shared = Shared {
            campaign: self,
            observer,
            turns: Turns::default(),
            causes: Causes::default(),
            summary: Mutex::default(),
        };
        let allowance = Allowance::start(self.budget);
        let work = || Worker::new(&shared, allowance.clone()).work();
        pool.broadcast(|_| interrupt::with_deadline(allowance.deadline(), work));
        let mut summary = shared.summary.into_inner().expect("a worker's panic has ended the run");
        summary.reports.sort_by(|a, b| a.finding.signature.cmp(&b.finding.signature));
        if summary.unsorted > 0 {
            debug_assert!(summary.unsorted <= summary.tally.mismatches, "each was counted once");
            summary.tally.conclusive -= summary.unsorted;
            summary.tally.mismatches -= summary.unsorted;
            let cause = "it failed, but the run ended before the cause was found";
            summary.tally.unchecked.insert(cause.into(), summary.unsorted);
        }
        summary.elapsed = allowance.elapsed();
        Ok(summary)
    }
}
