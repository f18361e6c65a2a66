//! Names the cause of a bug in a pass that only moves, renames and copies values. Such a pass
//! leaves the same opcodes behind, so what tells its bugs apart is the rarest thing that a reduced
//! case still needs.

use mirdiff_mir::target::x86::Op;
use mirdiff_mir::{Function, Inst, Opcode, Traits};

/// Rarest first.
pub(super) fn present(function: &Function) -> Vec<&'static str> {
    let has = |wanted: &dyn Fn(Inst) -> bool| function.all_insts().any(wanted);
    let has_results = has(&|inst| function.def_count(inst) > 1);
    let has_defs = function.vregs().any(|reg| function.defs(reg).nth(1).is_some());
    let is_partial = |inst, index: usize| {
        function.operands(inst)[index].as_reg().is_some_and(|reg| reg.is_def() && reg.sub.is_some())
    };
    let hazards = [
        (has(&|inst| function.opcode(inst) == Opcode::InlineAsmBr), "asm goto"),
        (has(&|inst| is_double_shift(function, inst)), "double shift"),
        (has(&|inst| reads_mixed_register(function, inst)), "part of a physical register"),
        (
            has(&|inst| function.ties(inst).any(|(def, _)| is_partial(inst, def))),
            "tied partial def",
        ),
        (
            has(&|inst| (0..function.operands(inst).len()).any(|index| is_partial(inst, index))),
            "partial def",
        ),
        (has_results && has_defs, "several results and defs"),
        (has_results, "several results"),
        (has_defs, "several defs"),
        (has(&|inst| function.opcode(inst).is(Traits::DEBUG)), "debug value"),
        (has(&|inst| function.opcode(inst) == Opcode::ImplicitDef), "undefined value"),
        (has(&|inst| function.opcode(inst).is(Traits::CALL)), "call"),
        (has(&|inst| function.opcode(inst) == Opcode::InlineAsm), "inline asm"),
        (has(&|inst| function.opcode(inst).is(Traits::LOADS | Traits::STORES)), "access"),
    ];
    hazards.into_iter().filter(|&(is_there, _)| is_there).map(|(_, name)| name).collect()
}

/// One by an immediate, which commuting turns into its opposite.
fn is_double_shift(function: &Function, inst: Inst) -> bool {
    let Opcode::X86(opcode) = function.opcode(inst) else { return false };
    matches!(opcode.info().op, Op::Shld | Op::Shrd)
        && function.operands(inst).get(3).is_some_and(|count| count.as_imm().is_some())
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
