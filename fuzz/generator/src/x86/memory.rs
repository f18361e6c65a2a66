//! Addresses within the buffers, and the stores that make values visible.

use mirdiff_mir::targets::x86::{Info, Op, Place, RIP};
use mirdiff_mir::{
    AccessFlags, Inst, MemOperand, Operand, OperandKind, Reg, RegClass, StackKind, StackObject,
    Symbol, SymbolOperand, Traits, Ty, VReg,
};
use smallvec::SmallVec;

use super::Builder;
use super::variables::{Value, Variable, def};
use crate::source::Choose;
use crate::world::World;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Buffer {
    Global(Symbol),
    /// Constant, so loads from it can be moved and repeated.
    Table,
    Stack,
}

pub(super) struct Address {
    pub operands: [Operand; 5],
    buffer: Buffer,
}

impl Address {
    pub fn is_constant(&self) -> bool {
        self.buffer == Buffer::Table
    }
}

pub(super) fn address_operands(
    base: Operand,
    scale: i64,
    index: Reg,
    offset: Operand,
) -> [Operand; 5] {
    [base, Operand::Imm(scale), Operand::read(index), offset, Operand::read(Reg::None)]
}

pub(super) fn symbol_address(symbol: Symbol, offset: i64) -> [Operand; 5] {
    let offset = Operand::Symbol(SymbolOperand { symbol, offset, target_flags: None });
    address_operands(Operand::read(RIP), 1, Reg::None, offset)
}

