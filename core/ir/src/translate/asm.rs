//! Inline asm whose operands are registers and immediates.
//!
//! The interpreter takes it for an opaque function of its text and its inputs. So clobbers, and ties
//! between operands, are left out: they only tell a back end where it may keep other values.

use mirdiff_mir::{AsmKind, Opcode, Operand, RegClass, Symbol, Ty, VReg, VRegData};

use super::Translator;
use super::calls::Site;
use crate::builder::Regs;
use crate::convention::AsmClasses;
use crate::leaves::leaves;
use crate::stop::{Read, Stop, require};
use crate::texts::asm_symbol;

#[derive(Clone, Copy)]
pub(super) struct Asm<'a> {
    text: Symbol,
    constraints: &'a str,
    has_side_effects: bool,
    classes: AsmClasses,
}

impl Asm<'_> {
    fn class(&self, constraint: &str, ty: Ty) -> Read<RegClass> {
        let refusal =
            || Stop::no_model("an operand of inline asm that is not surely in a general register");
        (self.classes)(constraint, ty).ok_or_else(refusal)
    }
}

impl<'a> Translator<'a> {
    /// Reads what follows `asm`, up to the arguments.
    pub(super) fn asm(&mut self) -> Read<Asm<'a>> {
        let classes = self.convention.asm_classes().ok_or_else(|| Stop::no_model("inline asm"))?;
        let has_side_effects = self.text.eat_word("sideeffect");
        self.text.eat_word("alignstack");
        self.text.eat_word("inteldialect");
        if self.text.eat_word("unwind") {
            return Err(Stop::no_model("inline asm that unwinds"));
        }
        let text = self.text.string().ok_or_else(|| self.text.expected("a string"))?;
        self.text.expect(",")?;
        let constraints = self.text.string().ok_or_else(|| self.text.expected("a string"))?;
        // Some releases recognize these, and put an operation in their place.
        if text.contains("bswap") || text.starts_with("rorw") || text.starts_with("rolw") {
            return Err(Stop::no_model("inline asm that swaps bytes"));
        }
        let text = self.module.context().find_symbol(&asm_symbol(text));
        let text = text.ok_or_else(|| Stop::no_model("inline asm"))?;
        Ok(Asm { text, constraints, has_side_effects, classes })
    }

    pub(super) fn emit_asm(&mut self, asm: Asm<'_>, site: &Site<'_>) -> Read<Regs> {
        let is_operand = |constraint: &&str| !constraint.is_empty() && !constraint.starts_with('~');
        let constraints = asm.constraints.split(',').filter(is_operand);
        let (outputs, inputs): (Vec<_>, Vec<_>) = constraints.partition(|own| own.starts_with('='));
        let outputs: Vec<_> =
            outputs.iter().map(|own| own.trim_start_matches(['=', '&'])).collect();
        if asm.constraints.contains('*') {
            return Err(Stop::no_model("an operand of inline asm that is in memory"));
        }
        let (results, arguments) = (
            leaves(&site.signature.result.ty)?,
            site.arguments.iter().flatten().copied().collect::<Vec<_>>(),
        );
        let counts_match = results.len() == outputs.len() && arguments.len() == inputs.len();
        require(counts_match, "inline asm has other operands than constraints")?;

        let mut operands =
            vec![Operand::symbol(asm.text), Operand::Imm(asm.has_side_effects.into())];
        let mut defs = Vec::new();
        for (constraint, leaf) in outputs.iter().zip(&results) {
            let def = self.untyped(asm.class(constraint, leaf.ty)?);
            operands.extend([AsmKind::Def.flag_word(None), Operand::def(def)]);
            defs.push((def, leaf.ty));
        }
        for (constraint, argument) in inputs.into_iter().zip(arguments) {
            if let ("i" | "n", Some(value)) = (constraint, self.code.known_int(argument)) {
                let number =
                    if value.bits() == 1 { value.unsigned() as i64 } else { value.signed() as i64 };
                operands.extend([AsmKind::Imm.flag_word(None), Operand::Imm(number)]);
                continue;
            }
            let ty = self.code.ty(argument);
            // A number names the output whose register this input shares.
            let tied = constraint.parse().ok().and_then(|index: usize| {
                (results.get(index)?.ty.bits() == ty.bits()).then(|| outputs[index])
            });
            let input = self.untyped(asm.class(tied.unwrap_or(constraint), ty)?);
            self.code.emit(Opcode::Copy, &[Operand::def(input), Operand::read(argument)]);
            operands.extend([AsmKind::Use.flag_word(None), Operand::read(input)]);
        }
        self.code.emit(Opcode::InlineAsm, &operands);
        Ok(defs.into_iter().map(|(def, ty)| self.code.apply(Opcode::Copy, ty, &[def])).collect())
    }

    fn untyped(&mut self, class: RegClass) -> VReg {
        self.code.function.add_vreg(VRegData::from(class))
    }
}
