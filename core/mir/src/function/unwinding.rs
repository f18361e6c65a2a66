//! Calls that may throw, and the landing pads where they then go on.
//!
//! An `EH_LABEL` stands on each side of such a call, and its block has an edge to the pad. No branch
//! names that edge, and it leaves from the call, not from the end of the block.

use super::{Block, Function, Inst};
use crate::Opcode;

impl Function {
    /// The pad that catches what `call` throws. Without one, an exception leaves the function.
    pub fn landing_pad(&self, call: Inst) -> Option<Block> {
        let pad = self.successors(self.block_of(call)).find(|&to| self.block(to).is_landing_pad)?;
        let later = std::iter::successors(self.next_inst(call), |&inst| self.next_inst(inst));
        let labels = later.filter(|&inst| self.opcode(inst) == Opcode::EhLabel).count();
        (labels % 2 == 1).then_some(pad)
    }

    /// Where the unwinder enters a pad. Of what stands above this label, only PHIs take effect.
    pub fn landing_label(&self, pad: Block) -> Option<Inst> {
        self.insts(pad).find(|&inst| self.opcode(inst) == Opcode::EhLabel)
    }
}
