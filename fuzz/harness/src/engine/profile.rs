//! Where generated cases come from.

use mirdiff_generator::{Choose, Dialect, Emphasis, Recipe, Source, seeded_bytes};
use mirdiff_mir::{Stage, Target};
use mirdiff_passes::{Options, Pass};

use crate::Case;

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
