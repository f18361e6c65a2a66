//! How a subject got one function wrong.

use mirdiff_generator::NamedInput;
use mirdiff_interp::{Difference, Halt};
use mirdiff_mir::{Function, Target, named_enum};

use crate::{Cause, one_line};

named_enum! {
    /// Worst first.
    pub enum Kind {
        WrongValue = "wrong-value",
        WrongEffects = "wrong-effects",
        NewUb = "new-ub",
        NoTermination = "no-termination",
        NewPoison = "new-poison",
        InvalidOutput = "invalid-output",
        Crash = "crash",
        Hang = "hang",
    }
}

impl Kind {
    /// Whether this shows by running the output on some input.
    pub fn has_witness(self) -> bool {
        self <= Self::NewPoison
    }

    /// The kinds that one bug may show as: all that have a witness, or else this alone.
    pub(crate) fn relatives(self) -> impl Iterator<Item = Self> {
        let is_relative =
            move |other: &Self| *other == self || other.has_witness() && self.has_witness();
        Self::ALL.iter().copied().filter(is_relative)
    }

    pub(crate) fn of(difference: &Difference) -> Self {
        match difference {
            Difference::Value { .. } => Self::WrongValue,
            Difference::Poison { .. } => Self::NewPoison,
            Difference::Halt { actual: Halt::Undefined(_), .. } => Self::NewUb,
            Difference::Halt { actual: Halt::OutOfFuel, .. } => Self::NoTermination,
            Difference::Halt { .. } | Difference::Event { .. } => Self::WrongEffects,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Mismatch {
    pub kind: Kind,
    pub witness: Option<Witness>,
    pub cause: Cause,
    /// Anything more to show, such as the instruction that breaks a rule.
    pub detail: String,
    pub after: Option<Function>,
}

impl Mismatch {
    /// The lines that say what went wrong.
    pub fn evidence(&self, target: Target) -> Vec<(&'static str, String)> {
        let mut lines =
            vec![("cause", one_line(&self.cause.to_string())), ("detail", one_line(&self.detail))];
        if let Some(Witness { input, expected, actual }) = &self.witness {
            // The inputs are read back, so they are never cut short.
            lines.push(("inputs", input.print(target)));
            lines.push(("reads", input.print_reads(target)));
            lines.extend([("expected", one_line(expected)), ("actual", one_line(actual))]);
        }
        lines.retain(|(_, value)| !value.is_empty());
        lines
    }

    /// A failure that needs no input to show.
    pub fn outright(kind: Kind, cause: impl Into<Cause>, detail: impl Into<String>) -> Self {
        Self { kind, witness: None, cause: cause.into(), detail: detail.into(), after: None }
    }
}

/// An input on which the output does what the original doesn't allow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    pub input: NamedInput,
    pub expected: String,
    pub actual: String,
}
