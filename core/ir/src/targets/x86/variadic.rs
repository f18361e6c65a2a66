//! The entry of a variadic function, which saves the registers that may hold its further arguments.

use mirdiff_mir::targets::x86::RAX;
use mirdiff_mir::{IntPredicate, PhysReg, Ty};
use smallvec::smallvec;

use super::part;
use crate::builder::{Builder, Known, Regs, plain};
use crate::convention::Plan;
use crate::transfer::{incoming_address, live_in};

/// Gives the fields of a `va_list`: the offsets of the next general and the next vector register in
/// the save area, the address of the next argument on the stack, and that of the area.
pub(super) fn start(code: &mut Builder, plan: &Plan) -> Regs {
    let registers = code.function.registers();
    let [general, vector] = &registers.arguments;
    let named = code.function.block(code.block).live_ins.clone();
    let taken = |bank: &[PhysReg]| {
        named.iter().filter(|&&reg| bank.contains(&registers.regs[reg].root)).count()
    };
    let general_offset = |index: usize| 8 * index as u64;
    let vector_offset = |index: usize| general_offset(general.len()) + 16 * index as u64;

    let area = code.temporary(vector_offset(vector.len()), 16);
    for (index, &reg) in general.iter().enumerate().skip(taken(general)) {
        let (value, address) =
            (live_in(code, reg, Ty::S64), code.offset(area, general_offset(index)));
        code.store(value, address, plain(8));
    }
    // `$al` is zero if no vector register holds an argument, and then none need be saved.
    let count = live_in(code, part(RAX, 8), Ty::S8);
    let has_vectors = code.compare_with(IntPredicate::Ne, count, 0);
    for (index, &reg) in vector.iter().enumerate().skip(taken(vector)) {
        let (value, undefined) =
            (live_in(code, reg, Ty::S128), code.constant(Ty::S128, Known::Undefined));
        let (saved, address) =
            (code.select(has_vectors, value, undefined), code.offset(area, vector_offset(index)));
        code.store(saved, address, plain(16));
    }
    smallvec![
        code.int(Ty::S32, general_offset(taken(general)).into()),
        code.int(Ty::S32, vector_offset(taken(vector)).into()),
        incoming_address(code, plan.stack_bytes, 1, true),
        area,
    ]
}
