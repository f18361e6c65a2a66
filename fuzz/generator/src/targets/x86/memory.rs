//! Addresses within the buffers, and the stores that make values visible.

use mirdiff_mir::targets::x86::{Info, Op, Opcode, Place, RIP};
use mirdiff_mir::{
    AccessFlags, Inst, MemOperand, Operand, OperandKind, Reg, RegClass, StackKind, StackObject,
    Symbol, Traits, Ty, VReg,
};
use smallvec::SmallVec;

use super::Builder;
use super::catalogue::{CATALOGUE, general, is_vector};
use super::variables::{Input, def};
use crate::Choose;
use crate::builder::symbol_at;
use crate::flow::Variable;
use crate::world::World;

/// The base, scale, index, offset and segment.
type Operands = [Operand; 5];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Buffer {
    Global(Symbol),
    /// Constant, so loads from it can be moved and repeated.
    Table,
    Stack,
}

pub(super) struct Address {
    pub operands: Operands,
    pub buffer: Buffer,
}

pub(super) fn address_operands(base: Operand, scale: i64, index: Reg, offset: Operand) -> Operands {
    [base, Operand::Imm(scale), Operand::read(index), offset, Operand::read(Reg::None)]
}

pub(super) fn symbol_address(symbol: Operand) -> Operands {
    address_operands(Operand::read(RIP), 1, Reg::None, symbol)
}

