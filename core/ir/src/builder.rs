//! Appends generic instructions to a function.
//!
//! The function starts with a block of its own, the *prologue*, which takes the arguments and makes
//! the constants. So those are there wherever they are used, even on the edge into a PHI.

use mirdiff_mir::text::ir;
use mirdiff_mir::{
    AccessFlags, Block, Function, Inst, InstFlags, Int, IntPredicate, MemOperand, Opcode, Operand,
    StackKind, StackObject, StackSlot, Symbol, Ty, VReg,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(crate) type Regs = SmallVec<[VReg; 2]>;

/// A value that is the same wherever it is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Known {
    Int(Int),
    Float(Int),
    Symbol(Symbol),
    Stack(StackSlot),
    Undefined,
    Poison,
}

pub(crate) struct Builder {
    pub function: Function,
    /// Where instructions go.
    pub block: Block,
    /// The line of IR that they come from.
    pub line: usize,
    constants: FxHashMap<(Ty, Known), VReg>,
    known: FxHashMap<VReg, Known>,
    /// The stack objects that calls need, each with its `G_FRAME_INDEX`. They get their slots last.
    pub temporaries: Vec<(Inst, StackObject)>,
}

impl Builder {
    pub fn new(mut function: Function, line: usize) -> Self {
        let block = function.add_block();
        let (constants, known, temporaries) = Default::default();
        Self { function, block, line, constants, known, temporaries }
    }

    pub fn ty(&self, reg: VReg) -> Ty {
        self.function.ty(reg)
    }

    pub fn have_same_types(&self, a: &[VReg], b: &[VReg]) -> bool {
        a.iter().map(|&reg| self.ty(reg)).eq(b.iter().map(|&reg| self.ty(reg)))
    }

    pub fn pointer_ty(&self) -> Ty {
        self.function.target().pointer_ty()
    }

    pub fn index_ty(&self) -> Ty {
        self.function.target().index_ty()
    }

    pub fn known(&self, reg: VReg) -> Option<Known> {
        self.known.get(&reg).copied()
    }

    pub fn known_int(&self, reg: VReg) -> Option<Int> {
        if let Some(Known::Int(value)) = self.known(reg) { Some(value) } else { None }
    }

    pub fn emit(&mut self, opcode: Opcode, operands: &[Operand]) -> Inst {
        let inst = self.function.append(self.block, opcode, operands);
        ir::set_line(&mut self.function, inst, self.line);
        inst
    }

    /// Emits an instruction with one result, whose inputs need not be registers.
    pub fn define(&mut self, opcode: Opcode, ty: Ty, inputs: &[Operand]) -> VReg {
        let result = self.function.add_vreg(ty);
        let mut operands: SmallVec<[Operand; 4]> = smallvec![Operand::def(result)];
        operands.extend_from_slice(inputs);
        self.emit(opcode, &operands);
        result
    }

    pub fn apply(&mut self, opcode: Opcode, ty: Ty, inputs: &[VReg]) -> VReg {
        let inputs: SmallVec<[_; 3]> = inputs.iter().copied().map(Operand::read).collect();
        self.define(opcode, ty, &inputs)
    }

    pub fn flagged(&mut self, opcode: Opcode, flags: InstFlags, ty: Ty, inputs: &[VReg]) -> VReg {
        let result = self.apply(opcode, ty, inputs);
        self.function.set_flags(self.last(), flags);
        result
    }

    /// The instruction that was just emitted.
    pub fn last(&self) -> Inst {
        self.function.last_inst(self.block).expect("an instruction was emitted")
    }

    /// Makes `block` the prologue, and returns what it was.
    pub fn enter_prologue(&mut self) -> Block {
        std::mem::replace(&mut self.block, self.function.entry())
    }

    /// In a vector, each lane gets the value.
    pub fn constant(&mut self, ty: Ty, value: Known) -> VReg {
        if let Some(&reg) = self.constants.get(&(ty, value)) {
            return reg;
        }
        let block = self.enter_prologue();
        let reg = match value {
            Known::Undefined => self.define(Opcode::Undef, ty, &[]),
            _ if ty.is_vector() => {
                let lane = self.constant(ty.lane(), value);
                self.splat(lane, ty.lanes())
            }
            Known::Int(value) => self.define(Opcode::Constant, ty, &[Operand::Int(value)]),
            Known::Float(value) => self.define(Opcode::FConstant, ty, &[Operand::Float(value)]),
            Known::Symbol(name) => self.define(Opcode::GlobalValue, ty, &[Operand::symbol(name)]),
            Known::Stack(slot) => self.define(Opcode::FrameIndex, ty, &[Operand::Stack(slot)]),
            Known::Poison if ty.is_pointer() => {
                let number = self.constant(self.index_ty(), value);
                self.apply(Opcode::IntToPtr, ty, &[number])
            }
            // Generic code has no poison constant, but a shift by the width is poison.
            Known::Poison => {
                let width = self.int(ty, ty.bits().into());
                self.apply(Opcode::Shl, ty, &[width, width])
            }
        };
        self.block = block;
        self.constants.insert((ty, value), reg);
        if !ty.is_vector() {
            self.known.insert(reg, value);
        }
        reg
    }

    pub fn int(&mut self, ty: Ty, value: i128) -> VReg {
        self.constant(ty, Known::Int(Int::new(ty.lane_bits(), value.cast_unsigned())))
    }

    /// Leaves a value that is a vector already as it is.
    pub fn splat(&mut self, lane: VReg, lanes: u32) -> VReg {
        if lanes == 1 || self.ty(lane).is_vector() {
            return lane;
        }
        self.apply(
            Opcode::BuildVector,
            self.ty(lane).with_lanes(lanes),
            &vec![lane; lanes as usize],
        )
    }

