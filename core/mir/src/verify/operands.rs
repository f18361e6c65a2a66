//! Checks an instruction's operands against its opcode's description.

use super::{Check, require};
use crate::{Function, Inst, Opcode, Operand, OperandKind, Reg, RegOperand};

pub(super) fn check(function: &Function, inst: Inst) -> Check {
    let (opcode, operands) = (function.opcode(inst), function.operands(inst));
    let desc = opcode.desc();
    let defs = function.def_count(inst);
    let is_explicit =
        |operand: &&Operand| !operand.is_implicit() && !matches!(operand, Operand::RegMask(_));
    let explicit = operands.iter().take_while(is_explicit).count();

    let enough_defs = defs == desc.defs.len() || defs > desc.defs.len() && desc.more_defs.is_some();
    require(enough_defs, "wrong number of results")?;
    let extra = (explicit - defs).checked_sub(desc.uses.len()).ok_or("too few inputs")?;
    require(extra == 0 || extra.is_multiple_of(desc.more_uses.len()), "wrong number of inputs")?;

    let mut types = [None; 3];
    for (index, operand) in operands[..explicit].iter().enumerate() {
        let kind = desc.operand_kind(defs, index).expect("the counts were checked");
        require(
            index < defs || !operand.is_def() || kind == OperandKind::Any,
            "an input is marked as a def",
        )?;
        if let OperandKind::Typed(group) = kind {
            let reg = operand.as_reg().filter(|reg| reg.sub.is_none()).and_then(RegOperand::vreg);
            let ty = reg
                .and_then(|reg| function.vreg(reg).ty)
                .ok_or("an operand is not a typed register")?;
            require(*types[usize::from(group)].get_or_insert(ty) == ty, "operands differ in type")?;
        } else {
            require(fits(function, operand, kind), "an operand is of the wrong kind or class")?;
        }
    }

    for (required, is_def) in [(desc.implicit_defs, true), (desc.implicit_uses, false)] {
        let has = |&reg| {
            let mut present = operands[explicit..].iter().filter_map(Operand::as_reg);
            present.any(|operand| operand.phys() == Some(reg) && operand.is_def() == is_def)
        };
        // As in LLVM, calls are excused: their implicit operands vary.
        let is_complete = required.iter().all(has) || desc.traits.contains(crate::Traits::CALL);
        require(is_complete, "an implicit operand is missing")?;
    }
    if opcode == Opcode::Copy {
        check_copy(function, operands)?;
    }
    Ok(())
}

fn fits(function: &Function, operand: &Operand, kind: OperandKind) -> bool {
    use OperandKind as Kind;
    match (kind, *operand) {
        (Kind::Class(class) | Kind::Address(class), Operand::Reg(operand)) => match operand.reg {
            Reg::None => matches!(kind, Kind::Address(_)),
            Reg::Virtual(reg) => function
                .vreg(reg)
                .class
                .is_some_and(|own| function.registers().part_fits(own, operand.sub, class)),
            // Where nothing is allocated, classes have no members, and the target's own rules decide.
            Reg::Physical(_) if !function.target().allocates_registers() => true,
            Reg::Physical(reg) => function.registers().is_member(reg, class),
        },
        (Kind::AnyReg, Operand::Reg(operand)) => operand.reg != Reg::None,
        (Kind::Any, _)
        | (Kind::Imm | Kind::ImmOrAddress | Kind::Label, Operand::Imm(_))
        | (Kind::Int, Operand::Int(_))
        | (Kind::Float, Operand::Float(_))
        | (Kind::Block | Kind::Label, Operand::Block(_))
        | (Kind::Stack | Kind::Address(_) | Kind::ImmOrAddress, Operand::Stack(_))
        | (Kind::Symbol | Kind::ImmOrAddress, Operand::Symbol(_))
        | (Kind::BlockAddress | Kind::ImmOrAddress, Operand::BlockAddress(_))
        | (Kind::JumpTable | Kind::ImmOrAddress, Operand::JumpTable(_))
        | (Kind::Pool | Kind::ImmOrAddress, Operand::Pool { .. })
        | (Kind::IntPredicate, Operand::IntPredicate(_))
        | (Kind::FloatPredicate, Operand::FloatPredicate(_))
        | (Kind::ShuffleMask, Operand::ShuffleMask(_)) => true,
        _ => false,
    }
}

/// A copy to or from a typed register must not change the size, nor between two the type.
fn check_copy(function: &Function, operands: &[Operand]) -> Check {
    let registers = function.registers();
    let [to, from] = [0, 1].map(|index| operands[index].as_reg().expect("the kinds were checked"));
    let ty = |operand: RegOperand| function.vreg(operand.vreg()?).ty;
    let bits = |operand: RegOperand| match (operand.reg, operand.sub) {
        (_, Some(sub)) => Some(registers.sub_regs[sub].bits),
        (Reg::Physical(reg), _) => Some(registers.regs[reg].bits),
        _ => ty(operand)
            .map(crate::Ty::bits)
            .or_else(|| Some(registers.classes[function.vreg(operand.vreg()?).class?].bits)),
    };
    match (ty(to), ty(from)) {
        (None, None) => Ok(()),
        (Some(to), Some(from)) => require(to == from, "a copy changes the type"),
        (to_ty, from_ty) => {
            // A physical register takes any size that one of its classes has, as `$xmm0` does a float.
            let size = to_ty.or(from_ty).map(crate::Ty::bits);
            let has_size = |reg| {
                let mut classes = registers.classes.iter();
                classes
                    .any(|(class, desc)| Some(desc.bits) == size && registers.is_member(reg, class))
            };
            let fits = bits(to) == bits(from) || to.phys().or(from.phys()).is_some_and(has_size);
            require(fits, "a copy changes the size")
        }
    }
}
