//! Any shell command that reads MIR on standard input and prints MIR on standard output.

use mirdiff_generator::Case;
use mirdiff_passes::Pass;

use super::batch::{self, Filter};
use super::process::{self, Ending, Finished};
use super::{Limits, Mode, Origin, Output, Subject};
use crate::{Error, Kind, Result};

pub struct Command {
    pub pass: Pass,
    pub command: String,
    pub limits: Limits,
}

impl Filter for Command {
    fn run(&self, input: &str) -> Result<Finished> {
        let finished = process::run(&["sh", "-c", &self.command], input, self.limits, None)?;
        // The shell's statuses for a program that it could not start.
        if matches!(finished.ending, Ending::Exited(status) if matches!(status.code(), Some(126 | 127)))
        {
            return Err(Error::Setup(format!(
                "cannot run `{}`: {}",
                self.command,
                finished.stderr.trim()
            )));
        }
        Ok(finished)
    }

    fn diagnose(&self, finished: &Finished) -> Output {
        let Ending::Exited(status) = finished.ending else {
            unreachable!("only exits are diagnosed")
        };
        let said = finished.stderr.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        Output::failed(Kind::Crash, format!("the command ended with {status}"), said)
    }
}

impl Subject for Command {
    fn pass(&self) -> Pass {
        self.pass
    }

    fn origin(&self) -> Origin {
        Origin::External { name: "command".into() }
    }

    fn repro_args(&self) -> Vec<String> {
        vec!["--command".into(), self.command.clone()]
    }

    fn batch_size(&self) -> usize {
        256
    }

    fn transform(&self, cases: &[&Case], _: Mode<'_>, _: &mut [u64]) -> Result<Vec<Output>> {
        batch::transform(self, cases)
    }
}
