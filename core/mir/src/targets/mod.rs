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

use crate::{Opcode, Ty, named_enum};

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
