//! Sorts the cases that failed into known causes and new ones, and reports the new.

use std::time::{Duration, Instant};

use super::budget::Allowance;
use super::causes::Look;
use super::turns::Turn;
use super::{Lane, Report, Shared};
use crate::{Error, Filed, Kind, Result, Suspect, Triage, interrupt, repro_command};

/// The work on the suspects of one unit.
pub(super) struct Intake<'a> {
    shared: &'a Shared<'a>,
    allowance: &'a mut Allowance,
    lane: &'a Lane,
    triage: Triage<'a>,
    seen_after: Duration,
    /// The suspects that may be new.
    claimed: Vec<Suspect>,
}

impl<'a> Intake<'a> {
    pub fn take(
        shared: &'a Shared<'a>,
        allowance: &'a mut Allowance,
        lane: &'a Lane,
        suspects: &[Suspect],
        turn: Turn<'_>,
    ) -> Result<()> {
        if suspects.is_empty() {
            return Ok(());
        }
        let (triage, seen_after) = (Triage::new(&*lane.subject), allowance.elapsed());
        let mut intake = Self { shared, allowance, lane, triage, seen_after, claimed: Vec::new() };
        let sorted = intake.claim_new_causes(suspects, turn);
        let mut unnamed = Vec::new();
        for suspect in std::mem::take(&mut intake.claimed) {
            if suspect.has_named_cause() {
                let filed = intake.file(suspect);
                intake.announce(filed);
            } else {
                unnamed.push((Look::of(lane, &suspect), suspect));
            }
        }
        intake.reduce_unnamed(unnamed);
        sorted
    }

    /// Later units wait until this returns.
    fn claim_new_causes(&mut self, suspects: &[Suspect], turn: Turn<'_>) -> Result<()> {
        let mut sorted = Ok(());
        for &kind in Kind::ALL {
            let mut left: Vec<_> =
                suspects.iter().filter(|own| own.mismatch.kind == kind).collect();
            if sorted.is_ok() && !left.is_empty() {
                sorted = self.claim_of_kind(kind, &mut left, &turn);
            }
            // A run that has met failures must not end as if it had met none. A hang may be no failure.
            if sorted.is_err() && kind != Kind::Hang && self.would_be_first() {
                self.claimed.extend(left.pop().cloned());
            }
            self.shared.summary().unsorted += left.len() as u64;
        }
        sorted
    }

    /// Whether any failure is sure to be new.
    fn would_be_first(&self) -> bool {
        self.claimed.is_empty()
            && self.shared.campaign.known.is_empty()
            && self.shared.summary().reports.is_empty()
    }

    /// Blames the suspects that no claimed rule explains. What stays in `left` has not been looked into.
    fn claim_of_kind(
        &mut self,
        kind: Kind,
        left: &mut Vec<&Suspect>,
        turn: &Turn<'_>,
    ) -> Result<()> {
        let Shared { causes, campaign, .. } = self.shared;
        causes.learn(&campaign.known, self.lane, kind)?;
        let wants_one = campaign.fail_fast && campaign.known.is_empty();
        let (mut rules_tried, mut has_waited) = (0, false);
        while !left.is_empty() {
            if !self.claimed.is_empty() && (wants_one || self.allowance.is_up()) {
                break;
            }
            let rules = causes.rules(self.lane, &[kind]);
            if rules.len() > rules_tried {
                rules_tried = rules.len();
                let count = left.len();
                let mut explained = self.triage.explained(&rules, kind, left)?.into_iter();
                left.retain(|_| explained.next() == Some(false));
                log::info!("blame: known rules explain {} of {count} {kind}", count - left.len());
            } else if !has_waited && !self.allowance.is_timed() {
                // Earlier units claim first, so that the run repeats exactly.
                turn.wait();
                has_waited = true;
            } else {
                self.claim_first(left)?;
            }
        }
        Ok(())
    }

    /// Takes the first suspect out of `left`, unless the work is stopped.
    fn claim_first(&mut self, left: &mut Vec<&Suspect>) -> Result<()> {
        let mut suspect = left[0].clone();
        let is_new = self.blame(&mut suspect);
        let may_be_new = match is_new {
            Ok(is_new) => is_new,
            Err(error) if error.is_stop() => return Err(error),
            // Any other error ends the run, but not before this suspect is saved.
            Err(_) => true,
        };
        left.remove(0);
        if may_be_new && self.shared.causes.claim(self.lane, &suspect) {
            self.claimed.push(suspect);
        }
        is_new.map(drop)
    }

