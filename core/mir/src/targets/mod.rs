//! The targets: their registers, their own opcodes and their calling conventions.

pub mod aarch64;
mod classes;
mod lanes;
mod registers;
pub mod wasm;
pub mod x86;

use std::sync::OnceLock;

pub use lanes::LaneMask;
pub use registers::{
    ClassDesc, MaskDesc, PhysReg, PhysRegDesc, RegClass, RegMask, RegisterFile, SubReg, SubRegDesc,
};
use rustc_hash::FxHashMap;

use crate::{Function, Inst, Opcode, Operand, StackKind, Traits, Ty, named_enum};

named_enum! {
    pub enum Target {
        X86_64 = "x86-64",
        Wasm32 = "wasm32",
        AArch64 = "aarch64",
    }
}

impl Target {
    #[inline]
    pub fn registers(self) -> &'static RegisterFile {
        match self {
            Self::X86_64 => &x86::REGISTERS,
            Self::Wasm32 => &wasm::REGISTERS,
            Self::AArch64 => &aarch64::REGISTERS,
        }
    }

    pub const fn pointer_bits(self) -> u32 {
        match self {
            Self::X86_64 | Self::AArch64 => 64,
            Self::Wasm32 => 32,
        }
    }

    pub const fn pointer_ty(self) -> Ty {
        Ty::pointer(self.pointer_bits())
    }

    /// The scalar type of pointer offsets and lane indexes.
    pub const fn index_ty(self) -> Ty {
        Ty::scalar(self.pointer_bits())
    }

    /// Whether the back end replaces virtual registers by physical ones.
    pub const fn allocates_registers(self) -> bool {
        !matches!(self, Self::Wasm32)
    }

    /// The triple to give `llc`.
    pub const fn triple(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64-unknown-linux-gnu",
            Self::Wasm32 => "wasm32-unknown-unknown",
            Self::AArch64 => "aarch64-unknown-linux-gnu",
        }
    }

    /// The triple of the target's big-endian form, if it has one.
    pub const fn big_endian_triple(self) -> Option<&'static str> {
        match self {
            Self::X86_64 | Self::Wasm32 => None,
            Self::AArch64 => Some("aarch64_be-unknown-linux-gnu"),
        }
    }

    /// The jump of selected code, whose one explicit operand is a block. A target whose selected
    /// code has no model has none.
    pub fn jump(self) -> Option<Opcode> {
        match self {
            Self::X86_64 => Some(x86::Opcode::JMP.into()),
            Self::Wasm32 => self.find_opcode("BR"),
            Self::AArch64 => None,
        }
    }

    pub fn from_triple(triple: &str) -> Option<Self> {
        match triple.split('-').next()? {
            "x86_64" | "amd64" => Some(Self::X86_64),
            "wasm32" => Some(Self::Wasm32),
            "aarch64" | "aarch64_be" | "arm64" => Some(Self::AArch64),
            _ => None,
        }
    }

    /// The opcodes that only this target has.
    pub fn own_opcodes(self) -> Vec<Opcode> {
        match self {
            Self::X86_64 => x86::Opcode::all().map(Opcode::X86).collect(),
            Self::Wasm32 => wasm::Opcode::all().map(Opcode::Wasm).collect(),
            Self::AArch64 => aarch64::Opcode::all().map(Opcode::AArch64).collect(),
        }
    }

    pub fn find_opcode(self, name: &str) -> Option<Opcode> {
        static BY_NAME: [OnceLock<FxHashMap<&str, Opcode>>; Target::ALL.len()] =
            [const { OnceLock::new() }; _];
        let index = || Opcode::all(self).map(|opcode| (opcode.name(), opcode)).collect();
        BY_NAME[self as usize].get_or_init(index).get(name).copied()
    }
}

impl Opcode {
    /// The name of the operation, whatever its width or form: `ADD` for `G_ADD` and for `ADD32ri`.
    pub fn family(self) -> &'static str {
        let name = self.name();
        if let Some(generic) = name.strip_prefix("G_") {
            return generic;
        }
        match self {
            // Each is the other with its inputs exchanged.
            Self::X86(opcode) if matches!(opcode.info().op, x86::Op::Shld | x86::Op::Shrd) => {
                "double shift"
            }
            Self::Wasm(_) => {
                let types = ["_I32", "_I64", "_F32", "_F64", "_V128"];
                &name[..types.iter().filter_map(|ty| name.find(ty)).min().unwrap_or(name.len())]
            }
            _ => {
                name.split(|c: char| c.is_ascii_digit() || c.is_lowercase()).next().unwrap_or(name)
            }
        }
    }
}

impl Function {
    /// Whether `inst` only carries a value from one register, local or spill slot to another.
    pub fn is_move(&self, inst: Inst) -> bool {
        match self.opcode(inst) {
            Opcode::Copy | Opcode::Kill | Opcode::ImplicitDef => true,
            Opcode::Wasm(opcode) => {
                use wasm::Op::*;
                matches!(opcode.op(), Argument | Copy | Tee | Drop | LocalGet | LocalSet | LocalTee)
            }
            Opcode::X86(opcode) => {
                let info = opcode.info();
                let (x86::Op::Move, Some(to), [from]) = (info.op, info.result, &info.inputs[..])
                else {
                    return false;
                };
                let is_home = |place| match place {
                    x86::Place::Reg(_) => true,
                    x86::Place::Memory(base) => match self.operands(inst)[usize::from(base)] {
                        Operand::Stack(slot) => self.frame.stack[slot].kind == StackKind::Spill,
                        _ => false,
                    },
                    _ => false,
                };
                to.bits == from.bits && is_home(to.place) && is_home(from.place)
            }
            opcode => opcode.is(Traits::PHI),
        }
    }
}
