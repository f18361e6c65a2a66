//! The wasm32 model.
//!
//! An [`Opcode`] is an [`Op`] at a [`ValType`]. There are no registers to allocate: a virtual
//! register becomes a local, unless it is *stackified* and travels on the operand stack.

mod asm;
mod ops;
mod signature;
mod stack;
mod table;

use std::sync::LazyLock;

pub use asm::{AsmEffects, asm_operands};
pub use ops::{
    Conversion, FloatBinary, FloatUnary, IntBinary, IntUnary, Lanes, Op, ValType, WideOp,
};
pub use signature::Signature;
pub use stack::{Fetch, StackError, fetches, stack_inputs, stackify_all};
pub use table::Opcode;

use super::{ClassDesc, PhysReg, RegClass, RegisterFile};
use crate::{Function, Inst, Operand, Position, RegFlags, RegOperand};

/// Holds no value. `ARGUMENT_*` reads it and the rest write it, which keeps arguments first.
pub const ARGUMENTS: PhysReg = PhysReg(0);
/// Holds no value. Every member of an expression tree reads and writes it.
pub const VALUE_STACK: PhysReg = PhysReg(1);
pub const SP32: PhysReg = PhysReg(2);
pub const SP64: PhysReg = PhysReg(3);
pub const I32: RegClass = ValType::I32.class();
pub const I64: RegClass = ValType::I64.class();

/// Wasm engines share this limit.
pub const MAX_LOCALS: i64 = 50_000;

/// The global that holds the address of the stack in linear memory.
pub const STACK_POINTER: &str = "&__stack_pointer";

pub(super) static REGISTERS: LazyLock<RegisterFile> = LazyLock::new(|| {
    let mut file = RegisterFile::default();
    for name in ["arguments", "value_stack", "sp32", "sp64"] {
        file.add_root(name, 0, true);
    }
    for ty in ValType::ALL {
        file.classes.push(ClassDesc { name: ty.name(), bits: ty.bits(), members: Vec::new() });
    }
    file
});

/// What `inst` does, if it is a Wasm instruction.
#[inline]
pub fn op(function: &Function, inst: Inst) -> Option<Op> {
    if let crate::Opcode::Wasm(opcode) = function.opcode(inst) { Some(opcode.op()) } else { None }
}

/// Inserts an instruction, and gives it the implicit operands that its opcode demands.
pub fn insert(function: &mut Function, at: Position, opcode: Opcode, explicit: &[Operand]) -> Inst {
    let desc = opcode.desc();
    let dead = RegFlags::DEF | RegFlags::IMPLICIT | RegFlags::DEAD;
    let mut operands = smallvec::SmallVec::<[Operand; 12]>::from_slice(explicit);
    operands.extend(desc.implicit_defs.iter().map(|&reg| Operand::Reg(RegOperand::new(reg, dead))));
    operands.extend(desc.implicit_uses.iter().copied().map(Operand::implicit_read));
    function.insert(at, crate::Opcode::Wasm(opcode), &operands)
}

/// The opcode and inputs that make the constant `bits` of type `ty`.
pub fn constant(ty: ValType, bits: u128) -> (Opcode, smallvec::SmallVec<[Operand; 2]>) {
    let lanes = Lanes::I64x2;
    match ty {
        ValType::V128 => {
            let halves = [bits, bits >> 64].map(|half| lanes.lane_ty().literal(half));
            (Opcode::new(Op::VectorConst(lanes), ty), halves.into())
        }
        _ => (Opcode::new(Op::Const, ty), smallvec::smallvec![ty.literal(bits)]),
    }
}
