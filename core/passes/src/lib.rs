//! The built-in passes. Each counts the rules that it applies, and can be given one planted fault.

pub mod analysis;
mod bits;
mod catalogue;
mod coalescer;
mod combiner;
mod machine;
mod node;
mod options;
mod run;
mod splitter;
mod targets;

pub use catalogue::{FaultId, FaultInfo, RuleId};
use mirdiff_mir::{Function, Target, named_enum};
pub use options::{Around, Mode, Options, Pressure, Remat, Rounds, Subranges};
pub use run::{Run, Settings};

named_enum! {
    pub enum Pass {
        Combiner = "combiner",
        Coalescer = "coalescer",
        Splitter = "splitter",
        Stackifier = "stackifier",
    }
}

/// Why a pass gave no output.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PassError {
    /// The function is not of the kind that the pass takes, such as SSA code for the coalescer.
    #[error("{0}")]
    Unsuitable(&'static str),
    /// The pass checked a promise of its own that no interpreter could see, and had broken it.
    #[error("{0}")]
    BrokenPromise(&'static str),
}

/// What each pass module provides.
struct Definition {
    /// The default comes first.
    targets: &'static [Target],
    rules: fn() -> &'static [&'static str],
    faults: &'static [FaultInfo],
    run: fn(&mut Function, &mut Run<'_>) -> Result<(), PassError>,
}

impl Pass {
    fn definition(self) -> &'static Definition {
        match self {
            Self::Combiner => &combiner::DEFINITION,
            Self::Coalescer => &coalescer::DEFINITION,
            Self::Splitter => &splitter::DEFINITION,
            Self::Stackifier => &targets::stackifier::DEFINITION,
        }
    }

    /// The targets that the built-in pass works on. The default comes first.
    pub fn targets(self) -> &'static [Target] {
        self.definition().targets
    }

    /// The names of the pass's rules, indexed by [`RuleId`].
    pub fn rules(self) -> &'static [&'static str] {
        (self.definition().rules)()
    }

    /// The faults that can be planted, indexed by [`FaultId`].
    pub fn faults(self) -> &'static [FaultInfo] {
        self.definition().faults
    }

    pub fn find_rule(self, name: &str) -> Option<RuleId> {
        self.rules().iter().position(|&rule| rule == name).map(RuleId::new)
    }

    pub fn find_fault(self, name: &str) -> Option<FaultId> {
        self.faults().iter().position(|fault| fault.name == name).map(FaultId::new)
    }

    /// Transforms a function that has passed the verifier.
    pub fn run(self, function: &mut Function, run: &mut Run<'_>) -> Result<(), PassError> {
        (self.definition().run)(function, run)
    }
}
