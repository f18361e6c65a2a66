//! Tells one build of a program from another by its content. A version does not: every build of
//! LLVM's trunk has the same.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

/// A short hash of `text`, and of the files that can be read.
pub(crate) fn hash(text: &str, files: &[PathBuf]) -> String {
    let mut hasher = Xxh3::new();
    hasher.update(text.as_bytes());
    for file in files.iter().filter_map(|path| File::open(path).ok()) {
        let _ = io::copy(&mut io::BufReader::with_capacity(1 << 18, file), &mut hasher);
    }
    format!("{:08x}", hasher.digest() as u32)
}

/// The file that a word of a command names, here or on the path.
pub(crate) fn file_named(word: &str) -> Option<PathBuf> {
    // `/dev/stdin` may be a file, but it is ours and not the command's.
    if word.starts_with("/dev/") || word.starts_with("/proc/") {
        return None;
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = vec![Path::new(word).to_owned()];
    candidates.extend(std::env::split_paths(&path).map(|folder| folder.join(word)));
    candidates.into_iter().find(|candidate| candidate.is_file())
}