impl Builder<'_> {
    /// Emits a load or an `LEA`.
    pub fn emit_load(&mut self, opcode: Opcode, to: VReg, [a, b, c, d, e]: Operands) -> Inst {
        self.emit(opcode, &[Operand::def(to), a, b, c, d, e])
    }

    pub fn emit_store(&mut self, opcode: Opcode, to: Operands, value: Operand) -> Inst {
        let [a, b, c, d, e] = to;
        self.emit(opcode, &[a, b, c, d, e, value])
    }

    /// An address that needs no register.
    fn direct(&mut self, buffer: Buffer, offset: i64) -> Address {
        let operands = match buffer {
            Buffer::Global(symbol) => symbol_address(symbol_at(symbol, offset)),
            Buffer::Table => symbol_address(symbol_at(self.world.table, offset)),
            Buffer::Stack => {
                let (stack, known) = (&mut self.function.frame.stack, &mut self.code.stack_slot);
                let slot = *known.get_or_insert_with(|| stack.push(World::stack_buffer(16)));
                address_operands(Operand::Stack(slot), 1, Reg::None, Operand::Imm(offset))
            }
        };
        Address { operands, buffer }
    }

    fn writable_buffer(&mut self) -> Buffer {
        let is_local = self.source.one_in(6);
        if is_local { Buffer::Stack } else { Buffer::Global(self.source.pick(&self.world.buffers)) }
    }

    /// An offset for an access of `bits` that leaves room for `extra` more bytes.
    fn offset(&mut self, info: &Info, bits: u32, extra: u32) -> i64 {
        let step = if self.source.one_in(4) { 1 } else { bits / 8 }.max(info.align);
        (self.source.range(0, (World::BUFFER_BYTES - bits / 8 - extra) / step) * step).into()
    }

    /// What a rematerializable load or `LEA` refers to.
    pub fn constant_address(&mut self, info: &Info) -> Address {
        let buffer = if info.op == Op::Lea { self.writable_buffer() } else { Buffer::Table };
        let offset = self.offset(info, info.inputs[0].bits, 0);
        self.direct(buffer, offset)
    }

    /// Defines a pointer that lives through the whole function.
    pub fn add_pointer(&mut self) {
        let buffer = if self.source.one_in(3) { Buffer::Table } else { self.writable_buffer() };
        let pointer = self.pointer_to(buffer, general(64));
        self.code.pointer = Some((pointer, buffer));
        self.code.pinned.push(pointer);
    }

    fn pointer_to(&mut self, buffer: Buffer, class: RegClass) -> VReg {
        let address = self.direct(buffer, 0).operands;
        self.address_in_register(address, class)
    }

    pub fn address_in_register(&mut self, address: Operands, class: RegClass) -> VReg {
        let pointer = self.fresh(class);
        if matches!(address[3], Operand::Symbol(_)) && self.source.one_in(2) {
            self.emit(CATALOGUE.short_address, &[Operand::def(pointer), address[3]]);
        } else {
            self.emit_load(CATALOGUE.lea, pointer, address);
        }
        pointer
    }

    /// An address for the access of `bits` that `info` makes.
    pub fn address(&mut self, info: &Info, bits: u32) -> Address {
        let may_be_constant = !info.desc.traits.contains(Traits::STORES);
        let is_constant = may_be_constant && self.source.one_in(3);
        let buffer = if is_constant { Buffer::Table } else { self.writable_buffer() };
        if !self.source.one_in(2) {
            let offset = self.offset(info, bits, 0);
            return self.direct(buffer, offset);
        }
        let mut classes = info.desc.uses.iter().filter_map(|kind| match kind {
            OperandKind::Address(class) => Some(*class),
            _ => None,
        });
        let [base_class, index_class] =
            [(); 2].map(|()| classes.next().expect("an address has registers"));
        let known = self.code.pointer.filter(|&(pointer, buffer)| {
            (may_be_constant || buffer != Buffer::Table)
                && self.registers.is_subclass(self.class_of(pointer), base_class)
        });
        let (base, buffer) = known.unwrap_or_else(|| (self.pointer_to(buffer, base_class), buffer));
        let (mut scale, mut index) = (1, Reg::None);
        if info.align == 1 && !self.code.keeps_flags && self.source.one_in(3) {
            (scale, index) = (self.source.pick(&[1, 2, 4, 8]), self.index(index_class, 1).into());
        }
        let offset = self.offset(info, bits, if index == Reg::None { 0 } else { scale });
        let (base, offset) = (Operand::read(base), Operand::Imm(offset));
        Address { operands: address_operands(base, scale.into(), index, offset), buffer }
    }

    /// A defined 64-bit value with no bits outside `mask`.
    pub fn index(&mut self, class: RegClass, mask: i64) -> VReg {
        let value = self.source_of(class, true);
        let masked = self.combined(CATALOGUE.and.at(64), value, class, mask);
        masked.operand.vreg().expect("a new variable")
    }

    /// Gives `inst` its memory operands, without which LLVM would never move or fold it.
    pub fn describe_access(&mut self, inst: Inst, info: &Info, address: &Address) {
        // Up to release 16 these are not marked as loads, and may not say that they are.
        if matches!(info.op, Op::Rcl | Op::Rcr) && self.recipe.dialect.release <= 16 {
            return;
        }
        let mut places = info.inputs.iter().chain(&info.result);
        let Some(access) = places.find(|slot| matches!(slot.place, Place::Memory(_))) else {
            return;
        };
        let claims = match address.buffer {
            Buffer::Table => AccessFlags::INVARIANT | AccessFlags::DEREFERENCEABLE,
            Buffer::Global(_) if self.source.one_in(8) => AccessFlags::VOLATILE,
            _ => AccessFlags::empty(),
        };
        let mut mem = SmallVec::<[_; 2]>::new();
        let kinds = [(Traits::STORES, AccessFlags::STORE), (Traits::LOADS, AccessFlags::LOAD)];
        for (needs, kind) in kinds {
            if info.desc.traits.contains(needs) {
                mem.push(MemOperand::new(kind | claims, Ty::scalar(access.bits), info.align));
            }
        }
        self.function.set_mem_operands(inst, &mem);
    }

    /// Stores `value`, of `bits` bits, in a buffer, and returns its address.
    pub fn stored(&mut self, value: Input, bits: u32) -> Address {
        let opcode = CATALOGUE.store.at(bits);
        let address = self.address(opcode.info(), bits);
        let inst = self.emit_store(opcode, address.operands, value.into());
        self.describe_access(inst, opcode.info(), &address);
        address
    }

    /// A near miss of a constant: a load from a fixed address, which is then written to.
    pub fn overwritten_load(&mut self, class: RegClass) {
        let bits = self.bits(class);
        let (load, store) = (CATALOGUE.load.at(bits), CATALOGUE.store.at(bits));
        let (buffer, offset) = (self.writable_buffer(), self.offset(load.info(), bits, 0));
        let (address, value) = (self.direct(buffer, offset), self.input(class, false));
        let to = self.fresh(class);
        let inst = self.emit_load(load, to, address.operands);
        self.describe_access(inst, load.info(), &address);
        let inst = self.emit_store(store, address.operands, value.into());
        self.describe_access(inst, store.info(), &address);
        self.computed(def(to), bits, false);
    }

    /// Stores a code address where no data is kept, and returns the operands that name that place.
    pub fn parked(&mut self, pointer: Input) -> Operands {
        let object = StackObject::new(StackKind::Local, 8, 8);
        let slot = Operand::Stack(self.function.frame.stack.push(object));
        let address = address_operands(slot, 1, Reg::None, Operand::Imm(0));
        self.emit_store(CATALOGUE.store.at(64), address, pointer.into());
        address
    }

    /// Stores all of `variable` where the caller sees it. The flags are left alone.
    pub fn store_to_out(&mut self, variable: Variable) {
        let bits = self.bits(variable.class);
        let opcode = if is_vector(variable.class) {
            CATALOGUE.vector_store[bits as usize / 64]
        } else {
            CATALOGUE.store.at(bits)
        };
        let (out, value) = (self.next_out(bits / 8, bits / 8), self.read(variable, None));
        let inst = self.emit_store(opcode, symbol_address(out), value.into());
        let mem = MemOperand::new(AccessFlags::STORE, Ty::scalar(bits), 1);
        self.function.set_mem_operands(inst, &[mem]);
    }

    pub fn store_any(&mut self) {
        if let Some(variable) = self.find(|_, _| true) {
            self.store_to_out(variable);
        }
    }
}
