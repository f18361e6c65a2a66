use std::path::PathBuf;

use mirdiff_harness::files::{is_same_file, write_atomically};
use mirdiff_harness::{Case, Error, Pass, Result, SourceFile, Tally, Target, Triage};

use crate::Status;
use crate::args::{self, SubjectArgs};
use crate::case_file::{CaseFile, is_raw};
use crate::checking::check_cases;
use crate::output;

/// Make a function that fails as small as it gets
#[derive(clap::Args)]
pub struct Reduce {
    /// A finding, libFuzzer's crash file, or with --pass any MIR
    file: PathBuf,
    /// [default: the one that the finding names]
    #[arg(long, value_parser = args::pass())]
    pass: Option<Pass>,
    /// [default: what the file's triple or registers show]
    #[arg(long, value_parser = args::target())]
    target: Option<Target>,
    /// [default: the first that fails]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Where to write the finding [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Reduce {
    pub fn run(self) -> Result<Status> {
        let (saved, others) = self.read()?;
        let subject =
            self.subject.subject(saved.role, saved.case.function.target(), saved.origin())?;
        let cases = [vec![saved.case.clone()], others].concat();
        let suspect =
            check_cases(&saved.file, &cases, &*subject, &mut Tally::default())?.into_iter().next();
        let nothing = || {
            Error::Setup(format!(
                "{}: nothing fails, so there is nothing to reduce",
                self.file.display()
            ))
        };
        let suspect = suspect.ok_or_else(nothing)?;

        let size = suspect.case.function.inst_count();
        let mut finding = Triage::new(&*subject).investigate(suspect)?;
        finding.notes = saved.finding.map(|saved| saved.notes).unwrap_or_default();
        if self.output.as_ref().is_some_and(|output| is_same_file(output, &self.file)) {
            finding.keep_comments_of(&saved.file);
        }
        match &self.output {
            Some(path) => write_atomically(path, &finding.to_text())
                .inspect_err(|_| output::print(finding.to_text()))?,
            None => output::print(finding.to_text()),
        }
        output::note(format_args!(
            "reduced the {} from {size} instructions to {}",
            finding.kind(),
            finding.instructions()
        ));
        Ok(Status::Clean)
    }

    /// The first case in the file, and any others.
    fn read(&self) -> Result<(CaseFile, Vec<Case>)> {
        let bytes = SourceFile::read_bytes(&self.file)?;
        let plain = (!is_raw(&self.file, &bytes))
            .then(|| SourceFile::from_bytes(&self.file, bytes.clone()))
            .transpose()?;
        let Some(file) = plain.filter(|file| file.header().all(|(_, key, _)| key != "pass")) else {
            let saved = CaseFile::from_bytes(&self.file, bytes, self.pass, &self.subject)?;
            return Ok((
                CaseFile { role: self.pass.map_or(saved.role, Into::into), ..saved },
                Vec::new(),
            ));
        };
        let functions = match &self.function {
            Some(name) => vec![Ok(file.function(Some(name), self.target)?)],
            None => file.functions(self.target)?,
        };
        let pass = self
            .pass
            .or(self.subject.faulty_pass()?)
            .ok_or_else(|| file.error(1, "this is no finding, so say which --pass to test"))?;
        let mut cases: Vec<_> = functions.iter().flatten().cloned().map(Case::new).collect();
        if let (true, Err(cause)) = (cases.is_empty(), &functions[0]) {
            return Err(file.unsupported(cause));
        }
        Ok((CaseFile { file, role: pass.into(), case: cases.remove(0), finding: None }, cases))
    }
}
