//! Which instructions a rule may create.
//!
//! Before legalization, that is anything that the legalizer can lower; only addressing modes and
//! bit fields depend on the target. After it, that is what the target selects directly.

use mirdiff_mir::{Function, Opcode, Opcode::*, Operand, Properties, Ty};

use crate::targets::{Hooks, hooks};

pub(super) fn is_legal(function: &Function, op: Opcode, operands: &[Operand]) -> bool {
    let target = hooks(function);
    let mut types = operands.iter().filter_map(Operand::as_vreg).map(|reg| function.ty(reg));
    match op {
        Sbfx | Ubfx => types.all(|ty| target.selects(op, ty)),
        IndexedLoad | IndexedSExtLoad | IndexedZExtLoad | IndexedStore => {
            has_indexed_modes(function) && types.all(|ty| fits_a_register(target, ty))
        }
        _ if !function.properties.contains(Properties::LEGALIZED) => true,
        _ => types.next().is_none_or(|first| {
            is_selectable(target, op, first) && types.all(|ty| fits_a_register(target, ty))
        }),
    }
}

/// Whether `op` may move a value of type `stored`.
pub(super) fn is_legal_access(function: &Function, op: Opcode, stored: Ty) -> bool {
    let lowered_later = matches!(op, Load | SExtLoad | ZExtLoad | Store)
        && !function.properties.contains(Properties::LEGALIZED);
    lowered_later || stored.bits() >= 8 && fits_a_register(hooks(function), stored)
}

pub(super) fn has_indexed_modes(function: &Function) -> bool {
    !hooks(function).index_steps().is_empty()
}

fn fits_a_register(target: &dyn Hooks, ty: Ty) -> bool {
    let whole_lanes = matches!(ty.lane_bits(), 8 | 16 | 32 | 64);
    if ty.is_vector() {
        whole_lanes && target.vector_widths().contains(&ty.bits())
    } else {
        whole_lanes || ty == Ty::S1 || ty == Ty::S128
    }
}

/// `ty` is that of the first register operand.
fn is_selectable(target: &dyn Hooks, op: Opcode, ty: Ty) -> bool {
    let integer = ty.is_scalar() && target.integer_widths().contains(&ty.bits());
    let vector = ty.is_vector() && fits_a_register(target, ty);
    match op {
        Add | Sub | And | Or | Xor | Shl | LShr | AShr | SExtInReg => integer || vector,
        Mul => integer || vector && matches!(ty.lane_bits(), 16 | 32),
        SExtLoad | ZExtLoad | RotR => integer,
        RotL | SDivRem | UDivRem | Bswap | FConstant | SShlSat | UShlSat => target.selects(op, ty),
        // What is left only moves, converts or compares values.
        _ => fits_a_register(target, ty),
    }
}
