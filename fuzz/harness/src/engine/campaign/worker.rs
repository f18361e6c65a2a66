//! One thread of a campaign: it takes units of work, and checks their cases.

use std::time::Instant;

use super::budget::Allowance;
use super::intake::Intake;
use super::turns::Turn;
use super::{Budget, Lane, Shared};
use crate::check::stride::Stride;
use crate::{Case, Checker, Effort, Kind, Result, Rules, Suspect, Verdict};

/// The least number of cases in a unit: enough that workers seldom meet at a lock.
const UNIT_CASES: usize = 256;
/// How many units share the cases of the first whole one.
const SMALL_UNITS: u64 = 6;
/// A timed run drops the rest of a batch that fails outright so often, and sees to the cause.
const MOST_FAILURES: u32 = 3;

pub(super) struct Worker<'a> {
    shared: &'a Shared<'a>,
    allowance: Allowance,
    /// One for each lane.
    stations: Vec<Station<'a>>,
}

struct Station<'a> {
    checker: Checker<'a>,
    /// For when all rules are on, and for when the risky ones are off.
    full_stride: Stride,
    safe_stride: Stride,
}

impl<'a> Worker<'a> {
    pub fn new(shared: &'a Shared<'a>, allowance: Allowance) -> Self {
        let station = |lane: &'a Lane| {
            let mut checker = Checker::new(&*lane.subject, Effort::FUZZ);
            checker.hasty = true;
            // A subject that takes batches is slow, so more inputs cost next to nothing.
            if lane.subject.batch_size() > 1 {
                checker.oracle.effort.compared *= 2;
            }
            let [full_stride, safe_stride] = [UNIT_CASES; 2].map(Stride::new);
            Station { checker, full_stride, safe_stride }
        };
        Self { shared, allowance, stations: shared.campaign.lanes.iter().map(station).collect() }
    }

    pub fn work(mut self) {
        let lanes = self.stations.len();
        let mut finished_lanes = vec![false; lanes];
        while finished_lanes.contains(&false)
            && !self.allowance.is_up()
            && !self.shared.has_failed()
        {
            let turn = self.shared.turns.take();
            let index = (turn.unit % lanes as u64) as usize;
            let numbers = self.case_numbers(index, turn.unit / lanes as u64);
            finished_lanes[index] |= numbers.is_empty();
            let error = self.unit(index, &numbers, turn).err();
            self.shared.summary().fail(error);
        }
        for station in self.stations {
            self.shared.summary().tally += &station.checker.into_tally();
        }
    }

    /// The numbers of the cases in a lane's `nth` unit.
    fn case_numbers(&self, lane: usize, nth: u64) -> Vec<u64> {
        let campaign = self.shared.campaign;
        let (lanes, shard) = (campaign.lanes.len() as u64, campaign.shard);
        let size = campaign.lanes[lane].subject.batch_size().max(UNIT_CASES) as u64;
        // The first units are small, so that a common bug is reported at once.
        let start = |nth: u64| match nth {
            0 => 0,
            1..SMALL_UNITS => size >> (SMALL_UNITS - nth),
            _ => (nth - SMALL_UNITS + 1) * size,
        };
        let total = if let Budget::Cases(total) = campaign.budget { total } else { u64::MAX };
        let numbers = (start(nth)..start(nth + 1))
            .map(|own| (own * shard.count + shard.index) * lanes + lane as u64);
        numbers.take_while(|&number| number < total).collect()
    }

    fn unit(&mut self, index: usize, numbers: &[u64], turn: Turn<'_>) -> Result<()> {
        let lane = &self.shared.campaign.lanes[index];
        let risky = self.shared.causes.rules(lane, &[Kind::InvalidOutput, Kind::Crash, Kind::Hang]);
        let takes_risk = !risky.is_empty() && self.allowance.allows_risky();
        let rules =
            if takes_risk || risky.is_empty() { Rules::All } else { Rules::Without(&risky) };
        let (start, mut suspects) = (Instant::now(), Vec::new());
        let checked = self.check(index, numbers, rules, &mut suspects);
        if takes_risk {
            self.allowance.on_risky += start.elapsed();
        }
        // What was found before an error is saved all the same.
        let taken = Intake::take(self.shared, &mut self.allowance, lane, &suspects, turn);
        self.shared.observer.progress(checked?, self.shared.summary().reports.len());
        taken
    }

    /// Returns how many cases it got through.
    fn check(
        &mut self,
        index: usize,
        numbers: &[u64],
        rules: Rules<'_>,
        suspects: &mut Vec<Suspect>,
    ) -> Result<u64> {
        let (shared, lane) = (self.shared, &self.shared.campaign.lanes[index]);
        let Station { checker, full_stride, safe_stride } = &mut self.stations[index];
        let stride = if let Rules::All = rules { full_stride } else { safe_stride };
        let mut checked = 0;
        for numbers in numbers.chunks(lane.subject.batch_size()) {
            let batch = prepared_cases(lane, shared.campaign.seed, numbers)?;
            let cases: Vec<_> = batch.iter().map(|(_, case)| case).collect();
            let (mut done, mut failures) = (0, 0);
            while done < cases.len() && !self.allowance.is_up() {
                let verdicts =
                    stride.offer(&cases[done..], |cases| checker.check_some(cases, rules))?;
                let last = verdicts.last().and_then(Verdict::mismatch);
                if last.is_some_and(|last| !last.kind.has_witness()) {
                    failures += 1;
                }
                for verdict in verdicts {
                    let (number, case) = &batch[done];
                    match verdict {
                        Verdict::Agrees { .. } => {}
                        Verdict::Differs(found) => {
                            suspects.push(Suspect::new(case.clone(), *found))
                        }
                        skipped => shared.observer.skipped(&skipped, lane, *number),
                    }
                    done += 1;
                }
                if failures == MOST_FAILURES && self.allowance.is_timed() {
                    break;
                }
            }
            checked += done as u64;
        }
        Ok(checked)
    }
}

/// The cases with these numbers that the subject can be given, each with its number.
fn prepared_cases(lane: &Lane, seed: u64, numbers: &[u64]) -> Result<Vec<(u64, Case)>> {
    let cases: Vec<_> = numbers.iter().map(|&number| lane.case(seed, number)).collect();
    let numbers = numbers.iter().copied();
    Ok(match lane.subject.prepare(&cases)? {
        Some(fit) => numbers.zip(fit).filter_map(|(number, case)| Some((number, case?))).collect(),
        None => numbers.zip(cases).collect(),
    })
}
