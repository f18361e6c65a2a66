//! Names the cause of a bug in a pass that only moves, renames and copies values. Such a pass
//! leaves the same opcodes behind, so what tells its bugs apart is the rarest thing that a reduced
//! case still needs.

use mirdiff_mir::target::x86::{EFLAGS, Op};
use mirdiff_mir::{Function, Inst, Opcode, RegOperand, Traits};

use crate::Kind;

/// The hazards that are ways to be undefined.
const UNDEFINED: [&str; 4] = ["undef copy", "undefined part", "undefined value", "undef input"];

/// The hazard that names a failure of this kind.
pub(super) fn rarest(reduced: &Function, kind: Kind) -> &'static str {
    let hazards = present(reduced);
    // However a value came to be undefined, the fault that it causes in a live range is the same.
    if !kind.has_witness() && hazards.iter().any(|hazard| UNDEFINED.contains(hazard)) {
        return "undefined value";
    }
    hazards.first().unwrap_or(&"arithmetic")
}

/// Rarest first.
pub(super) fn present(function: &Function) -> Vec<&'static str> {
    let has = |wanted: &dyn Fn(Inst) -> bool| function.all_insts().any(wanted);
    let has_results = has(&|inst| function.def_count(inst) > 1);
    let has_defs = function.vregs().any(|reg| function.defs(reg).nth(1).is_some());
    let is_partial = |inst, index: usize| {
        function.operands(inst)[index].as_reg().is_some_and(|reg| reg.is_def() && reg.sub.is_some())
    };
    let is_implicit_def = |inst| function.opcode(inst) == Opcode::ImplicitDef;
    // A return has its operands whether a bug needs them or not.
    let reads_undef = |inst| {
        !function.opcode(inst).is(Traits::RETURN)
            && function.reg_operands(inst).any(|(_, reg)| reg.is_undef() && !reg.is_def())
    };
    let has_copy = |wanted: fn(RegOperand, RegOperand) -> bool| {
        has(&|inst| copy(function, inst).is_some_and(|(to, from)| wanted(to, from)))
    };
    let bits = |reg: RegOperand| {
        let class = function.vreg(reg.vreg().filter(|_| reg.sub.is_none())?).class?;
        Some(function.registers().classes[class].bits)
    };
    let narrows = |(to, from)| bits(to).zip(bits(from)).is_some_and(|(to, from)| to < from);
    let hazards = [
        (has(&|inst| function.opcode(inst) == Opcode::InlineAsmBr), "asm goto"),
        (has_copy(|_, from| from.is_undef()), "undef copy"),
        (has(&|inst| is_implicit_def(inst) && is_partial(inst, 0)), "undefined part"),
        (has(&is_implicit_def), "undefined value"),
        (has(&reads_undef), "undef input"),
        (has(&|inst| double_shift_count(function, inst) == Some(0)), "double shift by zero"),
        (
            has(&|inst| {
                double_shift_count(function, inst).is_some() && flags_are_read(function, inst)
            }),
            "flags of a double shift",
        ),
        (has(&|inst| reads_mixed_register(function, inst)), "part of a physical register"),
        (
            has(&|inst| function.ties(inst).any(|(def, _)| is_partial(inst, def))),
            "tied partial def",
        ),
        (
            has(&|inst| (0..function.operands(inst).len()).any(|index| is_partial(inst, index))),
            "partial def",
        ),
        (has_copy(|to, from| (to.reg, to.sub) == (from.reg, from.sub)), "identity copy"),
        (has(&|inst| copy(function, inst).is_some_and(narrows)), "narrowing copy"),
        (has_results && has_defs, "several results and defs"),
        (has_results, "several results"),
        (has_defs, "several defs"),
        (has(&|inst| function.opcode(inst).is(Traits::DEBUG)), "debug value"),
        (has(&|inst| function.opcode(inst).is(Traits::CALL)), "call"),
        (has(&|inst| function.opcode(inst) == Opcode::InlineAsm), "inline asm"),
        (has(&|inst| function.opcode(inst).is(Traits::LOADS | Traits::STORES)), "access"),
    ];
    hazards.into_iter().filter(|&(is_there, _)| is_there).map(|(_, name)| name).collect()
}

/// The destination and the source of a copy, or of a move that LLVM takes for one.
fn copy(function: &Function, inst: Inst) -> Option<(RegOperand, RegOperand)> {
    match (function.opcode(inst), function.operands(inst)) {
        (Opcode::Copy, [to, from, ..]) => to.as_reg().zip(from.as_reg()),
        (Opcode::X86(opcode), [to, from]) if opcode.info().op == Op::Move => {
            to.as_reg().zip(from.as_reg())
        }
        _ => None,
    }
}

/// The count, modulo the width, of a double shift by an immediate. Commuting turns it into its opposite.
fn double_shift_count(function: &Function, inst: Inst) -> Option<i64> {
    let Opcode::X86(opcode) = function.opcode(inst) else { return None };
    let count = function.operands(inst).get(3)?.as_imm()?;
    matches!(opcode.info().op, Op::Shld | Op::Shrd).then(|| count % i64::from(opcode.info().bits))
}

/// Whether a later instruction of the block reads the flags that `inst` sets.
fn flags_are_read(function: &Function, inst: Inst) -> bool {
    let later = std::iter::successors(function.next_inst(inst), |&at| function.next_inst(at));
    let mut descs = later.map(|at| function.opcode(at).desc());
    let next = descs.find(|desc| {
        [desc.implicit_uses, desc.implicit_defs].iter().any(|regs| regs.contains(&EFLAGS))
    });
    next.is_some_and(|desc| desc.implicit_uses.contains(&EFLAGS))
}

/// Whether `inst` reads a physical register of which the last def in the block wrote only a part.
fn reads_mixed_register(function: &Function, inst: Inst) -> bool {
    let registers = function.registers();
    let physical = |inst, is_def| {
        let operands = function.reg_operands(inst).filter(move |(_, reg)| reg.is_def() == is_def);
        operands.filter_map(|(_, reg)| reg.phys())
    };
    physical(inst, false).any(|read| {
        let earlier = std::iter::successors(function.prev_inst(inst), |&at| function.prev_inst(at));
        let last =
            earlier.flat_map(|at| physical(at, true)).find(|&def| registers.overlap(def, read));
        last.is_some_and(|def| !registers.contains(def, read))
    })
}
