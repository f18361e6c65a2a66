use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use mirdiff_harness::files::files_in;
use mirdiff_harness::record::{Entry, Record};
use mirdiff_harness::{
    Case, Checker, Corpus, Effort, Error, Function, Pass, Result, SourceFile, Subject, Suspect,
    Tally, Target, Triage, Verdict, interrupt,
};
use mirdiff_mir::text::Unsupported;
use rayon::prelude::*;

use crate::Status;
use crate::args::{self, SubjectArgs};
use crate::output::{self, Format};
use crate::summary::{self, Standard};

/// Test a pass on your own MIR
#[derive(clap::Args)]
pub struct Check {
    /// MIR files, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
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
    /// [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    standard: Standard,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    subject: SubjectArgs,
}

/// The state of a run of `check`, which its threads share.
struct Checking<'a> {
    args: &'a Check,
    start: Instant,
    corpus: Option<Corpus>,
    subjects: Mutex<BTreeMap<Target, Arc<dyn Subject>>>,
}

/// What came of one file.
#[derive(Default)]
struct Checked {
    tally: Tally,
    entries: Vec<Entry>,
    error: Option<Error>,
}

impl Check {
    pub fn run(self) -> Result<Status> {
        let mut files = Vec::new();
        for path in &self.paths {
            files.extend(if path.is_dir() { files_in(path, "mir")? } else { vec![path.clone()] });
        }
        let checking = Checking {
            args: &self,
            start: Instant::now(),
            corpus: self.corpus.as_ref().map(Corpus::new),
            subjects: Mutex::default(),
        };
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, usize::from)).build();
        let pool =
            pool.map_err(|error| Error::Setup(format!("cannot start the threads: {error}")))?;
        let results: Vec<_> =
            pool.install(|| files.par_iter().map(|path| checking.file(path)).collect());

        let (mut record, mut errors) = (Record::default(), Vec::new());
        for Checked { tally, entries, error } in results {
            record.tally += &tally;
            entries.into_iter().for_each(|entry| record.add(entry));
            match error {
                Some(Error::Interrupted) => record.interrupted = true,
                error => errors.extend(error),
            }
        }
        if files.len() == 1
            && record.findings.is_empty()
            && let Some(error) = errors.pop()
        {
            return Err(error);
        }
        let messages: BTreeSet<_> = errors.iter().map(Error::to_string).collect();
        messages.iter().for_each(|message| output::note(format_args!("error: {message}")));
        if !errors.is_empty() {
            let count = errors.len() as u64;
            record.tally.functions += count;
            record
                .tally
                .unchecked
                .insert("a whole file, which counts as one function".into(), count);
        }
        record.seconds = checking.start.elapsed().as_secs_f64();
        let status = summary::finish(&record, self.format, self.standard);
        if errors.is_empty() {
            status
        } else {
            Err(Error::Setup(format!(
                "{} of {} files could not be checked",
                errors.len(),
                files.len()
            )))
        }
    }
}

impl Checking<'_> {
    fn file(&self, path: &Path) -> Checked {
        let mut checked = Checked::default();
        checked.error = self.try_file(path, &mut checked).err();
        checked
    }

    fn try_file(&self, path: &Path, checked: &mut Checked) -> Result<()> {
        interrupt::check()?;
        let file = SourceFile::read(path)?;
        let cases = supported_cases(&file, file.functions(self.args.target)?, &mut checked.tally);
        let Some(first) = cases.first() else { return Ok(()) };
        let subject = self.subject(first.function.target())?;
        for mut suspect in check_cases(&file, &cases, &*subject, &mut checked.tally)? {
            let mut triage = Triage::new(&*subject);
            // A finding is shown even if its reduction is cut short.
            let mut reduced = Ok(());
            if !self.args.no_reduce {
                reduced = triage.blame(&mut suspect).and_then(|()| triage.reduce(&mut suspect));
            }
            let finding = triage.finding(suspect);
            self.args.format.say(format_args!("{}: {finding}", path.display()));
            let saved = self.corpus.as_ref().map(|corpus| corpus.save(&finding)).transpose()?;
            checked.entries.push(Entry::new(
                &finding,
                Some(saved.as_deref().unwrap_or(path)),
                self.start.elapsed(),
            ));
            reduced?;
        }
        Ok(())
    }

    fn subject(&self, target: Target) -> Result<Arc<dyn Subject>> {
        let mut subjects = self.subjects.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(subject) = subjects.get(&target) {
            return Ok(subject.clone());
        }
        let subject = self.args.subject.subject(self.args.pass, target, None)?;
        Ok(subjects.entry(target).or_insert(subject.into()).clone())
    }
}

pub fn supported_cases(
    file: &SourceFile,
    functions: Vec<Result<Function, Unsupported>>,
    tally: &mut Tally,
) -> Vec<Case> {
    let cases = functions.into_iter().filter_map(|function| {
        let skip = |cause: &Unsupported| {
            output::note(file.unsupported(cause));
            tally.count(&Verdict::Unsupported(cause.clone()), "");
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
