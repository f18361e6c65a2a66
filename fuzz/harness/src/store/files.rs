//! Writes files so that each is whole or absent, and lists them.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Writes `path`, in place of any file there, whose mode it keeps. Only for an output that the user named.
pub fn write_atomically(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let existing = fs::symlink_metadata(path).ok();
        // A rename would replace a device or a link, rather than write to it.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fs::write(path, text);
        }
        let file = beside(path, text)?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::io(path))
}

/// Writes `path` unless something else is there. Returns whether it now holds `text`.
pub fn write_new(path: &Path, text: &str) -> Result<bool> {
    let write = || {
        if fs::symlink_metadata(path).is_err() {
            match beside(path, text)?.persist_noclobber(path) {
                Ok(_) => return Ok(true),
                Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => {}
                Err(failed) => return Err(failed.error),
            }
        }
        Ok(holds(path, text))
    };
    write().map_err(Error::io(path))
}

pub fn holds(path: &Path, text: &str) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes())
}

/// A hidden file with `text`, in the folder of `path`.
fn beside(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let mut file = tempfile::Builder::new()
        .prefix(".mirdiff-")
        .permissions(PermissionsExt::from_mode(0o666))
        .tempfile_in(folder.unwrap_or(Path::new(".")))?;
    file.as_file_mut().write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Whether both paths lead to one file or folder that exists.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|about| (about.dev(), about.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

/// The files with this extension in a folder and below it, in order of name.
pub fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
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