impl Builder<'_> {
    /// An address that needs no register.
    fn direct(&mut self, buffer: Buffer, offset: i64) -> Address {
        let operands = match buffer {
            Buffer::Global(symbol) => symbol_address(symbol, offset),
            Buffer::Table => symbol_address(self.world.table, offset),
            Buffer::Stack => {
                let object = StackObject {
                    kind: StackKind::Local,
                    bytes: World::BUFFER_BYTES.into(),
                    align: 16,
                };
                let slot =
                    *self.stack_slot.get_or_insert_with(|| self.function.frame.stack.push(object));
                address_operands(Operand::Stack(slot), 1, Reg::None, Operand::Imm(offset))
            }
        };
        Address { operands, buffer }
    }

    fn writable_buffer(&mut self) -> Buffer {
        if self.source.one_in(6) {
            Buffer::Stack
        } else {
            Buffer::Global(self.source.pick(&self.world.buffers))
        }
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
        let pointer = self.pointer_to(buffer, self.catalogue.general_class(64));
        self.pointers.push((pointer, buffer));
    }

    fn pointer_to(&mut self, buffer: Buffer, class: RegClass) -> VReg {
        let address = self.direct(buffer, 0).operands;
        self.address_in_register(address, class)
    }

    pub fn address_in_register(&mut self, address: [Operand; 5], class: RegClass) -> VReg {
        let pointer = self.fresh(class);
        if matches!(address[3], Operand::Symbol(_)) && self.source.one_in(2) {
            self.emit(self.catalogue.short_address, &[Operand::def(pointer), address[3]]);
        } else {
            self.emit(self.catalogue.lea, &[&[Operand::def(pointer)], &address[..]].concat());
        }
        pointer
    }

    /// An address for the access of `bits` that `info` makes.
    pub fn address(&mut self, info: &Info, bits: u32) -> Address {
        let may_be_constant = !info.desc.traits.contains(Traits::STORES);
        let buffer = if may_be_constant && self.source.one_in(3) {
            Buffer::Table
        } else {
            self.writable_buffer()
        };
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
        let known = self.pointers.iter().copied().find(|&(pointer, buffer)| {
            (may_be_constant || buffer != Buffer::Table)
                && self.registers.is_subclass(self.class_of(pointer), base_class)
        });
        let (base, buffer) = known.unwrap_or_else(|| (self.pointer_to(buffer, base_class), buffer));
        let (mut scale, mut index) = (1, Reg::None);
        if info.align == 1 && !self.keeps_flags && self.source.one_in(3) {
            (scale, index) = (self.source.pick(&[1, 2, 4, 8]), self.index(index_class, 1).into());
        }
        let offset = self.offset(info, bits, if index == Reg::None { 0 } else { scale });
        Address {
            operands: address_operands(
                Operand::read(base),
                scale.into(),
                index,
                Operand::Imm(offset),
            ),
            buffer,
        }
    }

    /// A solid 64-bit value with no bits outside `mask`.
    pub fn index(&mut self, class: RegClass, mask: i64) -> VReg {
        let value = self.source_of(class, true);
        self.combined(self.catalogue.and.at(64), value, class, mask)
            .operand
            .vreg()
            .expect("a new variable")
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
        let kinds = [(Traits::STORES, AccessFlags::STORE), (Traits::LOADS, AccessFlags::LOAD)];
        let made = kinds.into_iter().filter(|&(needs, _)| info.desc.traits.contains(needs));
        let mem: SmallVec<[_; 2]> = made
            .map(|(_, kind)| MemOperand::new(kind | claims, Ty::scalar(access.bits), info.align))
            .collect();
        self.function.set_mem_operands(inst, &mem);
    }

    /// Stores `value`, of `bits` bits, in a buffer, and returns its address.
    pub fn stored(&mut self, value: Value, bits: u32) -> Address {
        let opcode = self.catalogue.store.at(bits);
        let address = self.address(opcode.info(), bits);
        let inst = self.emit(opcode, &[&address.operands[..], &[value.into()]].concat());
        self.describe_access(inst, opcode.info(), &address);
        address
    }

    /// A near miss of a constant: a load from a fixed address, which is then written to.
    pub fn overwritten_load(&mut self, class: RegClass) {
        let bits = self.bits(class);
        let [load, store] =
            [&self.catalogue.load, &self.catalogue.store].map(|opcode| opcode.at(bits));
        let (buffer, offset) = (self.writable_buffer(), self.offset(load.info(), bits, 0));
        let (address, value) = (self.direct(buffer, offset), self.input(class, false));
        let to = def(self.fresh(class));
        let inst = self.emit(load, &[&[Operand::Reg(to)], &address.operands[..]].concat());
        self.describe_access(inst, load.info(), &address);
        let inst = self.emit(store, &[&address.operands[..], &[value.into()]].concat());
        self.describe_access(inst, store.info(), &address);
        self.computed(to, bits, false);
    }

    /// Stores a code address where no data is kept, and returns the operands that name that place.
    pub fn parked(&mut self, pointer: Value) -> [Operand; 5] {
        let object = StackObject { kind: StackKind::Local, bytes: 8, align: 8 };
        let slot = Operand::Stack(self.function.frame.stack.push(object));
        let address = address_operands(slot, 1, Reg::None, Operand::Imm(0));
        self.emit(self.catalogue.store.at(64), &[&address[..], &[pointer.into()]].concat());
        address
    }

    /// The next free place in `@out`.
    fn next_shown(&mut self, bits: u32) -> [Operand; 5] {
        let offset = self.shown_bytes.next_multiple_of(bits / 8) % World::OUT_BYTES;
        self.shown_bytes = offset + bits / 8;
        symbol_address(self.world.out, offset.into())
    }

    /// Stores all of `variable` where the caller sees it. The flags are left alone.
    pub fn show(&mut self, variable: Variable) {
        let bits = self.bits(variable.class);
        let opcode = if self.is_vector(variable.class) {
            self.catalogue.vector_store[bits as usize / 64]
        } else {
            self.catalogue.store.at(bits)
        };
        let ([a, b, c, d, e], value) = (self.next_shown(bits), self.read(variable, None));
        let inst = self.emit(opcode, &[a, b, c, d, e, value.into()]);
        self.function
            .set_mem_operands(inst, &[MemOperand::new(AccessFlags::STORE, Ty::scalar(bits), 1)]);
    }

    pub fn show_any(&mut self) {
        if let Some(variable) = self.find(|_, _| true) {
            self.show(variable);
        }
    }

    /// Stores some conditions of the current flags.
    pub fn show_flags(&mut self) {
        for _ in 0..if self.swarm.is_native { 3 } else { 1 } {
            let ([a, b, c, d, e], condition) = (self.next_shown(8), self.source.below(16));
            self.emit(
                self.catalogue.store_condition,
                &[a, b, c, d, e, Operand::Imm(condition as i64)],
            );
        }
    }
}
