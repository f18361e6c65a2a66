//! Where an instruction's values are: in registers, or on the operand stack.
//!
//! The height of the stack at each instruction is fixed, so the decoder can give each cell a slot.
//! An instruction takes the top cells whatever registers it names, and a register that is not
//! stackified is a local, copied to the stack at the point where LLVM would put its `local.get`.

use cranelift_entity::EntityRef;
use mirdiff_mir::targets::wasm::{self, Fetch, ValType};
use mirdiff_mir::{Function, Inst, Operand, Reg, RegOperand};
use smallvec::SmallVec;

use crate::decode::{Decoded, Decoder};
use crate::generic;
use crate::program::{Place, Slot};

/// What the decoder knows of a wasm32 function beyond its registers.
#[derive(Default)]
pub(crate) struct Frame {
    has_stack: bool,
    /// The fetches of the block that have yet to run, the next one last.
    fetches: Vec<Fetch>,
    stack: Vec<Place>,
    /// For each height, a slot for each width, so that no wide value shows above a narrow one.
    cells: Vec<[Option<Slot>; 3]>,
    locals: Vec<Option<Slot>>,
    pub(super) stack_pointer: Option<Slot>,
    pub(super) sets_stack_pointer: bool,
    pub(super) pages: Option<Slot>,
}

impl Frame {
    pub fn new(function: &Function) -> Self {
        let Some(stack_pointer) = function.context.find_symbol(wasm::STACK_POINTER) else {
            return Self::with_stack(function);
        };
        let sets_stack_pointer = function.all_insts().any(|inst| {
            matches!(function.operands(inst), [Operand::Symbol(global), ..]
                if global.symbol == stack_pointer && wasm::op(function, inst) == Some(wasm::Op::GlobalSet))
        });
        Self { sets_stack_pointer, ..Self::with_stack(function) }
    }

    fn with_stack(function: &Function) -> Self {
        if !function.vregs().any(|reg| function.vreg(reg).stackified) {
            return Self::default();
        }
        let mut fetches = Vec::with_capacity(function.inst_count());
        for &block in function.blocks() {
            wasm::fetches(function, block, |fetch| fetches.push(fetch)).expect("verified");
        }
        let mut ranks = vec![0; function.inst_capacity()];
        function.all_insts().rev().zip(0_u32..).for_each(|(inst, rank)| ranks[inst.index()] = rank);
        fetches.sort_by_key(|fetch| ranks[fetch.before.index()]);
        Self { has_stack: true, fetches, ..Self::default() }
    }

    /// Whether every instruction has to go through this module.
    pub fn has_stack(&self) -> bool {
        self.has_stack
    }
}

impl Decoder<'_> {
    /// The places of the values among `operands`, which are popped if there is a stack.
    pub(super) fn take_inputs(
        &mut self,
        inst: Inst,
        operands: &[Operand],
    ) -> Decoded<SmallVec<[Place; 4]>> {
        if self.wasm.has_stack {
            while let Some(fetch) = self.wasm.fetches.pop_if(|fetch| fetch.before == inst) {
                let local = self.register(fetch.operand)?;
                let cell = self.push(local.bits);
                self.emit(generic::Op::Move { to: cell.slot, from: local.slot });
            }
        }
        let opcode = self.function.opcode(inst);
        let (kinds, mut inputs) = (opcode.desc().uses, SmallVec::new());
        for (index, operand) in operands.iter().enumerate().rev() {
            let is_literal = kinds.get(index) == Some(&mirdiff_mir::OperandKind::ImmOrAddress);
            match *operand {
                Operand::Reg(reg) if reg.is_implicit() => {}
                Operand::Reg(reg) if self.wasm.has_stack && reg.vreg().is_some() => {
                    inputs.push(self.wasm.stack.pop().ok_or("the operand stack is empty")?);
                }
                Operand::Reg(reg) => inputs.push(self.register(reg)?),
                Operand::Stack(_) if !is_literal => {
                    let address = self.address(operand)?;
                    inputs.push(Place::low(self.preset_slot(address.into()), 32));
                }
                _ => {}
            }
        }
        inputs.reverse();
        Ok(inputs)
    }

    /// The places of `results`, of which the stackified ones are pushed.
    pub(super) fn give_results(&mut self, results: &[Operand]) -> Decoded<SmallVec<[Place; 2]>> {
        let function = self.function;
        let places = results.iter().filter_map(Operand::as_reg).map(|result| {
            let stackified = result.vreg().filter(|&reg| function.vreg(reg).stackified);
            match stackified.and_then(|reg| Some((reg, ValType::of_vreg(function, reg)?))) {
                Some((reg, ty)) => {
                    let cell = self.push(ty.bits() as u8);
                    self.program.vreg_slots[reg] = Some(cell.slot);
                    Ok(cell)
                }
                None => self.register(result),
            }
        });
        places.collect()
    }

    pub(super) fn register(&mut self, operand: RegOperand) -> Decoded<Place> {
        let Reg::Virtual(reg) = operand.reg else {
            return Err("a physical register holds a value".into());
        };
        let data = self.function.vreg(reg);
        if data.ty.is_some_and(|ty| ty.is_vector()) {
            return Err("a generic vector is passed directly".into());
        }
        let mut place = self.place(operand);
        if place.slot == Slot::UNDEFINED {
            place.slot = self.undefined_slot(place.bits.into());
        }
        Ok(place)
    }

    fn push(&mut self, bits: u8) -> Place {
        let (height, width) = (self.wasm.stack.len(), usize::from(bits / 64));
        if self.wasm.cells.len() == height {
            self.wasm.cells.push([None; 3]);
        }
        let slot = self.wasm.cells[height][width].unwrap_or_else(|| self.preset_slot(0));
        self.wasm.cells[height][width] = Some(slot);
        *self.wasm.stack.push_mut(Place::low(slot, bits.into()))
    }

    /// The slot of a numbered local. The parameters come first, and the rest start as zero.
    pub(super) fn local(&mut self, number: u32) -> Slot {
        let index = number as usize;
        if self.wasm.locals.len() <= index {
            self.wasm.locals.resize(index + 1, None);
        }
        let slot = match (self.wasm.locals[index], self.function.signature.params.get(index)) {
            (Some(slot), _) => slot,
            (None, Some(ty)) => self.numbered_argument(number, ty.bits(), None),
            (None, None) => self.preset_slot(0),
        };
        *self.wasm.locals[index].insert(slot)
    }
}
