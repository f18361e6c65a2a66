//! Loads, stores and the like, which stay inside their objects and claim only what is true.

use std::sync::LazyLock;

use mirdiff_mir::{
    AccessFlags, Inst, InstFlags, MemOperand, Opcode, Operand, Ordering, Shape, Ty, VReg,
};

use super::Builder;
use super::emit::reads;
use crate::Choose;
use crate::world::World;

/// A pointer, and what is known of it. A *base* is one to at least [`World::BUFFER_BYTES`], defined
/// in the entry block.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub pointer: VReg,
    pub align: u32,
    pub is_constant: bool,
}

const ORDERINGS: [Ordering; 3] = [Ordering::Monotonic, Ordering::Sequential, Ordering::Unordered];

static ATOMICS: LazyLock<Vec<Opcode>> = LazyLock::new(|| {
    use Shape::*;
    let shapes = [ReadModifyWrite, CompareExchange, CompareExchangeWithSuccess, Fence].map(Some);
    Opcode::SHARED.iter().copied().filter(|opcode| shapes.contains(&opcode.desc().shape)).collect()
});

impl Builder<'_> {
    pub fn access(&mut self) {
        if self.recipe.dialect.has(Opcode::FpExtLoad) && self.source.one_in(24) {
            return self.resizing_float_access();
        }
        match self.source.below(16) {
            0..=5 => {
                let ty = self.stored_ty();
                let address = self.address(ty.bytes(), false);
                self.load(Opcode::Load, ty, ty, address);
            }
            6 | 7 => {
                let stored = Ty::scalar(self.source.pick(&[8, 16, 32, 24]));
                let bits = self.scalar_ty().lane_bits().max(2 * stored.bits().next_power_of_two());
                let opcode = self.source.pick(&[Opcode::ZExtLoad, Opcode::SExtLoad, Opcode::Load]);
                let address = self.address(stored.bytes(), false);
                self.load(opcode, Ty::scalar(bits), stored, address);
            }
            8..=12 => {
                let ty = self.stored_ty();
                let narrows = ty.is_scalar() && self.source.one_in(5);
                let stored =
                    if narrows { Ty::scalar(8 * self.source.range(1, ty.bytes())) } else { ty };
                let (value, address) = (self.value(ty), self.address(stored.bytes(), true));
                self.store(value, stored, address);
            }
            13 if self.swarm.has_ordered_accesses => self.atomic(),
            13 => self.indexed_access(),
            _ => self.bulk_operation(),
        }
    }

    /// A type of whole bytes that fits a buffer.
    pub fn stored_ty(&mut self) -> Ty {
        let ty = self.int_ty();
        let ty = ty.with_lane_bits(ty.lane_bits().next_multiple_of(8));
        match ty.bytes() {
            _ if self.source.one_in(16) => self.pointer_ty(),
            ..=World::BUFFER_BYTES => ty,
            _ => ty.lane(),
        }
    }

    pub fn base(&mut self, writable: bool) -> Address {
        let index = self.source.below(self.code.bases.len().min(2) + 1);
        match self.code.bases.get(index) {
            Some(&base) if !(writable && base.is_constant) => base,
            _ => {
                let base = self.new_base(writable);
                self.code.bases.push(base);
                base
            }
        }
    }

    fn new_base(&mut self, writable: bool) -> Address {
        let (ty, mut align, mut is_constant) = (self.pointer_ty(), 16, false);
        let (opcode, object) = match self.source.below(if writable { 7 } else { 8 }) {
            0..=2 if self.next_argument(ty).is_some() => {
                // Most pointer arguments are well aligned, so a claim is usually true.
                let (pointer, align) = (self.argument(ty), self.source.pick(&[1, 8, 16]));
                return Address { pointer, align, is_constant };
            }
            0..=4 => (Opcode::GlobalValue, Operand::symbol(self.source.pick(&self.world.buffers))),
            5 | 6 => {
                align = self.source.pick(&[1, 4, 16]);
                let slot = self.function.frame.stack.push(World::stack_buffer(align));
                (Opcode::FrameIndex, Operand::Stack(slot))
            }
            _ => {
                is_constant = true;
                (Opcode::GlobalValue, Operand::symbol(self.world.table))
            }
        };
        let (pointer, at) = (self.function.add_vreg(ty), self.code.arguments.end(&self.function));
        let inst = self.function.insert(at, opcode, &[Operand::def(pointer), object]);
        self.code.arguments.last = Some(inst);
        Address { pointer, align, is_constant }
    }

    pub fn offset_from(&mut self, base: Address, offset: u32) -> Address {
        let align = 1 << (base.align | offset).trailing_zeros();
        let mut pointer = base.pointer;
        if offset != 0 {
            let offset = self.constant(self.index_ty(), offset.into());
            pointer = self.ptr_add(pointer, offset);
        }
        Address { pointer, align, ..base }
    }

    /// A step that stays inside its object, so that every flag on it is true.
    pub fn ptr_add(&mut self, pointer: VReg, offset: VReg) -> VReg {
        self.op(Opcode::PtrAdd, self.ty(pointer), &[pointer, offset])
    }

    /// An address with room for `bytes`, mostly aligned for them.
    pub fn address(&mut self, bytes: u32, writable: bool) -> Address {
        let (base, room) = (self.base(writable), World::BUFFER_BYTES - bytes);
        let stride = if self.source.one_in(5) { 1 } else { bytes.max(1).next_power_of_two() };
        let offset = match self.source.below(8) {
            0 | 1 => 0,
            2 => room,
            3 if room > 0 => {
                let index = self.below_power_of_two(self.index_ty(), room + 1);
                return Address { pointer: self.ptr_add(base.pointer, index), align: 1, ..base };
            }
            _ => self.source.range(0, room / stride) * stride,
        };
        self.offset_from(base, offset)
    }

    pub fn mem_operand(&mut self, mut flags: AccessFlags, ty: Ty, address: Address) -> MemOperand {
        if address.is_constant && self.source.one_in(2) {
            flags |= AccessFlags::INVARIANT | AccessFlags::DEREFERENCEABLE;
        }
        let mut mem =
            MemOperand::new(flags, ty, if self.source.one_in(6) { 1 } else { address.align });
        if self.swarm.has_ordered_accesses && !address.is_constant {
            let can_be_atomic =
                ty.is_scalar() && ty.bytes().is_power_of_two() && ty.bytes() <= mem.align();
            match self.source.below(6) {
                3 | 4 => mem.flags |= AccessFlags::VOLATILE,
                5 if can_be_atomic => mem.ordering = Some(self.source.pick(&ORDERINGS)),
                _ => {}
            }
        }
        mem
    }

    fn emit_mem(&mut self, op: Opcode, defs: &[Ty], uses: &[Operand], mem: &[MemOperand]) -> Inst {
        let inst = self.emit(op, InstFlags::empty(), defs, uses);
        self.function.set_mem_operands(inst, mem);
        inst
    }

    pub fn load(&mut self, opcode: Opcode, ty: Ty, stored: Ty, address: Address) -> VReg {
        let mem = self.mem_operand(AccessFlags::LOAD, stored, address);
        let inst = self.emit_mem(opcode, &[ty], &[Operand::read(address.pointer)], &[mem]);
        let result = self.result(inst, 0);
        // A stack object starts undefined, and anything may have been stored.
        self.set_maybe_undefined(result);
        result
    }

    pub fn store(&mut self, value: VReg, stored: Ty, address: Address) {
        let mem = self.mem_operand(AccessFlags::STORE, stored, address);
        self.emit_mem(Opcode::Store, &[], &reads(&[value, address.pointer]), &[mem]);
    }

    /// Stores `value` where no other is.
    pub fn store_to_out(&mut self, mut value: VReg) {
        let mut ty = self.ty(value);
        if !ty.lane_bits().is_multiple_of(8) {
            ty = ty.with_lane_bits(ty.lane_bits().next_multiple_of(8));
            value = self.plain(Opcode::ZExt, ty, &[value]);
        }
        let (symbol, pointer) =
            (self.next_out(ty.bytes(), 1), self.function.add_vreg(self.pointer_ty()));
        self.append(Opcode::GlobalValue, &[Operand::def(pointer), symbol]);
        let mem = MemOperand::new(AccessFlags::STORE, ty, 1);
        self.emit_mem(Opcode::Store, &[], &reads(&[value, pointer]), &[mem]);
    }

    fn resizing_float_access(&mut self) {
        let (narrow, wide) = self.source.pick(&[(Ty::S32, Ty::S64), (Ty::S16, Ty::S32)]);
        let is_store = self.source.one_in(2);
        let address = self.address(narrow.bytes(), is_store);
        if is_store {
            let inputs = reads(&[self.float_value(wide), address.pointer]);
            let mem = self.mem_operand(AccessFlags::STORE, narrow, address);
            self.emit_mem(Opcode::FpTruncStore, &[], &inputs, &[mem]);
        } else {
            self.load(Opcode::FpExtLoad, wide, narrow, address);
        }
    }

    fn indexed_access(&mut self) {
        let (ty, is_store, is_pre) =
            (self.stored_ty(), self.source.one_in(2), self.source.one_in(2));
        let (base, offset) =
            (self.base(is_store), self.source.range(0, World::BUFFER_BYTES - ty.bytes()));
        let address = Address { align: 1, ..base };
        let mut inputs = reads(&[base.pointer, self.constant(self.index_ty(), offset.into())]);
        inputs.push(Operand::Imm(is_pre.into()));
        let pointer = self.ty(base.pointer);
        if is_store {
            inputs.insert(0, Operand::read(self.value(ty)));
            let mem = self.mem_operand(AccessFlags::STORE, ty, address);
            self.emit_mem(Opcode::IndexedStore, &[pointer], &inputs, &[mem]);
        } else {
            let mem = self.mem_operand(AccessFlags::LOAD, ty, address);
            let mut opcode = Opcode::IndexedLoad;
            if ty.is_scalar() && ty.bits() < 64 {
                opcode =
                    self.source.pick(&[opcode, Opcode::IndexedSExtLoad, Opcode::IndexedZExtLoad]);
            }
            let result = if opcode == Opcode::IndexedLoad { ty } else { Ty::S64 };
            let inst = self.emit_mem(opcode, &[result, pointer], &inputs, &[mem]);
            self.set_maybe_undefined(self.result(inst, 0));
        }
    }

    fn atomic(&mut self) {
        let drawn = self.source.pick(&ATOMICS);
        let opcode = if self.recipe.dialect.has(drawn) { drawn } else { Opcode::AtomicXchg };
        if opcode == Opcode::Fence {
            // Sequentially consistent, across the system.
            self.emit_mem(opcode, &[], &[Operand::Imm(7), Operand::Imm(1)], &[]);
            return;
        }
        let (ty, base) = (Ty::scalar(self.source.pick(&[32, 64, 16])), self.base(true));
        let offset = 8 * self.source.range(0, 3);
        let address = self.offset_from(base, offset);
        let mut mem = MemOperand::new(AccessFlags::LOAD | AccessFlags::STORE, ty, address.align);
        mem.ordering = Some(self.source.pick(&[Ordering::Monotonic, Ordering::Sequential]));
        let mut inputs = reads(&[address.pointer, self.value(ty)]);
        if opcode.desc().shape != Some(Shape::ReadModifyWrite) {
            mem.failure_ordering = Some(Ordering::Monotonic);
            inputs.push(Operand::read(self.value(ty)));
        }
        let results = &[ty, Ty::S1][..opcode.desc().defs.len()];
        let inst = self.emit_mem(opcode, results, &inputs, &[mem]);
        for index in 0..results.len() {
            self.set_maybe_undefined(self.result(inst, index));
        }
    }

    /// One of the `memcpy` family.
    pub fn bulk_operation(&mut self) {
        use Opcode::*;
        let weights = [(4, MemCpy), (4, MemMove), (4, MemSet), (2, MemCpyInline), (1, BZero)];
        let mut opcode = self.source.weighted(&weights);
        if opcode == MemSet && self.recipe.dialect.has(MemSetInline) && self.source.one_in(3) {
            opcode = MemSetInline;
        }
        let bytes = if self.source.one_in(2) {
            self.source.range(0, World::BUFFER_BYTES)
        } else {
            self.source.pick(&[0, 1, 2, 4, 8, 16, 3, 7])
        };
        let is_inline = |opcode| matches!(opcode, MemCpyInline | MemSetInline);
        let (index, room) = (self.index_ty(), World::BUFFER_BYTES - bytes);
        let length = if bytes > 0 && !is_inline(opcode) && self.source.one_in(8) {
            self.below_power_of_two(index, bytes)
        } else {
            self.constant(index, bytes.into())
        };
        let (base, offset) = (self.base(true), self.source.range(0, room));
        let offset = if self.source.one_in(2) { offset } else { 0 };
        let to = self.offset_from(base, offset);
        let mut mem = vec![self.bulk_operand(AccessFlags::STORE, to)];
        let mut inputs = reads(&[to.pointer]);
        match opcode {
            BZero => {}
            MemSet | MemSetInline => inputs.push(Operand::read(self.value(Ty::S8))),
            _ => {
                let (other, start) = (self.base(false), self.source.range(0, room));
                let overlaps = start != offset && start.abs_diff(offset) < bytes;
                if overlaps && self.is_same_object(base, other) {
                    opcode = MemMove;
                }
                let from = self.offset_from(other, start);
                mem.push(self.bulk_operand(AccessFlags::LOAD, from));
                inputs.push(Operand::read(from.pointer));
            }
        }
        inputs.push(Operand::read(length));
        if !is_inline(opcode) {
            inputs.push(Operand::Imm(0));
        }
        self.emit_mem(opcode, &[], &inputs, &mem);
    }

    fn bulk_operand(&mut self, flags: AccessFlags, address: Address) -> MemOperand {
        MemOperand { ordering: None, ..self.mem_operand(flags, Ty::S8, address) }
    }

    /// Whether two bases are one object on every input.
    fn is_same_object(&self, a: Address, b: Address) -> bool {
        let source = |base: Address| {
            self.function.unique_def(base.pointer).map(|def| self.function.operands(def.inst)[1])
        };
        source(a) == source(b)
    }
}
