//! Sends many functions through a program that reads and prints MIR.
//!
//! Starting a process costs as much as a few hundred functions, so they go in batches. One
//! function can spoil a batch. It is then found, by name or by bisection, and run on its own: only
//! a failure that a function has alone is ever reported.

use std::sync::Arc;

use mirdiff_generator::Case;
use mirdiff_mir::{Function, text};
use rustc_hash::FxHashSet;

use super::process::{Ending, Finished};
use super::{Given, Output};
use crate::{Kind, Result};

pub(super) trait Filter {
    fn run(&self, input: &str) -> Result<Finished>;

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
pub(super) fn transform(filter: &impl Filter, cases: &[&Case]) -> Result<Vec<Output>> {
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
        (None, context) => context.ir.is_none() && context.triple() == first.triple(),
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
    let finished = filter.run(&text::print_named(&functions))?;

    let failure = match finished.ending {
        Ending::TimedOut => Output::failed(Kind::Hang, "the time limit ran out", ""),
        Ending::Flooded => Output::failed(Kind::InvalidOutput, "the output does not end", ""),
        Ending::Exited(status) if !status.success() => filter.diagnose(&finished),
        Ending::Exited(_) => {
            match text::parse(&finished.stdout, Some(cases[0].function.target())) {
                Err(error) => Output::failed(
                    Kind::InvalidOutput,
                    "the output is not MIR",
                    format!("line {error}"),
                ),
                Ok(module) => {
                    let mut printed = Given::new(module.functions);
                    let outputs: Vec<_> = functions
                        .iter()
                        .map(|(name, function)| printed.take(name, function))
                        .collect();
                    let missing =
                        outputs.iter().position(|output| matches!(output, Output::Failed(_)));
                    return Ok(match missing.filter(|_| cases.len() > 1) {
                        Some(index) => Attempt::Spoiled {
                            failure: outputs.into_iter().nth(index).expect("just found"),
                            culprit: missing,
                        },
                        None => Attempt::Done(outputs),
                    });
                }
            }
        }
    };
    let culprit =
        filter.culprit(&finished).and_then(|culprit| names.iter().position(|name| name == culprit));
    Ok(Attempt::Spoiled { failure, culprit })
}
