//! An opcode of wasm32, which is an index into the table.

use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::table::{self, Row};
use super::{Op, ValType};
use crate::targets::{constants::opcode_constants, hooks::OpcodeHooks};
use crate::{Desc, Function, Operand};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode(u16);

opcode_constants! {
    ARGUMENT_I32 = "ARGUMENT_i32",
    ARGUMENT_I64 = "ARGUMENT_i64",
    CALL = "CALL",
    RETURN = "RETURN",
    FALLTHROUGH_RETURN = "FALLTHROUGH_RETURN",
}

static TABLE: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let mut rows = table::build();
    put_constants_first(&mut rows, |row| row.desc.name);
    rows
});

impl Opcode {
    /// The opcode for `op` on `ty`, which must exist. Untyped operations are listed under `i32`.
    pub fn new(op: Op, ty: ValType) -> Self {
        // Of two names for one operation, the first wins.
        static BY_OP: LazyLock<FxHashMap<(Op, ValType), Opcode>> =
            LazyLock::new(|| Opcode::all().rev().map(|own| ((own.op(), own.ty()), own)).collect());
        BY_OP[&(op, ty)]
    }

    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (0..TABLE.len() as u16).map(Self)
    }

    #[inline]
    fn row(self) -> &'static Row {
        &TABLE[usize::from(self.0)]
    }

    #[inline]
    pub fn desc(self) -> &'static Desc {
        &self.row().desc
    }

    #[inline]
    pub fn op(self) -> Op {
        self.row().op
    }

    /// The type of what is compared, stored or set; for the rest, that of the result.
    #[inline]
    pub fn ty(self) -> ValType {
        self.row().ty
    }

    /// Whether it exists only before the end of selection, or only in structured code.
    pub fn needs_context(self) -> bool {
        use Op::*;
        matches!(
            self.op(),
            CallParams
                | CallResults
                | GuardedTrunc { .. }
                | Block
                | Loop
                | EndBlock
                | EndLoop
                | EndFunction
        )
    }

    /// Whether this release of LLVM, from 13 on, knows the opcode by the name in [`Self::desc`].
    pub fn is_in_release(self, release: u32) -> bool {
        match self.op() {
            Op::MemorySize | Op::MemoryGrow => release == 22,
            Op::MemoryCopy | Op::MemoryFill | Op::Wide(_) => release >= 22,
            _ => true,
        }
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.desc().name)
    }
}

impl OpcodeHooks for Opcode {
    fn family(&self) -> &'static str {
        let (name, types) = (self.desc().name, ["_I32", "_I64", "_F32", "_F64", "_V128"]);
        &name[..types.iter().filter_map(|ty| name.find(ty)).min().unwrap_or(name.len())]
    }

    fn is_move(&self, _: &Function, _: &[Operand]) -> bool {
        use Op::*;
        matches!(self.op(), Argument | Copy | Tee | Drop | LocalGet | LocalSet | LocalTee)
    }

    fn mirrored(&self, _: &[Operand]) -> Option<(crate::Opcode, i64)> {
        None
    }

    fn without_side_defs(&self) -> Option<(crate::Opcode, Operand)> {
        None
    }
}
