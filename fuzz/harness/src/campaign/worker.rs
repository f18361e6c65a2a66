//! One thread of a campaign.

use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::turns::Turn;
use super::{Budget, Lane, Report, Shared, Summary};
use crate::checker::Stride;
use crate::{
    Checker, Effort, Error, Kind, Result, Suspect, Triage, Verdict, interrupt, repro_command,
};

/// How long after the end of a timed run the findings in hand may still be reduced.
const GRACE: Duration = Duration::from_secs(10);
/// The least number of cases in a unit: enough that workers seldom meet at a lock.
const UNIT_CASES: usize = 256;
/// How many units share the cases of the first whole one.
const SMALL_UNITS: u64 = 5;

pub(super) struct Worker<'a> {
    shared: &'a Shared<'a>,
    /// One for each lane.
    checkers: Vec<Checker<'a>>,
    deadline: Option<Instant>,
    /// The time spent reducing suspects that were probably nothing new.
    time_on_familiar: Duration,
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
            checker
        };
        let deadline = match shared.campaign.budget {
            Budget::Time(time) => shared.start.checked_add(time),
            Budget::Cases(_) => None,
        };
        Self {
            shared,
            checkers: shared.campaign.lanes.iter().map(checker).collect(),
            deadline,
            time_on_familiar: Duration::ZERO,
            time_at_risk: Duration::ZERO,
        }
    }

    fn summary(&self) -> MutexGuard<'a, Summary> {
        self.shared.summary.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_past(&self, extra: Duration) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline + extra)
    }

    fn has_failed(&self) -> bool {
        let summary = self.summary();
        summary.error.is_some()
            || self.shared.campaign.fail_fast
                && summary.reports.iter().any(|report| !report.is_known)
    }

    pub fn work(mut self) {
        let lanes = self.shared.campaign.lanes.len();
        let mut finished_lanes = vec![false; lanes];
        while finished_lanes.contains(&false) && !self.is_past(Duration::ZERO) && !self.has_failed()
        {
            let turn = self.shared.turns.take();
            let index = (turn.unit % lanes as u64) as usize;
            let numbers = self.case_numbers(index, turn.unit / lanes as u64);
            finished_lanes[index] |= numbers.is_empty();
            if let Err(error) = self.unit(index, &numbers, turn) {
                self.summary().error.get_or_insert(error);
            }
        }
        let mut summary = self.summary();
        self.checkers.into_iter().for_each(|checker| summary.tally += &checker.into_tally());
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
        let outright = [Kind::InvalidOutput, Kind::Crash, Kind::Hang]
            .into_iter()
            .filter(|_| self.deadline.is_some());
        let risky: Vec<_> =
            outright.flat_map(|kind| self.shared.causes.rules(lane, kind)).collect();
        let (start, takes_risk) =
            (Instant::now(), 8 * self.time_at_risk < self.shared.start.elapsed());
        let checked =
            self.check(index, numbers, if takes_risk { &[] } else { &risky }, &mut suspects);
        if takes_risk && !risky.is_empty() {
            self.time_at_risk += start.elapsed();
        }
        let seen_after = self.shared.start.elapsed();
        if suspects.is_empty() {
            return checked.map(|functions| {
                self.shared.observer.progress(functions, self.summary().reports.len())
            });
        }
        let mut triage = Triage::new(&*lane.subject);
        triage.deadline = self.deadline.map(|deadline| deadline + GRACE);
        let mut claimed = Vec::new();
        let sorted = self.claim_new_causes(lane, suspects, &mut triage, turn, &mut claimed);
        let (named, unnamed): (Vec<_>, _) = claimed.into_iter().partition(Suspect::has_named_cause);
        named.into_iter().for_each(|suspect| self.report(lane, suspect, seen_after, &mut triage));
        self.reduce_unnamed(lane, unnamed, seen_after, &mut triage);
        self.shared.observer.progress(checked?, self.summary().reports.len());
        sorted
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
        let (profile, mut checked) = (lane.profile(), 0);
        for numbers in numbers.chunks(lane.subject.batch_size()) {
            let cases: Vec<_> =
                numbers.iter().map(|&number| profile.case(shared.campaign.seed, number)).collect();
            let (numbers, cases): (Vec<_>, Vec<_>) = match lane.subject.prepare(&cases)? {
                Some(prepared) => numbers
                    .iter()
                    .copied()
                    .zip(prepared)
                    .filter_map(|(number, case)| Some((number, case?)))
                    .unzip(),
                None => (numbers.to_vec(), cases),
            };
            let (mut rest, mut stride) = (&cases.iter().collect::<Vec<_>>()[..], Stride::new());
            // A timed run drops the rest of a batch that keeps failing outright, and sees to the cause.
            let mut restarts = 0;
            while !rest.is_empty()
                && (restarts == 0
                    || self.deadline.is_none()
                    || restarts < 4 && !self.is_past(Duration::ZERO))
            {
                restarts += 1;
                let verdicts = self.checkers[index].check_some(stride.take(rest), without)?;
                stride.adapt(verdicts.len());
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

    /// Blames the suspects that no claimed rule explains. Those that may be new go to `claimed`.
    fn claim_new_causes(
        &self,
        lane: &Lane,
        suspects: Vec<Suspect>,
        triage: &mut Triage<'_>,
        turn: Turn<'_>,
        claimed: &mut Vec<Suspect>,
    ) -> Result<()> {
        let Shared { causes, campaign, .. } = self.shared;
        let wants_one = campaign.fail_fast && campaign.known.is_empty();
        for &kind in Kind::ALL {
            let mut left: Vec<_> =
                suspects.iter().filter(|suspect| suspect.mismatch.kind == kind).collect();
            let mut rules_tried = 0;
            while !left.is_empty()
                && (claimed.is_empty() || !(wants_one || self.is_past(GRACE / 2)))
            {
                let rules = causes.rules(lane, kind);
                if rules.len() > rules_tried {
                    rules_tried = rules.len();
                    let mut explained = triage.explained(&rules, kind, &left)?.into_iter();
                    left.retain(|_| explained.next() == Some(false));
                    continue;
                }
                // A timed run needn't repeat exactly, so it doesn't wait.
                if self.deadline.is_none() {
                    turn.wait();
                    if causes.rules(lane, kind).len() > rules_tried {
                        continue;
                    }
                }
                let mut suspect = left.remove(0).clone();
                // An error ends the run, but not before this suspect is saved.
                let blamed = match triage.is_real(&suspect) {
                    Ok(false) => continue,
                    real => real.and_then(|_| triage.blame(&mut suspect)),
                };
                if !suspect.has_named_cause() || causes.claim(lane, &suspect) {
                    claimed.push(suspect);
                }
                blamed?;
            }
        }
        Ok(())
    }

    /// Reduces suspects whose cause only that can tell, the least familiar first. A timed run
    /// spends a third of its time at most on those that look like something it has seen.
    fn reduce_unnamed(
        &mut self,
        lane: &Lane,
        mut suspects: Vec<Suspect>,
        seen_after: Duration,
        triage: &mut Triage<'_>,
    ) {
        let causes = &self.shared.causes;
        suspects.sort_by_key(|suspect| suspect.case.function.inst_count());
        while !self.has_failed() || self.summary().reports.is_empty() {
            let ranks = suspects.iter().map(|suspect| causes.familiarity(lane, suspect));
            let Some((familiarity, index)) = ranks.zip(0..).min() else { break };
            let has_time = self.deadline.is_none()
                || 3 * self.time_on_familiar < self.shared.start.elapsed()
                    && !self.is_past(Duration::ZERO);
            if familiarity > 0 && !(has_time && interrupt::check().is_ok()) {
                break;
            }
            let start = Instant::now();
            self.report(lane, suspects.remove(index), seen_after, triage);
            if familiarity > 0 {
                self.time_on_familiar += start.elapsed();
            } else if self.is_past(GRACE) || interrupt::check().is_err() {
                break;
            }
        }
    }

    fn report(&self, lane: &Lane, suspect: Suspect, seen_after: Duration, triage: &mut Triage<'_>) {
        let Shared { campaign, causes, observer, .. } = self.shared;
        let (finding, saved) = triage.save_and_reduce(suspect, &campaign.corpus);
        if !finding.suspect.has_named_cause() {
            causes.remember(lane, &finding.suspect);
        }
        let mut summary = self.summary();
        let saved = saved.map(|path| (path.clone(), repro_command(&*lane.subject, &path))).map_err(
            |error: Error| {
                let message = error.to_string();
                summary.error.get_or_insert(error);
                message
            },
        );
        let is_known = causes.is_known(&finding.signature);
        let report = Report { finding, saved, seen_after, is_known };
        let same = summary
            .reports
            .iter_mut()
            .find(|other| other.finding.signature == report.finding.signature);

        match same {
            Some(same) if report.finding.instructions() < same.finding.instructions() => {
                *same = Report { seen_after: same.seen_after, ..report };
            }
            Some(_) => {}
            None => {
                observer.finding(&report);
                summary.reports.push(report);
            }
        }
    }
}
