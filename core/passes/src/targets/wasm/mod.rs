//! What the passes know of wasm32, and the pass that only it has.

pub(crate) mod stackifier;

use std::ops::Range;

use mirdiff_mir::targets::wasm::{self, Op};
use mirdiff_mir::{Function, Inst, Opcode, Opcode::*, PhysReg, Ty};

pub(super) struct Model;

impl super::Hooks for Model {
    fn selects(&self, op: Opcode, ty: Ty) -> bool {
        matches!((op, ty), (RotL | FConstant, Ty::S32 | Ty::S64))
    }

    fn integer_widths(&self) -> &'static [u32] {
        &[32, 64]
    }

    fn vector_widths(&self) -> &'static [u32] {
        &[128]
    }

    fn folds_into_access(&self, offset: i128, _: u32) -> bool {
        offset >= 0
    }

    fn index_steps(&self) -> Range<i128> {
        0..0
    }

    fn is_constant(&self, _: PhysReg) -> bool {
        false
    }

    fn is_prologue(&self, function: &Function, inst: Inst) -> bool {
        wasm::op(function, inst) == Some(Op::Argument)
    }
}
