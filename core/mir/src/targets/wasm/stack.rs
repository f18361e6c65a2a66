//! The discipline of the operand stack, and the order of evaluation that follows from it.
//!
//! Scanning a block, popping each instruction's stackified inputs from right to left and pushing
//! its stackified results from left to right must always pop the expected register, and end with an
//! empty stack. Any other input comes from a local, and has to be pushed *under* the stackified
//! inputs to its right. So it is fetched before their subtrees run, not at its own instruction.

use smallvec::SmallVec;

use crate::{Block, Function, Inst, Opcode, RegOperand, Traits, VReg};

/// A `local.get` that stackified code implies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    pub before: Inst,
    pub operand: RegOperand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackError {
    pub inst: Inst,
    pub rule: &'static str,
}

struct Entry {
    reg: VReg,
    /// The first instruction of the value's subtree. Nothing can be pushed right under a second
    /// result, so that has none, and nor has a subtree that starts with one.
    start: Option<Inst>,
}

/// The inputs that `inst` takes from the stack, from left to right. Inline assembly names locals.
#[inline]
pub fn stack_inputs(
    function: &Function,
    inst: Inst,
) -> impl DoubleEndedIterator<Item = (usize, RegOperand)> + '_ {
    let opcode = function.opcode(inst);
    let takes_none = opcode == Opcode::InlineAsm || opcode.is(Traits::DEBUG);
    let operands = if takes_none { &[] } else { function.operands(inst) };
    let regs = operands.iter().enumerate().filter_map(|(index, op)| Some((index, op.as_reg()?)));
    regs.filter(|(_, reg)| reg.vreg().is_some() && !reg.is_def() && !reg.is_implicit())
}

/// Checks the discipline of `block`, and reports each fetch. Of those before one instruction, the
/// one reported last runs first.
pub fn fetches(
    function: &Function,
    block: Block,
    mut report: impl FnMut(Fetch),
) -> Result<(), StackError> {
    let mut stack = SmallVec::<[Entry; 16]>::new();
    let stackified = |reg: Option<VReg>| reg.filter(|&reg| function.vreg(reg).stackified);
    for inst in function.insts(block) {
        let broken = |rule| StackError { inst, rule };
        let mut start = Some(inst);
        for (_, operand) in stack_inputs(function, inst).rev() {
            if let Some(reg) = stackified(operand.vreg()) {
                let top = stack.pop().filter(|top| top.reg == reg);
                start = top.ok_or(broken("an input is not on top of the stack"))?.start;
            } else {
                let before = start.ok_or(broken("a local would be pushed between two results"))?;
                report(Fetch { before, operand });
            }
        }
        let mut is_prefix = true;
        for result in &function.operands(inst)[..function.def_count(inst)] {
            match stackified(result.as_vreg()) {
                Some(reg) if is_prefix => stack.push(Entry { reg, start: start.take() }),
                Some(_) => return Err(broken("a stackified result follows one that is not")),
                None => is_prefix = false,
            }
        }
    }
    match stack.pop().and_then(|left| function.defs(left.reg).next()) {
        Some(def) => Err(StackError { inst: def.inst, rule: "a value is left on the stack" }),
        None => Ok(()),
    }
}

/// Marks every register as stackified, as all are once LLVM has made the locals explicit.
pub fn stackify_all(function: &mut Function) {
    for reg in function.vregs() {
        function.vreg_mut(reg).stackified = true;
    }
}
