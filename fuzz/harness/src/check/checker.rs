//! Puts cases through a subject and the oracle, and counts what happens.

use mirdiff_mir::{Opcode, verify};
use rustc_hash::FxHashMap;

use crate::check::changed::is_changed;
use crate::check::stride::Stride;
use crate::subject::{Mode, Output, Subject};
use crate::{Case, Effort, Kind, Mismatch, Oracle, Result, Rules, Tally, Verdict, interrupt};

pub struct Checker<'a> {
    pub subject: &'a dyn Subject,
    pub oracle: Oracle,
    /// See [`Mode::hasty`].
    pub hasty: bool,
    tally: Tally,
    /// Indexed like [`Subject::rules`].
    fired: Vec<u64>,
    opcodes: FxHashMap<Opcode, u64>,
}

impl<'a> Checker<'a> {
    pub fn new(subject: &'a dyn Subject, effort: Effort) -> Self {
        Self {
            subject,
            oracle: Oracle::new(effort),
            hasty: false,
            tally: Tally::default(),
            fired: vec![0; subject.rules().len()],
            opcodes: FxHashMap::default(),
        }
    }

    pub fn into_tally(mut self) -> Tally {
        let fired = self.subject.rules().iter().zip(self.fired);
        self.tally.rules = fired.map(|(&rule, count)| (rule.to_owned(), count)).collect();
        self.tally.opcodes =
            self.opcodes.iter().map(|(opcode, &count)| (opcode.name().to_owned(), count)).collect();
        self.tally
    }

    /// Checks one or more cases from the front.
    pub fn check_some(&mut self, cases: &[&Case], rules: Rules<'_>) -> Result<Vec<Verdict>> {
        interrupt::check()?;
        let cases = &cases[..cases.len().min(self.subject.batch_size())];
        let mode = Mode { rules, hasty: self.hasty, wanted: self.oracle.wanted };
        let outputs = self.subject.transform(cases, mode, &mut self.fired)?;
        debug_assert!((1..=cases.len()).contains(&outputs.len()), "a subject makes progress");
        cases.iter().zip(outputs).map(|(case, output)| self.judge(case, output)).collect()
    }

    pub fn check_all(&mut self, cases: &[&Case], rules: Rules<'_>) -> Result<Vec<Verdict>> {
        Stride::offer_all(cases, |cases| self.check_some(cases, rules))
    }

    pub fn check(&mut self, case: &Case) -> Result<Verdict> {
        Ok(self.check_some(&[case], Rules::All)?.remove(0))
    }

    /// Whether the subject gets `case` wrong in this way.
    pub fn fails(&mut self, case: &Case, kind: Kind, rules: Rules<'_>) -> Result<Option<Mismatch>> {
        let verdict = self.check_some(&[case], rules)?.remove(0);
        Ok(verdict.into_mismatch().filter(|mismatch| mismatch.kind == kind))
    }

    /// As [`Self::fails`], for each of many cases.
    pub(crate) fn all_fail(
        &mut self,
        cases: &[&Case],
        kind: Kind,
        rules: Rules<'_>,
    ) -> Result<Vec<bool>> {
        let is_same =
            |verdict: &Verdict| verdict.mismatch().is_some_and(|found| found.kind == kind);
        Ok(self.check_all(cases, rules)?.iter().map(is_same).collect())
    }

    fn judge(&mut self, case: &Case, output: Output) -> Result<Verdict> {
        let mut verdict = self.oracle.judge_output(case, &output);
        // Tests hold the generator to valid code, so a run checks that only where it would matter.
        if verdict.mismatch().is_some()
            && let Err(error) = verify(&case.function)
        {
            verdict = Verdict::Rejected(format!("the input is not valid: {error}"));
        }
        if verdict.mismatch().is_some()
            && let Some(reason) = self.subject.refusal(case)?
        {
            verdict = Verdict::Rejected(reason);
        }
        self.tally.count(&verdict, self.oracle.why_inconclusive());
        self.tally.instructions += case.function.inst_count() as u64;
        if let (Output::Function(after), Verdict::Agrees { .. } | Verdict::Differs(_)) =
            (&output, &verdict)
        {
            if verdict.mismatch().is_some() || is_changed(&case.function, after) {
                self.tally.changed += 1;
            }
            self.tally.blocks += case.function.blocks().len() as u64;
            self.tally.blocks_reached += self.oracle.blocks_reached() as u64;
            if !matches!(verdict, Verdict::Agrees { compared: 0 }) {
                for inst in case.function.all_insts() {
                    *self.opcodes.entry(case.function.opcode(inst)).or_default() += 1;
                }
            }
        }
        Ok(verdict)
    }
}

impl Oracle {
    fn judge_output(&mut self, case: &Case, output: &Output) -> Verdict {
        match output {
            Output::Function(after) => self.judge(case, after),
            Output::Failed(mismatch) => Verdict::Differs(mismatch.clone()),
            Output::Unsupported(cause) => Verdict::Unsupported(cause.clone()),
            Output::Rejected(reason) => Verdict::Rejected(reason.clone()),
        }
    }
}
