//! Why reading a function stopped.

use mirdiff_mir::text::Obstacle;

#[derive(Clone, Debug)]
pub(crate) struct Stop {
    pub obstacle: Obstacle,
    /// Without one, it is the line of the instruction that was being read.
    pub line: Option<usize>,
    pub cause: String,
}

pub(crate) type Read<T = ()> = Result<T, Stop>;

impl Stop {
    /// For IR that may well be valid. The cause names a construct, in the same words each time.
    pub fn no_model(cause: impl Into<String>) -> Self {
        Self { obstacle: Obstacle::NoModel, line: None, cause: cause.into() }
    }

    /// For IR that can be parsed, but breaks a rule.
    pub fn invalid(cause: impl Into<String>) -> Self {
        Self { obstacle: Obstacle::Invalid, line: None, cause: cause.into() }
    }

    pub fn at(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

/// Stops at invalid IR unless a rule holds.
pub(crate) fn require(holds: bool, cause: &str) -> Read {
    if holds { Ok(()) } else { Err(Stop::invalid(cause)) }
}
