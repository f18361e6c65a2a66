//! Lanes as these passes see them.
//!
//! A 32-bit write clears the upper half of its register, and `SUBREG_TO_REG` later relies on those
//! zeros. So the upper half belongs to every 32-bit value, and a 32-bit part counts as all lanes.

use mirdiff_mir::{LaneMask, RegOperand, RegisterFile, SubReg, VReg};

use super::Code;
use crate::analysis::LiveRange;

/// `lanes`, or all lanes if they take in the low 32 bits.
#[inline]
pub fn with_upper_half(lanes: LaneMask) -> LaneMask {
    if lanes.contains(LaneMask::of_bits(0, 32)) { LaneMask::ALL } else { lanes }
}

#[inline]
pub fn of(regs: &RegisterFile, sub: Option<SubReg>) -> LaneMask {
    sub.map_or(LaneMask::ALL, |sub| with_upper_half(regs.sub_lanes(sub)))
}

/// The sets of lanes that no operand can tell apart.
pub fn units() -> [LaneMask; 3] {
    [LaneMask::of_bits(0, 8), LaneMask::of_bits(8, 8), !LaneMask::of_bits(0, 16)]
}

/// The index `inner` such that part `inner` of part `outer` is `whole`.
pub fn relative(
    regs: &RegisterFile,
    outer: Option<SubReg>,
    whole: Option<SubReg>,
) -> Option<Option<SubReg>> {
    if outer == whole {
        return Some(None);
    }
    let (Some(outer), part) = (outer, whole?) else { return Some(whole) };
    if !regs.sub_lanes(outer).contains(regs.sub_lanes(part)) {
        return None;
    }
    let offset = regs.sub_regs[part].offset.checked_sub(regs.sub_regs[outer].offset)?;
    regs.sub_reg_at(offset, regs.sub_regs[part].bits).map(Some)
}

impl Code<'_> {
    /// The range of one of the [`units`] of `reg`, which lies at `part` of some larger register.
    pub fn subrange(&self, reg: VReg, part: Option<SubReg>, unit: LaneMask) -> LiveRange {
        self.live.compute_with(self.f, reg, |operand: RegOperand| {
            let is_named = of(self.regs, self.regs.compose(part, operand.sub)).intersects(unit);
            if operand.is_def() {
                (false, is_named || !operand.reads())
            } else {
                (is_named && operand.reads(), false)
            }
        })
    }
}
