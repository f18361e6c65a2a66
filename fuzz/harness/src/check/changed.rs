//! Whether a pass did more to a function than rename, mark liveness and delete dead code.

use cranelift_entity::SecondaryMap;
use mirdiff_mir::{Function, Inst, Operand, Reg, VReg};

use crate::check::live::LiveInsts;

pub(crate) fn is_changed(before: &Function, after: &Function) -> bool {
    let (mut old, mut new) = (LiveInsts::new(before), LiveInsts::new(after));
    let mut pair = Pair {
        before,
        after,
        forward: SecondaryMap::with_capacity(before.vregs().len()),
        backward: SecondaryMap::with_capacity(after.vregs().len()),
    };
    loop {
        match (old.next(), new.next()) {
            (Some(old), Some(new)) if pair.same_inst(old, new) => {}
            (old, new) => return old.or(new).is_some(),
        }
    }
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
        let claims = |function: &Function, inst| {
            let mem = function.mem_operands(inst).first();
            mem.map(|mem| (mem.ty, mem.flags, mem.ordering, mem.is_single_thread, mem.range))
        };
        (before.opcode(old), before.flags(old), claims(before, old))
            == (after.opcode(new), after.flags(new), claims(after, new))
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
