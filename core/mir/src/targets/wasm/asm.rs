//! What inline assembly declares of itself.

use smallvec::SmallVec;

use crate::{AsmKind, Function, Inst, Operand};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct AsmEffects: i64 {
        const SIDE_EFFECTS = 1 << 0;
        const LOADS = 1 << 3;
        const STORES = 1 << 4;
    }
}

impl AsmEffects {
    pub fn of(operands: &[Operand]) -> Self {
        operands.get(1).and_then(Operand::as_imm).map_or(Self::all(), Self::from_bits_truncate)
    }
}

/// The inputs and the outputs. Once locals are explicit, each is the number of a local.
pub fn asm_operands(function: &Function, inst: Inst) -> [SmallVec<[Operand; 4]>; 2] {
    [&[AsmKind::Use][..], &[AsmKind::Def, AsmKind::EarlyClobberDef]].map(|kinds| {
        let groups = function.asm_groups(inst).filter(|group| kinds.contains(&group.kind));
        groups.flat_map(|group| &function.operands(inst)[group.operands]).copied().collect()
    })
}
