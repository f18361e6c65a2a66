//! Loads, stores, bulk operations and globals.

use mirdiff_mir::targets::wasm::{Op, Opcode, ValType};
use mirdiff_mir::{AccessFlags, Inst, MemOperand, Operand, Symbol, Ty, VReg};
use smallvec::SmallVec;

use super::catalogue::{at_i32, families};
use super::variables::MAX_INDEX;
use super::{Builder, Kind};
use crate::Choose;
use crate::builder::symbol_at;
use crate::world::World;

/// The alignment hint, which has no meaning, and the number of a memory, a type or a table.
pub(super) const ZERO: Operand = Operand::Imm(0);

impl Builder<'_> {
    /// Mostly the same one, so that accesses alias.
    pub fn buffer(&mut self) -> Symbol {
        let [usual, other] = self.world.buffers;
        if self.source.one_in(6) { other } else { usual }
    }

    /// The offset and address of an access of up to 16 bytes, in a buffer or else in `symbol`.
    fn address(&mut self, symbol: Option<Symbol>) -> [Operand; 2] {
        let offset = self.source.pick(&[0, 0, 0, 0, 4, 2, World::BUFFER_BYTES - MAX_INDEX - 16]);
        if symbol.is_none() && self.source.one_in(2) {
            return [Operand::Imm(offset.into()), self.input(Kind::Pointer)];
        }
        [symbol_at(symbol.unwrap_or_else(|| self.buffer()), offset.into()), self.input(Kind::Index)]
    }

    /// Gives an access its memory operand. One without any counts as volatile to a pass.
    fn describe(&mut self, inst: Inst, opcode: Opcode, mut flags: AccessFlags) {
        let (Op::Load { bytes, .. } | Op::Store { bytes }) = opcode.op() else { return };
        let is_volatile = self.source.below(8) < self.swarm.volatile;
        flags.set(AccessFlags::VOLATILE, is_volatile);
        if !self.source.one_in(16) {
            let mem = MemOperand::new(flags, Ty::scalar(8 * u32::from(bytes)), 1);
            self.function.set_mem_operands(inst, &[mem]);
        }
    }

    /// The access of the whole type, which is listed last, or now and then any other.
    fn access_opcode(&mut self, family: &[Opcode]) -> Opcode {
        if self.source.one_in(3) { self.source.pick(family) } else { family[family.len() - 1] }
    }

    pub fn load(&mut self, ty: ValType) -> VReg {
        let opcode = self.access_opcode(&families(ty).loads);
        let table = Some(self.world.table);
        let (symbol, claims) = match self.source.below(16) {
            0..=11 => (None, AccessFlags::empty()),
            12 | 13 => (None, AccessFlags::DEREFERENCEABLE),
            14 => (table, AccessFlags::INVARIANT),
            _ => (table, AccessFlags::INVARIANT | AccessFlags::DEREFERENCEABLE),
        };
        let [offset, address] = self.address(symbol);
        let result = self.destination(Kind::Data(ty), &[]);
        let inst = self.emit_to(result, opcode, &[ZERO, offset, address]);
        self.describe(inst, opcode, AccessFlags::LOAD | claims);
        result
    }

    pub fn store(&mut self, ty: ValType) {
        let opcode = self.access_opcode(&families(ty).stores);
        let (value, [offset, address]) = (self.input(Kind::Data(ty)), self.address(None));
        let inst = self.emit(opcode, &[ZERO, offset, address, value]);
        self.describe(inst, opcode, AccessFlags::STORE);
    }

    pub fn store_to_out(&mut self, values: &[VReg]) {
        let mut base = None;
        for &value in values {
            let (ty, bits) = (self.ty(value), self.ty(value).bits());
            let base = *base.get_or_insert_with(|| self.private_constant(ValType::I32, 0));
            let operands =
                [ZERO, self.next_out(bits / 8, 1), Operand::read(base), Operand::read(value)];
            let inst = self.emit(Opcode::new(Op::Store { bytes: (bits / 8) as u8 }, ty), &operands);
            let mem = MemOperand::new(AccessFlags::STORE, Ty::scalar(bits), 1);
            self.function.set_mem_operands(inst, &[mem]);
        }
    }

    pub fn whole_memory(&mut self) {
        let ops = [Op::MemoryCopy, Op::MemoryFill, Op::MemorySize, Op::MemoryGrow, Op::Nop];
        let op = self.source.pick(&ops);
        let (opcode, int) = (at_i32(op), Kind::Data(ValType::I32));
        let (numbers, kinds): (_, &[_]) = match op {
            _ if !opcode.is_in_release(self.recipe.dialect.release) => return,
            Op::MemoryCopy => (2, &[Kind::Pointer, Kind::Pointer, Kind::Index]),
            Op::MemoryFill => (1, &[Kind::Pointer, int, Kind::Index]),
            Op::MemorySize => (1, &[]),
            Op::MemoryGrow => (1, &[Kind::Index]),
            _ => (0, &[]),
        };
        let mut inputs = SmallVec::<[_; 5]>::from_elem(ZERO, numbers);
        inputs.extend(kinds.iter().map(|&kind| self.input(kind)));
        if opcode.desc().defs.is_empty() {
            self.emit(opcode, &inputs);
        } else {
            self.assign(int, opcode, &inputs);
        }
    }

    pub fn global(&mut self, ty: ValType) {
        let is_stack_pointer = self.source.one_in(2);
        let (symbol, ty) = if is_stack_pointer {
            (self.code.catalogue.stack_pointer, ValType::I32)
        } else {
            (self.code.catalogue.globals[ty as usize], ty)
        };
        let (global, kind) = (Operand::symbol(symbol), Kind::Data(ty));
        let (inst, flags) = if self.source.one_in(2) {
            let result = self.destination(kind, &[]);
            (self.emit_to(result, Opcode::new(Op::GlobalGet, ty), &[global]), AccessFlags::LOAD)
        } else {
            let value = self.input(kind);
            (self.emit(Opcode::new(Op::GlobalSet, ty), &[global, value]), AccessFlags::STORE)
        };
        if !is_stack_pointer {
            let mem = MemOperand::new(flags, Ty::scalar(ty.bits()), 1);
            self.function.set_mem_operands(inst, &[MemOperand { address_space: 1, ..mem }]);
        }
    }
}
