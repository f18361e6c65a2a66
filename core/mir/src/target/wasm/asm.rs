//! Reads the operands of inline assembly: its text, a word of effects, and groups of operands, each
//! led by a word that gives its role and its length.

use crate::Operand;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmRole {
    Input = 1,
    Output = 2,
}

impl AsmRole {
    /// The word that leads a group of one register, of any class.
    pub fn lead(self) -> Operand {
        Operand::Imm(self as i64 | 1 << 3)
    }
}

/// The operands in register groups. Once locals are explicit, each is the number of a local.
pub fn asm_operands(operands: &[Operand]) -> impl Iterator<Item = (AsmRole, Operand)> + '_ {
    let mut rest = operands.get(2..).unwrap_or_default();
    let groups = std::iter::from_fn(move || {
        let lead = rest.first()?.as_imm()?;
        let group;
        (group, rest) = rest[1..].split_at_checked((lead as usize & 0xffff) >> 3)?;
        let role = match lead & 7 {
            1 => Some(AsmRole::Input),
            2 | 3 => Some(AsmRole::Output),
            _ => None,
        };
        Some(group.iter().filter_map(move |&operand| Some((role?, operand))))
    });
    groups.flatten()
}
