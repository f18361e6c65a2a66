//! Finds the stack objects that no callee can reach, because their address is only ever accessed.

use mirdiff_mir::{Function, Inst, Opcode, Operand, Shape, StackSlot, Traits, VReg};
use rustc_hash::FxHashSet;

/// The objects whose address may be stored, passed or computed with.
pub(super) fn escaping(function: &Function) -> FxHashSet<StackSlot> {
    let mut escaping = FxHashSet::default();
    for inst in function.all_insts() {
        for (index, operand) in function.operands(inst).iter().enumerate() {
            if let Operand::Stack(slot) = *operand
                && !is_only_accessed(function, inst, index)
            {
                escaping.insert(slot);
            }
        }
    }
    escaping
}

/// Whether the address that is operand `index` of `inst` goes no further than into accesses.
fn is_only_accessed(function: &Function, inst: Inst, index: usize) -> bool {
    let (mut pending, mut seen) = (vec![(inst, index)], FxHashSet::<VReg>::default());
    while let Some((inst, index)) = pending.pop() {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        let passes_it_on = match opcode.desc().shape {
            Some(Shape::FrameIndex) => true,
            Some(Shape::Load | Shape::ExtendingLoad | Shape::Store) if index == 1 => false,
            Some(Shape::PtrAdd) if opcode == Opcode::PtrAdd && index == 1 => true,
            Some(_) => return false,
            None if opcode.is(Traits::DEBUG | Traits::MARKER) => false,
            None if opcode == Opcode::Copy => true,
            // In selected code, only the last operand of a store can be its value.
            None => {
                let is_access = opcode.is(Traits::LOADS | Traits::STORES)
                    && !opcode.is(Traits::CALL)
                    && !opcode.is_inline_asm();
                let is_last = operands[index + 1..].iter().all(Operand::is_implicit);
                if !is_access
                    || !matches!(operands[index], Operand::Stack(_))
                    || is_last && opcode.is(Traits::STORES)
                {
                    return false;
                }
                false
            }
        };
        if passes_it_on {
            let Some(result) = operands[0].as_vreg().filter(|&reg| function.vreg(reg).ty.is_some())
            else {
                return false;
            };
            if seen.insert(result) {
                pending.extend(function.uses(result).map(|at| (at.inst, at.index)));
            }
        }
    }
    true
}
