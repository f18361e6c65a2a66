//! The flag words of inline asm, spelled out as releases after 22 print them:
//! `INLINEASM &"", sideeffect attdialect, regdef:GR32, def %0, reguse tiedto:$0, %0(tied-def 3)`.

use std::fmt::Write;

use super::body::Reader;
use super::cursor::Cursor;
use super::{Stop, Syntax};
use crate::{AsmKind, AsmWord, Operand, RegisterFile};

const INTEL_DIALECT: i64 = 4;
/// In the order that LLVM prints them.
const OPTIONS: [(i64, &str); 8] = [
    (1, "sideeffect"),
    (8, "mayload"),
    (16, "maystore"),
    (32, "isconvergent"),
    (2, "alignstack"),
    (64, "unwind"),
    (INTEL_DIALECT, "inteldialect"),
    (0, "attdialect"),
];

const KINDS: [(AsmKind, &str); 7] = [
    (AsmKind::Use, "reguse"),
    (AsmKind::Def, "regdef"),
    (AsmKind::EarlyClobberDef, "regdef-ec"),
    (AsmKind::Clobber, "clobber"),
    (AsmKind::Imm, "imm"),
    (AsmKind::Memory, "mem"),
    (AsmKind::Callee, "mem"),
];

/// The constraints on memory that all targets have, with their numbers.
const MEMORY_CONSTRAINTS: [(u32, &str); 6] =
    [(1, "es"), (2, "i"), (3, "k"), (4, "m"), (5, "o"), (6, "v")];

impl Reader<'_, '_> {
    /// Reads the next operand of an inline asm. `open_group` is the index of the flag word that the
    /// operands since then belong to, if it was spelled out and so did not state their number.
    pub(super) fn asm_operand(
        &mut self,
        line: &mut Cursor<'_>,
        operands: &mut Vec<Operand>,
        open_group: &mut Option<usize>,
    ) -> Result<(), Stop> {
        if OPTIONS.iter().any(|&(_, name)| name == line.peek_word()) {
            let mut options = 0;
            while let Some(option) = line.keyword(&OPTIONS) {
                options |= option;
            }
            self.context.syntax |= Syntax::ASM_WORDS;
            operands.push(Operand::Imm(options));
        } else if let Some(kind) = line.keyword(&KINDS) {
            self.context.syntax |= Syntax::ASM_WORDS;
            *open_group = Some(operands.len());
            operands.push(self.spelled_group(line, kind)?.into());
        } else {
            let operand = self.operand(line)?;
            if let Some(start) = *open_group {
                // Only a clobber or a physical result is an implicit operand that is in a group.
                let is_first = operands.len() == start + 1;
                let is_extra = matches!(operand, Operand::Text(_) | Operand::RegMask(_))
                    || operand.is_implicit() && !is_first;
                match AsmWord::of(&operands[start]) {
                    Some(word) if !is_extra => {
                        operands[start] = AsmWord { count: word.count + 1, ..word }.into();
                    }
                    _ => *open_group = None,
                }
            }
            operands.push(operand);
        }
        Ok(())
    }

    fn spelled_group(&self, line: &mut Cursor<'_>, kind: AsmKind) -> Result<AsmWord, Stop> {
        let mut word = AsmWord { count: 0, ..AsmWord::new(kind) };
        if line.eat(":") {
            if kind == AsmKind::Memory {
                let number = line.keyword(&MEMORY_CONSTRAINTS);
                word.constraint = number.ok_or_else(|| {
                    line.unsupported(format!("the memory constraint `{}`", line.peek_word()))
                })?;
            } else {
                let name = line.word().to_ascii_lowercase();
                let class = self.context.target.registers().find_class(&name);
                let unknown = || line.unsupported(format!("unknown register class `{name}`"));
                word.class = Some(class.ok_or_else(unknown)?);
            }
        }
        if line.eat("tiedto:$") {
            word.tied_to = Some(line.number::<u8>()?.into());
        }
        if line.eat_word("foldable") {
            word.constraint |= AsmWord::FOLDABLE;
        }
        Ok(word)
    }
}

pub(super) fn print_options(out: &mut String, options: i64) {
    let mut separator = "";
    for (bit, name) in OPTIONS {
        let is_set = if bit == 0 { options & INTEL_DIALECT == 0 } else { options & bit != 0 };
        if is_set {
            out.extend([std::mem::replace(&mut separator, " "), name]);
        }
    }
}

/// A class that was read as a number is left out, since each release numbers its classes anew.
pub(super) fn print_group(out: &mut String, word: AsmWord, registers: &RegisterFile) {
    out.extend(KINDS.iter().find(|&&(kind, _)| kind == word.kind).map(|&(_, name)| name));
    if matches!(word.kind, AsmKind::Memory | AsmKind::Callee) {
        let known = MEMORY_CONSTRAINTS.iter().find(|&&(number, _)| number == word.constraint);
        out.extend([":", known.map_or("m", |&(_, name)| name)]);
    } else if let Some(class) = word.class.and_then(|class| registers.classes.get(class)) {
        out.extend([":", &class.name.to_ascii_uppercase()]);
    }
    if let Some(group) = word.tied_to {
        let _ = write!(out, " tiedto:${group}");
    }
    if word.constraint & AsmWord::FOLDABLE != 0 {
        out.push_str(" foldable");
    }
}
