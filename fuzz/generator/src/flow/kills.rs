//! The `killed` and `dead` flags of virtual registers.

use cranelift_entity::SecondaryMap;
use mirdiff_mir::{RegFlags, VReg};
use smallvec::SmallVec;

use super::Graph;
use crate::builder::Builder;

impl<C: Graph> Builder<'_, C> {
    /// Marks the last reads and the unread defs of the current block, which must be complete.
    pub(super) fn mark_kills(&mut self) {
        let mut live = SecondaryMap::<VReg, bool>::with_capacity(self.function.vregs().len());
        if self.function.successors(self.block).next().is_some() {
            for &reg in self.scope.iter().map(|variable| &variable.reg).chain(C::pinned(self)) {
                live[reg] = true;
            }
        }
        let mut at = self.function.last_inst(self.block);
        while let Some(inst) = at {
            let mut operands = SmallVec::<[_; 6]>::new();
            for (index, operand) in self.function.reg_operands(inst) {
                if let Some(reg) = operand.vreg() {
                    operands.push((index, operand, reg));
                }
            }
            let is_written =
                |reg| operands.iter().any(|&(_, other, of)| of == reg && other.is_def());
            for &(index, operand, reg) in &operands {
                if !live[reg] && (operand.is_def() || operand.reads() && !is_written(reg)) {
                    let flag = if operand.is_def() { RegFlags::DEAD } else { RegFlags::KILLED };
                    self.function.edit_reg(inst, index, |operand| operand.flags |= flag);
                }
            }
            for &(_, operand, reg) in &operands {
                live[reg] &= !operand.is_def();
            }
            for &(_, operand, reg) in &operands {
                live[reg] |= operand.reads();
            }
            at = self.function.prev_inst(inst);
        }
    }
}
