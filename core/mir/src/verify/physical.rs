//! Checks that each physical register is live where it is read.
//!
//! Blocks list their live-ins, so one forward walk of each is enough. As in LLVM, a read needs only
//! some lane of its register to be live.

use smallvec::SmallVec;

use super::{Check, VerifyError, require};
use crate::{
    Block, Function, Inst, InstFlags, LaneMask, Operand, PhysReg, RegFlags, RegisterFile, Traits,
};

/// The live lanes of each root that has any. There are seldom more than a few.
struct Live<'a> {
    registers: &'static RegisterFile,
    roots: SmallVec<[(PhysReg, LaneMask); 16]>,
    /// The roots that this function reserves, beyond those that all do.
    frame_pointers: &'a [PhysReg],
}

pub(super) fn check(function: &Function) -> Result<(), VerifyError> {
    let frame_pointers = frame_pointers(function);
    function.blocks().iter().try_for_each(|&block| check_block(function, block, &frame_pointers))
}

/// The registers that the prologue sets from the stack pointer.
fn frame_pointers(function: &Function) -> Vec<PhysReg> {
    let mut found = Vec::new();
    if !function.frame.is_laid_out {
        return found;
    }
    let registers = function.registers();
    for inst in function.all_insts() {
        if function.flags(inst).contains(InstFlags::FRAME_SETUP)
            && let [Operand::Reg(to), Operand::Reg(from), ..] = *function.operands(inst)
            && to.is_def()
            && from.phys() == registers.stack_pointer
        {
            found.extend(to.phys().map(|reg| registers.regs[reg].root));
        }
    }
    found
}

fn check_block(
    function: &Function,
    block: Block,
    frame_pointers: &[PhysReg],
) -> Result<(), VerifyError> {
    let mut live = Live { registers: function.registers(), roots: SmallVec::new(), frame_pointers };
    function.block(block).live_ins.iter().for_each(|&reg| live.add(reg));
    for inst in function.insts(block) {
        live.step(function, inst).map_err(|rule| VerifyError::at(function, inst, rule))?;
    }
    // An allocated register may be live in for the sake of other predecessors, but flags may not.
    let registers = live.registers;
    let is_allocatable =
        |reg| registers.classes.keys().any(|class| registers.is_member(reg, class));
    for successor in function.successors(block) {
        let mut live_ins = function.block(successor).live_ins.iter();
        if live_ins.any(|&reg| !live.has(reg) && !is_allocatable(reg)) {
            let rule = "a live-in register is not live out of a predecessor";
            let line = function.first_inst(successor).and_then(|inst| function.line(inst));
            return Err(VerifyError { rule, place: successor.to_string(), line });
        }
    }
    Ok(())
}

impl Live<'_> {
    fn has(&self, reg: PhysReg) -> bool {
        let (desc, lanes) = (&self.registers.regs[reg], self.registers.reg_lanes(reg));
        desc.reserved
            || desc.bits == 0
            || self.frame_pointers.contains(&desc.root)
            || self.roots.iter().any(|&(root, live)| root == desc.root && live.intersects(lanes))
    }

    fn add(&mut self, reg: PhysReg) {
        let (root, lanes) = (self.registers.regs[reg].root, self.registers.reg_lanes(reg));
        match self.roots.iter_mut().find(|(known, _)| *known == root) {
            Some((_, live)) => *live |= lanes,
            None => self.roots.push((root, lanes)),
        }
    }

    fn remove(&mut self, reg: PhysReg) {
        let root = self.registers.regs[reg].root;
        if let Some((_, live)) = self.roots.iter_mut().find(|(known, _)| *known == root) {
            *live -= self.registers.reg_lanes(reg);
        }
    }

    fn step(&mut self, function: &Function, inst: Inst) -> Check {
        let operands = function.operands(inst);
        let physical = || {
            let regs = operands.iter().filter_map(Operand::as_reg);
            regs.filter_map(|operand| Some((operand.phys()?, operand)))
        };
        let is_relevant = |operand: &Operand| match operand {
            Operand::Reg(operand) => {
                operand.phys().is_some_and(|reg| !self.registers.regs[reg].reserved)
            }
            other => matches!(other, Operand::RegMask(_)),
        };
        if !operands.iter().any(is_relevant) || function.opcode(inst).is(Traits::DEBUG) {
            return Ok(());
        }

        for (reg, _) in physical().filter(|(_, operand)| operand.reads()) {
            // An implicit use of a wider register answers for its parts.
            let is_covered = || {
                physical().any(|(wider, other)| {
                    other.is_implicit()
                        && !other.is_def()
                        && wider != reg
                        && self.registers.contains(wider, reg)
                })
            };
            require(self.has(reg) || is_covered(), "a physical register is read while not live")?;
        }
        let ends = RegFlags::KILLED | RegFlags::DEAD;
        for (reg, _) in physical().filter(|(_, operand)| operand.flags.intersects(ends)) {
            self.remove(reg);
        }
        for operand in operands {
            if let Operand::RegMask(mask) = *operand {
                let registers = self.registers;
                for (root, live) in &mut self.roots {
                    let kept = registers
                        .root_and_parts(*root)
                        .filter(|&reg| registers.preserves(mask, reg));
                    *live &=
                        kept.fold(LaneMask::NONE, |lanes, reg| lanes | registers.reg_lanes(reg));
                }
            }
        }
        for (reg, _) in physical().filter(|(_, op)| op.is_def() && !op.flags.intersects(ends)) {
            self.add(reg);
        }
        Ok(())
    }
}
