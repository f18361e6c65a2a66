//! Exits that name no result. LLVM's own tests often set a physical register and then just end, or
//! end in a return that names no register. What they set stands for their result.
//!
//! To LLVM such a def is dead, so a pass may drop it or reuse its register. The function is then
//! unchecked, and not wrong.

use mirdiff_mir::{Block, Function, Inst, Operand, PhysReg, RegFlags, Traits};

use super::{Decoded, Decoder};
use crate::Label;
use crate::primitives::Op;

/// What the exits of an original function leave unsaid.
#[derive(Clone, Default)]
pub(crate) struct Exits {
    /// Whether running off the end of a block is a return. In real code, it is unreachable.
    end_returns: bool,
    /// The registers that some exit leaves set without naming them.
    unnamed: Vec<PhysReg>,
    /// Whether a call or a return names a virtual register. A pass may put another register in its
    /// place, even a physical one, so the operands of both count by position.
    pub by_position: bool,
    has_vregs: bool,
}

impl Exits {
    pub fn of_original(function: &Function) -> Self {
        let mut exits = Self::default();
        let (mut has_return, mut sets_and_ends) = (false, false);
        for &block in function.blocks() {
            let exit = function.first_terminator(block);
            let returns = exit.is_some_and(|inst| function.opcode(inst).is(Traits::RETURN));
            has_return |= returns;
            if is_bare_exit(function, block) {
                let unnamed = left_set(function, block, true);
                sets_and_ends |= !returns && !unnamed.is_empty();
                exits.unnamed.extend(unnamed);
            }
        }
        exits.end_returns = !has_return || sets_and_ends;
        exits.unnamed.sort_unstable();
        exits.unnamed.dedup();
        exits.has_vregs = !exits.unnamed.is_empty() && has_vregs(function);
        exits.by_position = !function.registers().arguments[0].is_empty()
            && function.all_insts().any(|inst| passes_vreg(function, inst));
        exits
    }

    /// Whether `new` still sets every register that the original left unnamed.
    pub fn require_kept(&self, new: &Function) -> Decoded {
        let registers = new.registers();
        if self.unnamed.is_empty() {
            return Ok(());
        }
        let is_allocated = self.has_vregs && !has_vregs(new);
        let exits = new.blocks().iter().filter(|&&block| is_bare_exit(new, block));
        let set: Vec<_> = exits.flat_map(|&block| left_set(new, block, false)).collect();
        for &reg in &self.unnamed {
            if is_allocated || !set.iter().any(|&other| registers.overlap(reg, other)) {
                let name = &registers.regs[reg].name;
                return Err(format!("`${name}` is no longer kept, as no return names it"));
            }
        }
        Ok(())
    }
}

fn has_vregs(function: &Function) -> bool {
    function.vregs().any(|reg| function.defs(reg).next().is_some())
}

/// The first input of a call is its callee.
fn passes_vreg(function: &Function, inst: Inst) -> bool {
    let opcode = function.opcode(inst);
    let is_passed = |operand: &Operand| {
        operand.as_vreg().is_some() && (operand.is_implicit() || !opcode.is(Traits::CALL))
    };
    opcode.is(Traits::CALL | Traits::RETURN) && function.operands(inst).iter().any(is_passed)
}

/// Whether `block` ends the function, either with nothing or with a return that names no result.
fn is_bare_exit(function: &Function, block: Block) -> bool {
    if function.successors(block).next().is_some() {
        return false;
    }
    let Some(exit) = function.first_terminator(block) else {
        return function.can_fall_through(block);
    };
    let is_reserved = |reg| function.registers().regs[reg].reserved;
    let opcode = function.opcode(exit);
    opcode.is(Traits::RETURN)
        && !opcode.is(Traits::CALL)
        && function.reg_operands(exit).all(|(_, operand)| operand.phys().is_some_and(is_reserved))
}

/// The physical registers that `block` sets, and then neither reads nor loses. With `only_results`,
/// side defs and those marked `dead` don't count.
fn left_set(function: &Function, block: Block, only_results: bool) -> Vec<PhysReg> {
    let registers = function.registers();
    let (mut set, mut touched_later) = (Vec::new(), Vec::new());
    for inst in function.insts(block).rev() {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        if opcode.is(Traits::DEBUG) {
            continue;
        }
        let has_mask = operands.iter().any(|operand| matches!(operand, Operand::RegMask(_)));
        if has_mask || opcode.is(Traits::CALL) {
            break;
        }
        let results = function.def_count(inst);
        for (index, operand) in function.reg_operands(inst) {
            let Some(reg) = operand.phys().filter(|_| operand.is_def()) else { continue };
            let is_result = index < results && !operand.flags.contains(RegFlags::DEAD);
            if (is_result || !only_results)
                && !registers.regs[reg].reserved
                && !touched_later.iter().any(|&later| registers.overlap(later, reg))
            {
                set.push(reg);
            }
        }
        touched_later.extend(function.reg_operands(inst).filter_map(|(_, operand)| operand.phys()));
    }
    set
}

impl Decoder<'_> {
    /// Adds the registers that the exit of `block` leaves unnamed to the list of its results.
    pub fn label_unnamed_results(&mut self, block: Block) {
        let exits = &self.program.exits;
        if exits.unnamed.is_empty() || !is_bare_exit(self.function, block) {
            return;
        }
        // The exits of new code need not be those of the original, so each shows all the registers.
        let unnamed = if self.code.is_original {
            left_set(self.function, block, true)
        } else {
            exits.unnamed.clone()
        };
        for reg in unnamed.into_iter().rev() {
            let place = self.physical(reg);
            self.program.labelled.push((Label::Reg(reg), place));
        }
    }

    /// Decodes the end of a block that neither jumps nor falls to a successor.
    pub fn open_end(&mut self, block: Block) {
        if self.program.exits.end_returns && is_bare_exit(self.function, block) {
            let start = self.program.labelled.len() as u32;
            self.label_unnamed_results(block);
            self.code.emit(Op::Return(start..self.program.labelled.len() as u32));
        } else {
            self.code.emit(Op::Halt(crate::Ub::Unreachable.into()));
        }
    }
}
