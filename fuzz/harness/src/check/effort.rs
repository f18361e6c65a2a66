//! How many inputs a pair of functions gets.

use crate::Kind;
use crate::check::oracle::Trial;

/// How hard to look at one function.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// Stop after this many inputs have been compared, or this many tried.
    pub compared: u32,
    pub tried: u32,
    /// The steps that the original may take on each, beyond a few passes over its code.
    pub fuel: u64,
    /// For all runs together, so code that runs long gets fewer inputs. The first [`Self::CLOSE`] tries
    /// may take four times this.
    pub steps: u64,
    /// How many times those steps a search may take while it keeps finding blocks.
    pub patience: u64,
    /// Whether inputs are searched for as well as drawn, and a run that is too long gets more fuel.
    pub searches: bool,
}

impl Effort {
    /// For generated code, where the next function is cheaper than more inputs.
    pub const FUZZ: Self = Self {
        compared: 8,
        tried: 24,
        fuel: 2_000,
        steps: 10_000_000,
        patience: 1,
        searches: false,
    };
    /// For code that has failed, or was dear to get.
    pub const CLOSE: Self = Self { compared: 48, tried: 96, fuel: 20_000, ..Self::FUZZ };
    /// For a user's own code.
    pub const THOROUGH: Self = Self {
        compared: 1024,
        tried: 2048,
        fuel: 50_000,
        steps: 10_000_000,
        patience: 8,
        searches: true,
    };
}

/// Decides when a pair of functions has had enough inputs.
pub(super) struct Budget {
    effort: Effort,
    pub attempts: u32,
    /// How many blocks the search has entered, and the time that it had taken by the last of them.
    blocks: usize,
    last_progress: u64,
}

impl Budget {
    pub fn new(effort: Effort) -> Self {
        Self { effort, attempts: 0, blocks: 0, last_progress: 0 }
    }

    pub fn allows_more(&mut self, trial: &Trial<'_>, wanted: Kind) -> bool {
        if trial.worst.as_ref().is_some_and(|worst| worst.kind == wanted) {
            return false;
        }
        let is_early = self.attempts < Effort::CLOSE.tried && trial.worst.is_none();
        let steps = if is_early { 4 * self.effort.steps } else { self.effort.steps };
        let wants_inputs =
            self.attempts < self.effort.tried && trial.compared < self.effort.compared;
        let Some(search) = &trial.search else { return wants_inputs && trial.spent <= steps };

        // To start a run takes about as long as to run a tenth of the function.
        let spent = trial.spent
            + search.cost() / 2
            + u64::from(self.attempts) * (50 + trial.original.size() / 16);
        if search.blocks_entered() > self.blocks {
            (self.blocks, self.last_progress) = (search.blocks_entered(), spent);
        }
        if wants_inputs && spent <= steps {
            return true;
        }
        // A search goes on past its budget for as long as that pays.
        let is_complete = self.blocks == trial.before.blocks().len();
        let is_paying = !is_complete && spent < 3 * self.last_progress
            || search.wants_more_focus() && spent < 3 * self.effort.steps;
        self.effort.tried > 1
            && trial.worst.is_none()
            && spent < self.effort.patience * self.effort.steps
            && (is_paying || search.has_leads() && spent < self.effort.steps)
    }
}
