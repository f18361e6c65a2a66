//! A folder of findings, one file for each signature, and of the records of the runs that filled it.
//!
//! A file is written under a temporary name and then renamed, so it is whole or absent. Several
//! runs may share a folder: a lock keeps one from replacing another's smaller file.

use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::record::Record;
use crate::{Error, Finding, Result, SourceFile};

pub struct Corpus {
    folder: PathBuf,
}

impl Corpus {
    /// The folder for records.
    pub(crate) const RUNS: &str = "runs";
    /// Starts the name of a finding whose reduction did not finish.
    pub(crate) const UNREDUCED: &str = "unreduced-";

    /// The folder is made when there is something to put in it.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Saves a finding, unless one with its signature and no more instructions is there already.
    pub fn save(&self, finding: &Finding) -> Result<PathBuf> {
        self.save_text(finding, |replaced| {
            let notes = replaced.map_or_else(|| finding.notes.clone(), |replaced| replaced.notes);
            Finding { notes, ..finding.clone() }.to_text()
        })
    }

    /// As [`Self::save`], with the text that `text` makes, given the finding that it replaces.
    pub(crate) fn save_text(
        &self,
        finding: &Finding,
        text: impl FnOnce(Option<Finding>) -> String,
    ) -> Result<PathBuf> {
        let path = self.path_of(&finding.signature)?;
        // Some network file systems have no locks. The worst that follows is a larger file.
        let _lock = File::open(&self.folder).and_then(|folder| folder.lock().map(|()| folder));
        // A file that can't be read is an error: it may be a user's work, or a later release's.
        let saved = path.exists().then(|| Finding::read(&SourceFile::read(&path)?)).transpose()?;
        if saved.as_ref().is_none_or(|saved| finding.instructions() < saved.instructions()) {
            write_atomically(&path, &text(saved))?;
        }
        Ok(path)
    }

    /// Saves a finding that is about to be reduced, under a name of its own.
    pub fn save_unreduced(&self, finding: &Finding) -> Result<PathBuf> {
        let path =
            self.path_of(&format!("{}{}-{}", Self::UNREDUCED, finding.pass, unique_name()))?;
        write_atomically(&path, &finding.to_text())?;
        Ok(path)
    }

    pub fn save_record(&self, record: &Record) -> Result<()> {
        self.save_record_as(&unique_name(), record)
    }

    pub(crate) fn save_record_as(&self, name: &str, record: &Record) -> Result<()> {
        let folder = self.folder.join(Self::RUNS);
        fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        write_atomically(
            &folder.join(format!("{name}.json")),
            &serde_json::to_string(record).expect("all keys are strings"),
        )
    }

    /// A signature may come from a file, so it must not be able to name a path.
    fn path_of(&self, signature: &str) -> Result<PathBuf> {
        fs::create_dir_all(&self.folder).map_err(Error::io(&self.folder))?;
        Ok(self.folder.join(signature.replace(|c: char| !c.is_ascii_alphanumeric(), "-") + ".mir"))
    }
}

/// Differs from that of any other call, on any machine.
fn unique_name() -> String {
    format!("{:016x}", std::hash::RandomState::new().hash_one(()))
}

pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let write = || {
        // A rename would replace a device or a link, rather than write to it.
        if fs::symlink_metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return fs::write(path, text);
        }
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new()
            .prefix(".mirdiff-")
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(folder)?;
        file.as_file_mut().write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::io(path))
}

/// The `.mir` files in a folder and below it, in order of name.
pub fn finding_files(folder: &Path) -> Result<Vec<PathBuf>> {
    files_in(folder, "mir")
}

pub(crate) fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(Error::io(folder))?;
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.path();
        if entry.file_type().map_err(Error::io(&path))?.is_dir() {
            files.extend(files_in(&path, extension)?);
        } else if path.extension().is_some_and(|own| own == extension) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
