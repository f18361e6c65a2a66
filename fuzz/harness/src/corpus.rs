//! A folder of findings, one file for each signature.
//!
//! A file is written under a temporary name and then renamed, so it is whole or absent. Several
//! runs may share a folder: a lock keeps one from replacing another's smaller file.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{Error, Finding, Result, SourceFile};

pub struct Corpus {
    folder: PathBuf,
}

impl Corpus {
    /// The folder is made when there is something to put in it.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Saves a finding, unless one with its signature and no more instructions is there already.
    pub fn save(&self, finding: &Finding) -> Result<PathBuf> {
        let path = self.path_of(&finding.signature);
        fs::create_dir_all(&self.folder).map_err(Error::io(&self.folder))?;
        let lock = File::open(&self.folder).and_then(|folder| folder.lock().map(|()| folder));
        // Some network file systems have no locks. The worst that follows is a larger file.
        let _lock = lock.ok();
        let mut finding = finding.clone();
        if let Ok(file) = SourceFile::read(&path) {
            // What can't be read may be a user's work, or a later release's.
            let saved = Finding::read(&file)?;
            if saved.instructions() <= finding.instructions() {
                return Ok(path);
            }
            finding.notes = saved.notes;
        }
        write_atomically(&path, &finding.to_text())?;
        Ok(path)
    }

    /// Saves a finding that is about to be reduced, under a name of its own.
    pub fn save_unreduced(&self, finding: &Finding) -> Result<PathBuf> {
        let text = finding.to_text();
        let hash = std::hash::BuildHasher::hash_one(
            &rustc_hash::FxBuildHasher,
            (&text, std::process::id()),
        );
        let path = self.path_of(&format!("unreduced-{}-{hash:016x}", finding.pass));
        fs::create_dir_all(&self.folder).map_err(Error::io(&self.folder))?;
        write_atomically(&path, &text)?;
        Ok(path)
    }

    /// A signature may come from a file, so it must not be able to name a path.
    fn path_of(&self, signature: &str) -> PathBuf {
        self.folder.join(signature.replace(|c: char| !c.is_ascii_alphanumeric(), "-") + ".mir")
    }
}

pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o666);
        let mut file = tempfile::Builder::new()
            .prefix(".mirdiff-")
            .permissions(permissions)
            .tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::io(path))
}

/// The `.mir` files in a folder and below it, in order of name.
pub fn finding_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(Error::io(folder))?;
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.path();
        if entry.file_type().map_err(Error::io(&path))?.is_dir() {
            files.extend(finding_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "mir") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
