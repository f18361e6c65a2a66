//! What went wrong, where no input is needed to show it.

use std::fmt;

/// The same bug gives the same cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// There is a witness instead, or a file does not say.
    Unstated,
    TimeLimit,
    NotMir,
    Missing,
    /// A crash of which the subject said nothing.
    Silent(Clue),
    /// One line from the subject, or the rule of a verifier.
    Words(String),
}

/// All that is known of a silent crash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clue {
    None,
    /// The innermost function on the stack.
    Frame(String),
    /// How the process ended.
    Status(String),
}

impl Cause {
    /// Reads what [`fmt::Display`] writes.
    pub(crate) fn parse(text: &str) -> Self {
        if let Some(frame) = text.strip_prefix("a crash in ") {
            return Self::Silent(Clue::Frame(frame.into()));
        }
        if let Some(status) = text.strip_prefix("a crash with ") {
            return Self::Silent(Clue::Status(status.into()));
        }
        let fixed = [
            Self::Unstated,
            Self::TimeLimit,
            Self::NotMir,
            Self::Missing,
            Self::Silent(Clue::None),
        ];
        fixed.into_iter().find(|cause| cause.to_string() == text).unwrap_or_else(|| text.into())
    }
}

impl<T: Into<String>> From<T> for Cause {
    fn from(words: T) -> Self {
        Self::Words(words.into())
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unstated => Ok(()),
            Self::TimeLimit => f.write_str("the time limit ran out"),
            Self::NotMir => f.write_str("the output is not MIR"),
            Self::Missing => f.write_str("the function is missing from the output"),
            Self::Silent(Clue::None) => f.write_str("a crash"),
            Self::Silent(Clue::Frame(frame)) => write!(f, "a crash in {frame}"),
            Self::Silent(Clue::Status(status)) => write!(f, "a crash with {status}"),
            Self::Words(words) => f.write_str(words),
        }
    }
}
