//! One thread of a campaign: it takes units of work, and checks their cases.

use std::time::{Duration, Instant};

use super::intake::Intake;
use super::turns::Turn;
use super::{Budget, Lane, Shared};
use crate::check::stride::Stride;
use crate::{Checker, Effort, Kind, Result, Suspect, Verdict};

/// The least number of cases in a unit: enough that workers seldom meet at a lock.
const UNIT_CASES: usize = 256;
/// How many units share the cases of the first whole one.
const SMALL_UNITS: u64 = 6;
const MOST_FAILURES: u32 = 3;

pub(super) struct Worker<'a> {
    shared: &'a Shared<'a>,
    /// For each lane, with the strides for when some rules are off and for when all are on.
    checkers: Vec<(Checker<'a>, [Stride; 2])>,
    intake: Intake<'a>,
    /// The time spent with rules on that are known to crash or hang.
    time_at_risk: Duration,
}

impl<'a> Worker<'a> {
    pub fn new(shared: &'a Shared<'a>) -> Self {
        let checker = |lane: &'a Lane| {
            // A subject that takes batches is slow, so more inputs cost next to nothing.
            let more = if lane.subject.batch_size() > 1 { 2 } else { 1 };
            let mut checker = Checker::new(
                &*lane.subject,
                Effort { compared: more * Effort::FUZZ.compared, ..Effort::FUZZ },
            );
            checker.hasty = true;
            (checker, [UNIT_CASES; 2].map(Stride::new))
        };

        Self {
            shared,
            checkers: shared.campaign.lanes.iter().map(checker).collect(),
            intake: Intake::new(shared),
            time_at_risk: Duration::ZERO,
        }
    }

    pub fn work(mut self) {
        let lanes = self.shared.campaign.lanes.len();
        let mut finished_lanes = vec![false; lanes];
        while finished_lanes.contains(&false)
            && !self.shared.clock.is_up()
            && !self.shared.has_failed()
        {
            let turn = self.shared.turns.take();
            let index = (turn.unit % lanes as u64) as usize;
            let numbers = self.case_numbers(index, turn.unit / lanes as u64);
            finished_lanes[index] |= numbers.is_empty();
            let error = self.unit(index, &numbers, turn).err();
            self.shared.summary().fail(error);
        }
        let mut summary = self.shared.summary();
        self.checkers.into_iter().for_each(|(checker, _)| summary.tally += &checker.into_tally());
    }

    /// The numbers of the cases in a lane's `nth` unit.
    fn case_numbers(&self, lane: usize, nth: u64) -> Vec<u64> {
        let campaign = self.shared.campaign;
        let (lanes, shard) = (campaign.lanes.len() as u64, campaign.shard);
        let size = campaign.lanes[lane].subject.batch_size().max(UNIT_CASES) as u64;
        // The first units are small, so that a common bug is reported at once.
        let start = |nth: u64| {
            nth.checked_sub(SMALL_UNITS).map_or_else(
                || (size << nth >> SMALL_UNITS) * u64::from(nth > 0),
                |full| (full + 1) * size,
            )
        };
        let total = if let Budget::Cases(total) = campaign.budget { total } else { u64::MAX };
        let numbers = (start(nth)..start(nth + 1))
            .map(|own| (own * shard.count + shard.index) * lanes + lane as u64);
        numbers.take_while(|&number| number < total).collect()
    }

    fn unit(&mut self, index: usize, numbers: &[u64], turn: Turn<'_>) -> Result<()> {
        let lane = &self.shared.campaign.lanes[index];
        let mut suspects = Vec::new();
        // A rule that often crashes or hangs would eat a timed run, so it is on for only a share of the time.
        let mut risky = Vec::new();
        if self.shared.clock.is_timed() {
            risky = self.shared.causes.rules(lane, &[Kind::InvalidOutput, Kind::Crash, Kind::Hang]);
        }
        let (start, takes_risk) =
            (Instant::now(), 8 * self.time_at_risk < self.shared.clock.elapsed());
        let checked =
            self.check(index, numbers, if takes_risk { &[] } else { &risky }, &mut suspects);
        if takes_risk && !risky.is_empty() {
            self.time_at_risk += start.elapsed();
        }
        // What was found before an error is saved all the same.
        let taken = self.intake.take(lane, suspects, turn);
        self.shared.observer.progress(checked?, self.shared.summary().reports.len());
        taken
    }

    /// Returns how many cases it got through.
    fn check(
        &mut self,
        index: usize,
        numbers: &[u64],
        without: &[String],
        suspects: &mut Vec<Suspect>,
    ) -> Result<u64> {
        let (shared, lane) = (self.shared, &self.shared.campaign.lanes[index]);
        let mut checked = 0;
        for numbers in numbers.chunks(lane.subject.batch_size()) {
            let cases: Vec<_> =
                numbers.iter().map(|&number| lane.case(shared.campaign.seed, number)).collect();
            let (numbers, cases): (Vec<_>, Vec<_>) = match lane.subject.prepare(&cases)? {
                Some(prepared) => numbers
                    .iter()
                    .copied()
                    .zip(prepared)
                    .filter_map(|(number, case)| Some((number, case?)))
                    .unzip(),
                None => (numbers.to_vec(), cases),
            };
            let (checker, strides) = &mut self.checkers[index];
            let stride = &mut strides[usize::from(without.is_empty())];
            let mut rest = &cases.iter().collect::<Vec<_>>()[..];
            // A timed run drops the rest of a batch that keeps failing outright, and sees to the cause.
            let mut failures = 0;
            while !rest.is_empty()
                && (!shared.clock.is_timed() || failures < MOST_FAILURES && !shared.clock.is_up())
            {
                let verdicts = stride.offer(rest, |cases| checker.check_some(cases, without))?;
                let last = verdicts.last().and_then(Verdict::mismatch);
                failures += u32::from(last.is_some_and(|last| !last.kind.has_witness()));
                checked += verdicts.len() as u64;
                for verdict in verdicts {
                    match verdict {
                        Verdict::Agrees { .. } => {}
                        Verdict::Differs(mismatch) => {
                            suspects.push(Suspect::new(rest[0].clone(), *mismatch))
                        }
                        skipped => shared.observer.skipped(
                            &skipped,
                            lane,
                            numbers[cases.len() - rest.len()],
                        ),
                    }
                    rest = &rest[1..];
                }
            }
        }
        Ok(checked)
    }
}
