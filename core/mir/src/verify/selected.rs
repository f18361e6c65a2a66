//! The rules for one instruction of selected code: sub-registers, ties, early clobbers and the
//! pseudo-instructions whose operands no description covers.

use super::{Check, require};
use crate::targets::hook;
use crate::{
    AsmKind, Function, Inst, Opcode, Operand, Properties, Reg, RegFlags, RegOperand, Stage,
};

pub(super) fn check(function: &Function, inst: Inst) -> Check {
    let opcode = function.opcode(inst);
    if opcode.is_generic() {
        return Ok(());
    }
    for &(def, read) in opcode.desc().ties {
        check_tie(function, inst, (def.into(), read.into()))?;
    }
    for (index, operand) in function.reg_operands(inst) {
        if let Some(sub) = operand.sub {
            let class = operand.vreg().and_then(|reg| function.vreg(reg).class);
            let has_part = class.is_some_and(|class| function.registers().has_sub_reg(class, sub));
            require(has_part, "a register's class lacks the sub-register")?;
        }
        if let Some(def) = operand.tied_def {
            check_tie(function, inst, (def.into(), index))?;
        }
        if operand.flags.contains(RegFlags::EARLY_CLOBBER) {
            check_early_clobber(function, inst, index, operand)?;
        }
        let misplaced = if operand.is_def() { RegFlags::KILLED } else { RegFlags::DEAD };
        require(!operand.flags.contains(misplaced), "a def is `killed`, or a use is `dead`")?;
    }
    hook!(function.target(), VerifyHooks::check_inst(function, inst))?;
    match opcode {
        Opcode::SubregToReg => check_subreg_to_reg(function, inst),
        Opcode::InsertSubreg | Opcode::RegSequence => check_parts(function, inst),
        Opcode::InlineAsm | Opcode::InlineAsmBr => check_inline_asm(function, inst),
        _ => Ok(()),
    }
}

fn check_tie(function: &Function, inst: Inst, pair: (usize, usize)) -> Check {
    let operand = |index: usize| function.operands(inst).get(index)?.as_reg();
    let (def, read) = operand(pair.0)
        .zip(operand(pair.1))
        .filter(|(def, read)| def.is_def() && !read.is_def())
        .ok_or("a tie is not between a def and a use")?;
    // Between PHI elimination and two-address lowering, other registers have several defs.
    let has_one_def = |reg| function.stage <= Stage::Ssa && function.unique_def(reg).is_some();
    require(
        (def.reg, def.sub) == (read.reg, read.sub) || def.vreg().is_some_and(has_one_def),
        "tied operands name different registers",
    )
}

fn check_early_clobber(function: &Function, inst: Inst, index: usize, def: RegOperand) -> Check {
    require(def.is_def(), "a use is marked `early-clobber`")?;
    // Without liveness, the input may be one that holds no value.
    if !function.properties.contains(Properties::TRACKS_LIVENESS) {
        return Ok(());
    }
    let registers = function.registers();
    let overlaps = |input: RegOperand| match (def.reg, input.reg) {
        (Reg::Physical(a), Reg::Physical(b)) => {
            !registers.regs[a].reserved && registers.overlap(a, b)
        }
        (a, b) => {
            let apart = |(a, b)| !registers.sub_lanes(a).intersects(registers.sub_lanes(b));
            a == b && !def.sub.zip(input.sub).is_some_and(apart)
        }
    };
    // The rewriter marks a partial def with an implicit use of the whole register.
    let mut inputs = function.reg_operands(inst).map(|(_, operand)| operand);
    let clashes = inputs.any(|input| {
        !input.is_def() && !input.is_implicit() && !input.is_undef() && overlaps(input)
    });
    require(
        !clashes || function.ties(inst).any(|(tied, _)| tied == index),
        "an early-clobber def overlaps an input",
    )
}

fn check_subreg_to_reg(function: &Function, inst: Inst) -> Check {
    let operands = function.operands(inst);
    let explicit = &operands[..operands.iter().take_while(|op| !op.is_implicit()).count()];
    let [Operand::Reg(def), Operand::Imm(_), Operand::Reg(input), Operand::SubRegIndex(sub)] =
        *explicit
    else {
        return Err("the inputs are not a register and a sub-register index");
    };
    require(!input.is_def() && input.reg != Reg::None, "the input is not a register to read")?;
    let registers = function.registers();
    let has_part = match def.reg {
        Reg::Physical(reg) => registers.sub_reg(reg, Some(sub)).is_some(),
        _ => {
            let class = def.vreg().and_then(|reg| function.vreg(reg).class);
            class.is_some_and(|class| registers.subclass_with(class, Some(sub)).is_some())
        }
    };
    require(has_part, "a register's class lacks the sub-register")
}

/// Checks the pairs of a register and a sub-register index that a new register is made of.
fn check_parts(function: &Function, inst: Inst) -> Check {
    let (operands, registers) = (function.operands(inst), function.registers());
    let first = if function.opcode(inst) == Opcode::InsertSubreg { 2 } else { 1 };
    let explicit = operands.iter().take_while(|op| !op.is_implicit()).count();
    let class = operands[0].as_vreg().and_then(|reg| function.vreg(reg).class);
    let class = class.ok_or("the result is not a virtual register with a class")?;
    for pair in operands[first..explicit].chunks(2) {
        let [Operand::Reg(_), Operand::SubRegIndex(sub)] = *pair else {
            return Err("the inputs are not a register and a sub-register index");
        };
        let has_part = registers.subclass_with(class, Some(sub)).is_some();
        require(has_part, "a register's class lacks the sub-register")?;
    }
    Ok(())
}

fn check_inline_asm(function: &Function, inst: Inst) -> Check {
    let operands = function.operands(inst);
    let has_head = matches!(operands, [Operand::Symbol(_), Operand::Imm(_), ..]);
    require(has_head, "inline asm does not start with its text and options")?;
    let is_marked = function.branch_targets(inst).all(|block| function.block(block).is_asm_target);
    require(is_marked, "inline asm jumps to a block that is not marked as its target")?;
    let takes_numbers = hook!(function.target(), VerifyHooks::ASM_TAKES_NUMBERS);
    let mut end = AsmKind::FIRST_GROUP;
    for (number, group) in function.asm_groups(inst).enumerate() {
        let members = &operands[group.operands.clone()];
        let fits = |operand: &Operand| match group.kind {
            _ if takes_numbers && operand.as_imm().is_some() => true,
            AsmKind::Def | AsmKind::EarlyClobberDef | AsmKind::Clobber => operand.is_def(),
            AsmKind::Use => operand.as_reg().is_some_and(|reg| !reg.is_def()),
            AsmKind::Imm | AsmKind::Memory | AsmKind::Callee => !operand.is_def(),
        };
        require(members.iter().all(fits), "an operand of inline asm is not of its group's kind")?;
        let is_earlier = group.tied_to.is_none_or(|tied| tied < number);
        require(is_earlier, "a group of inline asm is not tied to an earlier one")?;
        end = group.operands.end;
    }
    let is_extra = |operand: &Operand| {
        operand.is_implicit() || matches!(operand, Operand::Text(_) | Operand::RegMask(_))
    };
    require(operands[end..].iter().all(is_extra), "an operand of inline asm is in no group")
}
