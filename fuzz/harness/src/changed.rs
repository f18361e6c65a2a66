//! Whether a pass did more to a function than rename, mark liveness and delete dead code.

use cranelift_entity::{EntityRef, SecondaryMap};
use mirdiff_mir::{Function, Inst, Operand, Reg, RegFlags, Traits, VReg};

pub(crate) fn is_changed(before: &Function, after: &Function) -> bool {
    let (old, new) = (live_insts(before), live_insts(after));
    let mut pair =
        Pair { before, after, forward: SecondaryMap::new(), backward: SecondaryMap::new() };
    old.len() != new.len() || !old.into_iter().zip(new).all(|(old, new)| pair.same_inst(old, new))
}

/// The instructions that some effect or result depends on, in layout order.
pub(crate) fn live_insts(function: &Function) -> Vec<Inst> {
    let is_root = |&inst: &Inst| {
        let mut defs = function.reg_operands(inst).filter(|(_, operand)| operand.is_def());
        let sets_register = defs.any(|(_, def)| {
            def.phys().is_some_and(|reg| {
                !def.flags.contains(RegFlags::DEAD) && function.registers().regs[reg].bits != 0
            })
        });
        sets_register || function.has_effects(inst)
    };
    let mut is_live = vec![false; function.inst_capacity()];
    let mut is_read = vec![false; function.vregs().len()];
    let mut pending = Vec::with_capacity(function.inst_count());
    pending.extend(function.all_insts().filter(is_root));
    while let Some(inst) = pending.pop() {
        if !std::mem::replace(&mut is_live[inst.index()], true) {
            let reads = function.reg_operands(inst).filter(|(_, operand)| operand.reads());
            for reg in reads.filter_map(|(_, operand)| operand.vreg()) {
                if !std::mem::replace(&mut is_read[reg.index()], true) {
                    pending.extend(function.defs(reg).map(|def| def.inst));
                }
            }
        }
    }
    pending.extend(
        function
            .all_insts()
            .filter(|&inst| is_live[inst.index()] && !function.opcode(inst).is(Traits::DEBUG)),
    );
    pending
}

/// Two functions, and the renaming between them so far.
struct Pair<'a> {
    before: &'a Function,
    after: &'a Function,
    forward: SecondaryMap<VReg, Option<VReg>>,
    backward: SecondaryMap<VReg, Option<VReg>>,
}

impl Pair<'_> {
    fn same_inst(&mut self, old: Inst, new: Inst) -> bool {
        let (before, after) = (self.before, self.after);
        let (old_operands, new_operands) = (before.operands(old), after.operands(new));
        let sizes =
            |function: &Function, inst| function.mem_operands(inst).first().map(|mem| mem.ty);
        (before.opcode(old), before.flags(old), sizes(before, old))
            == (after.opcode(new), after.flags(new), sizes(after, new))
            && before.block_position(before.block_of(old))
                == after.block_position(after.block_of(new))
            && old_operands.len() == new_operands.len()
            && old_operands.iter().zip(new_operands).all(|(old, new)| self.same_operand(old, new))
    }

    fn same_operand(&mut self, old: &Operand, new: &Operand) -> bool {
        let (before, after) = (self.before, self.after);
        match (*old, *new) {
            (Operand::Reg(old), Operand::Reg(new)) if old.sub != new.sub => false,
            (Operand::Reg(old), Operand::Reg(new)) => match (old.reg, new.reg) {
                (Reg::Virtual(old), Reg::Virtual(new)) => {
                    *self.forward[old].get_or_insert(new) == new
                        && *self.backward[new].get_or_insert(old) == old
                }
                (old, new) => old == new,
            },
            (Operand::Block(old), Operand::Block(new)) => {
                before.block_position(old) == after.block_position(new)
            }
            (Operand::ShuffleMask(old), Operand::ShuffleMask(new)) => {
                before.mask(old) == after.mask(new)
            }
            (Operand::Symbol(old), Operand::Symbol(new)) => {
                old.offset == new.offset
                    && before.context.symbol(old.symbol).name
                        == after.context.symbol(new.symbol).name
            }
            // Printing and parsing may renumber these.
            (Operand::Text(_), Operand::Text(_)) | (Operand::Stack(_), Operand::Stack(_)) => true,
            (old, new) => old == new,
        }
    }
}
