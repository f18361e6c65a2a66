//! One thing to test, and where generated ones come from.

use std::sync::Arc;

use mirdiff_generator::{Choose, Dialect, Emphasis, NamedInput, Recipe, Source, seeded_bytes};
use mirdiff_interp::Program;
use mirdiff_mir::{Function, Stage, Target};
use mirdiff_passes::{Options, Pass};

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

    /// Does nothing if the target has no such byte order, or the function no meaning in it.
    pub fn turn_big_endian(&mut self) {
        if self.function.target() == Target::AArch64 {
            let little = self.function.context.clone();
            Arc::make_mut(&mut self.function.context).big_endian = true;
            if Program::original(&self.function).is_err() {
                self.function.context = little;
            }
        }
    }
}

/// The cases that suit a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    pub pass: Pass,
    pub target: Target,
    pub dialect: Dialect,
}

impl Profile {
    pub fn new(pass: Pass, target: Target) -> Self {
        Self { pass, target, dialect: Dialect::LATEST }
    }

    pub fn recipe(self) -> Recipe {
        let (stage, emphasis) = match self.pass {
            Pass::Combiner => (Stage::Generic, Emphasis::Copies),
            Pass::Coalescer => (Stage::NonSsa, Emphasis::Copies),
            Pass::Splitter => (Stage::NonSsa, Emphasis::Pressure),
            Pass::Stackifier => (Stage::NonSsa, Emphasis::Order),
        };
        Recipe { stage, emphasis, target: self.target, dialect: self.dialect }
    }

    pub fn generate(self, bytes: &[u8]) -> Case {
        let mut source = Source::new(bytes);
        let input_seed = source.bits(16) as u64;
        let options = Options::draw(self.pass, |limit| source.below(limit));
        Case { function: self.recipe().generate(source), options, input_seed, first_input: None }
    }

    /// Case number `index` of the endless series that `seed` names.
    pub fn case(self, seed: u64, index: u64) -> Case {
        self.generate(&seeded_bytes(seed, index))
    }
}
