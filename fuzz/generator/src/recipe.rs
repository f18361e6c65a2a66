//! What to generate.

use mirdiff_mir::{Function, Stage, Target};

use crate::{Dialect, Source, generic, targets};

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
        let is_selected = move |stage| targets::hooks(target).selected(stage, false).is_some();
        let stages = Stage::ALL.iter().copied();
        stages.filter(move |&stage| stage == Stage::Generic || is_selected(stage))
    }

    pub fn generate(self, source: Source<'_>) -> Function {
        match self.stage {
            Stage::Generic => generic::generate(self, source),
            _ => self.selected(source, false),
        }
    }

    /// As [`Self::generate`], for code that a processor must run to the interpreter's result.
    /// Panics if the target has none at this stage.
    pub fn native_function(self, source: Source<'_>) -> Function {
        self.selected(source, true)
    }

    fn selected(self, source: Source<'_>, is_native: bool) -> Function {
        let generator = targets::hooks(self.target).selected(self.stage, is_native);
        generator.expect("the target has such code at this stage")(self, source, is_native)
    }
}
