//! The reducer. It works on functions, not bytes: it tries [`Edit`]s, largest first, and keeps
//! those after which the case is valid, simpler, and wrong in the same way for the same rule.
//!
//! A subject that takes batches gets many candidates at once. All the edits that work are then
//! tried on top of each other, so a reduction takes a few dozen runs of `llc`, not thousands.

mod cleanup;
mod control;
mod cost;
mod edit;
mod generic;
mod inputs;
mod loads;
mod machine;
mod retype;
mod wasm;
mod x86;

use cost::Cost;
use edit::Edit;
use mirdiff_mir::verify;

use crate::changed::is_changed;
use crate::{Case, Checker, Kind, Result, Suspect, interrupt};

/// What a smaller case must keep.
pub(crate) struct Goal {
    pub kind: Kind,
    pub rule: Option<String>,
    /// Tells crashes and broken rules apart, where no rule is blamed.
    pub cause: Option<String>,
}

impl Goal {
    pub fn of(suspect: &Suspect) -> Self {
        let Suspect { mismatch, rule, .. } = suspect;
        let cause = Some(mismatch.cause.clone())
            .filter(|_| !mismatch.kind.has_witness() && mismatch.kind != Kind::Hang);
        Self { kind: mismatch.kind, rule: rule.clone(), cause }
    }
}

pub(crate) fn reduce(suspect: &mut Suspect, goal: &Goal, checker: &mut Checker<'_>) -> Result<()> {
    let must_run = !goal.kind.has_witness() && inputs::runs_to_an_end(&suspect.case);
    let mut reducer = Reducer { goal, checker, must_run };
    // Every edit costs as much as the function is large, so a large one gets a sample of them first.
    const SAMPLED_INSTRUCTIONS: usize = 32;
    let mut stride = usize::MAX;
    loop {
        let size = suspect.case.function.inst_count();
        stride = stride.min(size / SAMPLED_INSTRUCTIONS).max(1);
        if !reducer.round(suspect, stride)? && stride == 1 {
            break;
        }
        if 4 * suspect.case.function.inst_count() > 3 * size {
            stride /= 2;
        }
    }
    // Only now, because edits name instructions by index.
    let compacted = Case { function: suspect.case.function.compacted(), ..suspect.case.clone() };
    if let Some((_, compacted)) = reducer.test(vec![compacted])?.pop() {
        *suspect = compacted;
    }
    inputs::simplify(suspect, &mut checker.oracle);
    Ok(())
}

/// The smallest case that returns one of the suspect's values at once, and gets it wrong or poison
/// for the same rule. It must be smaller than a suspect that already does that.
pub(crate) fn first_wrong_value(
    suspect: &Suspect,
    mut goal: Goal,
    checker: &mut Checker<'_>,
) -> Result<Option<Suspect>> {
    const KINDS: [Kind; 2] = [Kind::WrongValue, Kind::NewPoison];
    let (seen, size) = (suspect.mismatch.kind, suspect.case.function.inst_count());
    let mut edits = edit::list(&suspect.case);
    edits.retain(|edit| {
        seen.has_witness() && matches!(edit, Edit::Generic(generic::Edit::ReturnValue(_)))
    });
    let mut passing = Vec::new();
    for kind in KINDS.into_iter().filter(|&kind| kind != seen) {
        goal.kind = kind;
        let mut reducer = Reducer { goal: &goal, checker, must_run: false };
        let candidates = edits.iter().filter_map(|edit| reducer.apply(edit, &suspect.case));
        let candidates = candidates
            .filter(|case| !KINDS.contains(&seen) || case.function.inst_count() < size)
            .collect();
        passing.extend(reducer.test(candidates)?.into_iter().map(|(_, suspect)| suspect));
    }
    Ok(passing.into_iter().min_by_key(|suspect| Cost::of(&suspect.case)))
}

struct Reducer<'a, 'b> {
    goal: &'a Goal,
    checker: &'a mut Checker<'b>,
    /// A witness proves that the original is defined. Without one, that is checked apart.
    must_run: bool,
}

