//! The registers of wasm32. The physical ones only keep instructions in order, but for `$sp32` and
//! `$fp32`, which hold addresses in the stack until a pass replaces them.

use std::sync::LazyLock;

use super::ValType;
use crate::targets::{ClassDesc, constants::row};
use crate::{PhysReg, RegClass, RegisterFile};

/// Each with its width.
const ROOTS: &[(&str, u32)] =
    &[("arguments", 0), ("value_stack", 0), ("sp32", 0), ("sp64", 0), ("fp32", 0)];
/// `ARGUMENT_*` reads it and the rest write it, which keeps arguments first.
pub const ARGUMENTS: PhysReg = PhysReg(row(ROOTS, "arguments") as u16);
/// Every member of an expression tree reads and writes it.
pub const VALUE_STACK: PhysReg = PhysReg(row(ROOTS, "value_stack") as u16);
pub const SP32: PhysReg = PhysReg(row(ROOTS, "sp32") as u16);
pub const FP32: PhysReg = PhysReg(row(ROOTS, "fp32") as u16);
pub const SP64: PhysReg = PhysReg(row(ROOTS, "sp64") as u16);
pub const I32: RegClass = ValType::I32.class();
pub const I64: RegClass = ValType::I64.class();

pub(super) static REGISTERS: LazyLock<RegisterFile> = LazyLock::new(|| {
    let mut file = RegisterFile::default();
    for &(name, bits) in ROOTS {
        file.add_root(name, bits, true);
    }
    for ty in ValType::ALL {
        let class = ClassDesc { name: ty.name(), bits: ty.bits(), members: Vec::new() };
        debug_assert_eq!(file.classes.next_key(), ty.class());
        file.classes.push(class);
    }
    file
});
