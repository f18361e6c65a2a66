//! Chooses which edits to try. The places of each edit are cut into a few long runs, and into more
//! and shorter ones only when those stop paying.

use std::ops::Range;

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_128;

use super::edit::Edit;
use super::function::Function;
use super::repair::repair;
use super::sites::Sites;
use super::tidy::{Step, tidy};
use super::{graph, print};

/// Fewer instructions count first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    instructions: usize,
    bytes: usize,
}

/// Asks about each text at most once, and keeps the smallest that fails.
pub struct Judge<'a, E> {
    best: &'a mut String,
    size: Size,
    fails: &'a mut dyn FnMut(&str) -> Result<bool, E>,
    asked: FxHashSet<u128>,
}

impl<'a, E> Judge<'a, E> {
    /// `best` is known to fail.
    pub fn new(
        best: &'a mut String,
        instructions: usize,
        fails: &'a mut dyn FnMut(&str) -> Result<bool, E>,
    ) -> Self {
        let size = Size { instructions, bytes: best.len() };
        Self { best, size, fails, asked: FxHashSet::default() }
    }

    pub fn is_smaller(&self, text: &str, instructions: usize) -> bool {
        Size { instructions, bytes: text.len() } < self.size
    }

    /// Returns whether `text` is now the best.
    pub fn offer(&mut self, text: String, instructions: usize) -> Result<bool, E> {
        let is_better = self.is_smaller(&text, instructions)
            && self.asked.insert(xxh3_128(text.as_bytes()))
            && (self.fails)(&text)?;
        if is_better {
            self.size = Size { instructions, bytes: text.len() };
            *self.best = text;
        }
        Ok(is_better)
    }
}

pub struct Search<'a, E> {
    judge: Judge<'a, E>,
    /// What the judge's best text was printed from.
    function: Function,
    /// The steps that follow every edit.
    steps: Vec<Step>,
}

impl<'a, E> Search<'a, E> {
    pub fn new(judge: Judge<'a, E>, function: Function) -> Self {
        Self { judge, function, steps: Vec::new() }
    }

    pub fn run(&mut self) -> Result<(), E> {
        for &edit in Edit::FIRST {
            self.sweep(edit, 1)?;
        }
        loop {
            self.choose_steps()?;
            self.refine(Edit::COARSE)?;
            let coarse = self.judge.size;
            self.refine(Edit::FINE)?;
            if self.judge.size.instructions < coarse.instructions {
                continue;
            }
            self.refine(Edit::LAST)?;
            if self.judge.size < coarse {
                continue;
            }
            // The failure may need something that would be tidied away, such as an empty block.
            self.steps.clear();
            for &edit in Edit::COARSE {
                self.sweep(edit, usize::MAX)?;
            }
            if self.judge.size == coarse {
                return Ok(());
            }
        }
    }

    /// Takes on each step of tidying that the failure survives.
    fn choose_steps(&mut self) -> Result<(), E> {
        self.steps = Step::ALL.to_vec();
        if self.offer(self.function.clone())? {
            return Ok(());
        }
        self.steps.clear();
        for step in Step::ALL {
            self.steps.push(step);
            let is_idle = !step.run(&mut self.function.clone());
            if !is_idle && !self.offer(self.function.clone())? {
                self.steps.pop();
            }
        }
        Ok(())
    }

    /// Tries ever shorter runs, until each edit has been tried at each single place.
    fn refine(&mut self, edits: &[Edit]) -> Result<(), E> {
        let mut runs = 1;
        loop {
            let before = self.judge.size.instructions;
            let mut most_sites = 0;
            for &edit in edits {
                most_sites = most_sites.max(self.sweep(edit, runs)?);
            }
            let after = self.judge.size.instructions;
            log::info!("reduce: {runs} runs of each edit took {before} instructions to {after}");
            if runs >= most_sites {
                return Ok(());
            }
            if 4 * after > 3 * before {
                runs *= 2;
            }
        }
    }

    /// Cuts the places of `edit` into `runs` and tries each. Returns how many places there were.
    fn sweep(&mut self, edit: Edit, runs: usize) -> Result<usize, E> {
        let count = edit.site_count(&self.function);
        let length = count.div_ceil(runs).max(1);
        let mut starts: Vec<_> = (0..count).step_by(length).collect();
        // From the end, since an edit renumbers the places after it. But the first value to be
        // returned leaves the least.
        if edit != Edit::ReturnValue {
            starts.reverse();
        }
        for start in starts {
            let end = count.min(start + length);
            if !edit.is_single() {
                self.attempt(edit, start..end)?;
            } else if self.attempt(edit, start.midpoint(end)..start.midpoint(end) + 1)? {
                break;
            }
        }
        Ok(count)
    }

    fn attempt(&mut self, edit: Edit, chosen: Range<usize>) -> Result<bool, E> {
        let (mut candidate, mut sites) = (self.function.clone(), Sites::new(chosen.clone()));
        edit.apply(&mut candidate, &mut sites);
        if sites.count() <= chosen.start {
            return Ok(false);
        }
        repair(&mut candidate);
        let is_better = self.offer(candidate)?;
        log::trace!("reduce: {edit:?} at {chosen:?} of {}: {is_better}", sites.count());
        Ok(is_better)
    }

    fn offer(&mut self, mut candidate: Function) -> Result<bool, E> {
        tidy(&mut candidate, &self.steps);
        if graph::has_endless_loop(&candidate) && !graph::has_endless_loop(&self.function) {
            return Ok(false);
        }
        let text = print::module(&mut candidate);
        let is_better = self.judge.offer(text, candidate.instruction_count())?;
        if is_better {
            self.function = candidate;
        }
        Ok(is_better)
    }
}
