//! What the passes know of x86-64.

use std::ops::Range;

use mirdiff_mir::targets::x86::RIP;
use mirdiff_mir::{Function, Inst, Opcode, Opcode::*, PhysReg, Ty};

pub(super) struct Model;

impl super::Hooks for Model {
    fn selects(&self, op: Opcode, ty: Ty) -> bool {
        match op {
            RotL | SDivRem | UDivRem => matches!(ty, Ty::S8 | Ty::S16 | Ty::S32 | Ty::S64),
            Bswap | FConstant => matches!(ty, Ty::S32 | Ty::S64),
            _ => false,
        }
    }

    fn integer_widths(&self) -> &'static [u32] {
        &[8, 16, 32, 64]
    }

    fn vector_widths(&self) -> &'static [u32] {
        &[128]
    }

    fn folds_into_access(&self, offset: i128, _: u32) -> bool {
        i32::try_from(offset).is_ok()
    }

    fn index_steps(&self) -> Range<i128> {
        0..0
    }

    fn is_constant(&self, reg: PhysReg) -> bool {
        reg == RIP
    }

    fn is_prologue(&self, _: &Function, _: Inst) -> bool {
        false
    }
}
