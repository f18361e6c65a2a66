use std::path::PathBuf;
use std::time::Instant;

use mirdiff_harness::record::{Entry, Record};
use mirdiff_harness::subject::Given;
use mirdiff_harness::{
    Case, Checker, Corpus, Effort, Function, Pass, Result, SourceFile, Subject, Suspect, Tally,
    Target, Triage, Verdict,
};
use mirdiff_mir::text::{self, Unsupported};
use rayon::prelude::*;

use crate::Status;
use crate::args::{self, SubjectArgs};
use crate::output::{self, Format};
use crate::summary;

/// Test a pass on your own MIR
#[derive(clap::Args)]
pub struct Check {
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[arg(long, value_parser = args::pass())]
    pass: Pass,
    /// [default: what the file's triple or registers show]
    #[arg(long, value_parser = args::target())]
    target: Option<Target>,
    /// Save the findings in this folder
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Show the functions that fail as they are, without reducing them
    #[arg(long)]
    no_reduce: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    subject: SubjectArgs,
}

/// Check that each function of AFTER refines the one of the same name in BEFORE
#[derive(clap::Args)]
pub struct Diff {
    before: PathBuf,
    after: PathBuf,
    /// [default: what the first file's triple or registers show]
    #[arg(long, value_parser = args::target())]
    target: Option<Target>,
    #[command(flatten)]
    format: Format,
}

impl Check {
    pub fn run(self) -> Result<Status> {
        let (start, mut record) = (Instant::now(), Record::default());
        let mut subjects: Vec<(Target, Box<dyn Subject>)> = Vec::new();
        for path in &self.files {
            let file = SourceFile::read(path)?;
            let cases = supported_cases(&file, file.functions(self.target)?, &mut record.tally);
            let Some(target) = cases.first().map(|case| case.function.target()) else { continue };
            if subjects.iter().all(|(known, _)| *known != target) {
                subjects.push((target, self.subject.subject(self.pass, target, None)?));
            }
            let subject =
                &*subjects.iter().find(|(known, _)| *known == target).expect("just added").1;
            for suspect in check_cases(&file, &cases, subject, &mut record.tally)? {
                let mut triage = Triage::new(subject);
                let finding = if self.no_reduce {
                    triage.finding(suspect)
                } else {
                    triage.investigate(suspect)?
                };
                self.format.say(format_args!("{}: {finding}", path.display()));
                let saved = self
                    .corpus
                    .as_ref()
                    .map(|folder| Corpus::new(folder).save(&finding))
                    .transpose()?;
                record.add(Entry::new(
                    &finding,
                    Some(saved.as_ref().unwrap_or(path)),
                    start.elapsed(),
                ));
            }
        }
        record.seconds = start.elapsed().as_secs_f64();
        summary::finish(&record, self.format)
    }
}

impl Diff {
    pub fn run(self) -> Result<Status> {
        let (start, mut record) = (Instant::now(), Record::default());
        let (before, after) = (SourceFile::read(&self.before)?, SourceFile::read(&self.after)?);
        let cases = supported_cases(&before, before.functions(self.target)?, &mut record.tally);
        let target = cases.first().map(|case| case.function.target()).or(self.target);
        // Not verified here: an invalid function after the pass is a finding.
        let mut outputs = text::parse(&after.text, target)
            .map_err(|error| after.error(error.line, error.message))?
            .functions;
        if let ([only], [Ok(output)]) = (&cases[..], &mut outputs[..]) {
            output.name.clone_from(&only.function.name);
        }
        let subject = Given::new(outputs);
        for suspect in check_cases(&before, &cases, &subject, &mut record.tally)? {
            let mut finding = Triage::new(&subject).finding(suspect);
            finding.signature =
                format!("{}-{}", finding.kind(), finding.suspect.case.function.name);
            self.format.say(&finding);
            record.add(Entry {
                pass: "diff".into(),
                ..Entry::new(&finding, Some(&self.after), start.elapsed())
            });
        }
        record.seconds = start.elapsed().as_secs_f64();
        summary::finish(&record, self.format)
    }
}

fn supported_cases(
    file: &SourceFile,
    functions: Vec<Result<Function, Unsupported>>,
    tally: &mut Tally,
) -> Vec<Case> {
    let cases = functions.into_iter().filter_map(|function| {
        let skip = |cause: &Unsupported| {
            output::note(file.unsupported(cause));
            (tally.functions, tally.unsupported) = (tally.functions + 1, tally.unsupported + 1);
        };
        function.inspect_err(skip).ok().map(Case::new)
    });
    cases.collect()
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
        Ok((checker.check_all(&cases.iter().collect::<Vec<_>>(), &[])?, checker.into_tally()))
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
