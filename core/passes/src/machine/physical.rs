//! Physical registers, whose liveness is found by looking ahead in the block.

use mirdiff_mir::{
    Function, Inst, LaneMask, Opcode, Operand, PhysReg, Properties, RegOperand, Traits,
};

use super::{WINDOW, lanes};
use crate::targets::hooks;

/// Whether `operand` is a register that holds no value.
pub fn is_marker(f: &Function, operand: &Operand) -> bool {
    let reg = operand.as_reg().and_then(RegOperand::phys);
    reg.is_some_and(|reg| f.registers().regs[reg].bits == 0)
}

/// Whether reading `reg` in an address gives the same result anywhere.
pub fn is_constant(f: &Function, reg: PhysReg) -> bool {
    f.registers().regs[reg].bits == 0 || hooks(f).is_constant(reg)
}

/// Whether `inst` must stay ahead of all ordinary instructions of its block.
pub fn is_prologue(f: &Function, inst: Inst) -> bool {
    f.opcode(inst) == Opcode::EhLabel || hooks(f).is_prologue(f, inst)
}

/// Whether `inst` changes any part of `reg`.
pub fn writes(f: &Function, inst: Inst, reg: PhysReg) -> bool {
    f.operands(inst).iter().any(|operand| match *operand {
        Operand::RegMask(mask) => !f.registers().preserves(mask, reg),
        _ => operand.is_def() && overlaps(f, operand, reg),
    })
}

pub fn reads(f: &Function, inst: Inst, reg: PhysReg) -> bool {
    f.operands(inst).iter().any(|operand| !operand.is_def() && overlaps(f, operand, reg))
}

fn overlaps(f: &Function, operand: &Operand, reg: PhysReg) -> bool {
    let other = operand.as_reg().and_then(RegOperand::phys);
    other.is_some_and(|other| f.registers().overlap(other, reg))
}

/// The lanes of its root that a write to `reg` changes.
pub fn written_lanes(f: &Function, reg: PhysReg) -> LaneMask {
    lanes::with_upper_half(f.registers().reg_lanes(reg))
}

/// Whether any of `lanes` in the root of `reg` may be read after `inst`.
pub fn is_live_after(f: &Function, inst: Inst, reg: PhysReg, mut lanes: LaneMask) -> bool {
    let regs = f.registers();
    let root = regs.regs[reg].root;
    if regs.regs[root].reserved {
        return regs.regs[root].bits != 0;
    }
    let block = f.block_of(inst);
    let meets = |other: PhysReg, lanes: LaneMask| {
        regs.regs[other].root == root && regs.reg_lanes(other).intersects(lanes)
    };
    let is_live_out = |lanes| {
        let mut live_ins = f.successors(block).flat_map(|to| &f.block(to).live_ins);
        !f.properties.contains(Properties::TRACKS_LIVENESS) || live_ins.any(|&r| meets(r, lanes))
    };
    let later = std::iter::successors(f.next_inst(inst), |&inst| f.next_inst(inst));
    for (distance, inst) in later.filter(|&inst| !f.opcode(inst).is(Traits::DEBUG)).enumerate() {
        let desc = f.opcode(inst).desc();
        let mut overwritten = LaneMask::NONE;
        for operand in f.operands(inst) {
            match *operand {
                Operand::RegMask(mask) if !regs.preserves(mask, root) => overwritten = lanes,
                Operand::Reg(operand) => match operand.phys().filter(|&r| meets(r, lanes)) {
                    Some(_) if operand.reads() => return true,
                    // Other implicit defs only speak of liveness, and may leave the bits alone.
                    Some(def) if operand.is_implicit() && !desc.implicit_defs.contains(&def) => {}
                    Some(def) if operand.is_def() => overwritten |= written_lanes(f, def),
                    _ => {}
                },
                _ => {}
            }
        }
        lanes -= overwritten;
        if lanes.is_empty() {
            return false;
        } else if distance == WINDOW || desc.traits.contains(Traits::BRANCH) && is_live_out(lanes) {
            return true;
        }
    }
    is_live_out(lanes)
}
