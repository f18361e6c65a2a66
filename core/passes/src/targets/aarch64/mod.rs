//! What the passes know of AArch64.

use std::ops::Range;

use mirdiff_mir::{Function, Inst, Opcode, Opcode::*, PhysReg, Ty};

pub(super) struct Model;

impl super::Hooks for Model {
    fn selects(&self, op: Opcode, ty: Ty) -> bool {
        match op {
            Sbfx | Ubfx | Bswap => matches!(ty, Ty::S32 | Ty::S64),
            FConstant => matches!(ty, Ty::S16 | Ty::S32 | Ty::S64),
            _ => false,
        }
    }

    fn integer_widths(&self) -> &'static [u32] {
        &[32, 64]
    }

    fn vector_widths(&self) -> &'static [u32] {
        &[64, 128]
    }

    fn folds_into_access(&self, offset: i128, bytes: u32) -> bool {
        let bytes = i128::from(bytes);
        self.index_steps().contains(&offset)
            || offset % bytes == 0 && (0..4096).contains(&(offset / bytes))
    }

    fn index_steps(&self) -> Range<i128> {
        -256..256
    }

    fn is_constant(&self, _: PhysReg) -> bool {
        false
    }

    fn is_prologue(&self, _: &Function, _: Inst) -> bool {
        false
    }
}
