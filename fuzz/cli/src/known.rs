//! `--known`, for the commands that work on saved findings.

use std::path::PathBuf;

use mirdiff_harness::{Collection, Known, Result, interrupt};

use crate::args::SubjectArgs;

/// Marks the findings that repeat one in `folders`. Returns the files that it read.
pub fn mark(
    collection: &mut Collection,
    folders: &[PathBuf],
    args: &SubjectArgs,
) -> Result<Vec<PathBuf>> {
    let known = Known::read(folders)?;
    if known.is_empty() {
        return Ok(Vec::new());
    }
    for saved in &mut collection.findings {
        saved.is_known = known.has_file_like(&saved.finding);
        if !saved.is_known {
            // Without its subject, a finding is judged by its file alone.
            let finding = &saved.finding;
            let subjects = args.subjects(finding.role, finding.target(), Some(&finding.origin));
            interrupt::check()?;
            saved.is_known = known.has_cause_of(saved, &subjects.unwrap_or_default())?;
        }
    }
    Ok(known.paths().to_vec())
}
