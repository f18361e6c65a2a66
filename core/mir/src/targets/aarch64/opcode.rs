//! What shared code asks of an opcode of AArch64.

use crate::targets::hooks::OpcodeHooks;
use crate::{Function, Operand};

impl OpcodeHooks for super::Opcode {
    fn family(&self) -> &'static str {
        self.desc().name.split(char::is_lowercase).next().unwrap_or_default()
    }

    fn is_move(&self, _: &Function, _: &[Operand]) -> bool {
        false
    }

    fn mirrored(&self, _: &[Operand]) -> Option<(crate::Opcode, i64)> {
        None
    }

    fn without_side_defs(&self) -> Option<(crate::Opcode, Operand)> {
        None
    }
}
