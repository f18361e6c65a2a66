//! A subject whose output is already known, for comparing two files.

use mirdiff_generator::Emphasis;
use mirdiff_mir::text::{Obstacle, Unsupported};
use mirdiff_mir::{Function, Stage, has_known_operands};
use rustc_hash::FxHashMap;

use super::{Mode, Origin, Output, Role, Subject};
use crate::{Case, Cause, Kind, Result};

/// Turns each function into the one of the same name.
pub struct Given {
    outputs: FxHashMap<String, Result<Function, Unsupported>>,
    /// Whether the outputs may be in a syntax newer than ours. What we can't read is then no fault.
    may_be_newer: bool,
}

impl Given {
    /// For a file that any release of LLVM may have written.
    pub fn new(outputs: Vec<Result<Function, Unsupported>>) -> Self {
        Self::printed(outputs, true)
    }

    pub(super) fn printed(outputs: Vec<Result<Function, Unsupported>>, may_be_newer: bool) -> Self {
        let name = |output: &Result<Function, Unsupported>| match output {
            Ok(function) => function.name.clone(),
            Err(cause) => cause.function.clone(),
        };
        let outputs = outputs.into_iter().map(|output| (name(&output), output)).collect();
        Self { outputs, may_be_newer }
    }

    pub fn has(&self, name: &str) -> bool {
        self.outputs.contains_key(name)
    }

    /// Takes out the output with this name.
    pub(super) fn take(&mut self, name: &str, original: &Function) -> Output {
        match self.outputs.remove(name) {
            Some(Ok(function)) if self.may_be_newer && !has_known_operands(&function) => {
                unchecked(original, "an instruction has operands that mirdiff does not know")
            }
            found => self.output(found, original),
        }
    }

    fn output(&self, found: Option<Result<Function, Unsupported>>, original: &Function) -> Output {
        match found {
            Some(Ok(mut function)) => {
                function.name.clone_from(&original.name);
                Output::Function(Box::new(function))
            }
            Some(Err(broken)) if broken.obstacle == Obstacle::Syntax && !self.may_be_newer => {
                Output::failed(Kind::InvalidOutput, Cause::NotMir, broken.cause)
            }
            Some(Err(unsupported)) => unchecked(original, &unsupported.cause),
            None => Output::failed(Kind::InvalidOutput, Cause::Missing, ""),
        }
    }
}

/// Lines of the output are not the user's, so none is cited.
pub(super) fn unchecked(original: &Function, cause: &str) -> Output {
    Output::Unsupported(Unsupported::new(&original.name, format!("after the pass, {cause}")))
}

impl Subject for Given {
    /// Nothing is generated for this subject, and any code is of the first stage or later.
    fn role(&self) -> Role {
        Role::new("diff", Stage::Generic, Emphasis::Copies)
    }

    fn origin(&self) -> Origin {
        Origin::External { name: "diff".into() }
    }

    fn transform(&self, cases: &[&Case], _: Mode<'_>, _: &mut [u64]) -> Result<Vec<Output>> {
        let function = &cases[0].function;
        Ok(vec![self.output(self.outputs.get(&function.name).cloned(), function)])
    }
}
