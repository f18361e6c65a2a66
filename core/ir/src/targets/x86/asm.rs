//! The constraints of inline asm on x86-64.

use mirdiff_mir::targets::x86;
use mirdiff_mir::{RegClass, Target, Ty};

/// Only general registers are read. Which of them holds a value makes no difference to its meaning.
pub(super) fn class(constraint: &str, ty: Ty) -> Option<RegClass> {
    let registers = Target::X86_64.registers();
    let is_general = match constraint.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
        Some(name) => registers.find_reg(name).is_some_and(|reg| {
            registers.is_member(registers.regs[reg].root, x86::class("gr64_nosp"))
        }),
        None => matches!(constraint, "r" | "q" | "Q" | "R" | "l"),
    };
    if !is_general || ty.is_vector() {
        return None;
    }
    match ty.bits() {
        8 => Some(x86::class("gr8")),
        16 => Some(x86::class("gr16")),
        32 => Some(x86::class("gr32")),
        64 => Some(x86::class("gr64")),
        _ => None,
    }
}
