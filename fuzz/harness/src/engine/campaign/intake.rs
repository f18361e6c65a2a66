//! Sorts the cases that failed into known causes and new ones, and reports the new.

use std::time::{Duration, Instant};

use super::causes::Look;
use super::turns::Turn;
use super::{Lane, Report, Shared};
use crate::{Error, Filed, Kind, Result, Suspect, Triage, interrupt, repro_command};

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
        let seen_after = self.shared.clock.elapsed();
        let mut triage = Triage::new(&*lane.subject);
        let mut claimed = Vec::new();
        let sorted = self.claim_new_causes(lane, suspects, &mut triage, turn, &mut claimed);
        let (named, unnamed): (Vec<_>, _) = claimed.into_iter().partition(Suspect::has_named_cause);
        for suspect in named {
            let filed = self.file(suspect, &mut triage);
            self.announce(lane, filed, seen_after);
        }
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
        let mut sorted = Ok(());
        for &kind in Kind::ALL {
            let mut left: Vec<_> =
                suspects.iter().filter(|suspect| suspect.mismatch.kind == kind).collect();
            if sorted.is_ok() && !left.is_empty() {
                sorted = self.claim_of_kind(lane, &mut left, triage, &turn, claimed);
            }
            // A run that has met failures must not end as if it had met none.
            if sorted.is_err() && claimed.is_empty() && self.shared.campaign.known.is_empty() {
                let is_first = kind != Kind::Hang && self.shared.summary().reports.is_empty();
                if is_first && let Some(suspect) = left.pop() {
                    claimed.push(suspect.clone());
                }
            }
            self.shared.summary().unsorted += left.len() as u64;
        }
        sorted
    }

    /// What is in `left` afterwards has not been looked into.
    fn claim_of_kind(
        &self,
        lane: &Lane,
        left: &mut Vec<&Suspect>,
        triage: &mut Triage<'_>,
        turn: &Turn<'_>,
        claimed: &mut Vec<Suspect>,
    ) -> Result<()> {
        let Shared { causes, campaign, clock, .. } = self.shared;
        let kind = left[0].mismatch.kind;
        let wants_one = campaign.fail_fast && campaign.known.is_empty();
        causes.learn(&campaign.known, lane, kind)?;
        let mut rules_tried = 0;
        while !left.is_empty() && (claimed.is_empty() || !(wants_one || clock.is_up())) {
            let rules = causes.rules(lane, &[kind]);
            if rules.len() > rules_tried {
                rules_tried = rules.len();
                let mut explained = triage.explained(&rules, kind, left)?.into_iter();
                left.retain(|_| explained.next() == Some(false));
                continue;
            }
            // A timed run needn't repeat exactly, so it doesn't wait.
            if !clock.is_timed() {
                turn.wait();
                if causes.rules(lane, &[kind]).len() > rules_tried {
                    continue;
                }
            }
            let mut suspect = left[0].clone();
            // Making sure of a hang takes the whole time limit.
            let is_new = triage
                .blame(&mut suspect)
                .and_then(|()| Ok(!causes.is_claimed(lane, &suspect) && triage.is_real(&suspect)?));
            if is_new.as_ref().is_err_and(Error::is_stop) {
                return is_new.map(drop);
            }
            left.remove(0);
            // Any other error ends the run, but not before this suspect is saved.
            if !matches!(is_new, Ok(false)) && causes.claim(lane, &suspect) {
                claimed.push(suspect);
            }
            is_new?;
        }
        Ok(())
    }

    /// Reduces suspects whose cause only that can tell, the least familiar first. A timed run gives those
    /// that look like something it has seen a third of its time, and a tenth once they bring nothing new.
    fn reduce_unnamed(
        &mut self,
        lane: &Lane,
        suspects: Vec<Suspect>,
        seen_after: Duration,
        triage: &mut Triage<'_>,
    ) {
        let Shared { causes, clock, .. } = self.shared;
        let mut left: Vec<_> =
            suspects.into_iter().map(|suspect| (Look::of(lane, &suspect), suspect)).collect();
        left.sort_by_key(|(_, suspect)| suspect.case.function.inst_count());
        while !self.shared.has_failed() || self.shared.summary().reports.is_empty() {
            let ranks = left.iter().map(|(look, _)| causes.familiarity(look));
            let Some((familiarity, index)) = ranks.zip(0..).min() else { break };
            let is_familiar = familiarity > 0;
            let has_share = (3 + self.fruitless.min(7)) * self.time_on_familiar < clock.elapsed();
            let has_time = !clock.is_timed() || has_share && !clock.is_up();
            if is_familiar && !(has_time && interrupt::check().is_ok()) {
                break;
            }
            let (look, suspect) = left.remove(index);
            let start = Instant::now();
            let filed = self.file(suspect, triage);
            if is_familiar && matches!(filed.stopped_by, Some(Error::OutOfTime)) {
                // It would pass for a new finding, on no evidence but the clock's.
                let _ = filed.path.map(std::fs::remove_file);
                self.shared.summary().tally.unreduced += 1;
                break;
            }
            let was_stopped = filed.stopped_by.is_some();
            causes.remember(Look::of(lane, &filed.finding.suspect));
            if !self.announce(lane, filed, seen_after) && !is_familiar {
                causes.remember(look);
            }
            if is_familiar {
                self.time_on_familiar += start.elapsed();
            }
            if was_stopped {
                break;
            }
        }
        let unfamiliar = left.iter().filter(|(look, _)| causes.familiarity(look) == 0).count();
        let mut summary = self.shared.summary();
        summary.unsorted += unfamiliar as u64;
        summary.tally.unreduced += (left.len() - unfamiliar) as u64;
    }

    fn file(&self, suspect: Suspect, triage: &mut Triage<'_>) -> Filed {
        let campaign = self.shared.campaign;
        triage.save_and_reduce(suspect, &campaign.corpus, &campaign.known)
    }

    /// Adds a finding to the summary. Returns whether it is news.
    fn announce(&mut self, lane: &Lane, filed: Filed, seen_after: Duration) -> bool {
        let Filed { finding, path, is_known, stopped_by } = filed;
        let mut summary = self.shared.summary();
        summary.fail(stopped_by);
        let saved = match path {
            Ok(path) => Ok((path.clone(), repro_command(&path, &lane.subject.repro_args()))),
            Err(error) => {
                let message = error.to_string();
                summary.fail(Some(error));
                Err(message)
            }
        };
        let report = Report { finding, saved, seen_after, is_known };
        let is_same = |other: &&mut Report| {
            (&other.finding.signature, other.is_known) == (&report.finding.signature, is_known)
        };
        let same = summary.reports.iter_mut().find(is_same);
        let is_news = same.is_none() && !is_known;
        self.fruitless = if is_news { 0 } else { self.fruitless + 1 };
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
