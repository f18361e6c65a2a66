//! The verifier. Whatever passes it can be printed, interpreted and transformed without a panic.

mod control;
mod generic;
mod liveness;
mod operands;
mod physical;
mod selected;
mod ssa;

use crate::targets::hook;
use crate::{Cfg, Construct, Function, Inst, Properties, Stage, text::print_inst};

/// A broken rule, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{rule}, in `{place}`")]
pub struct VerifyError {
    /// The same words for the same mistake, whatever the function.
    pub rule: &'static str,
    /// The instruction or block, as MIR.
    pub place: String,
    pub line: Option<usize>,
}

impl VerifyError {
    #[cold]
    pub(crate) fn at(function: &Function, inst: Inst, rule: &'static str) -> Self {
        Self { rule, place: print_inst(function, inst), line: function.line(inst) }
    }
}

/// The outcome of checking one instruction: the rule that it breaks, if any.
pub(crate) type Check = Result<(), &'static str>;

pub(crate) fn require(holds: bool, rule: &'static str) -> Check {
    if holds { Ok(()) } else { Err(rule) }
}

/// Whether each instruction has the operands that we know its opcode to take. A later release of
/// LLVM may have changed those.
pub fn has_known_operands(function: &Function) -> bool {
    function.all_insts().all(|inst| operands::check(function, inst).is_ok())
}

pub fn verify(function: &Function) -> Result<(), VerifyError> {
    for inst in function.all_insts() {
        operands::check(function, inst)
            .and_then(|()| generic::check(function, inst))
            .and_then(|()| selected::check(function, inst))
            .map_err(|rule| VerifyError::at(function, inst, rule))?;
    }
    for &block in function.blocks() {
        control::check(function, block)?;
    }
    let cfg = Cfg::new(function);
    hook!(function.target(), VerifyHooks::check_function(function, &cfg))?;
    check_stage(function)?;
    if function.stage <= Stage::Legal || Construct::Phi.find(function).is_some() {
        ssa::check(function, &cfg)?;
    }
    if function.properties.contains(Properties::TRACKS_LIVENESS) {
        physical::check(function)?;
        liveness::check(function, &cfg)?;
    }
    Ok(())
}

fn check_stage(function: &Function) -> Result<(), VerifyError> {
    for construct in function.ruled_out_at(function.stage) {
        let rule = match construct {
            Construct::GenericRegister => "a generic register remains after selection",
            Construct::Phi => "a PHI remains after PHI elimination",
            // `selected` has seen every tie.
            Construct::LooseTie => continue,
            Construct::VirtualRegister => "a virtual register remains after allocation",
            Construct::AbstractFrame => "a frame index or call frame remains after frame lowering",
            Construct::PseudoCopy => "a pseudo-instruction remains in final code",
        };
        if let Some(inst) = construct.find(function) {
            return Err(VerifyError::at(function, inst, rule));
        }
    }
    Ok(())
}
