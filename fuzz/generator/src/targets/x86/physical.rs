//! Physical registers. An allocatable one is live only within a statement, and never so many at
//! once that an allocator could run out.

use mirdiff_mir::targets::x86::{self, CSR_64, CSR_NOREGS, RAX, RBX, RCX, RSI, RSP};
use mirdiff_mir::{LaneMask, Opcode, Operand, PhysReg, RegFlags, RegOperand};

use super::Builder;
use super::catalogue::{CATALOGUE, general};
use super::variables::{Input, def, read_back};
use crate::Choose;

impl Builder<'_> {
    pub fn low_part(&self, root: PhysReg, bits: u32) -> PhysReg {
        self.registers.part(root, 0, bits).expect("a general register has every width")
    }

    /// A value of `bits` bits for a general register: often a constant, or a part of a wider one.
    pub fn physical_source(&mut self, bits: u32) -> Input {
        if self.source.one_in(3) {
            let wider = self.source.pick(&[bits, bits, 32, 64]).max(bits);
            self.constant(general(wider));
        }
        self.source_of(general(bits), false)
    }

    /// Copies `value` to `reg`. With `may_overlay`, a narrower copy may then replace a part of it.
    pub fn put(&mut self, reg: PhysReg, value: Input, may_overlay: bool) {
        self.copy(RegOperand::new(reg, RegFlags::DEF), value);
        if !may_overlay || !self.source.chance(self.swarm.parts / 2 + 1) {
            return;
        }
        let (offset, bits) =
            self.source.pick(&[(0, 8), (0, 16), (if self.swarm.is_native { 0 } else { 8 }, 8)]);
        if let Some(part) = self.registers.part(reg, offset, bits).filter(|&part| part != reg) {
            let value = self.physical_source(bits);
            self.copy(RegOperand::new(part, RegFlags::DEF), value);
        }
    }

    /// Copies `reg` to a variable.
    pub fn take(&mut self, reg: PhysReg, is_defined: bool) {
        let desc = &self.registers.regs[reg];
        if desc.offset == 8 && self.swarm.is_native {
            // A copy of a high byte may have no encoding, so both bytes are taken.
            return self.take(self.low_part(desc.root, 16), is_defined);
        }
        let class = match (desc.bits, desc.offset) {
            (128, _) => self.source.pick(&CATALOGUE.vector),
            (_, 8) => CATALOGUE.no_rex_bytes,
            (bits, _) => general(bits),
        };
        let to = self.output(class);
        let bits = self.bits(class);
        self.append(Opcode::Copy, &[Operand::Reg(to), Operand::read(reg)]);
        self.wrote(to, if is_defined { LaneMask::of_bits(0, bits) } else { LaneMask::NONE });
    }

    /// Fills the part of `root` that one of the function's widths names, and returns it.
    pub fn fill(&mut self, root: PhysReg) -> PhysReg {
        if self.registers.regs[root].bits == 128 {
            let class = self.source.pick(&CATALOGUE.vector);
            let value = self.source_of(class, false);
            self.put(root, value, false);
            return root;
        }
        let bits = self.source.pick(&self.swarm.widths);
        let (reg, value) = (self.low_part(root, bits), self.physical_source(bits));
        self.put(reg, value, true);
        reg
    }

    /// Passes a value through a physical register, perhaps with other copies while it is live.
    pub fn round_trip(&mut self) {
        let root = self.source.pick(&[RAX, RCX, RBX, RSI]);
        let reg = self.fill(root);
        if self.source.one_in(2) {
            self.any_copy();
        }
        self.take(reg, false);
    }

    /// Reads or writes `$rsp`, which is reserved and so can be joined with a virtual register.
    pub fn stack_pointer(&mut self) {
        if self.source.one_in(2) {
            let class = general(64);
            let mut value = self.source_of(class, true);
            if self.source.one_in(2) {
                // A value with no other reader.
                let to = def(self.function.add_vreg(class));
                self.emit(CATALOGUE.move_quad, &[Operand::Reg(to), value.into()]);
                value = read_back(to, true);
            }
            if self.source.one_in(3) {
                self.take(RSP, false);
            }
            self.put(RSP, value, false);
        }
        self.take(RSP, false);
    }

    /// An instruction that does nothing but end the life of every register outside a mask.
    pub fn clobber(&mut self) {
        let mask = self.source.pick(&[CSR_NOREGS, CSR_NOREGS, CSR_64]);
        self.emit(x86::Opcode::NOOP, &[Operand::RegMask(mask)]);
        self.code.flags = None;
    }
}
