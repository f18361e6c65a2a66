//! Turns bytes into a well-formed function, and into inputs for it.
//!
//! Any bytes give a valid function, and running out of them gives a small one. Each choice takes
//! the next byte or so, so a small change in the bytes makes a small change in the function.

pub mod convention;
mod dialect;
mod flow;
mod generic;
mod inputs;
mod named_input;
mod numbers;
mod source;
mod wasm;
mod world;
mod x86;

pub use dialect::Dialect;
pub use inputs::InputChooser;
use mirdiff_mir::{Function, Stage, Target};
pub use named_input::NamedInput;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
pub use source::{Choose, Source};

/// What to generate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// [`Stage::Generic`] or [`Stage::NonSsa`].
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
    pub fn generate(self, source: Source<'_>) -> Function {
        let mut function = match self.stage {
            Stage::Generic => generic::generate(self, source),
            _ if self.target == Target::Wasm32 => wasm::generate(self, source),
            _ => x86::generate(self, source, false),
        };
        function.stage = self.stage;
        function.set_syntax(self.dialect.syntax);
        function
    }

    /// As [`Self::generate`], for x86-64 code that a processor must run to the interpreter's result.
    pub fn native_function(self, source: Source<'_>) -> Function {
        x86::generate(self, source, true)
    }
}

/// The bytes for function number `index` of the endless series that `seed` names. They are enough for
/// all but the largest functions.
pub fn seeded_bytes(seed: u64, index: u64) -> [u8; 1024] {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(
        Xoshiro256PlusPlus::seed_from_u64(seed).next_u64() ^ index,
    );
    let mut bytes = [0; _];
    rng.fill_bytes(&mut bytes);
    bytes
}
