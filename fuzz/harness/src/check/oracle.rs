//! Decides whether one function refines another, by running both on chosen inputs.

use mirdiff_generator::{InputChooser, NamedInput};
use mirdiff_interp::{Halt, Input, Machine, Outcome, Program, Search};
use mirdiff_mir::text::Unsupported;
use mirdiff_mir::{Function, verify};

use crate::check::describe::{Side, describe};
use crate::check::effort::{Budget, Effort};
use crate::check::focus::{changed_blocks, distances};
use crate::{Case, Cause, Kind, Mismatch, Witness};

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
    /// Match frames as a run goes, even where they look the same. A witness then holds after any pass.
    pub matches_frames: bool,
    old: Machine,
    new: Machine,
    input: Input,
    /// Of the last function judged: by position, whether a compared run entered the block.
    reached: Vec<bool>,
    /// Of the last function judged: whether the original ran out of steps on some input.
    ran_long: bool,
    /// And whether some input showed a difference that is no fault.
    was_dismissed: bool,
}

impl Oracle {
    pub fn new(effort: Effort) -> Self {
        let (old, new, input) = Default::default();
        Self {
            effort,
            wanted: None,
            matches_frames: false,
            old,
            new,
            input,
            reached: Vec::new(),
            ran_long: false,
            was_dismissed: false,
        }
    }

    /// For each block of the last function judged, by position: whether it was part of a compared run.
    pub fn reached(&self) -> &[bool] {
        &self.reached
    }

    /// How many blocks of the last function judged were part of a compared run.
    pub fn blocks_reached(&self) -> usize {
        self.reached.iter().filter(|&&reached| reached).count()
    }

