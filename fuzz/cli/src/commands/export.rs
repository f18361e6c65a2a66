use std::path::{Path, PathBuf};

use mirdiff_harness::files::{holds, write_new};
use mirdiff_harness::subject::{LlcSetup, Origin};
use mirdiff_harness::{
    Checker, Effort, Error, Finding, Result, SourceFile, Suspect, Triage, Verdict,
};
use mirdiff_report::export;

use crate::args::SubjectArgs;
use crate::{Status, output};

/// Write a lit test and a bug report for a finding in LLVM
///
/// The report says which releases fail: those given with --llc, or else all that are installed.
#[derive(clap::Args)]
pub struct Export {
    file: PathBuf,
    /// The folder for NAME.test.mir and NAME.md; a number is added if those are taken
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Export {
    pub fn run(mut self) -> Result<Status> {
        let file = SourceFile::read(&self.file)?;
        if mirdiff_harness::pipeline::is_ir(&self.file) {
            return Err(file.error(
                1,
                "only a finding in MIR can be exported; one in IR can be sent as it is",
            ));
        }
        let saved = Finding::read(&file)?;
        if self.subject.llc.is_empty() {
            saved.origin.release().ok_or_else(|| {
                file.error(1, "this is not a finding in LLVM; to try it there, give --llc")
            })?;
            self.subject.llc = LlcSetup::installed();
        }

        let (mut releases, mut newest) = (Vec::new(), None);
        let mut subjects = Vec::new();
        for program in self.subject.llc.clone() {
            self.subject.llc = vec![program];
            // An old release may lack the pass, an option or an opcode.
            match self.subject.subject(saved.role, saved.target(), Some(&saved.origin)) {
                Ok(subject) => subjects.push(subject),
                Err(error) => output::note(error),
            }
        }
        subjects.sort_by_key(|subject| subject.origin().release());
        for subject in subjects {
            let (case, origin) = (&saved.suspect.case, subject.origin());
            let verdict = Checker::new(&*subject, Effort::THOROUGH).check(case)?;
            if let (Origin::Llc { version, .. }, Verdict::Agrees { .. } | Verdict::Differs(_)) =
                (&origin, &verdict)
            {
                releases.push((version.clone(), verdict.mismatch().map(|mismatch| mismatch.kind)));
            }
            if let Some(mismatch) = verdict.into_mismatch() {
                let finding = Triage::new(&*subject).finding(Suspect::new(case.clone(), mismatch));
                newest = Some(Finding { notes: saved.notes.clone(), ..finding });
            }
        }
        let finding = newest.ok_or_else(|| {
            file.error(1, "no llc that was tried gets this wrong, so there is nothing to report")
        })?;

        std::fs::create_dir_all(&self.output).map_err(Error::io(&self.output))?;
        let name = self.file.file_stem().unwrap_or_default().to_string_lossy();
        let texts = [export::lit_test(&finding), export::bug_report(&finding, &releases)];
        for path in write_pair(&self.output, &name, &texts)? {
            output::print(format_args!("{}\n", path.display()));
        }
        Ok(Status::Clean)
    }
}

/// Writes the test and the report under `name`, or with the first number that makes it free for both.
fn write_pair(folder: &Path, name: &str, texts: &[String; 2]) -> Result<[PathBuf; 2]> {
    let (mut stem, mut number) = (name.to_owned(), 1);
    loop {
        let paths = ["test.mir", "md"].map(|ending| folder.join(format!("{stem}.{ending}")));
        let is_free =
            paths.iter().zip(texts).all(|(path, text)| !path.exists() || holds(path, text));
        if is_free && write_new(&paths[0], &texts[0])? && write_new(&paths[1], &texts[1])? {
            return Ok(paths);
        }
        number += 1;
        stem = format!("{name}-{number}");
    }
}
