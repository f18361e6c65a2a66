//! The flags: which instruction set them last, and whether they are fit to branch on.

use mirdiff_mir::targets::x86::EFLAGS;
use mirdiff_mir::{Inst, Operand, RegFlags, RegOperand};

use super::Builder;
use super::catalogue::CATALOGUE;
use super::memory::symbol_address;
use crate::Choose;

/// The last instruction to set the flags, in the current block or its only predecessor.
#[derive(Clone, Copy)]
pub(super) struct FlagsDef {
    pub inst: Inst,
    /// Whether all the flags are surely defined.
    pub is_defined: bool,
}

impl Builder<'_> {
    pub fn set_flags_dead(&mut self, is_dead: bool) {
        let Some(FlagsDef { inst, .. }) = self.code.flags else { return };
        let is_flags = |(_, reg): &(_, RegOperand)| reg.is_def() && reg.phys() == Some(EFLAGS);
        let found = self.function.reg_operands(inst).find(is_flags);
        if let Some((index, _)) = found {
            self.function.edit_reg(inst, index, |def| def.flags.set(RegFlags::DEAD, is_dead));
        }
    }

    /// Makes sure that there are flags to read. Returns whether they are defined.
    pub fn require_flags(&mut self, must_be_defined: bool) -> bool {
        let is_usable = self.code.flags.is_some_and(|flags| {
            flags.is_defined || !must_be_defined && (self.source.one_in(3) || self.swarm.is_native)
        });
        if !is_usable {
            // Rematerializing this constant while the flags are live must not clobber them.
            if self.source.one_in(4) {
                self.any_constant();
            }
            let compare = self.source.pick(&CATALOGUE.compares);
            let opcode = compare.at(self.source.pick(&self.swarm.widths));
            self.instruction(opcode, true);
        }
        self.code.flags.is_some_and(|flags| flags.is_defined)
    }

    /// Stores some conditions of the current flags.
    pub fn store_flags(&mut self) {
        for _ in 0..if self.swarm.is_native { 3 } else { 1 } {
            let (out, code) = (symbol_address(self.next_out(1, 1)), self.source.below(16));
            self.emit_store(CATALOGUE.store_condition, out, Operand::Imm(code as i64));
        }
    }
}
