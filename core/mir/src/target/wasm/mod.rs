//! The wasm32 model.

use std::sync::LazyLock;

use super::{ClassDesc, PhysReg, RegClass, RegisterFile};
use crate::{Desc, OperandKind::*, Traits};

pub const ARGUMENTS: PhysReg = PhysReg(0);
pub const VALUE_STACK: PhysReg = PhysReg(1);
pub const SP32: PhysReg = PhysReg(2);
pub const SP64: PhysReg = PhysReg(3);
pub const I32: RegClass = RegClass(0);
pub const I64: RegClass = RegClass(1);

pub(super) static REGISTERS: LazyLock<RegisterFile> = LazyLock::new(|| {
    let mut file = RegisterFile::default();
    for name in ["arguments", "value_stack", "sp32", "sp64"] {
        file.add_root(name, 0, true);
    }
    for (name, bits) in [("i32", 32), ("i64", 64), ("f32", 32), ("f64", 64), ("v128", 128)] {
        file.classes.push(ClassDesc { name, bits, members: Vec::new() });
    }
    file
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Opcode {
    ArgumentI32,
    ArgumentI64,
    Call,
    Return,
}

impl Opcode {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::ArgumentI32, Self::ArgumentI64, Self::Call, Self::Return].into_iter()
    }

    pub fn desc(self) -> &'static Desc {
        const fn argument(name: &'static str) -> Desc {
            Desc { uses: &[Imm], implicit_uses: &[ARGUMENTS], ..Desc::new(name) }
        }
        const fn variadic(name: &'static str, traits: Traits) -> Desc {
            Desc { more_uses: &[AnyReg], implicit_defs: &[ARGUMENTS], traits, ..Desc::new(name) }
        }
        match self {
            Self::ArgumentI32 => {
                const { &Desc { defs: &[Class(I32)], ..argument("ARGUMENT_i32") } }
            }
            Self::ArgumentI64 => {
                const { &Desc { defs: &[Class(I64)], ..argument("ARGUMENT_i64") } }
            }
            Self::Call => {
                const {
                    let (more_defs, uses, implicit_uses) = (Some(AnyReg), &[Symbol], &[SP32, SP64]);
                    &Desc { more_defs, uses, implicit_uses, ..variadic("CALL", Traits::CALL) }
                }
            }
            Self::Return => const { &variadic("RETURN", Traits::RETURNS) },
        }
    }
}
