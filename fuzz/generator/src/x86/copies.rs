//! Copies, constants and undefined values: what the coalescer works on.

use mirdiff_mir::targets::x86::{Op, Opcode as X86Opcode, SUB_32BIT};
use mirdiff_mir::{
    LaneMask, Opcode, Operand, OperandKind, Reg, RegClass, RegFlags, RegOperand, Traits, VReg,
};

use smallvec::SmallVec;

use super::Builder;
use super::memory::address_operands;
use super::variables::{Value, Variable, def, read_back};
use crate::numbers;
use crate::source::Choose;

impl Builder<'_> {
    pub fn any_copy(&mut self) {
        let recent = self.find(|_, _| true).filter(|_| !self.source.one_in(3));
        let class = match recent {
            Some(variable) => self.registers.widest_class(variable.class),
            None => self.any_class(),
        };
        let from = self.source_of(class, false);
        let bits = self.bits(class);
        // The processor can move 32 or 64 bits between the banks.
        let is_whole = from.operand.vreg().is_some_and(|reg| self.bits(self.class_of(reg)) == bits);
        let class = match bits {
            32 | 64 if self.swarm.has_vectors && is_whole && self.source.one_in(4) => {
                let other = if self.is_vector(class) {
                    self.catalogue.general_class(bits)
                } else {
                    self.catalogue.vector[bits as usize / 64]
                };
                let to = def(self.function.add_vreg(other));
                return self.copy(to, from);
            }
            _ => class,
        };
        let to = self.output(class);
        self.copy(to, from);
    }

    /// Repeats or reverses a recent copy, or joins the ends of two that read one register.
    pub fn copy_again(&mut self) {
        if self.copies.is_empty() {
            return self.any_copy();
        }
        let (first, second) = (self.source.pick(&self.copies), self.source.pick(&self.copies));
        let (to, from) = self.source.pick(&[
            (first.1, first.0),
            (first.1, first.0),
            first,
            (first.0, second.0),
            (first.0, second.1),
        ]);
        self.copy_whole(to, from);
    }

    /// Emits `to = COPY from`, if `from` is a variable and the two are of one kind and width.
    pub fn copy_whole(&mut self, to: VReg, from: VReg) {
        let widest = |reg| self.registers.widest_class(self.class_of(reg));
        if let Some(from) =
            self.variable(from).filter(|_| widest(to) == widest(from) && self.is_changeable(to))
        {
            let value = self.read(from, None);
            self.copy(def(to), value);
        }
    }

    /// Whether `reg` is neither a pointer nor the countdown.
    fn is_changeable(&self, reg: VReg) -> bool {
        self.countdown != Some(reg) && self.pointers.iter().all(|&(pointer, _)| pointer != reg)
    }

    /// Zero-extends 32 bits to 64 the way instruction selection does.
    pub fn widen(&mut self) {
        let class = self.catalogue.general_class(32);
        let narrow = if self.source.one_in(3) {
            self.constant(class)
        } else {
            let (input, result) = (self.input(class, false), def(self.fresh(class)));
            self.emit(self.catalogue.zero_extend, &[Operand::Reg(result), input.into()]);
            self.computed(result, 32, input.is_solid)
        };
        let narrow =
            if self.chance(self.swarm.detours) { self.copied(narrow, class) } else { narrow };
        let wide = def(self.fresh(self.catalogue.general_class(64)));
        let operands =
            [Operand::Reg(wide), Operand::Imm(0), narrow.into(), Operand::SubRegIndex(SUB_32BIT)];
        self.function.append(self.block, Opcode::SubregToReg, &operands);
        self.computed(wide, 64, narrow.is_solid);
    }

    pub fn undefined(&mut self) {
        let class = self.any_class();
        // LLVM's fast allocator loses the other lanes of a partial `IMPLICIT_DEF`.
        let to = if self.swarm.is_native { def(self.fresh(class)) } else { self.output(class) };
        self.implicit_def(to);
    }

    fn implicit_def(&mut self, to: RegOperand) {
        self.function.append(self.block, Opcode::ImplicitDef, &[Operand::Reg(to)]);
        self.wrote(to, LaneMask::NONE);
    }

    pub fn any_constant(&mut self) {
        let class = self.any_class();
        if !self.is_vector(class) && self.source.one_in(5) {
            return self.overwritten_load(self.registers.widest_class(class));
        } else if !self.is_vector(class) && self.source.one_in(8) {
            return self.overwritten_input();
        }
        let (opcode, to) = (self.constant_opcode(class), self.output(class));
        self.define_constant(opcode, to);
    }

    /// A near miss of a constant: an address from a register, which is then written to.
    fn overwritten_input(&mut self) {
        let class = self.catalogue.general_class(64);
        let (base, to) = (self.constant(class), def(self.fresh(class)));
        let address = address_operands(base.into(), 1, Reg::None, Operand::Imm(8));
        self.emit(self.catalogue.lea, &[&[Operand::Reg(to)], &address[..]].concat());
        self.computed(to, 64, false);
        let opcode = self.constant_opcode(class);
        self.define_constant(opcode, RegOperand { flags: RegFlags::DEF, ..base.operand });
    }

    /// A new variable of `class` that could be rematerialized. It is always solid.
    pub fn constant(&mut self, class: RegClass) -> Value {
        let (opcode, to) = (self.constant_opcode(class), def(self.fresh(class)));
        self.define_constant(opcode, to)
    }

    /// An opcode that makes a value of `class` from nothing.
    fn constant_opcode(&mut self, class: RegClass) -> X86Opcode {
        let widest = self.registers.widest_class(class);
        let is_cheap = !self.source.one_in(4);
        let constants = &self.catalogue.constants;
        let candidates = constants.iter().copied().filter(|opcode| {
            let info = opcode.info();
            info.desc.defs == [OperandKind::Class(widest)]
                && (info.desc.traits.contains(Traits::CHEAP) || !is_cheap)
                && !(info.writes_flags && self.keeps_flags)
                && !(info.op == Op::Lea && self.swarm.is_native)
        });
        self.source.pick(&candidates.collect::<SmallVec<[_; 16]>>())
    }

    fn define_constant(&mut self, opcode: X86Opcode, to: RegOperand) -> Value {
        let info = opcode.info();
        let mut operands = SmallVec::<[_; 8]>::from_slice(&[Operand::Reg(to)]);
        let address = (info.desc.uses.len() == 5).then(|| self.constant_address(info));
        match &address {
            Some(address) => operands.extend(address.operands),
            None => {
                operands.extend(info.inputs.iter().filter_map(|&input| self.immediate(info, input)))
            }
        }
        let inst = self.emit(opcode, &operands);
        if let Some(address) = address {
            self.describe_access(inst, info, &address);
        }
        self.flags = self.flags.filter(|_| !info.writes_flags);
        self.computed(to, info.bits, true)
    }

    /// A new variable of `bits` bits that holds `number`.
    pub fn literal(&mut self, bits: u32, number: i64) -> Value {
        let to = def(self.fresh(self.catalogue.general_class(bits)));
        self.emit(self.catalogue.literal.at(bits), &[Operand::Reg(to), Operand::Imm(number)]);
        self.computed(to, bits, true)
    }

    /// A number that fits `bits` bits, signed.
    pub fn number(&mut self, bits: u32) -> i64 {
        (numbers::integer(&mut self.source, bits) as i64) << (64 - bits) >> (64 - bits)
    }

    /// Gives `wanted` a def on this path, with at least its solid lanes if `must_match`.
    pub fn supply(&mut self, wanted: Variable, must_match: bool) {
        let (to, class) = (def(wanted.reg), self.registers.widest_class(wanted.class));
        let must_be_solid = must_match && !wanted.solid.is_empty();
        if !must_be_solid && self.chance(3 * self.swarm.vagueness) {
            self.implicit_def(to);
        } else if self.source.one_in(5) {
            let opcode = self.constant_opcode(class);
            self.define_constant(opcode, to);
        } else {
            let from = self.source_of(class, must_be_solid);
            let from =
                if self.chance(self.swarm.detours) { self.copied(from, class) } else { from };
            self.copy(to, from);
        }
    }

    /// `opcode`, which takes a tied register and an immediate, on a copy of `value`.
    pub fn combined(
        &mut self,
        opcode: X86Opcode,
        value: Value,
        class: RegClass,
        number: i64,
    ) -> Value {
        let copy = self.copied(value, class);
        let to = def(copy.operand.vreg().expect("a copy is virtual"));
        self.emit(opcode, &[Operand::Reg(to), copy.into(), Operand::Imm(number)]);
        self.computed(to, opcode.info().bits, value.is_solid);
        // Whoever asked for it is about to read it.
        self.pool.pop();
        read_back(to, value.is_solid)
    }
}
