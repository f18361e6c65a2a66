use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use mirdiff_harness::files::files_in;
use mirdiff_harness::record::{Entry, Record};
use mirdiff_harness::{
    Corpus, Error, Pass, Result, SourceFile, Subject, Suspect, Tally, Target, Triage, interrupt,
};
use rayon::prelude::*;

use crate::Status;
use crate::args::{self, SubjectArgs};
use crate::checking::{check_cases, supported_cases};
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
        for message in errors.iter().map(Error::to_string).collect::<BTreeSet<_>>() {
            output::note(format_args!("error: {message}"));
        }
        let failed = errors.len() as u64;
        if failed > 0 {
            record.tally.functions += failed;
            record
                .tally
                .unchecked
                .insert("a whole file, which counts as one function".into(), failed);
        }
        record.seconds = checking.start.elapsed().as_secs_f64();
        let status = summary::finish(&record, self.format, self.standard);
        if failed > 0 {
            return Err(Error::Setup(format!(
                "{failed} of {} files could not be checked",
                files.len()
            )));
        }
        status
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
        // After an error, every other failure in the file is still shown.
        let mut result = Ok(());
        for suspect in check_cases(&file, &cases, &*subject, &mut checked.tally)? {
            result = result.and(self.show(path, suspect, &*subject, &mut checked.entries));
        }
        result
    }

    /// Reduces a suspect, and shows and saves it even if that is cut short.
    fn show(
        &self,
        path: &Path,
        mut suspect: Suspect,
        subject: &dyn Subject,
        entries: &mut Vec<Entry>,
    ) -> Result<()> {
        let (mut triage, mut result) = (Triage::new(subject), Ok(()));
        if !self.args.no_reduce {
            result = triage.blame(&mut suspect).and_then(|()| triage.reduce(&mut suspect));
        }
        let finding = triage.finding(suspect);
        self.args.format.say(format_args!("{}: {finding}", path.display()));
        let mut place = path.to_owned();
        match self.corpus.as_ref().map(|corpus| corpus.save(&finding)) {
            Some(Ok(saved)) => place = saved,
            Some(Err(error)) => {
                self.args.format.say(output::unsaved(&finding, &error));
                result = Err(error);
            }
            None => {}
        }
        entries.push(Entry::new(&finding, Some(&place), self.start.elapsed()));
        result
    }

    fn subject(&self, target: Target) -> Result<Arc<dyn Subject>> {
        let mut subjects = self.subjects.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(subject) = subjects.get(&target) {
            return Ok(subject.clone());
        }
        let subject = self.args.subject.subject(self.args.pass.into(), target, None)?;
        Ok(subjects.entry(target).or_insert(subject.into()).clone())
    }
}
