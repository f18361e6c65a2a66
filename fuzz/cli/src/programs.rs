//! Follows files of IR through the pipeline of an `llc`, for the commands that take them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use mirdiff_harness::pipeline::{self, Pipeline, Program};
use mirdiff_harness::subject::LlcSetup;
use mirdiff_harness::{Error, Mismatch, Result, SourceFile, Tally, Target, Verdict};
use rayon::prelude::*;

use crate::output;

/// One `llc` with its options, and its pipeline for each target that has been needed.
pub struct Compiler {
    setup: LlcSetup,
    pipelines: Mutex<BTreeMap<Target, Arc<Pipeline>>>,
}

impl Compiler {
    pub fn new(setup: LlcSetup) -> Self {
        Self { setup, pipelines: Mutex::default() }
    }

    pub fn pipeline(&self, target: Target) -> Result<Arc<Pipeline>> {
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = pipelines.get(&target) {
            return Ok(pipeline.clone());
        }
        let pipeline = Arc::new(Pipeline::new(&self.setup, target)?);
        Ok(pipelines.entry(target).or_insert(pipeline).clone())
    }

    pub fn read(&self, path: &Path, target: Option<Target>) -> Result<SourceFile> {
        pipeline::read_ir(path, || self.pipeline(target.unwrap_or(Target::ALL[0])))
    }
}

/// Counts functions on a terminal, and nowhere else.
pub fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template(
        "{elapsed_precise} {human_pos} of {human_len} functions so far",
    );
    let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
    if log::log_enabled!(log::Level::Info) {
        bar.set_draw_target(ProgressDrawTarget::hidden());
    }
    bar
}

/// Checks a program's functions on all cores, and names those that it has to skip. Returns the wrong ones.
/// `lines` are those of the functions in the user's file.
pub fn check_functions(
    lines: &[usize],
    program: &Program<'_>,
    bar: &ProgressBar,
    tally: &mut Tally,
) -> Result<Vec<(String, Mismatch)>> {
    let output = program.compile()?;
    let checked = program.definitions().par_iter().map(|definition| {
        let mut own = Tally::default();
        let verdict = program.check(definition, &output, None, &mut own)?;
        bar.inc(1);
        Ok::<_, Error>((definition, verdict, own))
    });
    let mut wrong = Vec::new();
    for ((definition, verdict, own), &line) in
        checked.collect::<Result<Vec<_>>>()?.into_iter().zip(lines)
    {
        *tally += &own;
        match verdict {
            Verdict::Differs(mismatch) => wrong.push((definition.name.clone(), *mismatch)),
            Verdict::Unsupported(cause) => {
                bar.suspend(|| output::note(program.file.error(line, cause)))
            }
            Verdict::Agrees { .. } | Verdict::Rejected(_) => {}
        }
    }
    Ok(wrong)
}