    /// Why no run of the last function judged was compared, if none was.
    pub fn why_inconclusive(&self) -> &'static str {
        if self.was_dismissed {
            "the original depends on where its locals are, or breaks a promise of aliasing"
        } else if self.ran_long {
            "the original runs too long, or writes too much, on every input where it is defined"
        } else {
            "the original has undefined behaviour on every input that was tried"
        }
    }

    /// Whether `after` is valid, and does only what the case's function allows.
    pub fn judge(&mut self, case: &Case, after: &Function) -> Verdict {
        self.reached.clear();
        (self.ran_long, self.was_dismissed) = (false, false);
        let original = match self.matches_frames {
            true => Program::original_apart(&case.function),
            false => Program::original_for(&case.function, after),
        };
        let original = match original {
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
        let mut search = self.effort.searches.then(|| Search::new(case.input_seed));
        if let Some(search) = &mut search
            && let Some([old, new]) = changed_blocks(before, after)
        {
            search.focus_on(original, &distances(before, &old));
            search.focus_on(transformed, &distances(after, &new));
        }
        let mut trial = Trial {
            before,
            original,
            after,
            transformed,
            variants: None,
            search,
            spent: 0,
            compared: 0,
            worst: None,
        };
        let mut budget = Budget::new(self.effort);
        while budget.allows_more(&trial, self.wanted.unwrap_or(Kind::WrongValue)) {
            let attempt = budget.attempts;
            budget.attempts += 1;
            // One input in four is drawn at first, so that the search keeps getting new ground.
            let is_drawn =
                attempt.is_multiple_of(if attempt < self.effort.tried / 2 { 4 } else { 16 });
            if !is_drawn
                && let Some(search) = &mut trial.search
                && let Some(fuel) = search.next(original, &mut self.input)
            {
                self.run_both(&mut trial, fuel, attempt);
                continue;
            }
            let mut fuel = self.effort.fuel + 16 * original.size();
            if let Some(search) = &mut trial.search {
                let usual = search.expect_drawn(original);
                fuel = if attempt.is_multiple_of(64) { fuel.max(usual) } else { usual };
            }
            if let Some(first) = case.first_input.as_ref().filter(|_| attempt == 0) {
                self.input = first.bind(before.target(), original.params());
                fuel = if self.effort.searches { Search::LONG_RUN } else { fuel };
            } else {
                self.input.reads.clear();
                chooser.next(original.params(), &mut self.input);
                if self.effort.searches && attempt % 8 == 4 {
                    self.input.seed |= Input::RESTLESS;
                }
            }
            self.run_both(&mut trial, fuel, attempt);
        }
        match trial.worst {
            Some(worst) => Verdict::Differs(Box::new(worst)),
            None => Verdict::Agrees { compared: trial.compared },
        }
    }

    /// Runs both functions on the input in hand. Any search learns from that.
    fn run_both(&mut self, trial: &mut Trial<'_>, fuel: u64, attempt: u32) {
        let steps = match &mut trial.search {
            Some(search) => search.run(&mut self.old, trial.original, &self.input, fuel).steps,
            None => self.old.run(trial.original, &self.input, fuel).steps,
        };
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
        self.new.follow(expected);
        let new_steps = match &mut trial.search {
            Some(search)
                if search.is_worth_following() || attempt % 8 == 1 && expected.is_conclusive() =>
            {
                search.run(&mut self.new, trial.transformed, &self.input, fuel).steps
            }
            _ => self.new.run(trial.transformed, &self.input, fuel).steps,
        };
        trial.spent += new_steps.saturating_sub(steps);

        let actual = self.new.outcome();
        if let Some(difference) = expected.difference(actual) {
            if trial.shows_nothing(expected, &self.input) {
                self.was_dismissed = true;
                trial.spent += 8 * steps;
                return;
            }
            let kind = Kind::of(&difference);
            if self.wanted == Some(kind)
                || trial.worst.as_ref().is_none_or(|worst| kind < worst.kind)
            {
                let old =
                    Side { function: trial.before, program: trial.original, outcome: expected };
                let new =
                    Side { function: trial.after, program: trial.transformed, outcome: actual };
                let (expected, actual) = describe(&difference, &old, &new);
                let input = NamedInput::new(
                    trial.original.params(),
                    &trial.with_reads(&self.input, steps, fuel),
                );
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
pub(super) struct Trial<'a> {
    pub before: &'a Function,
    pub original: &'a Program,
    after: &'a Function,
    transformed: &'a Program,
    /// See [`Program::variants`].
    variants: Option<Vec<Program>>,
    pub search: Option<Search>,
    /// In steps.
    pub spent: u64,
    pub compared: u32,
    pub worst: Option<Mismatch>,
}

impl Trial<'_> {
    /// Whether the original's run breaks a promise of aliasing, or depends on what a back end may choose.
    fn shows_nothing(&mut self, expected: &Outcome, input: &Input) -> bool {
        let fuel = expected.steps + self.original.size();
        if Machine::default().breaks_aliasing(self.original, self.before, input, fuel) {
            return true;
        }
        let variants = self.variants.get_or_insert_with(|| self.original.variants(self.before));
        variants.iter().any(|variant| {
            let mut machine = Machine::default();
            machine.follow(expected);
            let more = if expected.is_conclusive() { expected.steps + variant.size() } else { 0 };
            expected.difference(machine.run(variant, input, expected.steps + more)).is_some()
        })
    }

    /// The same input, with what the functions read spelt out for a person, as far as one would read.
    fn with_reads(&mut self, input: &Input, steps: u64, new_fuel: u64) -> Input {
        const MOST_READS: usize = 32;
        const FUEL: u64 = 50_000;
        let (mut machine, mut search, mut reads) =
            (Machine::default(), Search::default(), Vec::new());
        let mut is_whole = true;
        for program in [self.original, self.transformed] {
            let outcome = search.run(&mut machine, program, input, FUEL).clone();
            machine.follow(&outcome);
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
        // One result given for a callee that never writes stands for all its calls, and so may change the run.
        let spelt_out = Input { reads, ..input.clone() };
        if spelt_out.reads == input.reads {
            return spelt_out;
        }
        let expected = machine.run(self.original, &spelt_out, steps + self.original.size()).clone();
        machine.follow(&expected);
        let is_same = expected.steps.abs_diff(steps)
            <= if expected.is_conclusive() { 0 } else { self.original.size() }
            && (expected.is_conclusive() || expected.is_unfinished_with_effects())
            && expected.difference(machine.run(self.transformed, &spelt_out, new_fuel)).is_some();
        if is_same && !self.shows_nothing(&expected, &spelt_out) {
            spelt_out
        } else {
            input.clone()
        }
    }
}
