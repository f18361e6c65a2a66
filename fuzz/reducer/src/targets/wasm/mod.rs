//! Edits of selected wasm32 code.

use mirdiff_mir::targets::wasm::{self, Op, ValType};
use mirdiff_mir::{Function, Inst, Opcode, Operand, Position, Reg, Traits};

use super::{Hooks, OwnEdits};
use crate::edit::Edit;

pub(super) struct Wasm;

impl Hooks for Wasm {
    fn edits(&self, function: &Function) -> OwnEdits {
        let mut edits = Vec::new();
        for inst in function.all_insts().rev() {
            let (results, op) = (function.def_count(inst), wasm::op(function, inst));
            if results > 0 && !matches!(op, None | Some(Op::Argument | Op::Const)) {
                for value in [0, 1] {
                    edits.push(Edit::own(inst, move |code, inst| constants(code, inst, value)));
                }
            }
            if function.opcode(inst).is(Traits::CALL) {
                for index in (0..results).rev() {
                    edits.push(Edit::own(inst, move |code, inst| drop_result(code, inst, index)));
                }
            }
            for index in 0..results {
                edits.push(Edit::own(inst, move |code, inst| rename(code, inst, index)));
            }
            if op == Some(Op::CallIndirect) {
                edits.push(Edit::own(inst, call_directly));
            }
        }
        OwnEdits { before_operands: edits, ..OwnEdits::default() }
    }

    fn plain_cost(&self, opcode: Opcode) -> Option<u64> {
        matches!(opcode, Opcode::Wasm(opcode) if opcode.op() == Op::Const).then_some(4)
    }
}

/// Replaces an instruction by a constant for each of its results.
fn constants(function: &mut Function, inst: Inst, value: u8) -> Option<()> {
    for index in 0..function.def_count(inst) {
        set_after(function, inst, index, value)?;
    }
    function.remove(inst);
    Some(())
}

/// Takes a result from a call, and gives its register a constant instead.
fn drop_result(function: &mut Function, inst: Inst, index: usize) -> Option<()> {
    set_after(function, inst, index, 0)?;
    function.edit_operands(inst, |operands| _ = operands.remove(index));
    Some(())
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

/// Gives a new register to a result, and to the reads that follow it in its block.
fn rename(function: &mut Function, inst: Inst, index: usize) -> Option<()> {
    let (old, ty) = result(function, inst, index)?;
    function.defs(old).nth(1)?;
    let new = Reg::Virtual(function.add_vreg(ty.class()));
    function.edit_reg(inst, index, |operand| operand.reg = new);
    let mut inst = inst;
    while let Some(next) = function.next_inst(inst) {
        inst = next;
        let mentions: Vec<_> =
            function.reg_operands(inst).filter(|at| at.1.vreg() == Some(old)).collect();
        for &(index, _) in mentions.iter().filter(|(_, operand)| !operand.is_def()) {
            function.edit_reg(inst, index, |operand| operand.reg = new);
        }
        if mentions.iter().any(|(_, operand)| operand.is_def()) {
            break;
        }
    }
    Some(())
}

/// Calls the function whose address an indirect call takes.
fn call_directly(function: &mut Function, inst: Inst) -> Option<()> {
    let (last, address) = wasm::stack_inputs(function, inst).next_back()?;
    let constant = function.unique_def(address.vreg()?)?.inst;
    let callee @ Operand::Symbol(_) = *function.operands(constant).get(1)? else { return None };
    let first = function.def_count(inst);
    if wasm::op(function, inst) != Some(Op::CallIndirect) {
        return None;
    }
    function.set_opcode(inst, Opcode::Wasm(wasm::Opcode::CALL));
    function.edit_operands(inst, |operands| {
        operands.remove(last);
        operands.splice(first..first + 2, [callee]);
    });
    Some(())
}
