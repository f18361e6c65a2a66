//! The things that can be tested: a built-in pass, a pass of `llc`, a command, or your own code.

mod backend;
pub(crate) mod batch;
pub(crate) mod build_id;
mod built_in;
mod command;
mod descendants;
mod given;
mod panics;
mod pipes;
pub(crate) mod process;
mod role;
mod rule;

pub use backend::{Backend, InProcess};
pub use built_in::BuiltIn;
pub use command::Command;
pub use given::Given;
use mirdiff_generator::{Dialect, Recipe};
use mirdiff_mir::text::Unsupported;
use mirdiff_mir::{Function, Stage, Target};
pub use process::Limits;
pub use role::Role;
pub use rule::{Rule, Rules};

pub use crate::llvm::{Llc, LlcSetup, Place, machine_passes};
use crate::{Case, Cause, Checker, Finding, Kind, Mismatch, Result, Suspect};

/// A pass under test.
pub trait Subject: Send + Sync {
    fn role(&self) -> Role;

    /// The stage of the code that [`Self::transform`] takes.
    fn stage(&self) -> Stage {
        self.role().stage
    }

    /// What to generate for it. [`Self::prepare`] brings that to [`Self::stage`].
    fn recipe(&self, target: Target) -> Recipe {
        self.role().recipe(target, self.dialect())
    }

    /// What a finding records of the subject.
    fn origin(&self) -> Origin;

    /// A hash of the program, if its origin does not say all there is to it.
    fn build(&self) -> Option<String> {
        None
    }

    /// Transforms one or more cases from the front of `cases`. A subject that takes batches stops
    /// after the first case that crashes or hangs it.
    ///
    /// Each rule of [`Self::rules`] that applies is counted in `fired`.
    fn transform(&self, cases: &[&Case], mode: Mode<'_>, fired: &mut [u64]) -> Result<Vec<Output>>;

    /// For a case that it has got wrong: why that was no fair input, if a closer look shows so.
    fn refusal(&self, _case: &Case) -> Result<Option<String>> {
        Ok(None)
    }

    /// The most cases that [`Self::transform`] wants at once.
    fn batch_size(&self) -> usize {
        1
    }

    /// Turns each case into one that the pass may be given, where that takes an earlier pass.
    /// `None` if the pass takes them as they are.
    fn prepare(&self, _cases: &[Case]) -> Result<Option<Vec<Option<Case>>>> {
        Ok(None)
    }

    fn dialect(&self) -> Dialect {
        Dialect::LATEST
    }

    /// Whether a campaign may give it big-endian code. GlobalISel refuses that before any combiner runs.
    fn takes_big_endian(&self) -> bool {
        false
    }

    fn rules(&self) -> &'static [&'static str] {
        &[]
    }

    /// The options that make `mirdiff repro` test this subject again.
    fn repro_args(&self) -> Vec<String> {
        Vec::new()
    }

    /// This subject with the passes and options under which a finding was made, if it has any to set.
    fn as_in(&self, _origin: &Origin) -> Option<Box<dyn Subject>> {
        None
    }

    /// This subject with the build that made `finding` in its place, if that is another one of the same
    /// release, and is installed.
    fn rebuilt_as(&self, _finding: &Finding) -> Result<Option<Box<dyn Subject>>> {
        Ok(None)
    }

    /// Sets the suspect's rule, if one can be told. The suspect may be replaced by a case that is
    /// nearer to the bug.
    fn blame(&self, _suspect: &mut Suspect, _checker: &mut Checker<'_>) -> Result<()> {
        Ok(())
    }

    /// For each case, all of which fail as `kind`, whether one of `rules` is to blame.
    fn explains(
        &self,
        rules: &[Rule],
        kind: Kind,
        cases: &[&Case],
        checker: &mut Checker<'_>,
    ) -> Result<Vec<bool>> {
        let still_fail = checker.all_fail(cases, kind, Rules::Without(rules))?;
        Ok(still_fail.into_iter().map(|fails| !fails).collect())
    }
}

/// How a subject is to run this once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mode<'a> {
    /// Any that it names come from [`Subject::blame`].
    pub rules: Rules<'a>,
    /// Call it a hang far sooner than the time limit says. The caller confirms any that matters.
    pub hasty: bool,
    /// The caller looks for this kind of failure alone. Of one without a witness, the first will do.
    pub wanted: Option<Kind>,
}

/// What a subject made of one function.
pub enum Output {
    Function(Box<Function>),
    /// A crash, a hang, or something that is not a valid function.
    Failed(Box<Mismatch>),
    /// A function that may be right, but has no model.
    Unsupported(Unsupported),
    /// The subject refused the input, for this reason.
    Rejected(String),
}

impl Output {
    pub fn failed(kind: Kind, cause: impl Into<Cause>, detail: impl Into<String>) -> Self {
        Self::Failed(Box::new(Mismatch::outright(kind, cause, detail)))
    }
}

/// A subject, as a finding names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    BuiltIn {
        fault: Option<String>,
    },
    Llc {
        version: String,
        passes: String,
        args: Vec<String>,
    },
    /// Anything that a file must not be trusted to start.
    External {
        name: String,
    },
}

impl Origin {
    /// The major release of an `llc`.
    pub fn release(&self) -> Option<u32> {
        let Self::Llc { version, .. } = self else { return None };
        version.split('.').next()?.parse().ok()
    }
}
