//! The findings that don't count as new.
//!
//! A signature in a file is not taken on trust. It may be from another release of mirdiff, its rule
//! number from another build of LLVM, and its bug from another program. So a known finding is *replayed*
//! on the subject. It stands for a failure only if it still fails in the way that its file records, and
//! then has the same signature.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use mirdiff_mir::Target;

use super::signature::{Scope, shared_fault, signature};
use crate::llvm::PassList;
use crate::subject::{Origin, Subject};
use crate::{
    Cause, Checker, Collection, Effort, Finding, Kind, Mismatch, Result, Rules, Saved, Suspect,
    Triage, Verdict, one_line,
};

#[derive(Default)]
pub struct Known {
    findings: Vec<Saved>,
    paths: Vec<PathBuf>,
    replays: Mutex<BTreeMap<Scope, Arc<[Replay]>>>,
}

/// A known finding that a subject still gets wrong in the same way.
pub(crate) struct Replay {
    index: usize,
    /// It has a rule only if the one in the file is still to blame.
    pub suspect: Suspect,
}

impl Known {
    pub fn read(folders: &[PathBuf]) -> Result<Self> {
        let Collection { findings, paths, .. } = Collection::read(folders)?;
        Ok(Self { findings, paths, ..Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    /// Every file that was read.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The known finding that `finding` repeats. `subject` is the one that made it.
    pub fn find(&self, finding: &Finding, subject: &dyn Subject) -> Result<Option<&Path>> {
        let name = &finding.signature;
        if let Some(saved) = self.findings.iter().find(|saved| saved.finding.is_same_case(finding))
        {
            log::info!("known: {name} is the very case of {}", saved.file.path.display());
            return Ok(Some(&saved.file.path));
        }
        for kind in finding.kind().relatives() {
            for Replay { index, suspect } in &*self.replays(subject, finding.target(), kind)? {
                let Saved { finding: known, file, .. } = &self.findings[*index];
                if !signs_alike(finding, suspect.clone(), &known.origin, subject)? {
                    continue;
                }
                let path = file.path.display();
                if is_regression(finding, known, subject)? {
                    log::info!("known: {name} is like {path}, whose build gets it right");
                    continue;
                }
                log::info!("known: {name} repeats {path}");
                return Ok(Some(&file.path));
            }
        }
        log::info!("known: {name} is new");
        Ok(None)
    }

    /// Whether the files alone show that a saved finding is known.
    pub fn has_file_like(&self, finding: &Finding) -> bool {
        for Saved { finding: known, file, .. } in &self.findings {
            // Files of one build were signed alike, unless they are too old to name it.
            let is_same_build =
                known.build == finding.build && known.subject() == finding.subject();
            if known.is_same_case(finding) || is_same_build && known.signature == finding.signature
            {
                log::info!(
                    "known: {} is as in {}",
                    one_line(&finding.signature),
                    file.path.display()
                );
                return true;
            }
        }
        false
    }

    /// As [`Self::find`], for a saved finding, if one of `subjects` made it and still fails on it.
    pub fn has_cause_of(&self, saved: &Saved, subjects: &[Box<dyn Subject>]) -> Result<bool> {
        let Finding { build, .. } = &saved.finding;
        let Some(subject) = subjects.iter().find(|own| build.is_none() || own.build() == *build)
        else {
            log::info!("known: the build that made {} is not at hand", saved.file.path.display());
            return Ok(false);
        };
        let Some(mut suspect) = replay(&**subject, &[saved], saved.finding.kind())?.remove(0)
        else {
            return Ok(false);
        };
        let mut triage = Triage::new(&**subject);
        if suspect.rule.is_none() {
            triage.blame(&mut suspect)?;
        }
        Ok(self.find(&triage.finding(suspect), &**subject)?.is_some())
    }

    /// The known findings of one kind that hold for `subject`.
    pub(crate) fn replays(
        &self,
        subject: &dyn Subject,
        target: Target,
        kind: Kind,
    ) -> Result<Arc<[Replay]>> {
        // Findings with one origin can share a batch.
        let mut groups: Vec<(&Origin, Vec<usize>)> = Vec::new();
        for (index, Saved { finding, .. }) in self.findings.iter().enumerate() {
            if finding.kind() != kind || !is_relevant(finding, subject, target) {
                continue;
            }
            match groups.iter_mut().find(|(origin, _)| **origin == finding.origin) {
                Some((_, group)) => group.push(index),
                None => groups.push((&finding.origin, vec![index])),
            }
        }
        if groups.is_empty() {
            return Ok(Arc::default());
        }
        // Held while replaying: another thread that wants the same can do no better than wait.
        let mut done = self.replays.lock().unwrap_or_else(PoisonError::into_inner);
        let scope = Scope::of(subject, target, kind);
        if let Some(replays) = done.get(&scope) {
            return Ok(replays.clone());
        }
        let mut replays = Vec::new();
        for (origin, group) in groups {
            let saved: Vec<_> = group.iter().map(|&index| &self.findings[index]).collect();
            let variant = subject.as_in(origin);
            let suspects = replay(variant.as_deref().unwrap_or(subject), &saved, kind)?;
            for (index, suspect) in group.into_iter().zip(suspects) {
                replays.extend(suspect.map(|suspect| Replay { index, suspect }));
            }
        }
        Ok(done.entry(scope).or_insert(replays.into()).clone())
    }
}

/// Whether a known finding may stand for a failure of `subject` on `target`.
fn is_relevant(known: &Finding, subject: &dyn Subject, target: Target) -> bool {
    let role = subject.role();
    if known.role != role {
        return false;
    }
    let label = |passes| PassList::parse(passes).label(role, target);
    match (&subject.origin(), &known.origin, role.built_in) {
        // Our passes are the same code on every target.
        (Origin::BuiltIn { .. }, _, Some(pass)) => pass.targets().contains(&known.target()),
        (Origin::Llc { passes, .. }, Origin::Llc { passes: saved, .. }, _) => {
            known.target() == target && label(passes) == label(saved)
        }
        _ => known.target() == target,
    }
}

/// Whether a replayed finding, which was made under `origin`, has the signature of a new one.
fn signs_alike(
    new: &Finding,
    mut replayed: Suspect,
    origin: &Origin,
    subject: &dyn Subject,
) -> Result<bool> {
    if let (None, Some(rule)) = (&replayed.rule, &new.suspect.rule) {
        // Blame is dear, so first see whether the new finding's own rule would do.
        let guess = Suspect { rule: Some(rule.clone()), ..replayed.clone() };
        if signature(subject, &guess) != new.signature {
            return Ok(false);
        }
        let variant = subject.as_in(origin);
        let mut triage = Triage::new(variant.as_deref().unwrap_or(subject));
        let (rules, kind) = (std::slice::from_ref(rule), replayed.mismatch.kind);
        let names_rule = shared_fault(subject, &guess).is_none();
        if names_rule && !triage.explained(rules, kind, &[&replayed])?[0] {
            return Ok(false);
        }
        triage.blame(&mut replayed)?;
    }
    Ok(signature(subject, &replayed) == new.signature)
}

/// Whether the build that has the known bug gets the new case right. The two are then not one bug,
/// however alike they look.
fn is_regression(finding: &Finding, known: &Finding, subject: &dyn Subject) -> Result<bool> {
    let Some(earlier) = subject.rebuilt_as(known)? else { return Ok(false) };
    let verdict = Checker::new(&*earlier, Effort::CLOSE).check(&finding.suspect.case)?;
    Ok(matches!(verdict, Verdict::Agrees { .. }))
}

/// For each of some findings of one kind, how the subject fails on it, if that is as the file says.
fn replay(subject: &dyn Subject, findings: &[&Saved], kind: Kind) -> Result<Vec<Option<Suspect>>> {
    let mut checker = Checker::new(subject, Effort::CLOSE);
    checker.hasty = true;
    checker.oracle.wanted = Some(kind);
    // Without the IR that they were printed with, they can share a batch.
    let mut cases: Vec<_> =
        findings.iter().map(|saved| saved.finding.suspect.case.clone()).collect();
    cases.iter_mut().for_each(|case| case.function.detach_from_ir());
    let verdicts = checker.check_all(&cases.iter().collect::<Vec<_>>(), Rules::All)?;

    let mut suspects = Vec::new();
    for ((saved, mut case), mut verdict) in findings.iter().zip(cases).zip(verdicts) {
        let (known, path) = (&saved.finding, saved.file.path.display());
        let is_same_release = known.origin.release() == subject.origin().release();
        if verdict.mismatch().is_none() && is_same_release {
            // The failure may need the IR.
            case = known.suspect.case.clone();
            verdict = checker.check(&case)?;
        }
        let Some(mismatch) = verdict.into_mismatch().filter(|now| is_as_saved(now, saved)) else {
            log::info!("known: {path} does not fail as it records");
            suspects.push(None);
            continue;
        };
        log::info!("known: {path} still fails as it records");
        let mut suspect = Suspect::new(case, mismatch);
        if is_same_release && let Some(rule) = &known.suspect.rule {
            let is_same_build = known.build.is_some() && known.build == subject.build();
            let rules = std::slice::from_ref(rule);
            if is_same_build || subject.explains(rules, kind, &[&suspect.case], &mut checker)?[0] {
                suspect.rule = Some(rule.clone());
            }
        }
        suspects.push(Some(suspect));
    }
    Ok(suspects)
}

/// Another bug may break the same function, but hardly with the same result.
fn is_as_saved(now: &Mismatch, saved: &Saved) -> bool {
    let then = &saved.finding.suspect.mismatch;
    if now.kind != then.kind {
        return false;
    }
    if let Some(after) = &now.after {
        let (after, recorded) = (after.to_string(), Finding::saved_after(&saved.file));
        if after.split_whitespace().eq(recorded.split_whitespace()) {
            return true;
        }
    }
    // A header that was written by hand may not say, and any header has only one line of each text.
    if let Some(witness) = &now.witness {
        let recorded = then.witness.as_ref().map_or("", |witness| &witness.actual);
        return recorded.is_empty() || recorded == one_line(&witness.actual).trim();
    }
    let (said, recorded) = (one_line(&now.cause.to_string()), then.cause.to_string());
    match (&now.cause, &then.cause) {
        (_, Cause::Unstated) | (Cause::Silent(_), Cause::Silent(_)) => true,
        _ if now.kind == Kind::Hang || recorded == said.trim() => true,
        _ => saved.finding.build.is_none() && is_as_in_first_release(&said, &recorded),
    }
}

/// Files of the first release have an assertion's whole condition but no frame, and a command's status alone.
fn is_as_in_first_release(said: &str, recorded: &str) -> bool {
    let words = said.split(" in ").next().unwrap_or(said);
    let status = recorded.strip_prefix("the command ended ");
    recorded.contains(words) || status.is_some_and(|status| said.ends_with(status))
}
