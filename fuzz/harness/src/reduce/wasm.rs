//! Edits of selected wasm32 code.

use mirdiff_mir::targets::wasm::{self, Op, ValType};
use mirdiff_mir::{Function, Inst, Opcode, Operand, Position, Reg, Target, Traits};

#[derive(Clone, Copy, Debug)]
pub(super) enum Edit {
    /// Replaces an instruction by this constant for each of its results.
    Constant(Inst, u8),
    /// Takes a result from a call, and gives its register a constant instead.
    DropResult(Inst, usize),
    /// Gives a new register to a result, and to the reads that follow it in its block.
    Rename(Inst, usize),
    /// Calls the function whose address an indirect call takes.
    CallDirectly(Inst),
}

pub(super) fn list(function: &Function) -> Vec<Edit> {
    let mut edits = Vec::new();
    for inst in function.all_insts().rev().filter(|_| function.target() == Target::Wasm32) {
        let (results, op) = (0..function.def_count(inst), wasm::op(function, inst));
        if op.is_some_and(|op| !matches!(op, Op::Argument | Op::Const)) && !results.is_empty() {
            edits.extend([0, 1].map(|value| Edit::Constant(inst, value)));
        }
        if function.opcode(inst).is(Traits::CALL) {
            edits.extend(results.clone().rev().map(|index| Edit::DropResult(inst, index)));
        }
        edits.extend(results.map(|index| Edit::Rename(inst, index)));
        edits.extend((op == Some(Op::CallIndirect)).then_some(Edit::CallDirectly(inst)));
    }
    edits
}

impl Edit {
    pub fn anchor(&self) -> &Inst {
        let (Self::Constant(inst, _)
        | Self::DropResult(inst, _)
        | Self::Rename(inst, _)
        | Self::CallDirectly(inst)) = self;
        inst
    }

    pub fn apply(self, function: &mut Function) -> Option<()> {
        match self {
            Self::Constant(inst, value) => {
                for index in 0..function.def_count(inst) {
                    set_after(function, inst, index, value)?;
                }
                function.remove(inst);
            }
            Self::DropResult(inst, index) => {
                set_after(function, inst, index, 0)?;
                function.edit_operands(inst, |operands| _ = operands.remove(index));
            }
            Self::Rename(inst, index) => rename(function, inst, index)?,
            Self::CallDirectly(inst) => call_directly(function, inst)?,
        }
        Some(())
    }
}

/// A result of `inst` that has a class and no generic type.
fn result(function: &Function, inst: Inst, index: usize) -> Option<(mirdiff_mir::VReg, ValType)> {
    let reg = function.operands(inst)[..function.def_count(inst)].get(index)?.as_vreg()?;
    Some(reg).filter(|&reg| function.vreg(reg).ty.is_none()).zip(ValType::of_vreg(function, reg))
}

fn set_after(function: &mut Function, inst: Inst, index: usize, value: u8) -> Option<()> {
    let (reg, ty) = result(function, inst, index)?;
    if function.real_uses(reg).next().is_some() {
        let (opcode, mut operands) = wasm::constant(ty, value.into());
        operands.insert(0, Operand::def(reg));
        wasm::insert(function, Position::After(inst), opcode, &operands);
    }
    Some(())
}

fn rename(function: &mut Function, inst: Inst, index: usize) -> Option<()> {
    let (old, ty) = result(function, inst, index)?;
    function.defs(old).nth(1)?;
    let new = Reg::Virtual(function.add_vreg(ty.class()));
    function.edit_reg(inst, index, |operand| operand.reg = new);
    let mut later = function.next_inst(inst);
    while let Some(inst) = later {
        let mentions: Vec<_> =
            function.reg_operands(inst).filter(|at| at.1.vreg() == Some(old)).collect();
        for &(index, _) in mentions.iter().filter(|(_, operand)| !operand.is_def()) {
            function.edit_reg(inst, index, |operand| operand.reg = new);
        }
        later = function.next_inst(inst).filter(|_| !mentions.iter().any(|at| at.1.is_def()));
    }
    Some(())
}

fn call_directly(function: &mut Function, inst: Inst) -> Option<()> {
    let (last, address) = wasm::stack_inputs(function, inst).next_back()?;
    let constant = function.unique_def(address.vreg()?)?.inst;
    let callee @ Operand::Symbol(_) = *function.operands(constant).get(1)? else { return None };
    let first = function.def_count(inst);
    (wasm::op(function, inst) == Some(Op::CallIndirect)).then_some(())?;
    function.set_opcode(inst, Opcode::Wasm(wasm::Opcode::CALL));
    function.edit_operands(inst, |operands| {
        operands.remove(last);
        operands.splice(first..first + 2, [callee]);
    });
    Some(())
}
