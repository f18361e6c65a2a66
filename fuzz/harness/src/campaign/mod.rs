//! A fuzzing run: many generated cases, over several subjects and threads, until time is up.
//!
//! Work comes in numbered *units*, each a run of cases for one lane. A case depends only on the
//! seed and its number, and new causes are claimed in the order of units. So the same seed and
//! number of cases give the same counts and findings on any number of threads.

mod causes;
mod intake;
mod turns;
mod worker;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use causes::Causes;
use mirdiff_generator::{Case, Profile};
use mirdiff_mir::Target;
use turns::Turns;
use worker::Worker;

use crate::{Corpus, Error, Finding, Result, Subject, Tally, Verdict};

/// A subject, on one target.
pub struct Lane {
    pub subject: Box<dyn Subject>,
    pub target: Target,
}

impl Lane {
    pub fn profile(&self) -> Profile {
        Profile { pass: self.subject.pass(), target: self.target, dialect: self.subject.dialect() }
    }

    fn case(&self, seed: u64, number: u64) -> Case {
        let mut case = self.profile().case(seed, number);
        if self.subject.takes_big_endian() && case.input_seed.is_multiple_of(8) {
            case.turn_big_endian();
        }
        case
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Budget {
    Time(Duration),
    /// Over all lanes and all shards.
    Cases(u64),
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
    pub known: Vec<Finding>,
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
}

/// What the workers share.
struct Shared<'a> {
    campaign: &'a Campaign,
    observer: &'a dyn Observer,
    start: Instant,
    /// A run without one must repeat exactly.
    deadline: Option<Instant>,
    turns: Turns,
    causes: Causes,
    summary: Mutex<Summary>,
}

impl Shared<'_> {
    fn summary(&self) -> MutexGuard<'_, Summary> {
        self.summary.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the deadline passed at least `extra` ago.
    fn is_past(&self, extra: Duration) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline + extra)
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
        Self { lanes, budget, seed: 0, shard, jobs, corpus, known: Vec::new(), fail_fast: false }
    }

    pub fn run(&self, observer: &dyn Observer) -> Result<Summary> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.jobs).build();
        let pool = pool.map_err(|error| {
            Error::Setup(format!("cannot start {} threads: {error}", self.jobs))
        })?;
        let causes = pool.install(|| Causes::starting_from(&self.known, &self.lanes))?;
        let start = Instant::now();
        let deadline = match self.budget {
            Budget::Time(time) => start.checked_add(time),
            Budget::Cases(_) => None,
        };
        let shared = Shared {
            campaign: self,
            observer,
            start,
            deadline,
            turns: Turns::default(),
            causes,
            summary: Mutex::default(),
        };
        pool.broadcast(|_| Worker::new(&shared).work());
        let mut summary = shared.summary.into_inner().expect("a worker's panic has ended the run");
        summary.reports.sort_by(|a, b| a.finding.signature.cmp(&b.finding.signature));
        summary.elapsed = start.elapsed();
        Ok(summary)
    }
}
