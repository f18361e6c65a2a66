use std::path::{Path, PathBuf};
use std::time::Instant;

use mirdiff_harness::libfuzzer::case_from_bytes;
use mirdiff_harness::record::{Entry, Record};
use mirdiff_harness::subject::Origin;
use mirdiff_harness::{Case, Error, Finding, Pass, Result, SourceFile, Triage, finding_files};

use super::check::check_cases;
use crate::Status;
use crate::args::{self, SubjectArgs};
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

/// A case from a file, with what the file says of it.
pub struct Saved {
    pub file: SourceFile,
    pub pass: Pass,
    pub case: Case,
    pub finding: Option<Finding>,
}

impl Saved {
    /// Reads a finding, or the bytes that a fuzz target was given.
    pub fn from_bytes(
        path: &Path,
        bytes: Vec<u8>,
        pass: Option<Pass>,
        subject: &SubjectArgs,
    ) -> Result<Self> {
        if !is_raw(path, &bytes) {
            let file = SourceFile::from_bytes(path, bytes)?;
            let finding = Finding::read(&file)?;
            return Ok(Self {
                file,
                pass: finding.pass,
                case: finding.suspect.case.clone(),
                finding: Some(finding),
            });
        }
        // cargo-fuzz keeps the files of each target in a folder of its name.
        let folder = std::path::absolute(path)
            .ok()
            .and_then(|path| Pass::from_name(path.parent()?.file_name()?.to_str()?));
        let file = SourceFile { path: path.to_owned(), text: String::new() };
        let unknown = || {
            file.error(
                1,
                "this is no finding; if it is libFuzzer's input, say which target's with --pass",
            )
        };
        let pass = pass.or(subject.faulty_pass()?).or(folder).ok_or_else(unknown)?;
        Ok(Self { file, pass, case: case_from_bytes(pass, &bytes), finding: None })
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.finding.as_ref().map(|finding| &finding.origin)
    }
}

/// Any bytes are some case, so what may be meant as MIR must not be taken for libFuzzer's.
pub fn is_raw(path: &Path, bytes: &[u8]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_artifact = ["crash-", "timeout-", "oom-", "leak-", "minimized-"]
        .iter()
        .any(|prefix| name.starts_with(prefix));
    !name.ends_with(".mir")
        && (is_artifact || !bytes.is_empty() && !bytes.windows(5).any(|window| window == b"body:"))
}

impl Repro {
    pub fn run(self) -> Result<Status> {
        let (start, mut record) = (Instant::now(), Record::default());
        let mut files = Vec::new();
        for path in &self.paths {
            files.extend(if path.is_dir() { finding_files(path)? } else { vec![path.clone()] });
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
        let saved =
            Saved::from_bytes(path, SourceFile::read_bytes(path)?, self.pass, &self.subject)?;
        let subjects =
            self.subject.subjects(saved.pass, saved.case.function.target(), saved.origin());
        let subjects =
            subjects.map_err(|error| if in_full { error } else { saved.file.error(1, error) })?;
        let mut cells = Vec::new();
        for subject in &subjects {
            let compared = record.tally.conclusive;
            let suspect = check_cases(
                &saved.file,
                std::slice::from_ref(&saved.case),
                &**subject,
                &mut record.tally,
            )?
            .pop();
            let verdict = match suspect {
                None if record.tally.conclusive > compared => "passes",
                None => "untested",
                Some(mut suspect) => {
                    let same = saved.finding.as_ref().filter(|saved| {
                        (&saved.origin, saved.kind()) == (&subject.origin(), suspect.mismatch.kind)
                            && (saved.build.is_none() || saved.build == subject.build())
                    });
                    suspect.rule = same.and_then(|same| same.suspect.rule.clone());
                    let mut finding = Triage::new(&**subject).finding(suspect);
                    if let Some(same) = same.filter(|same| !same.signature.is_empty()) {
                        finding.signature.clone_from(&same.signature);
                    }
                    if in_full && subjects.len() == 1 {
                        self.format.say(&finding);
                    }
                    record.add(Entry::new(&finding, Some(path), start.elapsed()));
                    finding.kind().name()
                }
            };
            let release = subject
                .origin()
                .release()
                .map(|release| format!("llc {release}: "))
                .unwrap_or_default();
            cells.push(format!("{release}{verdict:<16}"));
        }
        self.format.say(format_args!("{}{}", cells.concat(), path.display()));
        Ok(())
    }
}
