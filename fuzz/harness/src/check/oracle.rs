//! Decides whether one function refines another, by running both on chosen inputs.

use mirdiff_generator::{InputChooser, NamedInput};
use mirdiff_interp::{Halt, Input, Machine, Program, Search};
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
    /// Whether inputs are searched for as well as drawn, and a run that is too long gets more fuel.
    pub searches: bool,
}

impl Effort {
    /// Code that runs long gets fewer inputs. For the first [`Self::CLOSE`] tries, it may take four times this.
    const MOST_STEPS: u64 = 10_000_000;
    /// The fuel of the few runs that get more.
    const LONG_RUN: u64 = 4_000_000;

    /// For generated code, where the next function is cheaper than more inputs.
    pub const FUZZ: Self = Self { compared: 8, tried: 24, fuel: 2_000, searches: false };
    /// For code that has failed, or was dear to get.
    pub const CLOSE: Self = Self { compared: 48, tried: 96, fuel: 20_000, searches: false };
    /// For a user's own code.
    pub const THOROUGH: Self = Self { compared: 1024, tried: 2048, fuel: 50_000, searches: true };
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
        let search = self.effort.searches.then(Search::default);
        let mut trial = Trial {
            before,
            original,
            after,
            transformed,
            search,
            spent: 0,
            compared: 0,
            worst: None,
        };
        let (mut fuel, mut long_runs) = (self.effort.fuel + 16 * original.size(), 0);
        for attempt in 0..self.effort.tried {
            let may_stop = attempt >= Effort::CLOSE.tried || trial.worst.is_some();
            if trial.spent > if may_stop { Effort::MOST_STEPS } else { 4 * Effort::MOST_STEPS } {
                break;
            }
            // One input in four is drawn in any case, so that the search keeps getting new ground.
            let is_found = attempt % 4 != 0
                && trial.search.as_mut().is_some_and(|search| search.next(&mut self.input));
            match &case.first_input {
                Some(first) if attempt == 0 => {
                    self.input = first.bind(before.target(), original.params())
                }
                _ if is_found => {}
                _ => {
                    self.input.reads.clear();
                    chooser.next(original.params(), &mut self.input);
                }
            }
            self.run_both(&mut trial, fuel, is_found || attempt < 64 || attempt % 8 == 0);
            // What no run has reached may lie behind a long loop. If that ends, all runs get fuel for it.
            if self.effort.searches
                && self.old.outcome().halt == Halt::OutOfFuel
                && long_runs < 2
                && (attempt >= 16 || case.first_input.is_some())
                && self.reached.contains(&false)
            {
                long_runs += 1;
                self.run_both(&mut trial, Effort::LONG_RUN, false);
                if self.old.outcome().is_conclusive() {
                    fuel = fuel.max(2 * self.old.outcome().steps);
                }
            }
            if self.has_enough(&trial) {
                break;
            }
        }
        match trial.worst {
            Some(worst) => Verdict::Differs(Box::new(worst)),
            None => Verdict::Agrees { compared: trial.compared },
        }
    }

    fn has_enough(&self, trial: &Trial<'_>) -> bool {
        let wanted = self.wanted.unwrap_or(Kind::WrongValue);
        trial.compared >= self.effort.compared
            || trial.worst.as_ref().is_some_and(|worst| worst.kind == wanted)
    }

    /// Runs both functions on the input in hand. With `is_watched`, any search learns from that.
    fn run_both(&mut self, trial: &mut Trial<'_>, fuel: u64, is_watched: bool) {
        let mut search = if is_watched { trial.search.as_mut() } else { None };
        let mut run = |machine: &mut Machine, program, fuel| match &mut search {
            Some(search) => search.run(machine, program, &self.input, fuel).steps,
            None => machine.run(program, &self.input, fuel).steps,
        };
        let steps = run(&mut self.old, trial.original, fuel);
        trial.spent += steps;
        let expected = self.old.outcome();
        self.ran_long |= expected.halt == Halt::OutOfFuel;
        // No correct pass makes code this much slower. An unfinished run is compared as far as both get.
        let fuel = if expected.is_conclusive() {
            10_000 + 32 * (steps + trial.transformed.size())
        } else if expected.is_unfinished_with_effects() {
            steps
        } else {
            return;
        };
        trial.spent += run(&mut self.new, trial.transformed, fuel).saturating_sub(steps);

        let actual = self.new.outcome();
        if let Some(difference) = expected.difference(actual) {
            let kind = Kind::of(&difference);
            if self.wanted == Some(kind)
                || trial.worst.as_ref().is_none_or(|worst| kind < worst.kind)
            {
                let old =
                    Side { function: trial.before, program: trial.original, outcome: expected };
                let new =
                    Side { function: trial.after, program: trial.transformed, outcome: actual };
                let (expected, actual) = describe(&difference, &old, &new);
                let input =
                    NamedInput::new(trial.original.params(), &trial.with_reads(&self.input));
                trial.worst = Some(Mismatch {
                    witness: Some(Witness { input, expected, actual }),
                    after: Some(trial.after.clone()),
                    ..Mismatch::outright(kind, Cause::Unstated, "")
                });
            }
        }
        for (reached, &block) in self.reached.iter_mut().zip(trial.before.blocks()) {
            *reached |= self.old.reached(block);
        }
        trial.compared += 1;
    }
}

/// One pair of functions, and how their comparison stands.
struct Trial<'a> {
    before: &'a Function,
    original: &'a Program,
    after: &'a Function,
    transformed: &'a Program,
    search: Option<Search>,
    /// In steps.
    spent: u64,
    compared: u32,
    worst: Option<Mismatch>,
}

impl Trial<'_> {
    /// The same input, with what the functions read spelt out for a person, as far as one would read.
    fn with_reads(&self, input: &Input) -> Input {
        const MOST_READS: usize = 32;
        const FUEL: u64 = 50_000;
        let (mut machine, mut search, mut reads) =
            (Machine::default(), Search::default(), Vec::new());
        let mut is_whole = true;
        for program in [self.original, self.transformed] {
            search.run(&mut machine, program, input, FUEL);
            is_whole &= search.has_all_reads();
            for read in search.reads() {
                if reads.len() == MOST_READS {
                    is_whole = false;
                } else if !reads.contains(&read) {
                    reads.push(read);
                }
            }
        }
        // What the input gave may then be needed, though it is not among those.
        if !is_whole {
            reads.retain(|read| !input.reads.contains(read));
            reads.splice(0..0, input.reads.iter().copied());
        }
        Input { reads, ..input.clone() }
    }
}
