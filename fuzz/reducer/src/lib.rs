//! The reducer. It works on functions, not bytes: it tries edits, largest first, and keeps those
//! after which the case is valid, simpler, and still fails in the eyes of a [`Judge`].
//!
//! A judge that takes batches gets many candidates at once. All the edits that work are then tried
//! on top of each other, so a reduction takes a few dozen batches, not thousands.

mod cleanup;
mod control;
mod cost;
mod edit;
mod generic;
mod inputs;
pub mod ir;
mod loads;
mod machine;
mod retype;
mod targets;

use cost::Cost;
use edit::Edit;
pub use inputs::simplify_input;
use mirdiff_generator::NamedInput;
use mirdiff_mir::{Function, verify};
use mirdiff_passes::Options;

/// One thing to test.
#[derive(Clone, Debug)]
pub struct Case {
    pub function: Function,
    pub options: Options,
    /// Seeds the choice of inputs.
    pub input_seed: u64,
    /// An input to try before all others, such as one that has failed before.
    pub first_input: Option<NamedInput>,
}

impl Case {
    /// A function as it is, with default options.
    pub fn new(function: Function) -> Self {
        Self { function, options: Options::default(), input_seed: 0, first_input: None }
    }
}

/// Says which cases still fail in the way that matters.
pub trait Judge {
    /// A case that fails, with what the judge has learnt of it.
    type Failure: AsRef<Case>;
    type Error;

    /// The most candidates that [`Self::failures`] wants at once.
    fn batch_size(&self) -> usize;

    /// A quick look at one valid candidate, before it takes a place in a batch.
    fn admits(&mut self, candidate: &Case) -> Result<bool, Self::Error>;

    /// Those of the candidates that fail, in order, each with its index. The simplest candidates
    /// come first, so a judge to which each failure is dear may stop after one.
    fn failures(&mut self, candidates: &[Case]) -> Result<Failures<Self>, Self::Error>;
}

pub type Failures<J> = Vec<(usize, <J as Judge>::Failure)>;

/// Makes `best` as small as it gets. After an error, it is the smallest so far.
pub fn reduce<J: Judge>(judge: &mut J, best: &mut J::Failure) -> Result<(), J::Error> {
    // Every edit costs as much as the function is large, so a large one gets a sample of them first.
    const SAMPLED_INSTRUCTIONS: usize = 32;
    let mut stride = usize::MAX;
    loop {
        let size = best.as_ref().function.inst_count();
        stride = stride.min(size / SAMPLED_INSTRUCTIONS).max(1);
        let has_gained = round(judge, best, stride)?;
        let left = best.as_ref().function.inst_count();
        log::info!("reduce: a round took {size} instructions to {left}");
        if !has_gained && stride == 1 {
            break;
        }
        if 4 * left > 3 * size {
            stride /= 2;
        }
    }
    // Only now, because edits name instructions by index.
    let compacted = Case { function: best.as_ref().function.compacted(), ..best.as_ref().clone() };
    if let Some((_, compacted)) = judge.failures(&[compacted])?.pop() {
        *best = compacted;
    }
    Ok(())
}

/// The valid cases that each return one of the values of `case` as soon as it is known, simplest first.
pub fn early_returns(case: &Case) -> Vec<Case> {
    let edits = generic::value_returns(&case.function).map(Edit::Generic);
    let mut cases: Vec<_> = edits.filter_map(|edit| edit.apply(case)).collect();
    cases.retain(|case| verify(&case.function).is_ok());
    cases.sort_by_cached_key(Cost::of);
    cases
}

/// The simplest of some failures, and of those the first.
pub fn simplest<F: AsRef<Case>>(failures: Vec<F>) -> Option<F> {
    failures.into_iter().min_by_key(|failure| Cost::of(failure.as_ref()))
}

/// Tries about one edit in `stride`. Returns whether any worked.
fn round<J: Judge>(judge: &mut J, best: &mut J::Failure, stride: usize) -> Result<bool, J::Error> {
    // As much as a compiler reads in the time that it takes to start.
    const BATCH_INSTRUCTIONS: usize = 4000;
    let mut edits = edit::sample(best.as_ref(), stride).into_iter().peekable();
    let mut has_gained = false;
    while edits.peek().is_some() {
        let limit = Cost::of(best.as_ref());
        let (mut batch, mut size) = (Vec::new(), 0);
        while batch.len() < judge.batch_size()
            && size < BATCH_INSTRUCTIONS
            && let Some(edit) = edits.next()
        {
            if let Some((cost, case)) = candidate(judge, &edit, best.as_ref(), limit)? {
                size += case.function.inst_count();
                batch.push((cost, (edit, case)));
            }
        }
        batch.sort_by_key(|&(cost, _)| cost);
        let (tried, cases): (Vec<_>, Vec<_>) = batch.into_iter().map(|(_, pair)| pair).unzip();
        let failures = judge.failures(&cases)?;
        debug_assert!(failures.is_sorted_by_key(|&(index, _)| index), "a judge keeps the order");
        let mut failures = failures.into_iter();
        if let Some((_, simplest)) = failures.next() {
            *best = simplest;
            has_gained = true;
            pile_on(judge, best, failures.map(|(index, _)| &tried[index]))?;
        }
    }
    Ok(has_gained)
}

/// Applies edits that each worked alone on top of each other, for as long as that works.
fn pile_on<'e, J: Judge>(
    judge: &mut J,
    best: &mut J::Failure,
    edits: impl Iterator<Item = &'e Edit>,
) -> Result<(), J::Error> {
    let mut piles = Vec::new();
    for edit in edits {
        let top = piles.last().unwrap_or(best.as_ref());
        if let Some((_, pile)) = candidate(judge, edit, top, Cost::of(top))? {
            piles.push(pile);
        }
    }
    piles.reverse();
    if let Some((_, simplest)) = judge.failures(&piles)?.into_iter().next() {
        *best = simplest;
    }
    Ok(())
}

/// The edited case and its cost, if it costs less than `limit` and is fit to be judged.
fn candidate<J: Judge>(
    judge: &mut J,
    edit: &Edit,
    case: &Case,
    limit: Cost,
) -> Result<Option<(Cost, Case)>, J::Error> {
    let Some(edited) = edit.apply(case).filter(|edited| verify(&edited.function).is_ok()) else {
        return Ok(None);
    };
    let cost = Cost::of(&edited);
    Ok((cost < limit && judge.admits(&edited)?).then_some((cost, edited)))
}
