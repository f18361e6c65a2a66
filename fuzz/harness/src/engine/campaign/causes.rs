//! The causes that a run has met, so that each is reduced once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Lane;
use crate::triage::signature::{Phrases, Scope, phrases, symptom};
use crate::{Kind, Known, Result, Rule, Suspect};

#[derive(Default)]
pub(super) struct Causes(Mutex<Claimed>);

#[derive(Default)]
struct Claimed {
    /// Where the known findings have been taken in.
    learnt: BTreeSet<Scope>,
    rules: BTreeMap<Scope, Vec<Rule>>,
    /// What the subject said, where it crashed and no rule is blamed.
    messages: BTreeSet<(Scope, String)>,
    /// The phrases of the cases that had neither, by symptom.
    looks: BTreeMap<(Scope, String), BTreeSet<Phrases>>,
}

impl Claimed {
    fn has(&self, scope: Scope, suspect: &Suspect) -> bool {
        match &suspect.rule {
            Some(rule) => self.rules.get(&scope).is_some_and(|rules| rules.contains(rule)),
            None => self.messages.contains(&(scope, suspect.mismatch.cause.to_string())),
        }
    }
}

/// What can be told of a suspect that has no named cause.
#[derive(Clone)]
pub(super) struct Look {
    symptom: (Scope, String),
    phrases: Phrases,
}

impl Look {
    pub fn of(lane: &Lane, suspect: &Suspect) -> Self {
        let (stage, kind) = (lane.subject.stage(), suspect.mismatch.kind);
        let scope = scope(lane, kind.relatives().next().unwrap_or(kind));
        Self {
            symptom: (scope, symptom(stage, &suspect.mismatch)),
            phrases: phrases(stage, suspect),
        }
    }
}

fn scope(lane: &Lane, kind: Kind) -> Scope {
    Scope::of(&*lane.subject, lane.target, kind)
}

impl Causes {
    fn lock(&self) -> MutexGuard<'_, Claimed> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes in the known findings that a failure of this kind may repeat. That takes time, so a run
    /// does it only once it has met such a failure.
    pub fn learn(&self, known: &Known, lane: &Lane, kind: Kind) -> Result<()> {
        for kind in kind.relatives() {
            if self.lock().learnt.contains(&scope(lane, kind)) {
                continue;
            }
            for replay in &*known.replays(&*lane.subject, lane.target, kind)? {
                self.claim(lane, &replay.suspect);
                if !replay.suspect.has_named_cause() {
                    self.remember(Look::of(lane, &replay.suspect));
                }
            }
            self.lock().learnt.insert(scope(lane, kind));
        }
        Ok(())
    }

    /// The rules that have been blamed for failures of these kinds.
    pub fn rules(&self, lane: &Lane, kinds: &[Kind]) -> Vec<Rule> {
        // Telling the build takes time, which a run that finds nothing need not spend.
        if self.lock().rules.is_empty() {
            return Vec::new();
        }
        let scopes: Vec<_> = kinds.iter().map(|&kind| scope(lane, kind)).collect();
        let claimed = self.lock();
        scopes.iter().filter_map(|scope| claimed.rules.get(scope)).flatten().cloned().collect()
    }

    pub fn is_claimed(&self, lane: &Lane, suspect: &Suspect) -> bool {
        let scope = scope(lane, suspect.mismatch.kind);
        self.lock().has(scope, suspect)
    }

    /// Notes the suspect's cause, if it [has a name](Suspect::has_named_cause). Returns whether it may be new.
    pub fn claim(&self, lane: &Lane, suspect: &Suspect) -> bool {
        let (scope, mut claimed) = (scope(lane, suspect.mismatch.kind), self.lock());
        if claimed.has(scope.clone(), suspect) {
            return false;
        }
        if let Some(rule) = &suspect.rule {
            claimed.rules.entry(scope).or_default().push(rule.clone());
        } else if suspect.has_named_cause() {
            claimed.messages.insert((scope, suspect.mismatch.cause.to_string()));
        }
        true
    }

    pub fn remember(&self, look: Look) {
        self.lock().looks.entry(look.symptom).or_default().insert(look.phrases);
    }

    /// How many of the remembered looks are a part of this one. The fewer, the likelier it is to be
    /// something new.
    pub fn familiarity(&self, look: &Look) -> usize {
        let claimed = self.lock();
        let remembered = claimed.looks.get(&look.symptom).into_iter().flatten();
        remembered.filter(|phrases| phrases.is_subset(&look.phrases)).count()
    }
}
