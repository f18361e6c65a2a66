//! Sorts the cases that failed into known causes and new ones, and reports the new.

use std::time::{Duration, Instant};

use super::turns::Turn;
use super::{Lane, Report, Shared};
use crate::{Error, Kind, Result, Suspect, Triage, interrupt, repro_command};

/// How long after the end of a timed run the findings in hand may still be reduced.
const GRACE: Duration = Duration::from_secs(10);

pub(super) struct Intake<'a> {
    shared: &'a Shared<'a>,
    /// The time spent reducing suspects that were probably nothing new.
    time_on_familiar: Duration,
    /// How many reductions in a row have ended in a signature that the run already had.
    fruitless: u32,
}

impl<'a> Intake<'a> {
    pub fn new(shared: &'a Shared<'a>) -> Self {
        Self { shared, time_on_familiar: Duration::ZERO, fruitless: 0 }
    }

    /// Deals with the suspects of one unit.
    pub fn take(&mut self, lane: &Lane, suspects: Vec<Suspect>, turn: Turn<'_>) -> Result<()> {
        if suspects.is_empty() {
            return Ok(());
        }
        let seen_after = self.shared.start.elapsed();
        let mut triage = Triage::new(&*lane.subject);
        triage.deadline = self.shared.deadline.map(|deadline| deadline + GRACE);
        let mut claimed = Vec::new();
        let sorted = self.claim_new_causes(lane, suspects, &mut triage, turn, &mut claimed);
        let (named, unnamed): (Vec<_>, _) =
            claimed.into_iter().partition(|suspect| suspect.has_named_cause(lane.subject.pass()));
        named.into_iter().for_each(|suspect| self.report(lane, suspect, seen_after, &mut triage));
        self.reduce_unnamed(lane, unnamed, seen_after, &mut triage);
        sorted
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
                && (claimed.is_empty() || !(wants_one || self.shared.is_past(GRACE / 2)))
            {
                let rules = causes.rules(lane, kind);
                if rules.len() > rules_tried {
                    rules_tried = rules.len();
                    let mut explained = triage.explained(&rules, kind, &left)?.into_iter();
                    left.retain(|_| explained.next() == Some(false));
                    continue;
                }
                // A timed run needn't repeat exactly, so it doesn't wait.
                if self.shared.deadline.is_none() {
                    turn.wait();
                    if causes.rules(lane, kind).len() > rules_tried {
                        continue;
                    }
                }
                let mut suspect = left.remove(0).clone();
                // An error ends the run, but not before this suspect is saved.
                let is_new = triage.blame(&mut suspect).and_then(|()| {
                    // Making sure of a hang takes the whole time limit.
                    Ok(!causes.is_claimed(lane, &suspect) && triage.is_real(&suspect)?)
                });
                if !matches!(is_new, Ok(false)) && causes.claim(lane, &suspect) {
                    claimed.push(suspect);
                }
                is_new?;
            }
        }
        Ok(())
    }

    /// Reduces suspects whose cause only that can tell, the least familiar first. A timed run gives those
    /// that look like something it has seen a third of its time, and a tenth once they bring nothing new.
    fn reduce_unnamed(
        &mut self,
        lane: &Lane,
        mut suspects: Vec<Suspect>,
        seen_after: Duration,
        triage: &mut Triage<'_>,
    ) {
        let causes = &self.shared.causes;
        suspects.sort_by_key(|suspect| suspect.case.function.inst_count());
        while !self.shared.has_failed() || self.shared.summary().reports.is_empty() {
            let ranks = suspects.iter().map(|suspect| causes.familiarity(lane, suspect));
            let Some((familiarity, index)) = ranks.zip(0..).min() else { break };
            let has_time = self.shared.deadline.is_none()
                || (3 + self.fruitless.min(7)) * self.time_on_familiar
                    < self.shared.start.elapsed()
                    && !self.shared.is_past(Duration::ZERO);
            if familiarity > 0 && !(has_time && interrupt::check().is_ok()) {
                break;
            }
            let start = Instant::now();
            self.report(lane, suspects.remove(index), seen_after, triage);
            if familiarity > 0 {
                self.time_on_familiar += start.elapsed();
            } else if self.shared.is_past(GRACE) || interrupt::check().is_err() {
                break;
            }
        }
    }

    fn report(
        &mut self,
        lane: &Lane,
        suspect: Suspect,
        seen_after: Duration,
        triage: &mut Triage<'_>,
    ) {
        let Shared { campaign, causes, observer, .. } = self.shared;
        let (finding, saved) = triage.save_and_reduce(suspect, &campaign.corpus);
        if !finding.suspect.has_named_cause(lane.subject.pass()) {
            causes.remember(lane, &finding.suspect);
        }
        let mut summary = self.shared.summary();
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

        self.fruitless = if same.is_some() || is_known { self.fruitless + 1 } else { 0 };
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
