//! Checks the functions of a user's file, for the commands that take one.

use mirdiff_harness::{
    Case, Checker, Effort, Function, Result, Rules, SourceFile, Subject, Suspect, Tally, Verdict,
};
use mirdiff_mir::text::Unsupported;
use rayon::prelude::*;

use crate::output;

/// The functions that can be checked. The others are named, and counted.
pub fn supported_cases(
    file: &SourceFile,
    functions: Vec<Result<Function, Unsupported>>,
    tally: &mut Tally,
) -> Vec<Case> {
    let mut cases = Vec::new();
    for function in functions {
        match function {
            Ok(function) => cases.push(Case::new(function)),
            Err(cause) => {
                output::note(file.unsupported(&cause));
                tally.count(&Verdict::Unsupported(cause), "");
            }
        }
    }
    cases
}

/// Checks a file's functions on all cores, and names those that it has to skip.
pub fn check_cases(
    file: &SourceFile,
    cases: &[Case],
    subject: &dyn Subject,
    tally: &mut Tally,
) -> Result<Vec<Suspect>> {
    let share = cases.len().div_ceil(rayon::current_num_threads()).clamp(1, subject.batch_size());
    let checked = cases.par_chunks(share).map(|cases| {
        let mut checker = Checker::new(subject, Effort::THOROUGH);
        Ok((
            checker.check_all(&cases.iter().collect::<Vec<_>>(), Rules::All)?,
            checker.into_tally(),
        ))
    });
    let (verdicts, tallies): (Vec<_>, Vec<_>) = checked.collect::<Result<_>>()?;
    tallies.iter().for_each(|part| *tally += part);
    let mut suspects = Vec::new();
    for (case, verdict) in cases.iter().zip(verdicts.into_iter().flatten()) {
        let function = &case.function;
        let line = function.all_insts().find_map(|inst| function.line(inst)).unwrap_or(1);
        match verdict {
            Verdict::Agrees { .. } => {}
            Verdict::Differs(mismatch) => suspects.push(Suspect::new(case.clone(), *mismatch)),
            Verdict::Unsupported(cause) => {
                output::note(file.error(cause.line.unwrap_or(line), cause))
            }
            Verdict::Rejected(reason) => output::note(
                file.error(line, format!("the subject rejects `{}`: {reason}", function.name)),
            ),
        }
    }
    Ok(suspects)
}
