//! Which instructions a rule may create.
//!
//! Before legalization, that is anything that the legalizer can lower; only addressing modes and
//! bit fields depend on the target. After it, that is what the target selects directly.

use mirdiff_mir::{Function, Opcode, Opcode::*, Operand, Properties, Target, Ty};

pub(super) fn is_legal(function: &Function, op: Opcode, operands: &[Operand]) -> bool {
    let target = function.target();
    let mut types = operands.iter().filter_map(Operand::as_vreg).map(|reg| function.ty(reg));
    match op {
        Sbfx | Ubfx => target == Target::AArch64 && types.all(is_word),
        IndexedLoad | IndexedSExtLoad | IndexedZExtLoad | IndexedStore => {
            has_indexed_modes(target) && types.all(|ty| fits_a_register(target, ty))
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
    lowered_later || stored.bits() >= 8 && fits_a_register(function.target(), stored)
}

/// Whether a load or store can add `offset` to its base for free.
pub(super) fn folds_into_access(target: Target, offset: i128, bytes: u32) -> bool {
    let bytes = i128::from(bytes);
    match target {
        Target::X86_64 => i32::try_from(offset).is_ok(),
        Target::Wasm32 => offset >= 0,
        Target::AArch64 => {
            is_index_step(offset) || offset % bytes == 0 && (0..4096).contains(&(offset / bytes))
        }
    }
}

pub(super) fn has_indexed_modes(target: Target) -> bool {
    target == Target::AArch64
}

/// Whether an AArch64 access can add `offset` to its base and write the sum back.
pub(super) fn is_index_step(offset: i128) -> bool {
    (-256..256).contains(&offset)
}

fn is_word(ty: Ty) -> bool {
    ty == Ty::S32 || ty == Ty::S64
}

fn fits_a_register(target: Target, ty: Ty) -> bool {
    let whole_lanes = matches!(ty.lane_bits(), 8 | 16 | 32 | 64);
    if ty.is_vector() {
        whole_lanes && (ty.bits() == 128 || ty.bits() == 64 && target == Target::AArch64)
    } else {
        whole_lanes || ty == Ty::S1 || ty == Ty::S128
    }
}

/// `ty` is that of the first register operand.
fn is_selectable(target: Target, op: Opcode, ty: Ty) -> bool {
    let is_x86 = target == Target::X86_64;
    // Only x86 computes on bytes and half words.
    let integer = is_word(ty) || is_x86 && (ty == Ty::S8 || ty == Ty::S16);
    let vector = ty.is_vector() && fits_a_register(target, ty);
    match op {
        Add | Sub | And | Or | Xor | Shl | LShr | AShr | SExtInReg => integer || vector,
        Mul => integer || vector && matches!(ty.lane_bits(), 16 | 32),
        SExtLoad | ZExtLoad | RotR => integer,
        RotL => integer && target != Target::AArch64,
        SDivRem | UDivRem => integer && is_x86,
        Bswap => is_word(ty) && target != Target::Wasm32,
        FConstant => is_word(ty) || ty == Ty::S16 && target == Target::AArch64,
        SShlSat | UShlSat => false,
        // What is left only moves, converts or compares values.
        _ => fits_a_register(target, ty),
    }
}
