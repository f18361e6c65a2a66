use std::path::{Path, PathBuf};
use std::time::Instant;

use mirdiff_harness::pipeline::{self, IrFinding, Pipeline, Program};
use mirdiff_harness::record::{Entry, Record};
use mirdiff_harness::{
    Error, Finding, Pass, Result, SourceFile, Subject, Suspect, Triage, Verdict, finding_files,
};

use crate::Status;
use crate::args::{self, SubjectArgs};
use crate::case_file::CaseFile;
use crate::checking::check_cases;
use crate::output::{self, Format};
use crate::summary::{self, Standard};

/// Test saved findings again
#[derive(clap::Args)]
pub struct Repro {
    /// Findings, folders of them, or libFuzzer's crash files
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The fuzz target that a crash file is from [default: what --fault or the folder's name shows]
    #[arg(long, value_parser = args::pass())]
    pass: Option<Pass>,
    #[command(flatten)]
    standard: Standard,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Repro {
    pub fn run(self) -> Result<Status> {
        let (start, mut record) = (Instant::now(), Record::default());
        let mut files = Vec::new();
        for path in &self.paths {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            files.extend(finding_files(path)?);
            files.extend(IrFinding::files_in(path)?);
        }
        let mut unreadable = 0;
        for path in &files {
            match self.replay(path, files.len() == 1, start, &mut record) {
                Err(Error::Interrupted) => {
                    record.interrupted = true;
                    break;
                }
                Err(error) if files.len() > 1 => {
                    output::note(format_args!("error: {error}"));
                    unreadable += 1;
                }
                other => other?,
            }
        }
        record.seconds = start.elapsed().as_secs_f64();
        let status = summary::finish(&record, self.format, self.standard);
        if unreadable > 0 {
            Err(Error::Setup(format!("{unreadable} of {} files could not be tested", files.len())))
        } else {
            status
        }
    }

    /// Prints a line for the file, which with several `--llc` is a row of a table.
    fn replay(
        &self,
        path: &Path,
        in_full: bool,
        start: Instant,
        record: &mut Record,
    ) -> Result<()> {
        if pipeline::is_ir(path) {
            return self.replay_ir(path, in_full, start, record);
        }
        let saved =
            CaseFile::from_bytes(path, SourceFile::read_bytes(path)?, self.pass, &self.subject)?;
        let subjects =
            self.subject.subjects(saved.role, saved.case.function.target(), saved.origin());
        let subjects =
            subjects.map_err(|error| if in_full { error } else { saved.file.error(1, error) })?;
        let mut row = String::new();
        for subject in &subjects {
            let (cases, compared) = (std::slice::from_ref(&saved.case), record.tally.conclusive);
            let verdict =
                match check_cases(&saved.file, cases, &**subject, &mut record.tally)?.pop() {
                    None if record.tally.conclusive > compared => "passes",
                    None => "untested",
                    Some(suspect) => {
                        let finding = describe(suspect, &**subject, saved.finding.as_ref());
                        if in_full && subjects.len() == 1 {
                            self.format.say(&finding);
                        }
                        record.add(Entry::new(&finding, Some(path), start.elapsed()));
                        finding.kind().name()
                    }
                };
            if let Some(release) = subject.origin().release() {
                row += &format!("llc {release}: ");
            }
            row += &format!("{verdict:<16}");
        }
        self.format.say(format_args!("{row}{}", path.display()));
        Ok(())
    }

    fn replay_ir(
        &self,
        path: &Path,
        in_full: bool,
        start: Instant,
        record: &mut Record,
    ) -> Result<()> {
        let file = SourceFile::read(path)?;
        let header = IrFinding::read_header(&file)?;
        let (setups, mut row) = (self.subject.llc_setups_for(&header.origin)?, String::new());
        for setup in &setups {
            let module = pipeline::parse(&file, header.target)?;
            let pipeline = Pipeline::new(setup, module.context().target)?;
            let program = Program::new(&pipeline, &file, module);
            let name = header.function.as_deref();
            let mut definitions = program.definitions().iter();
            let definition = definitions.find(|own| name.is_none_or(|name| name == own.name));
            let missing =
                || file.error(1, format!("there is no function `{}`", name.unwrap_or_default()));
            let (definition, witness) = (definition.ok_or_else(missing)?, header.witness.clone());
            let verdict =
                match program.check(definition, &program.compile()?, witness, &mut record.tally)? {
                    Verdict::Differs(mismatch) => {
                        let finding = program.investigate(&definition.name, &mismatch)?;
                        if in_full && setups.len() == 1 {
                            self.format.say(&finding);
                        }
                        record.add(finding.entry(path, start.elapsed()));
                        mismatch.kind.name()
                    }
                    Verdict::Agrees { compared: 1.. } => "passes",
                    _ => "untested",
                };
            let version = setup.version()?;
            row += &format!("llc {}: {verdict:<16}", version.split('.').next().unwrap_or_default());
        }
        self.format.say(format_args!("{row}{}", path.display()));
        Ok(())
    }
}

/// A failure keeps the rule and the signature of its file if the same subject fails in the same way.
fn describe(mut suspect: Suspect, subject: &dyn Subject, saved: Option<&Finding>) -> Finding {
    let mut signature = String::new();
    if let Some(saved) = saved
        && (&saved.origin, saved.kind()) == (&subject.origin(), suspect.mismatch.kind)
        && (saved.build.is_none() || saved.build == subject.build())
    {
        suspect.rule.clone_from(&saved.suspect.rule);
        signature.clone_from(&saved.signature);
    }
    let finding = Triage::new(subject).finding(suspect);
    if signature.is_empty() { finding } else { Finding { signature, ..finding } }
}