impl Reducer<'_, '_> {
    /// Tries about one edit in `stride`. Returns whether any worked.
    fn round(&mut self, suspect: &mut Suspect, stride: usize) -> Result<bool> {
        // As much as `llc` reads in the time that it takes to start.
        const BATCH_INSTRUCTIONS: usize = 4000;
        let mut edits = edit::sample(&suspect.case, stride).into_iter().peekable();
        let mut progressed = false;
        while edits.peek().is_some() {
            let cost = Cost::of(&suspect.case);
            let (mut tried, mut candidates, mut size) = (Vec::new(), Vec::new(), 0);
            while candidates.len() < self.checker.subject.batch_size()
                && size < BATCH_INSTRUCTIONS
                && let Some(edit) = edits.next()
            {
                interrupt::check()?;
                if let Some(candidate) =
                    self.apply(&edit, &suspect.case).filter(|candidate| Cost::of(candidate) < cost)
                {
                    size += candidate.function.inst_count();
                    tried.push(edit);
                    candidates.push(candidate);
                }
            }
            let mut passing = self.test(candidates)?;
            passing.sort_by_cached_key(|(_, suspect)| Cost::of(&suspect.case));
            let mut passing = passing.into_iter();
            if let Some((_, best)) = passing.next() {
                (*suspect, progressed) = (best, true);
                self.pile_on(suspect, passing.map(|(index, _)| &tried[index]))?;
            }
        }
        Ok(progressed)
    }

    /// Applies edits that each worked alone on top of each other, for as long as that works.
    fn pile_on<'e>(
        &mut self,
        suspect: &mut Suspect,
        edits: impl Iterator<Item = &'e Edit>,
    ) -> Result<()> {
        let mut piles: Vec<Case> = Vec::new();
        for edit in edits {
            let top = piles.last().unwrap_or(&suspect.case);
            piles.extend(self.apply(edit, top).filter(|next| Cost::of(next) < Cost::of(top)));
        }
        piles.reverse();
        if let Some((_, best)) = self.test(piles)?.into_iter().next() {
            *suspect = best;
        }
        Ok(())
    }

    fn apply(&self, edit: &Edit, case: &Case) -> Option<Case> {
        edit.apply(case).filter(|edited| {
            verify(&edited.function).is_ok() && (!self.must_run || inputs::runs_to_an_end(edited))
        })
    }

    /// The candidates that meet the goal, with their indexes. Where each of those costs a process
    /// or a time limit, only the simplest.
    fn test(&mut self, candidates: Vec<Case>) -> Result<Vec<(usize, Suspect)>> {
        let Goal { kind, rule, cause, .. } = self.goal;
        self.checker.oracle.wanted = Some(*kind);
        let mut passing = Vec::new();
        // A candidate that an earlier pass would change is not one that this pass can meet.
        let prepared = self.checker.subject.prepare(&candidates)?;
        let is_fit = |&(index, case): &(usize, &Case)| {
            prepared.as_ref().is_none_or(|prepared| {
                prepared[index].as_ref().is_some_and(|fit| {
                    case.function.properties == fit.function.properties
                        && !is_changed(&case.function, &fit.function)
                })
            })
        };
        let mut fit: Vec<_> = candidates.iter().enumerate().filter(is_fit).collect();
        if !kind.has_witness() {
            fit.sort_by_cached_key(|&(_, case)| Cost::of(case));
        }
        let (numbers, cases): (Vec<_>, Vec<_>) = fit.into_iter().unzip();

        let mut done = 0;
        while done < cases.len() && (kind.has_witness() || passing.is_empty()) {
            // A hang costs two time limits in a batch, and one alone. So batches grow while none comes.
            let stride = if *kind == Kind::Hang { done + 1 } else { cases.len() };
            let verdicts =
                self.checker.check_some(&cases[done..cases.len().min(done + stride)], &[])?;
            let indexes = done..done + verdicts.len();
            done = indexes.end;
            let failing = indexes.zip(verdicts).filter_map(|(index, verdict)| {
                let is_same = |mismatch: &crate::Mismatch| {
                    mismatch.kind == *kind
                        && cause.as_ref().is_none_or(|cause| *cause == mismatch.cause)
                };
                let suspect =
                    Suspect::new(cases[index].clone(), verdict.into_mismatch().filter(is_same)?);
                Some((numbers[index], Suspect { rule: rule.clone(), ..suspect }))
            });
            let mut failing: Vec<_> = failing.collect();
            if let Some(rule) = rule.as_ref().filter(|_| !failing.is_empty()) {
                let cases: Vec<_> = failing.iter().map(|(_, suspect)| &suspect.case).collect();
                let subject = self.checker.subject;
                let mut blamed = subject
                    .explains(std::slice::from_ref(rule), *kind, &cases, self.checker)?
                    .into_iter();
                failing.retain(|_| blamed.next() == Some(true));
            }
            passing.extend(failing);
        }
        Ok(passing)
    }
}
