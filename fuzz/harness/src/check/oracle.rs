//! Decides whether one function refines another, by running both on chosen inputs.

use mirdiff_generator::{InputChooser, NamedInput};
use mirdiff_interp::{Halt, Input, Machine, Program};
use mirdiff_mir::text::Unsupported;
use mirdiff_mir::{Function, verify};

use crate::check::describe::{Side, describe};
use crate::{Case, Cause, Kind, Mismatch, Witness};

/// How hard to look at one function.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// Stop after this many inputs have been compared, or this many tried.
    pub compared: u32,
    pub tried: u32,
    /// The steps that the original may take on each, beyond a few passes over its code.
    pub fuel: u64,
}

impl Effort {
    /// Code that runs long gets fewer inputs, though never fewer than [`Self::CLOSE`] tries.
    const MOST_STEPS: u64 = 10_000_000;

    /// For generated code, where the next function is cheaper than more inputs.
    pub const FUZZ: Self = Self { compared: 8, tried: 24, fuel: 2_000 };
    /// For code that has failed, or was dear to get.
    pub const CLOSE: Self = Self { compared: 48, tried: 96, fuel: 20_000 };
    /// For a user's own code.
    pub const THOROUGH: Self = Self { compared: 1024, tried: 2048, fuel: 50_000 };
}

#[derive(Clone, Debug)]
pub enum Verdict {
    /// Nothing differed in `compared` runs, which may be none.
    Agrees {
        compared: u32,
    },
    Differs(Box<Mismatch>),
    Unsupported(Unsupported),
    /// The subject refused the function. For generated code, that is a bug in the generator.
    Rejected(String),
}

impl Verdict {
    pub fn mismatch(&self) -> Option<&Mismatch> {
        if let Self::Differs(mismatch) = self { Some(mismatch) } else { None }
    }

    pub fn into_mismatch(self) -> Option<Mismatch> {
        if let Self::Differs(mismatch) = self { Some(*mismatch) } else { None }
    }
}

pub struct Oracle {
    pub effort: Effort,
    /// Look only for this kind, rather than for the worst.
    pub wanted: Option<Kind>,
    old: Machine,
    new: Machine,
    input: Input,
    /// Of the last function judged: by position, whether a compared run entered the block.
    reached: Vec<bool>,
    /// Of the last function judged: whether the original ran out of steps on some input.
    ran_long: bool,
}

impl Oracle {
    pub fn new(effort: Effort) -> Self {
        let (old, new, input) = Default::default();
        Self { effort, wanted: None, old, new, input, reached: Vec::new(), ran_long: false }
    }

    /// How many blocks of the last function judged were part of a compared run.
    pub fn blocks_reached(&self) -> usize {
        self.reached.iter().filter(|&&reached| reached).count()
    }

    /// Why no run of the last function judged was compared, if none was.
    pub fn why_inconclusive(&self) -> &'static str {
        if self.ran_long {
            "the original runs too long, or writes too much, on every input where it is defined"
        } else {
            "the original has undefined behaviour on every input that was tried"
        }
    }

    /// Whether `after` is valid, and does only what the case's function allows.
    pub fn judge(&mut self, case: &Case, after: &Function) -> Verdict {
        self.reached.clear();
        self.ran_long = false;
        let original = match Program::original(&case.function) {
            Ok(original) => original,
            Err(cause) => return Verdict::Unsupported(cause),
        };
        if let Err(error) = verify(after) {
            let mismatch = Mismatch::outright(Kind::InvalidOutput, error.rule, error.place);
            return Verdict::Differs(Box::new(Mismatch { after: Some(after.clone()), ..mismatch }));
        }
        match Program::transformed(after, &original) {
            Ok(transformed) => self.compare(case, &original, after, &transformed),
            Err(Unsupported { cause, .. }) => Verdict::Unsupported(Unsupported::new(
                &case.function.name,
                format!("after the pass, {cause}"),
            )),
        }
    }

    fn compare(
        &mut self,
        case: &Case,
        original: &Program,
        after: &Function,
        transformed: &Program,
    ) -> Verdict {
        let before = &case.function;
        self.reached.resize(before.blocks().len(), false);
        let mut chooser = InputChooser::new(case.input_seed, &[before, after]);
        let mut spent = 0;
        let (mut compared, mut worst) = (0, None::<Mismatch>);
        for attempt in 0..self.effort.tried {
            if spent > Effort::MOST_STEPS && (attempt >= Effort::CLOSE.tried || worst.is_some()) {
                break;
            }
            match &case.first_input {
                Some(first) if attempt == 0 => {
                    self.input = first.bind(before.target(), original.params())
                }
                _ => chooser.next(original.params(), &mut self.input),
            }
            let expected =
                self.old.run(original, &self.input, self.effort.fuel + 16 * original.size());
            spent += expected.steps;
            if !expected.is_conclusive() {
                self.ran_long |= expected.halt == Halt::OutOfFuel;
                continue;
            }
            // No correct pass makes code this much slower.
            let fuel = 10_000 + 32 * (expected.steps + transformed.size());
            let actual = self.new.run(transformed, &self.input, fuel);
            spent += actual.steps.saturating_sub(expected.steps);
            if let Some(difference) = expected.difference(actual) {
                let kind = Kind::of(&difference);
                if self.wanted == Some(kind) || worst.as_ref().is_none_or(|worst| kind < worst.kind)
                {
                    let old = Side { function: before, program: original, outcome: expected };
                    let new = Side { function: after, program: transformed, outcome: actual };
                    let (expected, actual) = describe(&difference, &old, &new);
                    let witness = Some(Witness {
                        input: NamedInput::new(original.params(), &self.input),
                        expected,
                        actual,
                    });
                    worst = Some(Mismatch {
                        witness,
                        after: Some(after.clone()),
                        ..Mismatch::outright(kind, Cause::Unstated, "")
                    });
                }
                if kind == self.wanted.unwrap_or(Kind::WrongValue) {
                    break;
                }
            }
            for (reached, &block) in self.reached.iter_mut().zip(before.blocks()) {
                *reached |= self.old.reached(block);
            }
            compared += 1;
            if compared == self.effort.compared {
                break;
            }
        }
        worst.map_or(Verdict::Agrees { compared }, |worst| Verdict::Differs(Box::new(worst)))
    }
}
