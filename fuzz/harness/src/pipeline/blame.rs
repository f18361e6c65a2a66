//! Finds the first pass after which a function is wrong, and a small module that still shows it.

use mirdiff_ir::Module;
use mirdiff_mir::Function;
use mirdiff_reducer::ir;

use super::{IrFinding, Pipeline, Probe, Program, Reference, Stop};
use crate::{Mismatch, Result, SourceFile};

/// Where a function goes wrong.
pub(super) struct Blame {
    /// An index into the pipeline's stops.
    pub stop: usize,
    /// The passes just before it whose output could not be checked. One of them may be at fault instead.
    pub doubts: Vec<Stop>,
    /// The function as the pass got it, and as it left it.
    pub before: String,
    pub after: String,
    pub mismatch: Mismatch,
}

/// Calls `work` on one function of a module of our own making. `None` if that can't be checked.
fn with_function<T>(
    pipeline: &Pipeline,
    text: &str,
    name: &str,
    work: impl FnOnce(&Program<'_>, &Reference) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let Ok(module) = Module::parse(text, Some(pipeline.target)) else { return Ok(None) };
    let file = SourceFile { path: "-".into(), text: text.to_owned() };
    let program = Program::new(pipeline, &file, module);
    let Some(definition) = program.module.find(name) else { return Ok(None) };
    let Ok(reference) = program.reference(definition)? else { return Ok(None) };
    work(&program, &reference)
}

impl Program<'_> {
    /// Bisects the pipeline. `None` if the function is right at its end.
    fn blame(&self, reference: &Reference, seen: &Mismatch) -> Result<Option<Blame>> {
        let (stops, case) = (&self.pipeline.stops, &reference.case);
        let Probe::Wrong(after, mismatch) = self.judge_at(case, self.pipeline.last(), seen)? else {
            return Ok(None);
        };
        let (mut first, mut before) = (0, self.source_of(&case.function));
        if reference.unread.is_some() {
            first = stops
                .iter()
                .position(|stop| stop == self.pipeline.first_machine_stop())
                .map_or(0, |at| at + 1);
            before = case.function.to_string();
        }
        let mut blame =
            Blame { stop: stops.len() - 1, doubts: Vec::new(), before, after, mismatch: *mismatch };
        let mut open: Vec<_> = (first..blame.stop).collect();
        while !open.is_empty() {
            let middle = open.len() / 2;
            let index = open[middle];
            match self.judge_at(case, &stops[index], &blame.mismatch)? {
                // A search may miss in the same code what it found before.
                Probe::Right(text) if text == blame.after => {
                    log::info!("blame: the same after {}", stops[index]);
                    blame.stop = index;
                    open.truncate(middle);
                }
                Probe::Right(text) if !stops[index].is_hidden => {
                    log::info!("blame: right after {}", stops[index]);
                    (first, blame.before) = (index + 1, text);
                    open.drain(..=middle);
                }
                Probe::Wrong(text, mismatch) => {
                    log::info!("blame: wrong after {}", stops[index]);
                    (blame.stop, blame.after, blame.mismatch) = (index, text, *mismatch);
                    open.truncate(middle);
                }
                _ => {
                    log::info!("blame: cannot tell after {}", stops[index]);
                    open.remove(middle);
                }
            }
        }
        blame.doubts = stops[first.min(blame.stop)..blame.stop].to_vec();
        Ok(Some(blame))
    }

    fn source_of(&self, function: &Function) -> String {
        let range = self.module.find(&function.name).map_or(0..0, |own| own.range.clone());
        self.file.text.get(range).unwrap_or_default().to_owned()
    }

    /// Blames a pass for a function that [`Self::check`] has found wrong. The module is cut down to it.
    pub fn investigate(&self, name: &str, seen: &Mismatch) -> Result<IrFinding> {
        let pipeline = self.pipeline;
        for module in ir::isolate(&self.file.text, name).into_iter().chain([self.file.text.clone()])
        {
            let blame = with_function(pipeline, &module, name, |own, reference| {
                own.blame(reference, seen)
            })?;
            if let Some(blame) = blame {
                return Ok(IrFinding::new(pipeline, name, module, blame));
            }
        }
        log::info!("blame: `llc` does not get it wrong a second time");
        Ok(self.unblamed(name, seen))
    }

    /// A finding that says no more than that the function is wrong after the last pass.
    pub fn unblamed(&self, name: &str, seen: &Mismatch) -> IrFinding {
        let (last, earlier) = self.pipeline.stops.split_last().expect("a pipeline has passes");
        debug_assert_eq!(last, self.pipeline.last());
        let after = seen.after.as_ref().map(Function::to_string).unwrap_or_default();
        let before =
            seen.after.as_ref().map(|function| self.source_of(function)).unwrap_or_default();
        let blame = Blame {
            stop: earlier.len(),
            doubts: earlier.to_vec(),
            before,
            after,
            mismatch: seen.clone(),
        };
        IrFinding::new(self.pipeline, name, self.file.text.clone(), blame)
    }
}

impl IrFinding {
    /// Makes the module as small as it gets while it is wrong after the same pass, and at the end. If this
    /// is interrupted, the finding stays as it was.
    pub fn reduce(&mut self, pipeline: &Pipeline) -> Result<()> {
        let (name, stop) = (&self.function, &pipeline.stops[self.blame.stop]);
        let (mut module, mut seen) = (self.module.clone(), self.blame.mismatch.clone());
        log::info!("reduce: `{}`, of {} instructions", name.escape_debug(), self.instructions());
        ir::reduce(&mut module, name, &mut |candidate| {
            crate::interrupt::check()?;
            let found =
                with_function(pipeline, candidate, name, |program, Reference { case, .. }| {
                    let Probe::Wrong(_, mismatch) = program.judge_at(case, stop, &seen)? else {
                        return Ok(None);
                    };
                    let lasts = stop == pipeline.last()
                        || matches!(
                            program.judge_at(case, pipeline.last(), &mismatch)?,
                            Probe::Wrong(..)
                        );
                    Ok(lasts.then_some(mismatch))
                })?;
            Ok::<_, crate::Error>(found.map(|mismatch| seen = *mismatch).is_some())
        })?;
        if let Some(blame) =
            with_function(pipeline, &module, name, |own, reference| own.blame(reference, &seen))?
        {
            *self = Self::new(pipeline, name, module, blame);
        }
        Ok(())
    }
}
