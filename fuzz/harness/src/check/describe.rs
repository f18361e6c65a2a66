//! Puts what a run did into words.

use mirdiff_interp::{Difference, Event, EventKind, Halt, Label, Outcome, Program, Site};
use mirdiff_mir::Function;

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
    let name = |label: Label| label.name(old.function.target());
    let callee = |call: usize| address(old.outcome.events[call].address);
    let at = |site: Site| match site {
        Site::Result(label) => format!("returns {}", name(label)),
        Site::Operand { event, label } => match &old.outcome.events[event] {
            Event { kind: EventKind::Call, .. } => {
                format!("calls {} with {}", callee(event), name(label))
            }
            store => format!("makes an ordered store [{}]", address(store.address)),
        },
        Site::Memory { address: written, call: None } => format!("leaves [{}]", address(written)),
        Site::Memory { address: written, call: Some(event) }
            if old.outcome.events[event].kind != EventKind::Call =>
        {
            format!("releases [{}]", address(written))
        }
        Site::Memory { address: written, call: Some(call) } => {
            format!("calls {} with [{}]", callee(call), address(written))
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
    // New code may show several parts of one register, of which the first is its own.
    let (registers, mut values) = (function.registers(), outcome.values_of(event).to_vec());
    values.dedup_by(|(later, _), (first, _)| match (*later, *first) {
        (Label::Reg(later), Label::Reg(first)) => registers.overlap(later, first),
        _ => false,
    });
    let values = values.iter().map(|(_, value)| value.to_string()).collect::<Vec<_>>().join(", ");
    let action = match event.kind {
        EventKind::Call => format!("calls {address}({values})"),
        EventKind::Load(bytes) => format!("makes an ordered load of {bytes} bytes from {address}"),
        EventKind::Store(bytes) => {
            format!("makes an ordered store of {bytes} bytes, {values}, to {address}")
        }
        EventKind::Fence => "makes a fence".into(),
    };
    match event.ordering {
        Some(ordering) if event.is_single_thread => format!("{action} ({ordering}, singlethread)"),
        Some(ordering) => format!("{action} ({ordering})"),
        None => action,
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
