//! The parts of a subject that can be blamed.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rule {
    Named(String),
    /// Written `rule-N`. The number holds for one build.
    Numbered(u32),
}

impl Rule {
    /// Reads what [`fmt::Display`] writes.
    pub fn parse(text: &str) -> Self {
        match text.strip_prefix("rule-").map(str::parse) {
            Some(Ok(number)) => Self::Numbered(number),
            _ => Self::Named(text.to_owned()),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::Numbered(number) => write!(f, "rule-{number}"),
        }
    }
}

/// The rules that a subject may apply.
#[derive(Clone, Copy, Debug, Default)]
pub enum Rules<'a> {
    #[default]
    All,
    Without(&'a [Rule]),
    Only(&'a [Rule]),
}