    /// Returns whether the failure is real, and its cause is not claimed.
    fn blame(&mut self, suspect: &mut Suspect) -> Result<bool> {
        self.triage.blame(suspect)?;
        // Making sure of a hang takes the whole time limit, so that comes last.
        Ok(!self.shared.causes.is_claimed(self.lane, suspect) && self.triage.is_real(suspect)?)
    }

    /// Reduces suspects whose cause only that can tell, the least familiar first.
    fn reduce_unnamed(&mut self, mut left: Vec<(Look, Suspect)>) {
        let causes = &self.shared.causes;
        left.sort_by_key(|(_, suspect)| suspect.case.function.inst_count());
        while !self.shared.has_failed() || self.shared.summary().reports.is_empty() {
            let ranks = left.iter().map(|(look, _)| causes.familiarity(look));
            let Some((familiarity, index)) = ranks.zip(0..).min() else { break };
            let goes_on = if familiarity == 0 {
                let (look, suspect) = left.remove(index);
                self.reduce_unfamiliar(look, suspect)
            } else if self.allowance.allows_familiar() && interrupt::check().is_ok() {
                self.reduce_familiar(left.remove(index).1)
            } else {
                log::info!("reduce: no time for {} failures that look familiar", left.len());
                false
            };
            if !goes_on {
                break;
            }
        }
        let unfamiliar = left.iter().filter(|(look, _)| causes.familiarity(look) == 0).count();
        let mut summary = self.shared.summary();
        summary.unsorted += unfamiliar as u64;
        summary.tally.unreduced += (left.len() - unfamiliar) as u64;
    }

    /// Returns whether the reduction ran to its end, as does the next.
    fn reduce_unfamiliar(&mut self, look: Look, suspect: Suspect) -> bool {
        let filed = self.file(suspect);
        let has_ended = filed.stopped_by.is_none();
        self.shared.causes.remember(Look::of(self.lane, &filed.finding.suspect));
        if !self.announce(filed) {
            self.shared.causes.remember(look);
        }
        has_ended
    }

    fn reduce_familiar(&mut self, suspect: Suspect) -> bool {
        let start = Instant::now();
        let filed = self.file(suspect);
        let has_ended = filed.stopped_by.is_none();
        if let Some(Error::OutOfTime) = filed.stopped_by {
            // It would pass for a new finding, on no evidence but the clock's.
            let _ = filed.path.map(std::fs::remove_file);
            self.shared.summary().tally.unreduced += 1;
        } else {
            self.shared.causes.remember(Look::of(self.lane, &filed.finding.suspect));
            self.announce(filed);
        }
        self.allowance.on_familiar += start.elapsed();
        has_ended
    }

    fn file(&mut self, suspect: Suspect) -> Filed {
        let campaign = self.shared.campaign;
        self.triage.save_and_reduce(suspect, &campaign.corpus, &campaign.known)
    }

    /// Adds a finding to the summary. Returns whether it is news.
    fn announce(&mut self, filed: Filed) -> bool {
        let Filed { finding, path, is_known, stopped_by } = filed;
        let mut summary = self.shared.summary();
        summary.fail(stopped_by);
        let saved = match path {
            Ok(path) => Ok((path.clone(), repro_command(&path, &self.lane.subject.repro_args()))),
            Err(error) => {
                let message = error.to_string();
                summary.fail(Some(error));
                Err(message)
            }
        };
        let report = Report { finding, saved, seen_after: self.seen_after, is_known };
        let is_same = |other: &&mut Report| {
            other.finding.signature == report.finding.signature && other.is_known == is_known
        };
        let same = summary.reports.iter_mut().find(is_same);
        let is_news = same.is_none() && !is_known;
        self.allowance.fruitless = if is_news { 0 } else { self.allowance.fruitless + 1 };
        match same {
            Some(same) if report.finding.instructions() < same.finding.instructions() => {
                *same = Report { seen_after: same.seen_after, ..report };
            }
            Some(_) => {}
            None => {
                self.shared.observer.finding(&report);
                summary.reports.push(report);
            }
        }
        is_news
    }
}
