//! Selected wasm32 code.
//!
//! A function without stackified registers runs on registers: each instruction reads its inputs
//! when it executes. Any other runs on an operand stack with locals, where an input may be fetched
//! long before its instruction; see [`operands`]. Either way an instruction then becomes a few
//! generic operations, with whatever it takes to give them Wasm's meaning. A trap is undefined
//! behaviour, because LLVM moves and deletes the instructions that trap.

mod arithmetic;
mod control;
mod operands;
mod state;

use mirdiff_mir::targets::wasm::{self, ValType};
use mirdiff_mir::{Inst, Int, Opcode, Operand};
pub(crate) use operands::Frame;
use smallvec::SmallVec;
pub(crate) use state::Op;

use crate::decode::{Decoded, Decoder};
use crate::generic;
use crate::program::{Place, Slot};

/// One instruction, with the places of its values. The slot of each is zero above its width.
struct Step<'a, 'b> {
    decoder: &'b mut Decoder<'a>,
    inst: Inst,
    /// The operands after the results.
    operands: &'a [Operand],
    inputs: SmallVec<[Place; 4]>,
    results: SmallVec<[Place; 2]>,
}

pub(crate) fn decode(decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
    let function = decoder.function;
    let (results, operands) = function.operands(inst).split_at(function.def_count(inst));
    if function.opcode(inst) == Opcode::InlineAsm {
        return control::inline_asm(decoder, inst);
    }
    let inputs = decoder.take_inputs(inst, operands)?;
    let results = decoder.give_results(results)?;
    let mut step = Step { decoder, inst, operands, inputs, results };
    match function.opcode(inst) {
        Opcode::Wasm(opcode) => step.wasm(opcode.op(), opcode.ty())?,
        Opcode::Copy => step.copy(),
        Opcode::ImplicitDef => {
            let Place { slot, bits, .. } = step.results[0];
            step.decoder.emit(generic::Op::Undefined { to: slot, bits });
        }
        opcode if opcode.is(mirdiff_mir::Traits::MARKER) => {}
        _ => return Err("the opcode has no semantics".into()),
    }
    Ok(())
}

impl Step<'_, '_> {
    fn wasm(&mut self, op: wasm::Op, ty: ValType) -> Decoded {
        use wasm::Op::*;
        match op {
            Drop | Nop => {}
            Copy | Tee => self.copy(),
            Argument => {
                let function = self.decoder.function;
                let def = function.operands(self.inst)[0].as_vreg();
                let generic_ty = def.and_then(|reg| function.vreg(reg).ty);
                let from = self.decoder.numbered_argument(self.imm(0), ty.bits(), generic_ty);
                self.move_to(self.result(), from);
            }
            Const => {
                let bits = self.literal(0)?;
                self.set_result(ty, bits);
            }
            VectorConst(lanes) => {
                let mut bits = 0;
                for lane in 0..lanes.count() {
                    let value = Int::new(lanes.lane_bits(), self.literal(lane as usize)?);
                    bits |= value.unsigned() << (lane * lanes.lane_bits());
                }
                self.set_result(ty, bits);
            }
            LocalGet => {
                let local = self.decoder.local(self.imm(0));
                let from = Place::low(local, ty.bits());
                self.decoder.emit(generic::Op::Extract { to: self.result(), from });
            }
            LocalSet | LocalTee => {
                let local = self.decoder.local(self.imm(0));
                self.move_to(local, self.input(0));
                self.copy();
            }
            GlobalGet
            | GlobalSet
            | Load { .. }
            | Store { .. }
            | MemoryCopy
            | MemoryFill
            | MemorySize
            | MemoryGrow => self.state(op, ty)?,
            Br | BrIf | BrUnless | BrTable | Unreachable | Return | Call | CallIndirect => {
                self.control(op)?
            }
            _ => self.arithmetic(op, ty),
        }
        Ok(())
    }

    fn input(&self, index: usize) -> Slot {
        self.inputs[index].slot
    }

    fn result(&self) -> Slot {
        self.results[0].slot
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

    fn set_result(&mut self, ty: ValType, bits: u128) {
        let value = Int::new(ty.bits(), bits);
        self.decoder.emit(generic::Op::Constant { to: self.result(), value });
    }

    fn move_to(&mut self, to: Slot, from: Slot) {
        if to != from {
            self.decoder.emit(generic::Op::Move { to, from });
        }
    }

    /// Gives the input to every result.
    fn copy(&mut self) {
        for index in 0..self.results.len() {
            self.move_to(self.results[index].slot, self.input(0));
        }
    }
}
