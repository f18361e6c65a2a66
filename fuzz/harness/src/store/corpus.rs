//! A folder of findings, and of the records of the runs that filled it.
//!
//! Files are only ever added, so several runs may share a folder. The one exception is a file that
//! this very [`Corpus`] wrote and that nobody has touched since: a smaller case takes its place.

use std::collections::BTreeMap;
use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use xxhash_rust::xxh3::xxh3_64;

use crate::store::files::{files_in, holds, write_atomically, write_new};
use crate::store::record::Record;
use crate::{Error, Finding, Result, SourceFile};

pub struct Corpus {
    folder: PathBuf,
    /// By signature.
    written: Mutex<BTreeMap<String, Written>>,
}

struct Written {
    path: PathBuf,
    instructions: usize,
    text: String,
}

impl Corpus {
    /// The folder for records.
    pub(crate) const RUNS: &str = "runs";
    /// The folder for further cases of a cause that has a file already.
    pub(crate) const SAME_CAUSE: &str = "same-cause";
    /// Starts the name of a finding whose reduction did not finish.
    pub(crate) const UNREDUCED: &str = "unreduced-";

    /// The folder is made when there is something to put in it.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), written: Mutex::default() }
    }

    /// Saves a finding, unless the same case is there, or this corpus has saved a smaller one with its signature.
    pub fn save(&self, finding: &Finding) -> Result<PathBuf> {
        let (instructions, text) = (finding.instructions(), finding.to_text());
        let mut written = self.written.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(own) = written.get_mut(&finding.signature)
            && holds(&own.path, &own.text)
        {
            // The text breaks ties, so that the order of the threads doesn't matter.
            if (instructions, &text) < (own.instructions, &own.text) {
                write_atomically(&own.path, &text)?;
                (own.instructions, own.text) = (instructions, text);
            }
            return Ok(own.path.clone());
        }
        let mut is_further_case = false;
        for (path, earlier) in self.saved_as(&finding.signature) {
            if earlier.signature == finding.signature && earlier.build == finding.build {
                if earlier.is_same_case(finding) {
                    return Ok(path);
                }
                is_further_case = true;
            }
        }
        let folder = if is_further_case { Self::SAME_CAUSE } else { "" };
        let path = self.add(folder, &file_name(&finding.signature), "mir", &text)?;
        written
            .insert(finding.signature.clone(), Written { path: path.clone(), instructions, text });
        Ok(path)
    }

    /// The findings that can be read, of those whose file is named after a signature.
    fn saved_as(&self, signature: &str) -> Vec<(PathBuf, Finding)> {
        let name = file_name(signature);
        let mut saved = Vec::new();
        for folder in [self.folder.clone(), self.folder.join(Self::SAME_CAUSE)] {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                if entry.file_name().to_string_lossy().starts_with(&name)
                    && let Ok(finding) =
                        SourceFile::read(&entry.path()).and_then(|file| Finding::read(&file))
                {
                    saved.push((entry.path(), finding));
                }
            }
        }
        saved
    }

    /// Saves a finding that is about to be reduced, under a name of its own.
    pub fn save_unreduced(&self, finding: &Finding) -> Result<PathBuf> {
        let name = format!("{}{}-{}", Self::UNREDUCED, finding.role, unique_name());
        self.add("", &name, "mir", &finding.to_text())
    }

    /// Saves a file that is named after a signature.
    pub(crate) fn add_named(
        &self,
        signature: &str,
        extension: &str,
        text: &str,
    ) -> Result<PathBuf> {
        self.add("", &file_name(signature), extension, text)
    }

    pub fn save_record(&self, record: &Record) -> Result<()> {
        let text = serde_json::to_string(record).expect("all keys are strings");
        self.add(Self::RUNS, &unique_name(), "json", &text).map(drop)
    }

    /// Adds a file to a subfolder. If another has its name, a hash of the text sets it apart.
    pub(crate) fn add(
        &self,
        subfolder: &str,
        name: &str,
        extension: &str,
        text: &str,
    ) -> Result<PathBuf> {
        let folder = self.folder.join(subfolder);
        fs::create_dir_all(&folder).map_err(Error::io(&self.folder))?;
        let mut path = folder.join(format!("{name}.{extension}"));
        let mut hash = xxh3_64(text.as_bytes()) as u32;
        while !write_new(&path, text)? {
            path = folder.join(format!("{name}-{hash:08x}.{extension}"));
            hash = hash.wrapping_add(1);
        }
        Ok(path)
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }
}

/// A signature may come from a file, so it must not be able to name a path.
fn file_name(signature: &str) -> String {
    signature.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

/// Differs from that of any other call, on any machine.
fn unique_name() -> String {
    format!("{:016x}", std::hash::RandomState::new().hash_one(()))
}

/// The `.mir` files in a folder and below it, in order of name, but for plain MIR such as an exported test.
pub fn finding_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = files_in(folder, "mir")?;
    // Whoever reads a file that can't be read will say so.
    files.retain(|path| {
        !SourceFile::read(path)
            .is_ok_and(|file| !Finding::is_in(&file) && file.text.contains("body:"))
    });
    Ok(files)
}
