//! Describes a reduced case by what it still has. That is all there is to go by if the pass gave no
//! output to compare.

use mirdiff_mir::{Function, Inst, Opcode, Traits};

use super::{Phrases, is_scaffolding};
use crate::check::live::LiveInsts;

/// The operations of the live instructions, whatever their width or form.
pub(super) fn operations(function: &Function) -> Phrases {
    let insts = LiveInsts::new(function).filter(|&inst| !function.is_move(inst));
    let opcodes = insts.map(|inst| function.opcode(inst));
    opcodes.filter(|&opcode| !is_scaffolding(opcode)).map(|opcode| opcode.family().into()).collect()
}

/// The ways in which a machine function departs from one defined result for each instruction. A pass
/// that moves values cares for these, and hardly for what an instruction computes.
pub(super) fn irregularities(function: &Function) -> Phrases {
    let (mut phrases, mut has_partial_def) = (Phrases::new(), false);
    for inst in function.all_insts() {
        let opcode = function.opcode(inst);
        // A return has its operands whether a bug needs them or not.
        let reads_undef = !opcode.is(Traits::RETURN)
            && function.reg_operands(inst).any(|(_, reg)| reg.is_undef() && !reg.is_def());
        if opcode == Opcode::ImplicitDef || reads_undef {
            phrases.insert("undefined value".into());
        }
        if function.def_count(inst) > 1 {
            phrases.insert("several results".into());
        }
        if is_identity_copy(function, inst) {
            phrases.insert("identity copy".into());
        }
        if opcode.is(Traits::DEBUG) {
            phrases.insert("debug value".into());
        }
        has_partial_def |=
            function.reg_operands(inst).any(|(_, reg)| reg.is_def() && reg.sub.is_some());
    }
    // Beside any of those, a partial def mostly stays to make interference, as something else could.
    if phrases.is_empty() && has_partial_def {
        phrases.insert("partial def".into());
    }
    phrases
}

fn is_identity_copy(function: &Function, inst: Inst) -> bool {
    let [to, from, ..] = function.operands(inst) else { return false };
    let Some((to, from)) = to.as_reg().zip(from.as_reg()) else { return false };
    function.is_move(inst) && (to.reg, to.sub) == (from.reg, from.sub) && !from.is_undef()
}
