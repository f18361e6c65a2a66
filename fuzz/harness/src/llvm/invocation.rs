//! One run of `llc`, and how long it should take.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use mirdiff_generator::Dialect;
use mirdiff_mir::text::Syntax;

use super::{Llc, blame, failure};
use crate::Result;
use crate::subject::batch::Filter;
use crate::subject::process::{self, Finished};
use crate::subject::{Mode, Output};

/// The least times so far, in microseconds: a measure of this build on this machine when nothing
/// else runs.
pub(super) struct Pace {
    /// For a small input, which is nearly all the time to start.
    start: AtomicU64,
    /// For each [`Self::UNIT`] of a large one.
    unit: AtomicU64,
}

impl Default for Pace {
    fn default() -> Self {
        Self { start: u64::MAX.into(), unit: u64::MAX.into() }
    }
}

impl Pace {
    /// The bytes of MIR that take no longer than starting does.
    const UNIT: usize = 50_000;

    fn usual(&self, bytes: usize) -> Duration {
        let [start, unit] = [&self.start, &self.unit].map(|least| least.load(Ordering::Relaxed));
        Duration::from_micros(
            start.saturating_add(unit.min(start).saturating_mul((bytes / Self::UNIT) as u64)),
        )
    }

    fn note(&self, bytes: usize, time: Duration) {
        let units = (bytes / Self::UNIT) as u64;
        let least = if units == 0 { &self.start } else { &self.unit };
        least.fetch_min(time.as_micros() as u64 / units.max(1), Ordering::Relaxed);
    }
}

pub(super) struct Invocation<'a> {
    pub llc: &'a Llc,
    pub mode: Mode<'a>,
}

impl Invocation<'_> {
    pub fn argv(&self) -> Vec<String> {
        let Llc { build, passes, args, .. } = self.llc;
        let run_pass = format!("-run-pass={}", passes.names(build.release));
        let mut argv = vec![build.program.clone(), run_pass];
        argv.extend(["-simplify-mir", "-x=mir", "-o=-"].map(String::from));
        argv.extend(passes.verify_option().map(String::from));
        argv.extend_from_slice(args);
        argv.extend(blame::switch_off(passes, build.release, self.mode.rules));
        argv
    }
}

impl Filter for Invocation<'_> {
    fn syntax(&self, _: Syntax) -> Syntax {
        self.llc.dialect.syntax
    }

    fn may_be_newer(&self) -> bool {
        self.llc.build.release > Dialect::LATEST.release
    }

    fn run(&self, input: &str) -> Result<Finished> {
        let Llc { limits, pace, .. } = self.llc;
        let sooner =
            self.mode.hasty.then(|| 4 * pace.usual(input.len()) + Duration::from_millis(20));
        let start = Instant::now();
        let finished = process::run(&self.argv(), input, *limits, sooner)?;
        if finished.succeeded() {
            pace.note(input.len(), start.elapsed());
        }
        Ok(finished)
    }

    fn diagnose(&self, finished: &Finished) -> Output {
        failure::diagnose(&finished.stderr)
    }

    fn culprit<'a>(&self, finished: &'a Finished) -> Option<&'a str> {
        failure::culprit(&finished.stderr)
    }
}
