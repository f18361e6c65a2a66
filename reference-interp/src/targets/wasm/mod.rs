//! Selected wasm32 code.
//!
//! A function without stackified registers runs on registers: each instruction reads its inputs
//! when it executes. Any other runs on an operand stack with locals, where an input may be fetched
//! long before its instruction; see [`operands`]. A trap is undefined behaviour, because LLVM moves
//! and deletes the instructions that trap.

mod arithmetic;
mod control;
mod inline_asm;
mod operands;
mod state;

use mirdiff_mir::targets::wasm::{self, ValType};
use mirdiff_mir::{Function, Inst, Opcode, Operand, Traits};
pub(super) use operands::Wasm;

use super::{Lowering, shared};
use crate::generic::Lanes as Values;
use crate::lower::{Decoded, Decoder, NO_SEMANTICS};
use crate::primitives::Place;
use crate::value::mask;

/// One instruction that is being lowered.
struct Step<'a, 'b> {
    wasm: &'b mut Wasm,
    decoder: &'b mut Decoder<'a>,
    inst: Inst,
    results: &'a [Operand],
    /// The operands after the results.
    operands: &'a [Operand],
    inputs: Values,
}

impl Lowering for Wasm {
    fn new(function: &Function) -> Self {
        Self::of(function)
    }

    fn instruction(&mut self, decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
        let (function, opcode) = (decoder.function, decoder.function.opcode(inst));
        shared::check_bundle(function, inst)?;
        // With a stack, any instruction may have inputs on it.
        if !matches!(opcode, Opcode::Wasm(_))
            && (!self.has_stack || opcode.is(Traits::DEBUG) || opcode == Opcode::MemBarrier)
            && let Some(lowered) =
                shared::instruction(decoder, inst, |decoder| self.stack_register(decoder))
        {
            return lowered;
        }
        let (results, operands) = function.operands(inst).split_at(function.def_count(inst));
        let mut step = Step { wasm: self, decoder, inst, results, operands, inputs: Values::new() };
        if opcode == Opcode::InlineAsm {
            return step.inline_asm();
        }
        step.take_inputs()?;
        match opcode {
            Opcode::Wasm(opcode) => step.wasm(opcode.op(), opcode.ty()),
            Opcode::Copy => step.copy(),
            Opcode::ImplicitDef => {
                let bits = step.result_bits(0)?;
                let value = step.decoder.code.undefined(bits);
                step.give(0, value)
            }
            _ if opcode.is(Traits::MARKER) => Ok(()),
            _ => Err(NO_SEMANTICS.into()),
        }
    }
}

impl Step<'_, '_> {
    fn wasm(&mut self, op: wasm::Op, ty: ValType) -> Decoded {
        use wasm::Op::*;
        let value = match op {
            Drop | Nop | Block | Loop | EndBlock | EndLoop => return Ok(()),
            Copy | Tee => return self.copy(),
            Argument => {
                let generic_ty =
                    self.results[0].as_vreg().and_then(|reg| self.decoder.function.vreg(reg).ty);
                let argument = self.decoder.numbered_argument(self.imm(0), ty.bits(), generic_ty);
                self.decoder.code.extract(argument)
            }
            Const => self.constant(ty, 0)?,
            VectorConst(lanes) => {
                let mut bits = 0;
                for lane in 0..lanes.count() {
                    bits |= (self.literal(lane as usize)? & mask(lanes.lane_bits()))
                        << (lane * lanes.lane_bits());
                }
                self.decoder.code.constant(ty.bits(), bits)
            }
            LocalGet => {
                let local = self.local(self.imm(0));
                self.decoder.code.extract(local.field(0, local.bits().min(ty.bits())))
            }
            LocalSet | LocalTee => {
                let (local, value) = (self.local(self.imm(0)), self.inputs[0]);
                self.set(local, value);
                return self.copy();
            }
            GlobalGet
            | GlobalSet
            | Load { .. }
            | Store { .. }
            | MemoryCopy
            | MemoryFill
            | MemorySize
            | MemoryGrow => {
                return self.state(op, ty);
            }
            Br | BrIf | BrUnless | BrTable | Unreachable | Return | Call | CallIndirect
            | CallParams | CallResults | EndFunction => {
                return self.control(op);
            }
            Wide(op) => return self.wide(op),
            _ => self.arithmetic(op, ty)?,
        };
        self.give(0, value)
    }

    /// An operand that the verifier has found to be a small number.
    fn imm(&self, index: usize) -> u32 {
        self.operands[index].as_imm().expect("verified") as u32
    }

    /// The bits of a number or an address.
    fn literal(&mut self, index: usize) -> Decoded<u128> {
        Ok(match &self.operands[index] {
            Operand::Imm(value) => *value as u128,
            Operand::Float(value) => value.unsigned(),
            address => self.decoder.address(address)?.into(),
        })
    }

    fn constant(&mut self, ty: ValType, index: usize) -> Decoded<Place> {
        let bits = self.literal(index)?;
        Ok(self.decoder.code.constant(ty.bits(), bits))
    }

    /// Gives the input to every result.
    fn copy(&mut self) -> Decoded {
        for index in 0..self.results.len() {
            self.decoder.code.keep_result();
            self.give(index, self.inputs[0])?;
        }
        Ok(())
    }
}
