//! The stack protector. Its accesses are volatile only so that the back end keeps them. The program
//! had none, so here they are no events, and its guard is a constant that no callee changes.

use mirdiff_mir::{AccessFlags, Function, MemOperand, Pointee};

pub(super) const GUARD: u64 = 0x5afe_c0de_600d_f000;

fn names(function: &Function, mem: &MemOperand, name: &str) -> bool {
    matches!(mem.pointee, Pointee::Other(text) if function.context.text(text) == name)
}

/// Whether this reads the guard, on a target that keeps it in a variable.
pub(super) fn reads_guard(function: &Function, mem: &MemOperand) -> bool {
    function.frame.protector.is_some()
        && !mem.flags.contains(AccessFlags::STORE)
        && names(function, mem, "@__stack_chk_guard")
}

/// `mem`, but not volatile if it is for the copy of the guard in the frame.
pub(super) fn without_event(function: &Function, mem: &MemOperand) -> MemOperand {
    let mut mem = *mem;
    if let Some(slot) = function.frame.protector
        && (mem.pointee == Pointee::Stack(slot) || names(function, &mem, "%ir.StackGuardSlot"))
    {
        mem.flags -= AccessFlags::VOLATILE;
    }
    mem
}
