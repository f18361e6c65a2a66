//! Judges the reducer's candidates: each must be wrong in the same way, for the same rule.

use mirdiff_generator::InputChooser;
use mirdiff_interp::{Input, Machine, Program};
use mirdiff_reducer::{Failures, Judge};

use crate::check::changed::is_changed;
use crate::{Case, Checker, Effort, Error, Kind, Mismatch, Result, Rules, Suspect, interrupt};

pub(super) fn reduce(suspect: &mut Suspect, checker: &mut Checker<'_>) -> Result<()> {
    let original = suspect.clone();
    let kind = original.mismatch.kind;
    let must_run = !kind.has_witness() && runs_to_an_end(&original.case);
    mirdiff_reducer::reduce(
        &mut Likeness { original: &original, kind, must_run, checker },
        suspect,
    )?;
    simplify_witness(suspect, checker);
    Ok(())
}

/// The smallest case that returns one of the suspect's values at once, and gets it wrong or poison
/// for the same rule. It must be smaller than a suspect that already does that.
pub(super) fn first_wrong_value(
    suspect: &Suspect,
    checker: &mut Checker<'_>,
) -> Result<Option<Suspect>> {
    const KINDS: [Kind; 2] = [Kind::WrongValue, Kind::NewPoison];
    let seen = suspect.mismatch.kind;
    if !seen.has_witness() {
        return Ok(None);
    }
    let mut candidates = mirdiff_reducer::early_returns(&suspect.case);
    if KINDS.contains(&seen) {
        candidates.retain(|case| case.function.inst_count() < suspect.case.function.inst_count());
    }
    let mut failures = Vec::new();
    for kind in KINDS.into_iter().filter(|&kind| kind != seen) {
        let mut judge = Likeness { original: suspect, kind, must_run: false, checker };
        failures.extend(judge.failures(&candidates)?.into_iter().map(|(_, suspect)| suspect));
    }
    Ok(mirdiff_reducer::simplest(failures))
}

/// Accepts the cases that fail as `kind`, with the original's rule and cause.
struct Likeness<'a, 'b> {
    original: &'a Suspect,
    kind: Kind,
    /// A witness proves that the function is defined. Without one, that is checked apart.
    must_run: bool,
    checker: &'a mut Checker<'b>,
}

impl Judge for Likeness<'_, '_> {
    type Failure = Suspect;
    type Error = Error;

    fn batch_size(&self) -> usize {
        self.checker.subject.batch_size()
    }

    fn admits(&mut self, candidate: &Case) -> Result<bool> {
        interrupt::check()?;
        Ok(!self.must_run || runs_to_an_end(candidate))
    }

    /// A failure without a witness costs a process or a time limit, so the first will do.
    fn failures(&mut self, candidates: &[Case]) -> Result<Failures<Self>> {
        interrupt::check()?;
        self.checker.oracle.wanted = Some(self.kind);
        let (indexes, cases): (Vec<_>, Vec<_>) = self.fit(candidates)?.into_iter().unzip();
        let (mut failures, mut done) = (Vec::new(), 0);
        while done < cases.len() && (self.kind.has_witness() || failures.is_empty()) {
            // A hang costs two time limits in a batch, and one alone. So batches grow while none comes.
            let end = if self.kind == Kind::Hang { 2 * done + 1 } else { cases.len() };
            let mut found = Vec::new();
            for verdict in
                self.checker.check_some(&cases[done..end.min(cases.len())], Rules::All)?
            {
                if let Some(mismatch) = verdict.into_mismatch().filter(|new| self.is_alike(new)) {
                    let suspect = Suspect::new(cases[done].clone(), mismatch);
                    let rule = self.original.rule.clone();
                    found.push((indexes[done], Suspect { rule, ..suspect }));
                }
                done += 1;
            }
            if let Some(rule) = &self.original.rule
                && !found.is_empty()
            {
                let cases: Vec<_> = found.iter().map(|(_, suspect)| &suspect.case).collect();
                let (subject, rules) = (self.checker.subject, std::slice::from_ref(rule));
                let mut blamed =
                    subject.explains(rules, self.kind, &cases, self.checker)?.into_iter();
                found.retain(|_| blamed.next() == Some(true));
            }
            failures.extend(found);
        }
        Ok(failures)
    }
}

impl Likeness<'_, '_> {
    /// The candidates that the pass can meet, with their indexes: an earlier pass would change the others.
    fn fit<'c>(&self, candidates: &'c [Case]) -> Result<Vec<(usize, &'c Case)>> {
        let mut fit: Vec<_> = candidates.iter().enumerate().collect();
        if let Some(prepared) = self.checker.subject.prepare(candidates)? {
            fit.retain(|&(index, Case { function, .. })| {
                let Some(Case { function: after, .. }) = &prepared[index] else { return false };
                function.properties == after.properties && !is_changed(function, after)
            });
        }
        Ok(fit)
    }

    /// Causes tell crashes and broken rules apart. A hang may end at either limit.
    fn is_alike(&self, mismatch: &Mismatch) -> bool {
        let has_cause = !self.kind.has_witness() && self.kind != Kind::Hang;
        mismatch.kind == self.kind && (!has_cause || mismatch.cause == self.original.mismatch.cause)
    }
}

/// Whether the function ends without undefined behaviour on some input.
fn runs_to_an_end(case: &Case) -> bool {
    let Ok(program) = Program::original(&case.function) else { return false };
    let mut chooser = InputChooser::new(case.input_seed, &[&case.function]);
    let (mut machine, mut input) = (Machine::default(), Input::default());
    (0..Effort::CLOSE.tried).any(|_| {
        chooser.next(program.params(), &mut input);
        machine.run(&program, &input, Effort::CLOSE.fuel).is_conclusive()
    })
}

/// The subject's output is known by now, so this costs only runs of the interpreter.
fn simplify_witness(suspect: &mut Suspect, checker: &mut Checker<'_>) {
    let Some(after) = suspect.mismatch.after.clone() else { return };
    let Some(first) = suspect.case.first_input.clone() else { return };
    let once = Effort { compared: 1, tried: 1, ..Effort::THOROUGH };
    let effort = std::mem::replace(&mut checker.oracle.effort, once);
    mirdiff_reducer::simplify_input(first, |input| {
        let case = Case { first_input: Some(input.clone()), ..suspect.case.clone() };
        match checker.oracle.judge(&case, &after).into_mismatch() {
            Some(mismatch) if mismatch.kind == suspect.mismatch.kind => {
                (suspect.case, suspect.mismatch) = (case, mismatch);
                true
            }
            _ => false,
        }
    });
    checker.oracle.effort = effort;
}
