//! The targets. Each has a folder, which the rest of the crate reaches through the traits in
//! `hooks.rs`. This is the one file that lists them.

pub mod aarch64;
mod classes;
mod constants;
pub(crate) mod hooks;
mod lanes;
mod registers;
pub mod wasm;
pub mod x86;

use std::sync::OnceLock;

pub use lanes::LaneMask;
pub use registers::{
    ClassDesc, MaskDesc, PhysReg, PhysRegDesc, RegBank, RegClass, RegMask, RegisterFile, SubReg,
    SubRegDesc,
};
use rustc_hash::FxHashMap;
pub(crate) use wasm::Signature;

use crate::{Opcode, Ty, named_enum};

named_enum! {
    pub enum Target {
        X86_64 = "x86-64",
        Wasm32 = "wasm32",
        AArch64 = "aarch64",
    }
}

/// Uses a target's hook, as in `hook!(target, TextHooks::finish(reader))`. The call is direct.
macro_rules! hook {
    ($target:expr, $hooks:ident::$($call:tt)*) => {{
        use $crate::targets::{Target, aarch64, hooks, wasm, x86};
        match $target {
            Target::X86_64 => <x86::Model as hooks::$hooks>::$($call)*,
            Target::Wasm32 => <wasm::Model as hooks::$hooks>::$($call)*,
            Target::AArch64 => <aarch64::Model as hooks::$hooks>::$($call)*,
        }
    }};
}

/// Tells the macro that defines [`Opcode`] of the variant and the module of each target.
macro_rules! with_own_opcodes {
    ($define:ident! { $($shared:tt)* }) => {
        $define! { own { X86(x86), Wasm(wasm), AArch64(aarch64), } $($shared)* }
    };
}

pub(crate) use {hook, with_own_opcodes};

impl Target {
    #[inline]
    pub fn registers(self) -> &'static RegisterFile {
        hook!(self, Hooks::registers())
    }

    pub const fn pointer_bits(self) -> u32 {
        hook!(self, Hooks::POINTER_BITS)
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
        hook!(self, Hooks::ALLOCATES_REGISTERS)
    }

    /// The triple to give `llc`.
    pub const fn triple(self) -> &'static str {
        hook!(self, Hooks::TRIPLE)
    }

    /// The triple of the target's big-endian form, if it has one.
    pub const fn big_endian_triple(self) -> Option<&'static str> {
        hook!(self, Hooks::BIG_ENDIAN_TRIPLE)
    }

    /// The jump of selected code, whose one explicit operand is a block. A target whose selected
    /// code has no model has none.
    pub fn jump(self) -> Option<Opcode> {
        self.find_opcode(hook!(self, Hooks::JUMP)?)
    }

    pub fn from_triple(triple: &str) -> Option<Self> {
        let first = triple.split('-').next()?;
        Self::ALL.iter().copied().find(|&own| hook!(own, Hooks::ARCHITECTURES).contains(&first))
    }

    /// The opcodes that only this target has.
    pub fn own_opcodes(self) -> Vec<Opcode> {
        hook!(self, Hooks::own_opcodes())
    }

    pub fn find_opcode(self, name: &str) -> Option<Opcode> {
        static BY_NAME: [OnceLock<FxHashMap<&str, Opcode>>; Target::ALL.len()] =
            [const { OnceLock::new() }; _];
        let index = || Opcode::all(self).map(|opcode| (opcode.name(), opcode)).collect();
        BY_NAME[self as usize].get_or_init(index).get(name).copied()
    }
}
