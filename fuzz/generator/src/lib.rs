//! Turns bytes into a well-formed function, options for the pass, and inputs.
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

use std::sync::Arc;

use arbitrary::Unstructured;
pub use dialect::Dialect;
pub use inputs::InputChooser;
use mirdiff_interp::Program;
use mirdiff_mir::{Function, Target};
use mirdiff_passes::{Options, Pass};
pub use named_input::NamedInput;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use source::{Choose, Source};

/// What to generate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    pub pass: Pass,
    pub target: Target,
    pub dialect: Dialect,
}

/// One thing to test.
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

impl Profile {
    /// Enough bytes for all but the largest functions.
    const BYTES: usize = 1024;

    pub fn new(pass: Pass, target: Target) -> Self {
        Self { pass, target, dialect: Dialect::LATEST }
    }

    pub fn generate(self, bytes: Unstructured<'_>) -> Case {
        let mut source = Source::new(bytes);
        let input_seed = source.bits(16) as u64;
        let options = Options::draw(self.pass, |limit| source.below(limit));
        let mut function = match self.pass {
            Pass::Combiner => generic::generate(self, source),
            _ if self.target == Target::Wasm32 => wasm::generate(self, source),
            _ => x86::generate(self, source, false),
        };
        function.set_syntax(self.dialect.syntax);
        Case { function, options, input_seed, first_input: None }
    }

    /// Case number `index` of the endless series that `seed` names.
    pub fn case(self, seed: u64, index: u64) -> Case {
        self.generate(Unstructured::new(&Self::bytes(seed, index)))
    }

    /// As [`Self::case`], for x86-64 code that a processor must run to the interpreter's result.
    pub fn native_function(self, seed: u64, index: u64) -> Function {
        x86::generate(self, Source::new(Unstructured::new(&Self::bytes(seed, index))), true)
    }

    fn bytes(seed: u64, index: u64) -> [u8; Self::BYTES] {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(
            Xoshiro256PlusPlus::seed_from_u64(seed).next_u64() ^ index,
        );
        let mut bytes = [0; Self::BYTES];
        rng.fill_bytes(&mut bytes);
        bytes
    }
}
