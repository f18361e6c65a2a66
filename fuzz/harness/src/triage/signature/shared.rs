//! Signs of a fault in code that the rules of LLVM's combiners share. It shows under each rule that
//! uses the code, so the rule does not name it.

use mirdiff_mir::{Function, Opcode};

use crate::check::live::LiveInsts;

/// Rules only look through an assertion, on their way to a constant or to known bits.
pub(super) fn needs_assertion(reduced: &Function) -> bool {
    LiveInsts::new(reduced)
        .any(|inst| matches!(reduced.opcode(inst), Opcode::AssertZext | Opcode::AssertSext))
}

/// The operation that took over the flags of another.
pub(super) fn heir_of_flags(before: &Function, after: &Function) -> Option<Opcode> {
    let flagged = |function: &Function| -> Vec<_> {
        let insts = LiveInsts::new(function).filter(|&inst| !function.flags(inst).is_empty());
        insts.map(|inst| (function.opcode(inst), function.flags(inst))).collect()
    };
    let (old, new) = (flagged(before), flagged(after));
    let mut added = new.iter().filter(|inst| !old.contains(inst));
    let heir =
        added.find(|(_, flags)| old.iter().any(|gone| gone.1 == *flags && !new.contains(gone)));
    heir.map(|&(opcode, _)| opcode)
}
