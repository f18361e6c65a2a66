//! The wasm32 model.
//!
//! An [`Opcode`] is an [`Op`] at a [`ValType`]. There are no registers to allocate: a virtual
//! register becomes a local, unless it is *stackified* and travels on the operand stack.

mod asm;
mod opcode;
mod ops;
mod registers;
mod signature;
mod stack;
mod structure;
mod table;
mod text;
mod verify;

pub use asm::{AsmEffects, asm_operands};
pub use opcode::Opcode;
pub use ops::{
    Conversion, FloatBinary, FloatUnary, IntBinary, IntUnary, Lanes, Op, ValType, WideOp,
};
pub use registers::*;
pub use signature::Signature;
pub use stack::{Fetch, StackError, fetches, stack_inputs, stackify_all};
pub use structure::{Targets, is_structured, structured_targets};

use super::{RegisterFile, hooks::Hooks};
use crate::{Function, Inst, Operand, Position, RegFlags, RegOperand};

/// Wasm engines share this limit.
pub const MAX_LOCALS: i64 = 50_000;

/// The global that holds the address of the stack in linear memory.
pub const STACK_POINTER: &str = "&__stack_pointer";

pub(crate) struct Model;

impl Hooks for Model {
    const TRIPLE: &str = "wasm32-unknown-unknown";
    const BIG_ENDIAN_TRIPLE: Option<&str> = None;
    const ARCHITECTURES: &[&str] = &["wasm32"];
    const POINTER_BITS: u32 = 32;
    const ALLOCATES_REGISTERS: bool = false;
    const JUMP: Option<&str> = Some("BR");

    #[inline]
    fn registers() -> &'static RegisterFile {
        &REGISTERS
    }

    fn own_opcodes() -> Vec<crate::Opcode> {
        Opcode::all().map(Into::into).collect()
    }
}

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
