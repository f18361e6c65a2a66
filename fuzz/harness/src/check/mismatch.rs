//! How a subject got one function wrong, in words for a person.

use mirdiff_generator::NamedInput;
use mirdiff_interp::{Difference, Event, EventKind, Halt, Outcome, Program, Site};
use mirdiff_mir::{Function, named_enum};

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
    /// Without a witness, one line on what went wrong. The same bug gives the same line.
    pub cause: String,
    /// Anything more to show, such as the instruction that breaks a rule.
    pub detail: String,
    pub after: Option<Function>,
}

impl Mismatch {
    /// Starts the cause of a crash of which the subject said nothing, except perhaps where it was.
    pub(crate) const SILENT_CRASH: &str = "a crash";
    pub(crate) const NOT_MIR: &str = "the output is not MIR";
    pub const MISSING: &str = "the function is missing from the output";

    /// A failure that needs no input to show.
    pub fn outright(kind: Kind, cause: impl Into<String>, detail: impl Into<String>) -> Self {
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

/// One side of a comparison, for putting its run into words.
pub(crate) struct Side<'a> {
    pub function: &'a Function,
    pub program: &'a Program,
    pub outcome: &'a Outcome,
}

/// What was expected of a run, and what it did.
pub(crate) fn describe(
    difference: &Difference,
    old: &Side<'_>,
    new: &Side<'_>,
) -> (String, String) {
    let address = |address| old.program.describe_address(&old.function.context, address);
    let event = |side: &Side<'_>, event: &Event| {
        describe_event(side.function, side.program, side.outcome, event)
    };
    let at = |site: Site| match site {
        Site::Result(label) => format!("returns {}", label.name(old.function.target())),
        Site::Operand { event, label } => match &old.outcome.events[event] {
            call @ Event { kind: EventKind::Call, .. } => {
                format!(
                    "calls {} with {}",
                    address(call.address),
                    label.name(old.function.target())
                )
            }
            store => format!("makes an ordered store [{}]", address(store.address)),
        },
        Site::Memory { address: written, call: None } => format!("leaves [{}]", address(written)),
        Site::Memory { address: written, call: Some(call) } => {
            format!(
                "calls {} with [{}]",
                address(old.outcome.events[call].address),
                address(written)
            )
        }
    };
    match difference {
        Difference::Value { site, expected, actual } => {
            let actual = match actual {
                None => "nothing".into(),
                // A digit shows as `?` even if some of its bits are defined.
                Some(actual) if expected.unknown() != 0 => {
                    format!("{actual}, wrong in bits {:#x}", expected.wrong_bits(actual.bits))
                }
                Some(actual) => actual.to_string(),
            };
            (format!("{} = {expected}", at(*site)), format!("{} = {actual}", at(*site)))
        }
        Difference::Poison { site, expected, actual } => {
            (format!("{} = {expected}", at(*site)), format!("{} = {actual}", at(*site)))
        }
        Difference::Event { expected, actual } => {
            let next = |side, next: &Option<Event>| {
                next.as_ref().map_or("has no further effect".into(), |next| {
                    format!("next {}", event(side, next))
                })
            };
            (next(old, expected), next(new, actual))
        }
        Difference::Halt { expected, actual } => (describe_halt(*expected), describe_halt(*actual)),
    }
}

pub fn describe_event(
    function: &Function,
    program: &Program,
    outcome: &Outcome,
    event: &Event,
) -> String {
    let address = program.describe_address(&function.context, event.address);
    let values = outcome.values_of(event).iter().map(|(_, value)| value.to_string());
    let values = values.collect::<Vec<_>>().join(", ");
    match event.kind {
        EventKind::Call => format!("calls {address}({values})"),
        EventKind::Load(bytes) => format!("makes an ordered load of {bytes} bytes from {address}"),
        EventKind::Store(bytes) => {
            format!("makes an ordered store of {bytes} bytes, {values}, to {address}")
        }
        EventKind::Fence => "makes a fence".into(),
    }
}

pub fn describe_halt(halt: Halt) -> String {
    match halt {
        Halt::Returned => "returns".into(),
        Halt::Left => "leaves through a call".into(),
        Halt::Trapped => "traps".into(),
        Halt::Undefined(ub) => format!("has undefined behaviour: {ub}"),
        Halt::OutOfFuel => "does not end within the limits of steps and memory".into(),
    }
}
