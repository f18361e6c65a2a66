//! A subject whose output is already known, for comparing two files.

use mirdiff_generator::Case;
use mirdiff_mir::Function;
use mirdiff_mir::text::Unsupported;
use mirdiff_passes::Pass;
use rustc_hash::FxHashMap;

use super::{Mode, Origin, Output, Subject};
use crate::{Kind, Result};

/// Turns each function into the one of the same name.
pub struct Given(FxHashMap<String, Result<Function, Unsupported>>);

impl Given {
    pub fn new(outputs: Vec<Result<Function, Unsupported>>) -> Self {
        let name = |output: &Result<Function, Unsupported>| match output {
            Ok(function) => function.name.clone(),
            Err(cause) => cause.function.clone(),
        };
        Self(outputs.into_iter().map(|output| (name(&output), output)).collect())
    }

    /// Takes out the output with this name. Lines in it are not the user's, so none is cited.
    pub(super) fn take(&mut self, name: &str, original: &Function) -> Output {
        Self::output(self.0.remove(name), original)
    }

    fn output(found: Option<Result<Function, Unsupported>>, original: &Function) -> Output {
        match found {
            Some(Ok(mut function)) => {
                function.name.clone_from(&original.name);
                Output::Function(Box::new(function))
            }
            Some(Err(Unsupported { cause, .. })) => {
                let cause = format!("after the pass, {cause}");
                Output::Unsupported(Unsupported {
                    function: original.name.clone(),
                    line: None,
                    cause,
                })
            }
            None => {
                Output::failed(Kind::InvalidOutput, "the function is missing from the output", "")
            }
        }
    }
}

impl Subject for Given {
    /// Nothing is generated for this subject, so any pass will do.
    fn pass(&self) -> Pass {
        Pass::Combiner
    }

    fn origin(&self) -> Origin {
        Origin::External { name: "diff".into() }
    }

    fn transform(&self, cases: &[&Case], _: Mode<'_>, _: &mut [u64]) -> Result<Vec<Output>> {
        let function = &cases[0].function;
        Ok(vec![Self::output(self.0.get(&function.name).cloned(), function)])
    }
}
