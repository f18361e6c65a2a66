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

use crate::store::collection::{Collection, Saved};
use crate::subject::{Origin, Subject, pass_label};
use crate::triage::signature::{signature, subject_name};
use crate::{Checker, Effort, Finding, Kind, Mismatch, Result, Suspect, Triage, Verdict};

#[derive(Default)]
pub struct Known {
    findings: Vec<Saved>,
    paths: Vec<PathBuf>,
    replays: Mutex<BTreeMap<ReplayKey, Arc<[Replay]>>>,
}

/// The name and build of a subject, and a kind.
type ReplayKey = (String, Option<String>, Kind);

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
        if let Some(saved) = self.findings.iter().find(|saved| saved.finding.is_same_case(finding))
        {
            return Ok(Some(&saved.file.path));
        }
        let is_alike = |suspect: &Suspect| signature(subject, suspect) == finding.signature;
        for kind in finding.kind().relatives() {
            for Replay { index, suspect } in &*self.replays(subject, finding.target(), kind)? {
                let saved = &self.findings[*index];
                // Blame is dear, so first see whether the finding's own rule would do.
                let mut suspect = suspect.clone();
                if suspect.rule.is_none() && finding.suspect.rule.is_some() {
                    if !is_alike(&Suspect { rule: finding.suspect.rule.clone(), ..suspect.clone() })
                    {
                        continue;
                    }
                    let variant = subject.as_in(&saved.finding.origin);
                    let mut triage = Triage::new(variant.as_deref().unwrap_or(subject));
                    let rule = Vec::from_iter(finding.suspect.rule.clone());
                    let names_rule = finding.signature.contains(&rule[0]);
                    if names_rule && !triage.explained(&rule, kind, &[&suspect])?[0] {
                        continue;
                    }
                    triage.blame(&mut suspect)?;
                }
                if is_alike(&suspect) && !is_regression(finding, &saved.finding, subject)? {
                    return Ok(Some(&saved.file.path));
                }
            }
        }
        Ok(None)
    }

    /// As [`Self::find`], for a saved finding. It is replayed on the one of `subjects` that made it, if any did.
    pub fn has(&self, saved: &Saved, subjects: &[Box<dyn Subject>]) -> Result<bool> {
        let finding = &saved.finding;
        let is_same = |known: &Saved| {
            let known = &known.finding;
            // Files of one build were signed alike, unless they are too old to name it.
            let is_same_build =
                known.build == finding.build && known.subject() == finding.subject();
            known.is_same_case(finding) || is_same_build && known.signature == finding.signature
        };
        if self.findings.iter().any(is_same) {
            return Ok(true);
        }
        let made_it =
            |subject: &&dyn Subject| finding.build.is_none() || subject.build() == finding.build;
        let Some(subject) = subjects.iter().map(Box::as_ref).find(made_it) else {
            return Ok(false);
        };
        let Some(mut suspect) = replay(subject, &[saved], finding.kind())?.remove(0) else {
            return Ok(false);
        };
        let mut triage = Triage::new(subject);
        if suspect.rule.is_none() {
            triage.blame(&mut suspect)?;
        }
        Ok(self.find(&triage.finding(suspect), subject)?.is_some())
    }

    /// The known findings of one kind that hold for `subject`.
    pub(crate) fn replays(
        &self,
        subject: &dyn Subject,
        target: Target,
        kind: Kind,
    ) -> Result<Arc<[Replay]>> {
        let (pass, origin) = (subject.pass(), subject.origin());
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (index, Saved { finding, .. }) in self.findings.iter().enumerate() {
            let is_relevant = match (&origin, &finding.origin) {
                (Origin::BuiltIn { .. }, _) => pass.targets().contains(&finding.target()),
                (Origin::Llc { passes, .. }, Origin::Llc { passes: saved, .. }) => {
                    finding.target() == target
                        && pass_label(pass, target, passes) == pass_label(pass, target, saved)
                }
                _ => finding.target() == target,
            };
            if is_relevant && (finding.pass, finding.kind()) == (pass, kind) {
                let has_origin = |group: &&mut Vec<usize>| {
                    self.findings[group[0]].finding.origin == finding.origin
                };
                match groups.iter_mut().find(has_origin) {
                    Some(group) => group.push(index),
                    None => groups.push(vec![index]),
                }
            }
        }
        if groups.is_empty() {
            return Ok(Arc::default());
        }
        // Held while replaying: another thread that wants the same can do no better than wait.
        let mut done = self.replays.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (subject_name(pass, target, &origin), subject.build(), kind);
        if let Some(replays) = done.get(&key) {
            return Ok(replays.clone());
        }
        let mut replays = Vec::new();
        for group in groups {
            let saved: Vec<_> = group.iter().map(|&index| &self.findings[index]).collect();
            let variant = subject.as_in(&saved[0].finding.origin);
            let suspects = replay(variant.as_deref().unwrap_or(subject), &saved, kind)?;
            for (index, suspect) in group.into_iter().zip(suspects) {
                replays.extend(suspect.map(|suspect| Replay { index, suspect }));
            }
        }
        Ok(done.entry(key).or_insert(replays.into()).clone())
    }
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
    let mut cases: Vec<_> =
        findings.iter().map(|saved| saved.finding.suspect.case.clone()).collect();
    let mut checker = Checker::new(subject, Effort::CLOSE);
    (checker.hasty, checker.oracle.wanted) = (true, Some(kind));
    // Without the IR that they were printed with, they can share a batch.
    let mut detached = cases.clone();
    detached.iter_mut().for_each(|case| case.function.detach_from_ir());
    let verdicts = checker.check_all(&detached.iter().collect::<Vec<_>>(), &[])?;

    let mut suspects = Vec::new();
    for (index, (saved, mut verdict)) in findings.iter().zip(verdicts).enumerate() {
        if verdict.mismatch().is_some() {
            std::mem::swap(&mut cases[index], &mut detached[index]);
        } else if saved.finding.origin.release() == subject.origin().release() {
            verdict = checker.check(&cases[index])?;
        }
        let Some(mismatch) = verdict.into_mismatch().filter(|now| is_as_saved(now, saved)) else {
            suspects.push(None);
            continue;
        };
        let mut suspect = Suspect::new(cases[index].clone(), mismatch);
        let finding = &saved.finding;
        if let Some(rule) = &finding.suspect.rule
            && finding.origin.release() == subject.origin().release()
        {
            let is_same_build = finding.build.is_some() && finding.build == subject.build();
            if is_same_build
                || subject.explains(
                    std::slice::from_ref(rule),
                    kind,
                    &[&suspect.case],
                    &mut checker,
                )?[0]
            {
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
    if let Some(after) = &now.after
        && after
            .to_string()
            .split_whitespace()
            .eq(Finding::saved_after(&saved.file).split_whitespace())
    {
        return true;
    }
    // A header that was written by hand may not say.
    match (&now.witness, &then.witness) {
        (Some(now), Some(then)) => then.actual.is_empty() || now.actual == then.actual,
        (Some(_), None) => true,
        (None, _) => {
            let is_silent = |cause: &str| cause.starts_with(Mismatch::SILENT_CRASH);
            // Files of the first release have an assertion's whole condition, and a command's status alone.
            let said = now.cause.split(" in ").next().unwrap_or_default();
            let is_same_command = then
                .cause
                .strip_prefix("the command ended ")
                .is_some_and(|status| now.cause.ends_with(status));
            now.kind == Kind::Hang
                || then.cause.is_empty()
                || is_silent(&now.cause) && is_silent(&then.cause)
                || now.cause == then.cause
                || saved.finding.build.is_none() && (then.cause.contains(said) || is_same_command)
        }
    }
}
