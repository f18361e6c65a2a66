//! What to generate.

use mirdiff_mir::{Function, Stage, Target};

use crate::{Dialect, Source, targets};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// Must be one of the target's [`Recipe::stages`].
    pub stage: Stage,
    pub emphasis: Emphasis,
    pub target: Target,
    pub dialect: Dialect,
}

/// What selected code should be rich in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emphasis {
    /// Copies, and registers with several defs.
    Copies,
    /// Many long live ranges.
    Pressure,
    /// Values with one use, among effects whose order matters.
    Order,
}

impl Recipe {
    /// The stages at which functions can be generated for `target`, in the order of the pipeline.
    pub fn stages(target: Target) -> impl Iterator<Item = Stage> {
        let hooks = targets::hooks(target);
        Stage::ALL.iter().copied().filter(|&stage| hooks.generator(stage).is_some())
    }

    pub fn generate(self, source: Source<'_>) -> Function {
        let generator = targets::hooks(self.target).generator(self.stage);
        generator.expect("the target has a generator for the stage")(self, source)
    }

    /// As [`Self::generate`], for code that a processor must run to the interpreter's result.
    /// Panics if the target has none at this stage.
    pub fn native_function(self, source: Source<'_>) -> Function {
        let generator = targets::hooks(self.target).native_generator(self.stage);
        generator.expect("the target has a native generator for the stage")(self, source)
    }
}