    /// Gives each lane `bits`: by `extension` if that is more than it has, and else by truncation.
    pub fn resize(&mut self, extension: Opcode, value: VReg, bits: u32) -> VReg {
        let from = self.ty(value);
        if bits == from.lane_bits() {
            return value;
        }
        let opcode = if bits > from.lane_bits() { extension } else { Opcode::Trunc };
        self.apply(opcode, from.with_lane_bits(bits), &[value])
    }

    /// The same bits as another type of the same size.
    pub fn reinterpret(&mut self, value: VReg, to: Ty) -> VReg {
        let from = self.ty(value);
        if from == to {
            value
        } else if from.holds_pointers() {
            let number =
                self.apply(Opcode::PtrToInt, from.with_lane_bits(from.lane_bits()), &[value]);
            self.reinterpret(number, to)
        } else if to.holds_pointers() {
            let number = self.reinterpret(value, to.with_lane_bits(to.lane_bits()));
            self.apply(Opcode::IntToPtr, to, &[number])
        } else {
            self.apply(Opcode::Bitcast, to, &[value])
        }
    }

    /// Pointers as integers, and any other value as it is.
    pub fn number(&mut self, value: VReg) -> VReg {
        let ty = self.ty(value);
        self.reinterpret(value, ty.with_lane_bits(ty.lane_bits()))
    }

    pub fn compare(&mut self, predicate: IntPredicate, a: VReg, b: VReg) -> VReg {
        let inputs = [Operand::IntPredicate(predicate), Operand::read(a), Operand::read(b)];
        self.define(Opcode::ICmp, self.ty(a).with_lane_bits(1), &inputs)
    }

    pub fn compare_with(&mut self, predicate: IntPredicate, value: VReg, number: i128) -> VReg {
        let number = self.int(self.ty(value), number);
        self.compare(predicate, value, number)
    }

    pub fn select(&mut self, condition: VReg, yes: VReg, no: VReg) -> VReg {
        self.apply(Opcode::Select, self.ty(yes), &[condition, yes, no])
    }

    /// An address in the same object.
    pub fn offset(&mut self, pointer: VReg, bytes: u64) -> VReg {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.int(self.index_ty(), bytes.into());
        self.flagged(Opcode::PtrAdd, InstFlags::IN_RANGE, self.ty(pointer), &[pointer, bytes])
    }

    /// The address of a stack object that no `alloca` stands for.
    pub fn temporary(&mut self, bytes: u64, align: u32) -> VReg {
        let address = self.define(Opcode::FrameIndex, self.pointer_ty(), &[Operand::Imm(0)]);
        let object = StackObject::new(StackKind::Local, bytes.max(1), align);
        self.temporaries.push((self.last(), object));
        address
    }

    /// `access` gives all but the direction and the type. An integer that does not fill its last
    /// byte is poison unless the rest of that is zero, which back ends count on.
    pub fn load(&mut self, ty: Ty, address: VReg, access: MemOperand) -> VReg {
        let stored = in_memory(ty);
        let value = self.apply(Opcode::Load, stored, &[address]);
        self.describe_access(AccessFlags::LOAD, stored, access);
        if stored == ty { value } else { self.flagged(Opcode::Trunc, InstFlags::NUW, ty, &[value]) }
    }

    pub fn store(&mut self, value: VReg, address: VReg, access: MemOperand) {
        let stored = in_memory(self.ty(value));
        let value = self.resize(Opcode::ZExt, value, stored.lane_bits());
        self.emit(Opcode::Store, &[Operand::read(value), Operand::read(address)]);
        self.describe_access(AccessFlags::STORE, stored, access);
    }

    /// Gives the last instruction its memory operand.
    pub fn describe_access(&mut self, direction: AccessFlags, ty: Ty, access: MemOperand) {
        let mem = MemOperand { flags: access.flags | direction, ty: Some(ty), ..access };
        self.function.set_mem_operands(self.last(), &[mem]);
    }

    /// Emits one of the `memcpy` family, on a destination, a source or a byte, and a length.
    /// `accesses` are those of the destination and of any source.
    pub fn bulk(&mut self, opcode: Opcode, inputs: [VReg; 3], accesses: &[MemOperand]) {
        let mut operands: SmallVec<[_; 4]> = inputs.into_iter().map(Operand::read).collect();
        // Some say whether the call was a tail call.
        operands.resize(opcode.desc().uses.len(), Operand::Imm(0));
        let inst = self.emit(opcode, &operands);
        let mut mems = SmallVec::<[MemOperand; 2]>::from_slice(accesses);
        for (mem, direction) in mems.iter_mut().zip([AccessFlags::STORE, AccessFlags::LOAD]) {
            mem.flags |= direction;
        }
        self.function.set_mem_operands(inst, &mems);
    }

    pub fn copy_memory(&mut self, to: VReg, from: VReg, bytes: u64, aligns: [u32; 2]) {
        let length = self.int(self.index_ty(), bytes.into());
        self.bulk(Opcode::MemCpy, [to, from, length], &aligns.map(plain));
    }
}

/// An access that is neither volatile nor atomic, and as yet has no direction or type.
pub(crate) fn plain(align: u32) -> MemOperand {
    MemOperand::new(AccessFlags::empty(), Ty::S8, align)
}

fn in_memory(ty: Ty) -> Ty {
    if ty.is_scalar() { Ty::scalar(8 * ty.bytes()) } else { ty }
}
