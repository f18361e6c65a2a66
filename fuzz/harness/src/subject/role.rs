//! What a subject is for.

use std::fmt;

use mirdiff_generator::{Dialect, Emphasis, Recipe};
use mirdiff_mir::{Stage, Target};
use mirdiff_passes::Pass;

/// The job that a subject does, which decides the code that is generated for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    /// The word for it in findings and signatures.
    pub name: &'static str,
    pub stage: Stage,
    pub emphasis: Emphasis,
    /// The built-in pass that does the same job, if there is one.
    pub built_in: Option<Pass>,
}

impl Role {
    pub const COMBINER: Self =
        Self::new("combiner", Stage::Generic, Emphasis::Copies).done_by(Pass::Combiner);
    pub const COALESCER: Self =
        Self::new("coalescer", Stage::NonSsa, Emphasis::Copies).done_by(Pass::Coalescer);
    pub const SPLITTER: Self =
        Self::new("splitter", Stage::NonSsa, Emphasis::Pressure).done_by(Pass::Splitter);
    pub const STACKIFIER: Self =
        Self::new("stackifier", Stage::NonSsa, Emphasis::Order).done_by(Pass::Stackifier);
    /// Any other pass of LLVM's. Nothing is known of the code that it takes.
    pub const MACHINE_PASS: Self = Self::new("machine-pass", Stage::Generic, Emphasis::Copies);

    pub const fn new(name: &'static str, stage: Stage, emphasis: Emphasis) -> Self {
        Self { name, stage, emphasis, built_in: None }
    }

    const fn done_by(self, pass: Pass) -> Self {
        Self { built_in: Some(pass), ..self }
    }

    /// The role of a built-in pass, or of one of LLVM's.
    pub fn from_name(name: &str) -> Option<Self> {
        let built_in = Pass::ALL.iter().map(|&pass| Self::from(pass));
        built_in
            .chain(crate::llvm::roles())
            .chain([Self::MACHINE_PASS])
            .find(|role| role.name == name)
    }

    pub fn recipe(self, target: Target, dialect: Dialect) -> Recipe {
        Recipe { stage: self.stage, emphasis: self.emphasis, target, dialect }
    }
}

impl From<Pass> for Role {
    fn from(pass: Pass) -> Self {
        match pass {
            Pass::Combiner => Self::COMBINER,
            Pass::Coalescer => Self::COALESCER,
            Pass::Splitter => Self::SPLITTER,
            Pass::Stackifier => Self::STACKIFIER,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
