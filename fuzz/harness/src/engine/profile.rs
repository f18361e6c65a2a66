//! Where generated cases come from.

use mirdiff_generator::{Choose, Dialect, Recipe, Source, seeded_bytes};
use mirdiff_mir::Target;
use mirdiff_passes::{Options, Pass};

use crate::{Case, Role};

/// The cases that suit a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    pub recipe: Recipe,
    /// The built-in pass whose options to draw. They take bytes, so a subject that has no use for them
    /// draws them too if it is to get the same functions.
    pub options_of: Option<Pass>,
}

impl Profile {
    pub fn new(role: impl Into<Role>, target: Target) -> Self {
        Self::in_dialect(role, target, Dialect::LATEST)
    }

    pub fn in_dialect(role: impl Into<Role>, target: Target, dialect: Dialect) -> Self {
        let role = role.into();
        Self { recipe: role.recipe(target, dialect), options_of: role.built_in }
    }

    pub fn generate(self, bytes: &[u8]) -> Case {
        let mut source = Source::new(bytes);
        let input_seed = source.bits(16) as u64;
        let options = match self.options_of {
            Some(pass) => Options::draw(pass, |limit| source.below(limit)),
            None => Options::default(),
        };
        Case { function: self.recipe.generate(source), options, input_seed, first_input: None }
    }

    /// Case number `index` of the endless series that `seed` names.
    pub fn case(self, seed: u64, index: u64) -> Case {
        self.generate(&seeded_bytes(seed, index))
    }
}
