//! The operands of `INLINEASM` and `INLINEASM_BR`.
//!
//! After the text and a word of options come groups. Each is a flag word, which gives its kind and
//! its size, and then that many operands.

use std::ops::Range;

use super::{Function, Inst};
use crate::Operand;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmKind {
    Use = 1,
    Def,
    EarlyClobberDef,
    Clobber,
    Imm,
    Memory,
    Callee,
}

impl AsmKind {
    /// The index of the first flag word.
    pub const FIRST_GROUP: usize = 2;

    /// The flag word of a group of one operand. `tied_to` counts groups.
    pub fn flag_word(self, tied_to: Option<usize>) -> Operand {
        let tie = tied_to.map_or(0, |group| 1 << 31 | (group as i64) << 16);
        Operand::Imm(tie | 1 << 3 | self as i64)
    }
}

#[derive(Clone, Debug)]
pub struct AsmGroup {
    pub kind: AsmKind,
    /// The group whose registers this one's are tied to.
    pub tied_to: Option<usize>,
    /// The indexes of the operands after the flag word.
    pub operands: Range<usize>,
}

impl Function {
    /// The groups of an inline asm, as far as they are well formed.
    pub fn asm_groups(&self, inst: Inst) -> impl Iterator<Item = AsmGroup> + '_ {
        use AsmKind::*;
        let operands = self.operands(inst);
        let group_at = move |index: usize| {
            let word = operands.get(index)?.as_imm()? as usize;
            let kinds = [Use, Def, EarlyClobberDef, Clobber, Imm, Memory, Callee];
            let kind = *kinds.get((word & 7).checked_sub(1)?)?;
            let end = index + 1 + (word >> 3 & 0x1fff);
            let tied_to = (word >> 31 & 1 != 0).then_some(word >> 16 & 0x7fff);
            (end <= operands.len()).then_some(AsmGroup { kind, tied_to, operands: index + 1..end })
        };
        std::iter::successors(group_at(AsmKind::FIRST_GROUP), move |last| {
            group_at(last.operands.end)
        })
    }
}
