//! Changes to one instruction that keep its meaning and need the target's knowledge.

use super::{Function, Inst};
use crate::{Opcode, Operand};

impl Function {
    /// The indexes of the two inputs that [`Self::commute`] exchanges, if it can be called.
    pub fn commutable(&self, inst: Inst) -> Option<(usize, usize)> {
        match self.opcode(inst).desc().commutes {
            Some((first, second)) => Some((first.into(), second.into())),
            None => self.mirrored(inst).map(|_| (1, 2)),
        }
    }

    fn mirrored(&self, inst: Inst) -> Option<(Opcode, i64)> {
        self.opcode(inst).hooks()?.mirrored(self.operands(inst))
    }

    /// Exchanges two inputs, flags and all, and changes the opcode or its condition to match. A
    /// result that is tied to one of them is left for the caller to rename.
    pub fn commute(&mut self, inst: Inst) {
        let (first, second) = self.commutable(inst).expect("not commutable");
        if let Some((opcode, immediate)) = self.mirrored(inst) {
            self.set_opcode(inst, opcode);
            self.set_operand(inst, 3, Operand::Imm(immediate));
        }
        let (a, b) = (self.operands(inst)[first], self.operands(inst)[second]);
        self.set_operand(inst, first, b);
        self.set_operand(inst, second, a);
    }

    /// Replaces `inst` by its [`Opcode::without_side_defs`], if there is one.
    pub fn drop_side_defs(&mut self, inst: Inst) {
        let old = self.opcode(inst);
        let Some((opcode, input)) = old.without_side_defs() else { return };
        let is_side_def = |operand: &Operand| {
            let reg = operand.as_reg().filter(|reg| reg.is_implicit()).and_then(|reg| reg.phys());
            reg.is_some_and(|reg| old.desc().implicit_defs.contains(&reg))
        };
        self.set_opcode(inst, opcode);
        self.edit_operands(inst, |operands| {
            operands.retain(|operand| !is_side_def(operand));
            operands.insert(1, input);
        });
    }
}
