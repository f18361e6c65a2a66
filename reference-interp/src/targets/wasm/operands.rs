//! Where an instruction's values are: in registers, or on the operand stack.
//!
//! The height of the stack at each instruction is fixed, so the stack exists only while code is lowered.
//! An instruction takes the top values whatever registers it names. A register that is not stackified is
//! a local, copied to the stack at the point where LLVM would put its `local.get`.

use std::ops::Range;

use cranelift_entity::EntityRef;
use mirdiff_mir::targets::wasm::{self, Fetch, ValType};
use mirdiff_mir::{Function, Operand, OperandKind, Reg, RegOperand};

use super::Step;
use crate::calls::Callee;
use crate::layout::STACK_POINTER;
use crate::lower::{Decoded, Decoder};
use crate::primitives::Place;
use crate::primitives::integer::Sign;

/// What is known of a wasm32 function beyond its registers.
#[derive(Default)]
pub(crate) struct Wasm {
    pub(super) has_stack: bool,
    /// The fetches that have yet to run, the next one last.
    fetches: Vec<Fetch>,
    /// No instruction overwrites a value on it.
    stack: Vec<Place>,
    locals: Vec<Option<Place>>,
    pub(super) stack_pointer: Option<Place>,
    /// `$sp32`, which stands for the stack pointer until the prologue sets it from the global.
    stack_register: Option<Place>,
    frame_register: Option<Place>,
    /// Where the branches of structured code go.
    pub(super) targets: Option<wasm::Targets>,
    /// From a `CALL_PARAMS`, for the next instruction: the callee and the arguments.
    pub(super) pending_call: Option<(Callee, Range<u32>)>,
    pub(super) sets_stack_pointer: bool,
    pub(super) pages: Option<Place>,
}

impl Wasm {
    pub(super) fn of(function: &Function) -> Self {
        let mut wasm = Self::default();
        if let Some(stack_pointer) = function.context.find_symbol(wasm::STACK_POINTER) {
            wasm.sets_stack_pointer = function.all_insts().any(|inst| {
                matches!(function.operands(inst), [Operand::Symbol(global), ..]
                    if global.symbol == stack_pointer && wasm::op(function, inst) == Some(wasm::Op::GlobalSet))
            });
        }
        if wasm::is_structured(function) {
            wasm.targets = Some(wasm::structured_targets(function).expect("verified"));
        }
        wasm.has_stack = function.vregs().any(|reg| function.vreg(reg).stackified);
        if wasm.has_stack {
            for &block in function.blocks() {
                wasm::fetches(function, block, |fetch| wasm.fetches.push(fetch)).expect("verified");
            }
            let mut ranks = vec![0; function.inst_capacity()];
            function
                .all_insts()
                .rev()
                .zip(0_u32..)
                .for_each(|(inst, rank)| ranks[inst.index()] = rank);
            wasm.fetches.sort_by_key(|fetch| ranks[fetch.before.index()]);
        }
        wasm
    }

    pub(super) fn stack_register(&mut self, decoder: &mut Decoder<'_>) -> Place {
        *self.stack_register.get_or_insert_with(|| decoder.code.variable(32, STACK_POINTER.into()))
    }
}

impl Step<'_, '_> {
    /// Finds the places of the values among the operands, which are popped if there is a stack.
    pub(super) fn take_inputs(&mut self) -> Decoded {
        while let Some(fetch) = self.wasm.fetches.pop_if(|fetch| fetch.before == self.inst) {
            let local = self.register(fetch.operand)?;
            self.wasm.stack.push(self.decoder.code.extract(local));
            self.decoder.code.keep_result();
        }
        let kinds = self.decoder.function.opcode(self.inst).desc().uses;
        for (index, operand) in self.operands.iter().enumerate().rev() {
            let input = match *operand {
                Operand::Reg(reg) if reg.is_implicit() => continue,
                Operand::Reg(reg) if self.wasm.has_stack && reg.vreg().is_some() => {
                    self.wasm.stack.pop().ok_or("the operand stack is empty")?
                }
                Operand::Reg(reg) => self.register(reg)?,
                Operand::Stack(_) if kinds.get(index) != Some(&OperandKind::ImmOrAddress) => {
                    let address = self.decoder.address(operand)?;
                    self.decoder.code.constant(32, address.into())
                }
                _ => continue,
            };
            self.inputs.push(input);
        }
        self.inputs.reverse();
        Ok(())
    }

    /// Input `index` in `bits`. It has others only if a wrong pass has left the stack in disorder.
    pub(super) fn input(&mut self, index: usize, bits: u32) -> Place {
        self.decoder.code.resize(Sign::Unsigned, self.inputs[index], bits)
    }

    pub(super) fn result_bits(&mut self, index: usize) -> Decoded<u32> {
        let result = self.results[index].as_reg().expect("verified");
        match result.vreg().and_then(|reg| ValType::of_vreg(self.decoder.function, reg)) {
            Some(ty) => Ok(ty.bits()),
            None => Ok(self.register(result)?.bits()),
        }
    }

    /// Makes `value` the result at `index`, and pushes it if that is stackified.
    pub(super) fn give(&mut self, index: usize, value: Place) -> Decoded {
        let result = self.results[index].as_reg().expect("verified");
        match result.vreg() {
            Some(reg) if self.decoder.function.vreg(reg).stackified => {
                let bits = self.result_bits(index)?;
                let value = self.decoder.code.resize(Sign::Unsigned, value, bits);
                self.wasm.stack.push(value);
                self.decoder.define(reg, &[value]);
            }
            _ => {
                let register = self.register(result)?;
                self.decoder
                    .code
                    .assign(register, value.field(0, value.bits().min(register.bits())));
            }
        }
        Ok(())
    }

    /// Overwrites a local. One that is wider than its values keeps zeros above them.
    pub(super) fn set(&mut self, variable: Place, value: Place) {
        let bits = variable.bits().min(value.bits());
        self.decoder.code.assign(variable.field(0, bits), value.field(0, bits));
    }

    pub(super) fn register(&mut self, operand: RegOperand) -> Decoded<Place> {
        let reg = match operand.reg {
            Reg::Virtual(reg) => reg,
            Reg::Physical(wasm::SP32) => return Ok(self.wasm.stack_register(self.decoder)),
            Reg::Physical(wasm::FP32) => {
                let code = &mut self.decoder.code;
                return Ok(*self
                    .wasm
                    .frame_register
                    .get_or_insert_with(|| code.undefined_variable(32)));
            }
            _ => return Err("a physical register holds a value".into()),
        };
        if self.decoder.function.vreg(reg).ty.is_some_and(|ty| ty.is_vector()) {
            return Err("a generic vector is passed directly".into());
        }
        Ok(self.decoder.place(operand))
    }

    /// A numbered local. The parameters come first, and the rest start as zero.
    pub(super) fn local(&mut self, number: u32) -> Place {
        let index = number as usize;
        if self.wasm.locals.len() <= index {
            self.wasm.locals.resize(index + 1, None);
        }
        let decoder = &mut self.decoder;
        *self.wasm.locals[index].get_or_insert_with(|| {
            match decoder.function.signature.params.get(index) {
                Some(ty) => decoder.numbered_argument(number, ty.bits(), None),
                None => decoder.code.variable(128, 0),
            }
        })
    }
}
