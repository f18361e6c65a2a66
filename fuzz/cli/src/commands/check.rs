use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use indicatif::ProgressBar;
use mirdiff_harness::files::files_in;
use mirdiff_harness::pipeline::{self, Program};
use mirdiff_harness::record::{Entry, Record};
use mirdiff_harness::{
    Corpus, Error, Function, Pass, Result, Role, SourceFile, Subject, Suspect, Tally, Target,
    Triage, interrupt,
};
use rayon::prelude::*;

use crate::Status;
use crate::args::{self, SubjectArgs};
use crate::checking::{check_cases, supported_cases};
use crate::output::{self, Format};
use crate::programs::{self, Compiler, check_functions};
use crate::summary::{self, Standard};

/// Follow your IR through llc's pipeline and name the pass that breaks it, or test one pass on your MIR
#[derive(clap::Args)]
pub struct Check {
    /// Files of IR, bitcode or MIR, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The pass to test on MIR. IR takes none, and neither does --llc-pass
    #[arg(long, value_parser = args::pass())]
    pass: Option<Pass>,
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
    /// For IR.
    compiler: Option<Compiler>,
    bar: ProgressBar,
}

/// What came of one file.
#[derive(Default)]
struct Checked {
    tally: Tally,
    entries: Vec<Entry>,
    error: Option<Error>,
}

impl Check {
    /// The `llc` whose whole pipeline is to be checked, unless one pass is.
    fn compiler(&self) -> Result<Option<Compiler>> {
        let has_pass = self.pass.is_some() || self.subject.llc_pass.is_some();
        let refuse = |path: &Path, message: &str| {
            Err(Error::Setup(format!("{}: {message}", path.display())))
        };
        for path in &self.paths {
            if has_pass && pipeline::is_ir(path) {
                return refuse(
                    path,
                    "IR goes through the whole pipeline, so leave out --pass and --llc-pass",
                );
            }
            if !has_pass && path.extension().is_some_and(|extension| extension == "mir") {
                return refuse(
                    path,
                    "say which pass to test on MIR, with --pass, or with --llc and --llc-pass",
                );
            }
        }
        match &self.subject.llc_setups()[..] {
            _ if has_pass => Ok(None),
            [setup] => Ok(Some(Compiler::new(setup.clone()))),
            [] => Err(Error::Setup(
                "name an llc for IR with --llc, or a pass for MIR with --pass".into(),
            )),
            _ => Err(Error::Setup("this command takes one --llc".into())),
        }
    }

    pub fn run(self) -> Result<Status> {
        let mut files = Vec::new();
        let compiler = self.compiler()?;
        let extensions: &[_] = if compiler.is_some() { &["ll", "bc"] } else { &["mir"] };
        for path in &self.paths {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            for extension in extensions {
                files.extend(files_in(path, extension)?);
            }
        }
        let checking = Checking {
            args: &self,
            start: Instant::now(),
            corpus: self.corpus.as_ref().map(Corpus::new),
            subjects: Mutex::default(),
            compiler,
            bar: programs::progress_bar(),
        };
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, usize::from)).build();
        let pool =
            pool.map_err(|error| Error::Setup(format!("cannot start the threads: {error}")))?;
        let results: Vec<_> =
            pool.install(|| files.par_iter().map(|path| checking.file(path)).collect());
        checking.bar.finish_and_clear();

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
        if let Some(compiler) = &self.compiler {
            return self.program(compiler, path, checked);
        }
        let file = SourceFile::read(path)?;
        let cases = supported_cases(&file, file.functions(self.args.target)?, &mut checked.tally);
        let Some(first) = cases.first() else { return Ok(()) };
        let subject = self.subject(&first.function)?;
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

    fn subject(&self, function: &Function) -> Result<Arc<dyn Subject>> {
        let target = function.target();
        let mut subjects = self.subjects.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(subject) = subjects.get(&target) {
            return Ok(subject.clone());
        }
        let role = self.args.pass.map_or(Role::MACHINE_PASS, Role::from);
        let subject = self.args.subject.subject(role, target, None)?;
        Ok(subjects.entry(target).or_insert(subject.into()).clone())
    }

    fn program(&self, compiler: &Compiler, path: &Path, checked: &mut Checked) -> Result<()> {
        let file = compiler.read(path, self.args.target)?;
        let module = pipeline::parse(&file, self.args.target)?;
        let pipeline = compiler.pipeline(module.context().target)?;
        let lines: Vec<_> = module.definitions().iter().map(|definition| definition.line).collect();
        self.bar.inc_length(lines.len() as u64);
        let Some(parts) = pipeline::split(&file, &module) else {
            return self.functions(&Program::new(&pipeline, &file, module), &lines, checked);
        };
        let target = Some(pipeline.target);
        let results = parts.into_par_iter().map(|(first, part)| {
            let mut own = Checked::default();
            let program =
                pipeline::parse(&part, target).map(|module| Program::new(&pipeline, &part, module));
            own.error = program
                .and_then(|program| self.functions(&program, &lines[first..], &mut own))
                .err();
            own
        });
        let mut result = Ok(());
        for Checked { tally, entries, error } in results.collect::<Vec<_>>() {
            checked.tally += &tally;
            checked.entries.extend(entries);
            result = result.and(error.map_or(Ok(()), Err));
        }
        // The line of a fault in the IR must be one of the user's own file.
        if let Err(Error::Input { message, .. }) = result {
            Program::new(&pipeline, &file, module).validate()?;
            return Err(file.error(1, message));
        }
        result
    }

    fn functions(
        &self,
        program: &Program<'_>,
        lines: &[usize],
        checked: &mut Checked,
    ) -> Result<()> {
        let (path, pipeline) = (&program.file.path, program.pipeline);
        // After an error, every other failure in the file is still shown.
        let mut result = Ok(());
        for (name, mismatch) in check_functions(lines, program, &self.bar, &mut checked.tally)? {
            let mut finding = program.investigate(&name, &mismatch).unwrap_or_else(|error| {
                result = Err(error);
                program.unblamed(&name, &mismatch)
            });
            if !self.args.no_reduce && result.is_ok() {
                result = finding.reduce(pipeline);
            }
            self.bar
                .suspend(|| self.args.format.say(format_args!("{}: {finding}", path.display())));
            let mut place = path.to_owned();
            match self.corpus.as_ref().map(|corpus| finding.save(corpus)) {
                Some(Ok(saved)) => place = saved,
                Some(Err(error)) => {
                    self.args.format.say(output::unsaved_text(&finding.to_text(), &error));
                    result = Err(error);
                }
                None => {}
            }
            checked.entries.push(finding.entry(&place, self.start.elapsed()));
        }
        result
    }
}
