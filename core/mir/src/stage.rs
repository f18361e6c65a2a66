//! How far through the back end a function has come.

use crate::{Function, Properties, Traits, named_enum};

named_enum! {
    /// In the order of the pipeline.
    pub enum Stage {
        /// Typed values and generic opcodes, in SSA form.
        Generic = "generic",
        /// Generic code that the target's selector takes.
        Legal = "legal",
        /// The target's own opcodes and register classes, in SSA form.
        Ssa = "ssa",
        /// No PHIs, and tied operands name one register.
        NonSsa = "non-ssa",
        /// No virtual registers.
        Allocated = "allocated",
        /// No frame indexes, and a prologue and an epilogue.
        Framed = "framed",
        /// No pseudo-instructions.
        Final = "final",
    }
}

impl Stage {
    /// The stage that a function shows, for one whose history is not known.
    pub fn of(function: &Function) -> Self {
        let defined = || function.vregs().filter(|&reg| function.defs(reg).next().is_some());
        if defined().any(|reg| function.vreg(reg).class.is_none()) {
            let is_legal = function.properties.contains(Properties::LEGALIZED);
            return if is_legal { Self::Legal } else { Self::Generic };
        }
        if function.all_insts().any(|inst| function.opcode(inst).is(Traits::PHI)) {
            Self::Ssa
        } else if defined().next().is_some() {
            Self::NonSsa
        } else {
            Self::Allocated
        }
    }
}
