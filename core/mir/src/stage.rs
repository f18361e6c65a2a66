//! How far through the back end a function has come.
//!
//! A stage only rules things out: each [`Construct`] has a last stage at which it may appear. So a
//! stage stays true while code is removed or simplified, and any function may claim an earlier one
//! than it could. That lets in files that mix forms, as LLVM's tests do. The stage is not printed.

use crate::{Function, Inst, Opcode, Operand, Properties, Traits, VRegData, named_enum};

named_enum! {
    /// In the order of the pipeline. Each rules out all that those before it do.
    pub enum Stage {
        /// Anything may appear. Typed registers are always in SSA form.
        Generic = "generic",
        /// Generic code that the target's selector takes, which only LLVM can check.
        Legal = "legal",
        /// Every register has a class and no type. PHIs remain, and a tied def may differ from
        /// its input if it is the only def of its register.
        Ssa = "ssa",
        /// No PHIs, and tied operands name one register.
        NonSsa = "non-ssa",
        /// No virtual registers, on a target that allocates them.
        Allocated = "allocated",
        /// No frame indexes, and no markers of call frames.
        Framed = "framed",
        /// No `COPY` or `SUBREG_TO_REG`.
        Final = "final",
    }
}

/// Something that the back end gets rid of on its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    /// A virtual register that has a type, or no class.
    GenericRegister,
    Phi,
    /// Tied operands that name different registers.
    LooseTie,
    VirtualRegister,
    /// A frame index, or the marker of a call frame.
    AbstractFrame,
    PseudoCopy,
}

impl Construct {
    /// Each with the last stage at which it may appear, in the order of the stages.
    const LAST_STAGES: [(Self, Stage); 6] = [
        (Self::GenericRegister, Stage::Legal),
        (Self::Phi, Stage::Ssa),
        (Self::LooseTie, Stage::Ssa),
        (Self::VirtualRegister, Stage::NonSsa),
        (Self::AbstractFrame, Stage::Allocated),
        (Self::PseudoCopy, Stage::Framed),
    ];

    /// An instruction that has this construct. Assumes that PHIs come first in their blocks.
    pub fn find(self, f: &Function) -> Option<Inst> {
        let find_register = |is_wanted: fn(VRegData) -> bool| {
            let mut regs = f.vregs().filter(|&reg| is_wanted(f.vreg(reg)));
            regs.find_map(|reg| Some(f.defs(reg).chain(f.uses(reg)).next()?.inst))
        };
        match self {
            Self::GenericRegister => find_register(|reg| reg.ty.is_some() || reg.class.is_none()),
            Self::Phi => f.blocks().iter().find_map(|&block| f.phis(block).next()),
            Self::LooseTie => f.all_insts().find(|&inst| {
                let name =
                    |index: usize| f.operands(inst).get(index)?.as_reg().map(|op| (op.reg, op.sub));
                f.ties(inst).any(|(def, read)| name(def) != name(read))
            }),
            Self::VirtualRegister => find_register(|_| true),
            Self::AbstractFrame => f.all_insts().find(|&inst| {
                let has_index = f.operands(inst).iter().any(|op| matches!(op, Operand::Stack(_)));
                f.opcode(inst).is(Traits::CALL_FRAME)
                    || has_index && !f.opcode(inst).is(Traits::DEBUG)
            }),
            Self::PseudoCopy => f
                .all_insts()
                .find(|&inst| matches!(f.opcode(inst), Opcode::Copy | Opcode::SubregToReg)),
        }
    }
}

impl Stage {
    /// The stage that a function's code and properties show, for one whose history is not known.
    /// The verifier never faults a function for having this stage.
    pub fn of(function: &Function) -> Self {
        let has = |construct: Construct| construct.find(function).is_some();
        let is_legal = function.properties.contains(Properties::LEGALIZED);
        let has_generic_opcode =
            || function.all_insts().any(|inst| function.opcode(inst).is_generic());
        if has(Construct::GenericRegister) || has_generic_opcode() {
            if is_legal { Self::Legal } else { Self::Generic }
        } else if has(Construct::Phi) || has(Construct::LooseTie) {
            Self::Ssa
        } else if has(Construct::VirtualRegister) {
            Self::NonSsa
        } else if is_legal && !function.properties.contains(Properties::SELECTED) {
            Self::Legal
        } else if function.frame.is_laid_out && !has(Construct::AbstractFrame) {
            Self::Framed
        } else {
            Self::Allocated
        }
    }
}

impl Function {
    /// What the function may not hold at `stage`, in the order of the stages.
    pub(crate) fn ruled_out_at(&self, stage: Stage) -> impl Iterator<Item = Construct> + use<> {
        let allocates = self.target().allocates_registers();
        let gone = Construct::LAST_STAGES.into_iter().take_while(move |&(_, last)| last < stage);
        gone.map(|(gone, _)| gone)
            .filter(move |&gone| allocates || gone != Construct::VirtualRegister)
    }

    /// Raises the stage to at least `stage`, or names what stands in the way. Assumes that the
    /// stored stage is true, so this costs nothing for a function that is there already.
    pub fn advance_to(&mut self, stage: Stage) -> Result<(), Construct> {
        debug_assert!(self.ruled_out_at(self.stage).all(|gone| gone.find(self).is_none()));
        for construct in self.ruled_out_at(stage).skip(self.ruled_out_at(self.stage).count()) {
            if construct.find(self).is_some() {
                return Err(construct);
            }
        }
        self.stage = self.stage.max(stage);
        Ok(())
    }
}
