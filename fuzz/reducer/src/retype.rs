//! Changes the types of generic code, and keeps it valid.

use std::cmp::Ordering;

use mirdiff_mir::{Function, Inst, InstFlags, Int, Opcode, Operand, PhysReg, Reg, Shape, Ty};

/// Changes types throughout, and mends the instructions that care.
pub(super) fn retype(function: &mut Function, change: impl Fn(Ty) -> Ty) -> Option<()> {
    for reg in function.vregs() {
        let data = function.vreg_mut(reg);
        // A class fixes the width.
        data.ty = data.ty.map(|ty| if data.class.is_none() { change(ty) } else { ty });
    }
    for inst in function.all_insts().collect::<Vec<_>>() {
        for mem in function.mem_operands_mut(inst).iter_mut().filter(|mem| mem.ty != Some(Ty::S8)) {
            mem.ty = mem.ty.map(&change);
        }
        mend(function, inst)?;
    }
    Some(())
}

fn mend(function: &mut Function, inst: Inst) -> Option<()> {
    let operands = function.operands(inst).to_vec();
    let ty = |index: usize| function.vreg(operands.get(index)?.as_vreg()?).ty;
    let mut is_identity = false;
    match (function.opcode(inst).desc().shape, &operands[..]) {
        (Some(Shape::Constant), &[_, Operand::Int(value)]) => {
            let value = Int::new(ty(0)?.bits(), value.signed() as u128);
            function.set_operand(inst, 1, Operand::Int(value));
        }
        (Some(shape @ (Shape::Extend | Shape::Truncate)), _) => {
            match ty(0)?.lane_bits().cmp(&ty(1)?.lane_bits()) {
                Ordering::Equal => is_identity = true,
                order if order.is_gt() != (shape == Shape::Extend) => {
                    function
                        .set_opcode(inst, if order.is_gt() { Opcode::ZExt } else { Opcode::Trunc });
                    function.set_flags(inst, InstFlags::empty());
                }
                _ => {}
            }
        }
        (Some(Shape::BuildVector), _) => {
            let lanes = ty(0)?.lanes() as usize;
            is_identity = lanes == 1;
            function.set_operands(inst, operands.get(..=lanes)?);
        }
        // LLVM 22 takes only offsets and indexes that are as wide as a pointer.
        (Some(Shape::PtrAdd | Shape::ExtractLane | Shape::InsertLane), _)
            if ty(operands.len() - 1)?.lane_bits() != function.target().pointer_bits() =>
        {
            return None;
        }
        (Some(Shape::ExtractLane), _) => is_identity = ty(0) == ty(1),
        (None, [Operand::Reg(to), Operand::Reg(from)])
            if to.phys().is_some() != from.phys().is_some() =>
        {
            let (side, old) = if let Some(to) = to.phys() { (0, to) } else { (1, from.phys()?) };
            return refit_register(function, inst, side, old, ty(1 - side)?);
        }
        _ => {}
    }
    if is_identity {
        function.remove(inst);
        function.replace_uses(operands[0].as_vreg()?, operands[1].as_vreg()?);
    }
    Some(())
}

/// Makes a copy to or from a physical register use the part of it that fits `ty`, and its
/// reader or its live-in entry too.
fn refit_register(
    function: &mut Function,
    copy: Inst,
    side: usize,
    old: PhysReg,
    ty: Ty,
) -> Option<()> {
    let registers = function.registers();
    let new = registers.part(registers.regs[old].root, 0, ty.bits())?;
    let rename = |function: &mut Function, inst, index| {
        function.edit_reg(inst, index, |operand| operand.reg = Reg::Physical(new))
    };
    rename(function, copy, side);
    let step =
        |&inst: &Inst| if side == 0 { function.next_inst(inst) } else { function.prev_inst(inst) };
    let partner = std::iter::successors(step(&copy), step).find_map(|inst| {
        let found = function
            .reg_operands(inst)
            .find(|(_, operand)| operand.phys() == Some(old) && operand.is_def() == (side == 1));
        found.map(|(index, _)| (inst, index))
    });
    match partner {
        Some((inst, index)) => rename(function, inst, index),
        None => {
            let live_ins = function.block_mut(function.entry()).live_ins.iter_mut();
            live_ins.filter(|reg| **reg == old).for_each(|reg| *reg = new);
        }
    }
    Some(())
}
