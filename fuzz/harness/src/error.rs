//! What stops the harness itself. A subject's failure is a finding, not an error.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{}:{line}: {message}", path.display())]
    Input { path: PathBuf, line: usize, message: String },
    /// A request that makes no sense, or a tool that is missing or doesn't work.
    #[error("{0}")]
    Setup(String),
    #[error("interrupted")]
    Interrupted,
    #[error("the time for the run is up")]
    OutOfTime,
}

impl Error {
    /// Whether the work was only stopped, and nothing is wrong.
    pub fn is_stop(&self) -> bool {
        matches!(self, Self::Interrupted | Self::OutOfTime)
    }

    /// For `map_err` on a file operation.
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
