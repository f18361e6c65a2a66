//! The operands of `INLINEASM` and `INLINEASM_BR`.
//!
//! After the text and a word of options come groups. Each is a flag word, which gives its kind and
//! its size, and then that many operands.

use std::ops::Range;

use cranelift_entity::EntityRef;

use super::{Function, Inst};
use crate::{Operand, RegClass};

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
        AsmWord { tied_to, ..AsmWord::new(self) }.into()
    }
}

/// The fields of a flag word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AsmWord {
    pub kind: AsmKind,
    pub count: usize,
    pub tied_to: Option<usize>,
    /// LLVM's number for a register class or for a constraint on memory. Zero for none.
    pub constraint: u32,
    /// A class that was given by name. It is kept above the 32 bits that LLVM knows of.
    pub class: Option<RegClass>,
}

impl AsmWord {
    /// The bit of `constraint` which says that a spill slot may stand for the register.
    pub const FOLDABLE: u32 = 1 << 14;
    const MOST_OPERANDS: usize = 0x1fff;

    pub fn new(kind: AsmKind) -> Self {
        Self { kind, count: 1, tied_to: None, constraint: 0, class: None }
    }

    pub fn of(operand: &Operand) -> Option<Self> {
        use AsmKind::*;
        let word = operand.as_imm()?;
        let kinds = [Use, Def, EarlyClobberDef, Clobber, Imm, Memory, Callee];
        let kind = *kinds.get((word as usize & 7).checked_sub(1)?)?;
        let (is_tied, field) = (word >> 31 & 1 != 0, (word >> 16 & 0x7fff) as u32);
        Some(Self {
            kind,
            count: (word >> 3) as usize & Self::MOST_OPERANDS,
            tied_to: is_tied.then_some(field as usize),
            constraint: if is_tied { 0 } else { field },
            class: u8::try_from((word >> 32) - 1).ok().map(|index| RegClass::new(index.into())),
        })
    }
}

impl From<AsmWord> for Operand {
    fn from(word: AsmWord) -> Self {
        let field = word.tied_to.map_or(word.constraint.into(), |group| 1 << 15 | group as i64);
        let class = word.class.map_or(0, |class| class.index() as i64 + 1);
        let count = word.count.min(AsmWord::MOST_OPERANDS) as i64;
        Self::Imm(class << 32 | field << 16 | count << 3 | word.kind as i64)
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
        let operands = self.operands(inst);
        let group_at = move |index: usize| {
            let AsmWord { kind, count, tied_to, .. } = AsmWord::of(operands.get(index)?)?;
            let end = index + 1 + count;
            (end <= operands.len()).then_some(AsmGroup { kind, tied_to, operands: index + 1..end })
        };
        std::iter::successors(group_at(AsmKind::FIRST_GROUP), move |last| {
            group_at(last.operands.end)
        })
    }
}
