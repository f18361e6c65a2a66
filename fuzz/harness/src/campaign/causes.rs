//! The causes that a run has met, so that each is reduced once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use mirdiff_passes::Pass;
use rayon::prelude::*;

use super::Lane;
use crate::signature::{ingredients, subject_name};
use crate::subject::Origin;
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
    /// What the subject said, where it failed outright and no rule is blamed.
    messages: BTreeSet<(Key, String)>,
    /// The ingredients of the cases that had neither.
    recipes: BTreeMap<Key, BTreeSet<BTreeSet<&'static str>>>,
}

impl Claimed {
    fn has(&self, key: Key, suspect: &Suspect) -> bool {
        match &suspect.rule {
            Some(rule) => self.rules.get(&key).is_some_and(|rules| rules.contains(rule)),
            None => self.messages.contains(&(key, suspect.mismatch.cause.clone())),
        }
    }
}

fn name(lane: &Lane) -> String {
    subject_name(lane.subject.pass(), lane.target, &lane.subject.origin())
}

fn key(lane: &Lane, kind: Kind) -> Key {
    (name(lane), kind)
}

/// Only reduction tells which kind of wrong code a failure will turn out to be.
fn recipe_key(lane: &Lane, suspect: &Suspect) -> Key {
    let kind = suspect.mismatch.kind;
    key(lane, if kind.has_witness() { Kind::WrongValue } else { kind })
}

impl Causes {
    pub fn starting_from(findings: &[Finding], lanes: &[Lane]) -> Result<Self> {
        let known = findings.iter().map(|finding| finding.signature.clone()).collect();
        let mut causes = Self { claimed: Mutex::default(), known };
        let mut names = BTreeSet::new();
        for lane in lanes.iter().filter(|lane| names.insert(name(lane))) {
            let relevant =
                findings.par_iter().filter(|finding| finding.pass == lane.subject.pass());
            let renamed: Vec<_> =
                relevant.map(|finding| causes.learn(finding, lane)).collect::<Result<_>>()?;
            causes.known.extend(renamed.into_iter().flatten());
        }
        Ok(causes)
    }

    /// Returns the signature that a known finding has for this lane. That may not be the one saved:
    /// rule numbers hold for one build of LLVM, and signatures for one release of mirdiff.
    fn learn(&self, finding: &Finding, lane: &Lane) -> Result<Option<String>> {
        let origin = lane.subject.origin();
        let is_same_build = match (&finding.origin, &origin) {
            (Origin::Llc { version: saved, .. }, Origin::Llc { version, .. }) => saved == version,
            (saved, origin) => saved == origin,
        };
        let is_own = is_same_build
            && subject_name(finding.pass, finding.target(), &finding.origin) == name(lane);
        let mut triage = Triage::new(&*lane.subject);
        if is_own {
            self.note(lane, &finding.suspect);
            // The signature of a combiner's wrong code depends on the output too, which isn't read back.
            if finding.pass != Pass::Combiner || !finding.kind().has_witness() {
                return Ok(Some(triage.finding(finding.suspect.clone()).signature));
            }
        }
        if origin.release().and(finding.origin.release()).is_none()
            || finding.target() != lane.target
        {
            return Ok(None);
        }
        let (case, mut checker) =
            (&finding.suspect.case, Checker::new(&*lane.subject, Effort::CLOSE));
        checker.hasty = true;
        let Some(mismatch) = checker.check(case)?.into_mismatch() else { return Ok(None) };
        let mut suspect = Suspect::new(case.clone(), mismatch);
        if is_own {
            suspect.rule.clone_from(&finding.suspect.rule);
        } else {
            triage.blame(&mut suspect)?;
        }
        self.note(lane, &suspect);
        Ok(Some(triage.finding(suspect).signature))
    }

    fn note(&self, lane: &Lane, reduced: &Suspect) {
        if reduced.has_named_cause(lane.subject.pass()) {
            self.claim(lane, reduced);
        } else {
            self.remember(lane, reduced);
        }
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

    pub fn is_claimed(&self, lane: &Lane, suspect: &Suspect) -> bool {
        self.lock().has(key(lane, suspect.mismatch.kind), suspect)
    }

    /// Notes the suspect's cause, if it [has a name](Suspect::has_named_cause). Returns whether it may be new.
    pub fn claim(&self, lane: &Lane, suspect: &Suspect) -> bool {
        let (key, mut claimed) = (key(lane, suspect.mismatch.kind), self.lock());
        if claimed.has(key.clone(), suspect) {
            return false;
        }
        if let Some(rule) = &suspect.rule {
            claimed.rules.entry(key).or_default().push(rule.clone());
        } else if suspect.has_named_cause(lane.subject.pass()) {
            claimed.messages.insert((key, suspect.mismatch.cause.clone()));
        }
        true
    }

    /// Notes what a reduced case without a named cause is made of.
    pub fn remember(&self, lane: &Lane, reduced: &Suspect) {
        let needs = ingredients(lane.subject.pass(), &reduced.case.function);
        self.lock().recipes.entry(recipe_key(lane, reduced)).or_default().insert(needs);
    }

    /// How many of the remembered cases a suspect has all the ingredients of. The fewer, the
    /// likelier it is to be something new.
    pub fn familiarity(&self, lane: &Lane, suspect: &Suspect) -> usize {
        let has = ingredients(lane.subject.pass(), &suspect.case.function);
        self.lock()
            .recipes
            .get(&recipe_key(lane, suspect))
            .map_or(0, |recipes| recipes.iter().filter(|needs| needs.is_subset(&has)).count())
    }
}
