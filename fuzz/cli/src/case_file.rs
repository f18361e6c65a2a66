//! The one case that a finding, or a crash file of libFuzzer's, holds.

use std::path::Path;

use mirdiff_harness::libfuzzer::case_from_bytes;
use mirdiff_harness::subject::Origin;
use mirdiff_harness::{Case, Error, Finding, Pass, Result, Role, SourceFile, pipeline};

use crate::args::SubjectArgs;

/// A case from a file, with what the file says of it.
pub struct CaseFile {
    pub file: SourceFile,
    pub role: Role,
    pub case: Case,
    pub finding: Option<Finding>,
}

impl CaseFile {
    /// Reads a finding, or the bytes that a fuzz target was given.
    pub fn from_bytes(
        path: &Path,
        bytes: Vec<u8>,
        pass: Option<Pass>,
        subject: &SubjectArgs,
    ) -> Result<Self> {
        if pipeline::is_ir(path) {
            let message =
                "this command takes no IR; `mirdiff check FILE --llc LLC` reduces what fails in it";
            return Err(Error::Setup(format!("{}: {message}", path.display())));
        }
        if !is_raw(path, &bytes) {
            let file = SourceFile::from_bytes(path, bytes)?;
            let finding = Finding::read(&file)?;
            return Ok(Self {
                file,
                role: finding.role,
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
        Ok(Self { file, role: pass.into(), case: case_from_bytes(pass, &bytes), finding: None })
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
