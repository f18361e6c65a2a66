//! The causes that a run has met, so that each is reduced once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Lane;
use crate::subject::Origin;
use crate::triage::subject_name;
use crate::{Checker, Effort, Finding, Kind, Result, Suspect, Triage};

/// A subject's name, and a kind.
type Key = (String, Kind);

pub(super) struct Causes {
    claimed: Mutex<Claimed>,
    /// The signatures that were known before the run.
    known: BTreeSet<String>,
}

#[derive(Default)]
struct Claimed {
    rules: BTreeMap<Key, Vec<String>>,
    /// Where no rule is blamed: how many suspects each cause has had.
    unblamed: BTreeMap<(Key, String), u64>,
    /// How many reductions in a row have ended in a signature that was already there.
    repeats: BTreeMap<Key, u32>,
}

fn key(lane: &Lane, kind: Kind) -> Key {
    (subject_name(lane.subject.pass(), lane.target, &lane.subject.origin()), kind)
}

impl Causes {
    pub fn starting_from(findings: &[Finding], lanes: &[Lane]) -> Result<Self> {
        let known = findings.iter().map(|finding| finding.signature.clone()).collect();
        let mut causes = Self { claimed: Mutex::default(), known };
        let mut names = BTreeSet::new();
        for lane in lanes.iter().filter(|lane| names.insert(key(lane, Kind::Crash))) {
            for finding in findings.iter().filter(|finding| finding.pass == lane.subject.pass()) {
                causes.learn(finding, lane)?;
            }
        }
        Ok(causes)
    }

    /// Rule numbers hold for one build of LLVM, so a finding from another is blamed afresh.
    fn learn(&mut self, finding: &Finding, lane: &Lane) -> Result<()> {
        let origin = lane.subject.origin();
        let is_same_build = match (&finding.origin, &origin) {
            (Origin::Llc { version: saved, .. }, Origin::Llc { version, .. }) => saved == version,
            (saved, origin) => saved == origin,
        };
        if is_same_build
            && subject_name(finding.pass, finding.target(), &finding.origin)
                == key(lane, finding.kind()).0
        {
            self.claim(lane, &finding.suspect);
        } else if origin.release().and(finding.origin.release()).is_some()
            && finding.target() == lane.target
        {
            let case = &finding.suspect.case;
            if let Some(mismatch) =
                Checker::new(&*lane.subject, Effort::CLOSE).check(case)?.into_mismatch()
            {
                let (mut triage, mut suspect) =
                    (Triage::new(&*lane.subject), Suspect::new(case.clone(), mismatch));
                triage.blame(&mut suspect)?;
                self.claim(lane, &suspect);
                self.known.insert(triage.finding(suspect).signature);
            }
        }
        Ok(())
    }

    fn lock(&self) -> MutexGuard<'_, Claimed> {
        self.claimed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_known(&self, signature: &str) -> bool {
        self.known.contains(signature)
    }

    /// The rules that have been blamed for failures of this kind.
    pub fn rules(&self, lane: &Lane, kind: Kind) -> Vec<String> {
        self.lock().rules.get(&key(lane, kind)).cloned().unwrap_or_default()
    }

    /// Notes a blamed suspect, and returns how many came before it that look the same.
    pub fn claim(&self, lane: &Lane, suspect: &Suspect) -> u64 {
        let (key, mut claimed) = (key(lane, suspect.mismatch.kind), self.lock());
        let Some(rule) = &suspect.rule else {
            let mut cause = suspect.mismatch.cause.clone();
            // Or one common bug would be all that a sample ever showed.
            if cause.is_empty() && lane.subject.pass() == mirdiff_passes::Pass::Stackifier {
                cause = crate::hazard::hazard(&suspect.case.function).into();
            }
            let count = claimed.unblamed.entry((key, cause)).or_default();
            return std::mem::replace(count, *count + 1);
        };
        let rules = claimed.rules.entry(key).or_default();
        let is_repeat = rules.contains(rule);
        rules.extend((!is_repeat).then(|| rule.clone()));
        is_repeat.into()
    }

    /// Notes whether reducing a suspect of this kind gave anything new.
    pub fn reduced(&self, lane: &Lane, kind: Kind, was_new: bool) {
        let mut claimed = self.lock();
        let repeats = claimed.repeats.entry(key(lane, kind)).or_default();
        *repeats = if was_new { 0 } else { *repeats + 1 };
    }

    /// One in how many suspects of this kind are worth a closer look, when only reducing one can
    /// tell its cause. The longer nothing new has come, the fewer.
    pub fn sampling(&self, lane: &Lane, kind: Kind) -> u64 {
        1 + self.lock().repeats.get(&key(lane, kind)).map_or(0, |&repeats| u64::from(repeats / 2))
    }
}
