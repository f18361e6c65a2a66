//! Inline asm.

use mirdiff_mir::targets::wasm::{AsmEffects, ValType};
use mirdiff_mir::{AsmKind, Opcode, Operand};

use super::{Builder, Kind};
use crate::Choose;

impl Builder<'_> {
    pub fn inline_asm(&mut self, ty: ValType) {
        let effects = AsmEffects::from_bits_truncate(self.source.byte().into());
        let mut operands = vec![Operand::symbol(self.world.asm), Operand::Imm(effects.bits())];
        let input = (!self.source.one_in(3)).then(|| self.input(Kind::Data(ty)));
        if !self.source.one_in(3) {
            let result = self.destination(Kind::Data(ty), &[]);
            operands.extend([AsmKind::Def.flag_word(None), Operand::def(result)]);
        }
        if let Some(input) = input {
            operands.extend([AsmKind::Use.flag_word(None), input]);
        }
        self.append(Opcode::InlineAsm, &operands);
    }
}
