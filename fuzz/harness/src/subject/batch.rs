//! Sends many functions through a program that reads and prints MIR.
//!
//! Starting a process costs as much as a few hundred functions, so they go in batches. One
//! function can spoil a batch. It is then found, by name or by bisection, and run on its own: only
//! a failure that a function has alone is ever reported.

use std::sync::Arc;

use mirdiff_mir::text::Syntax;
use mirdiff_mir::{Function, text};
use rustc_hash::FxHashSet;

use super::Output;
use super::given::{self, Given};
use super::process::{Ending, Finished};
use crate::{Case, Cause, Kind, Result};

pub(crate) trait Filter {
    fn run(&self, input: &str) -> Result<Finished>;

    /// The syntax in which to send a function that was read or made in `own`.
    fn syntax(&self, own: Syntax) -> Syntax {
        own
    }

    /// Whether the program is of a release that may print what we can't read.
    fn may_be_newer(&self) -> bool {
        false
    }

    /// What went wrong in a run that exited with a failure.
    fn diagnose(&self, finished: &Finished) -> Output;

    /// The function that the program says it was working on when it stopped.
    fn culprit<'a>(&self, _finished: &'a Finished) -> Option<&'a str> {
        None
    }
}

enum Attempt {
    Done(Vec<Output>),
    Spoiled { failure: Output, culprit: Option<usize> },
}

/// Outputs for the cases from the front, up to and including the first that fails outright.
pub(crate) fn transform(filter: &impl Filter, cases: &[&Case]) -> Result<Vec<Output>> {
    let mut cases = &cases[..sharing_a_file(cases)];
    let mut outputs = Vec::new();
    let mut suspects = None;
    while !cases.is_empty() {
        let count = suspects.map_or(cases.len(), |Suspects { try_first, .. }| try_first);
        match attempt(filter, &cases[..count])? {
            Attempt::Done(done) => {
                outputs.extend(done);
                cases = &cases[count..];
                suspects = suspects.and_then(|suspects| suspects.without_first(count));
                if suspects.is_none() {
                    break;
                }
            }
            Attempt::Spoiled { failure, .. } if count == 1 => {
                outputs.push(failure);
                break;
            }
            Attempt::Spoiled { culprit: Some(index), .. } => {
                suspects = Some(Suspects { count: index + 1, try_first: index.max(1) })
            }
            Attempt::Spoiled { culprit: None, .. } => suspects = Some(Suspects::halved(count)),
        }
    }
    Ok(outputs)
}

/// The cases from the front among which one spoils a batch, and how many of them to run next.
#[derive(Clone, Copy)]
struct Suspects {
    count: usize,
    try_first: usize,
}

impl Suspects {
    fn halved(count: usize) -> Self {
        Self { count, try_first: count.div_ceil(2) }
    }

    fn without_first(self, cleared: usize) -> Option<Self> {
        (cleared < self.count).then(|| Self::halved(self.count - cleared))
    }
}

/// How many cases from the front can be printed as one file.
fn sharing_a_file(cases: &[&Case]) -> usize {
    let (first, mut names) = (&cases[0].function.context, FxHashSet::default());
    let fits = |case: &&&Case| match (&first.ir, &case.function.context) {
        (None, context) => {
            context.ir.is_none()
                && (context.triple(), context.syntax) == (first.triple(), first.syntax)
        }
        (Some(_), context) => {
            Arc::ptr_eq(first, context) && names.insert(case.function.name.clone())
        }
    };
    cases.iter().take_while(fits).count()
}

fn attempt(filter: &impl Filter, cases: &[&Case]) -> Result<Attempt> {
    let name = |(index, case): (usize, &&Case)| match case.function.context.ir {
        None if cases.len() > 1 => format!("f.{index}"),
        _ => case.function.name.clone(),
    };
    let names: Vec<_> = cases.iter().enumerate().map(name).collect();
    let functions: Vec<(&str, &Function)> =
        names.iter().zip(cases).map(|(name, case)| (&**name, &case.function)).collect();
    let first = &cases[0].function;
    let finished =
        filter.run(&text::print_named(&functions, filter.syntax(first.context.syntax)))?;

    let failure = match finished.ending {
        Ending::TimedOut => Output::failed(Kind::Hang, Cause::TimeLimit, ""),
        Ending::Flooded => Output::failed(Kind::InvalidOutput, "the output does not end", ""),
        Ending::Exited(status) if !status.success() => filter.diagnose(&finished),
        Ending::Exited(_) => match text::parse(&finished.stdout, Some(first.target())) {
            Ok(module) => {
                let printed = Given::printed(module.functions, filter.may_be_newer());
                return Ok(hand_out(printed, &functions));
            }
            Err(error) if filter.may_be_newer() => {
                let unread =
                    cases.iter().map(|case| given::unchecked(&case.function, &error.message));
                return Ok(Attempt::Done(unread.collect()));
            }
            Err(error) => {
                Output::failed(Kind::InvalidOutput, Cause::NotMir, format!("line {error}"))
            }
        },
    };
    let culprit =
        filter.culprit(&finished).and_then(|culprit| names.iter().position(|name| name == culprit));
    Ok(Attempt::Spoiled { failure, culprit })
}

fn hand_out(mut printed: Given, functions: &[(&str, &Function)]) -> Attempt {
    let mut outputs = Vec::with_capacity(functions.len());
    for (index, (name, function)) in functions.iter().enumerate() {
        match printed.take(name, function) {
            failure @ Output::Failed(_) => {
                return Attempt::Spoiled { failure, culprit: Some(index) };
            }
            output => outputs.push(output),
        }
    }
    Attempt::Done(outputs)
}
