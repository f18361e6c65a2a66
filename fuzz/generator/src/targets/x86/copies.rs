//! Copies, constants and undefined values.

use mirdiff_mir::targets::x86::{Op, Opcode, SUB_32BIT};
use mirdiff_mir::{
    LaneMask, Operand, OperandKind, Reg, RegClass, RegFlags, RegOperand, Traits, VReg,
};
use smallvec::SmallVec;

use super::Builder;
use super::catalogue::{CATALOGUE, general, is_vector};
use super::memory::address_operands;
use super::variables::{Input, def, read_back};
use crate::flow::Variable;
use crate::{Choose, numbers};

impl Builder<'_> {
    pub fn any_copy(&mut self) {
        let class = match self.find(|_, _| true) {
            Some(recent) if !self.source.one_in(3) => self.registers.widest_class(recent.class),
            _ => self.any_class(),
        };
        let from = self.source_of(class, false);
        let bits = self.bits(class);
        // The processor can move 32 or 64 bits between the banks.
        let is_whole = from.operand.vreg().is_some_and(|reg| self.bits(self.class_of(reg)) == bits);
        let can_cross = matches!(bits, 32 | 64) && self.swarm.has_vectors && is_whole;
        let to = if can_cross && self.source.one_in(4) {
            let other =
                if is_vector(class) { general(bits) } else { CATALOGUE.vector[bits as usize / 64] };
            def(self.function.add_vreg(other))
        } else {
            self.output(class)
        };
        self.copy(to, from);
    }

    /// Repeats or reverses a recent copy, or joins the ends of two that read one register.
    pub fn copy_again(&mut self) {
        if self.code.copies.is_empty() {
            return self.any_copy();
        }
        let [(a, b), (c, d)] = [(); 2].map(|()| self.source.pick(&self.code.copies));
        let (to, from) = self.source.pick(&[(b, a), (b, a), (a, b), (a, c), (a, d)]);
        self.copy_whole(to, from);
    }

    /// Emits `to = COPY from`, if `from` is a variable and the two are of one kind and width.
    pub fn copy_whole(&mut self, to: VReg, from: VReg) {
        let widest = |reg| self.registers.widest_class(self.class_of(reg));
        if widest(to) == widest(from)
            && !self.code.pinned.contains(&to)
            && let Some(from) = self.variable(from)
        {
            let value = self.read(from, None);
            self.copy(def(to), value);
        }
    }

    /// Zero-extends 32 bits to 64 the way instruction selection does.
    pub fn widen(&mut self) {
        let class = general(32);
        let narrow = if self.source.one_in(3) {
            self.constant(class)
        } else {
            let (input, result) = (self.input(class, false), def(self.fresh(class)));
            self.emit(CATALOGUE.zero_extend, &[Operand::Reg(result), input.into()]);
            self.computed(result, 32, input.is_defined)
        };
        let narrow = self.maybe_copied(narrow, class);
        let wide = def(self.fresh(general(64)));
        let operands =
            [Operand::Reg(wide), Operand::Imm(0), narrow.into(), Operand::SubRegIndex(SUB_32BIT)];
        self.append(mirdiff_mir::Opcode::SubregToReg, &operands);
        self.computed(wide, 64, narrow.is_defined);
    }

    pub fn undefined(&mut self) {
        let class = self.any_class();
        // LLVM's fast allocator loses the other lanes of a partial `IMPLICIT_DEF`.
        let to = if self.swarm.is_native { def(self.fresh(class)) } else { self.output(class) };
        self.implicit_def(to);
    }

    fn implicit_def(&mut self, to: RegOperand) {
        self.append(mirdiff_mir::Opcode::ImplicitDef, &[Operand::Reg(to)]);
        self.wrote(to, LaneMask::NONE);
    }

    pub fn any_constant(&mut self) {
        let class = self.any_class();
        if !is_vector(class) && self.source.one_in(5) {
            return self.overwritten_load(self.registers.widest_class(class));
        } else if !is_vector(class) && self.source.one_in(8) {
            return self.overwritten_input();
        }
        let (opcode, to) = (self.constant_opcode(class), self.output(class));
        self.define_constant(opcode, to);
    }

    /// A near miss of a constant: an address from a register, which is then written to.
    fn overwritten_input(&mut self) {
        let class = general(64);
        let (base, to) = (self.constant(class), self.fresh(class));
        let address = address_operands(base.into(), 1, Reg::None, Operand::Imm(8));
        self.emit_load(CATALOGUE.lea, to, address);
        self.computed(def(to), 64, false);
        let opcode = self.constant_opcode(class);
        self.define_constant(opcode, RegOperand { flags: RegFlags::DEF, ..base.operand });
    }

    /// A new variable of `class` that could be rematerialized. It is always defined.
    pub fn constant(&mut self, class: RegClass) -> Input {
        let (opcode, to) = (self.constant_opcode(class), def(self.fresh(class)));
        self.define_constant(opcode, to)
    }

    /// An opcode that makes a value of `class` from nothing.
    fn constant_opcode(&mut self, class: RegClass) -> Opcode {
        let widest = self.registers.widest_class(class);
        let is_cheap = !self.source.one_in(4);
        let candidates = CATALOGUE.constants.iter().copied().filter(|opcode| {
            let info = opcode.info();
            info.desc.defs == [OperandKind::Class(widest)]
                && (info.desc.traits.contains(Traits::CHEAP) || !is_cheap)
                && !(info.writes_flags && self.code.keeps_flags)
                && !(info.op == Op::Lea && self.swarm.is_native)
        });
        self.source.pick(&candidates.collect::<SmallVec<[_; 16]>>())
    }

    fn define_constant(&mut self, opcode: Opcode, to: RegOperand) -> Input {
        let info = opcode.info();
        let mut operands = SmallVec::<[_; 8]>::from_slice(&[Operand::Reg(to)]);
        let address = (info.desc.uses.len() == 5).then(|| self.constant_address(info));
        if let Some(address) = &address {
            operands.extend(address.operands);
        }
        operands.extend(info.inputs.iter().filter_map(|&input| self.immediate(info, input)));
        let inst = self.emit(opcode, &operands);
        if let Some(address) = address {
            self.describe_access(inst, info, &address);
        }
        if info.writes_flags {
            self.code.flags = None;
        }
        self.computed(to, info.bits, true)
    }

    /// A new variable of `bits` bits that holds `number`.
    pub fn literal(&mut self, bits: u32, number: i64) -> Input {
        let to = def(self.fresh(general(bits)));
        self.emit(CATALOGUE.literal.at(bits), &[Operand::Reg(to), Operand::Imm(number)]);
        self.computed(to, bits, true)
    }

    /// A number that fits `bits` bits, signed.
    pub fn number(&mut self, bits: u32) -> i64 {
        (numbers::integer(&mut self.source, bits) as i64) << (64 - bits) >> (64 - bits)
    }

    /// Gives `wanted` a def on this path, with at least its defined lanes if `must_match`.
    pub fn supply(&mut self, wanted: Variable, must_match: bool) {
        let (to, class) = (def(wanted.reg), self.registers.widest_class(wanted.class));
        let must_be_defined = must_match && !wanted.defined.is_empty();
        if !must_be_defined && self.source.chance(3 * self.swarm.undefined) {
            self.implicit_def(to);
        } else if self.source.one_in(5) {
            let opcode = self.constant_opcode(class);
            self.define_constant(opcode, to);
        } else {
            let from = self.source_of(class, must_be_defined);
            let from = self.maybe_copied(from, class);
            self.copy(to, from);
        }
    }

    /// `opcode`, which takes a tied register and an immediate, on a copy of `value`.
    pub fn combined(&mut self, opcode: Opcode, value: Input, class: RegClass, imm: i64) -> Input {
        let copy = self.copied(value, class);
        let to = def(copy.operand.vreg().expect("a copy is virtual"));
        self.emit(opcode, &[Operand::Reg(to), copy.into(), Operand::Imm(imm)]);
        self.computed(to, opcode.info().bits, value.is_defined);
        // Whoever asked for it is about to read it.
        self.scope.pop();
        read_back(to, value.is_defined)
    }
}
