//! Physical registers. An allocatable one is live only within a statement, and never so many at
//! once that an allocator could run out.

use mirdiff_mir::targets::x86::{
    CSR_64, CSR_NOREGS, EFLAGS, Opcode as X86Opcode, RAX, RBX, RCX, RDX, RSI, RSP,
};
use mirdiff_mir::{AsmKind, Block, LaneMask, Opcode, Operand, PhysReg, RegFlags, RegOperand};
use smallvec::SmallVec;

use super::Builder;
use super::variables::{Value, def, read_back};
use crate::source::Choose;

impl Builder<'_> {
    /// A value of `bits` bits for a general register: often a constant, or a part of a wider one.
    pub fn physical_source(&mut self, bits: u32) -> Value {
        if self.source.one_in(3) {
            let wider = self.source.pick(&[bits, bits, 32, 64]).max(bits);
            self.constant(self.catalogue.general_class(wider));
        }
        self.source_of(self.catalogue.general_class(bits), false)
    }

    /// Copies `value` to `reg`. With `may_overlay`, a narrower copy may then replace a part of it.
    pub fn put(&mut self, reg: PhysReg, value: Value, may_overlay: bool) {
        self.copy(RegOperand::new(reg, RegFlags::DEF), value);
        if !may_overlay || !self.chance(self.swarm.parts / 2 + 1) {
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
    pub fn take(&mut self, reg: PhysReg, is_solid: bool) {
        let desc = &self.registers.regs[reg];
        if desc.offset == 8 && self.swarm.is_native {
            // A copy of a high byte may have no encoding, so both bytes are taken.
            return self.take(self.registers.part(desc.root, 0, 16).expect("a register"), is_solid);
        }
        let class = match (desc.bits, desc.offset) {
            (128, _) => self.source.pick(&self.catalogue.vector),
            (_, 8) => self.catalogue.no_rex_bytes,
            (bits, _) => self.catalogue.general_class(bits),
        };
        let to = self.output(class);
        let bits = self.bits(class);
        self.function.append(self.block, Opcode::Copy, &[Operand::Reg(to), Operand::read(reg)]);
        self.wrote(to, if is_solid { LaneMask::of_bits(0, bits) } else { LaneMask::NONE });
    }

    /// Fills the part of `root` that one of the function's widths names, and returns it.
    pub fn fill(&mut self, root: PhysReg) -> PhysReg {
        if self.registers.regs[root].bits == 128 {
            let class = self.source.pick(&self.catalogue.vector);
            let value = self.source_of(class, false);
            self.put(root, value, false);
            return root;
        }
        let bits = self.source.pick(&self.swarm.widths);
        let (reg, value) =
            (self.registers.part(root, 0, bits).expect("a register"), self.physical_source(bits));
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
            let class = self.catalogue.general_class(64);
            let mut value = self.source_of(class, true);
            if self.source.one_in(2) {
                // A value with no other reader.
                let to = def(self.function.add_vreg(class));
                self.emit(self.catalogue.move_quad, &[Operand::Reg(to), value.into()]);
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
        self.emit(X86Opcode::NOOP, &[Operand::RegMask(mask)]);
        self.flags = None;
    }

    /// Inline asm, which may jump to any of `targets`.
    pub fn inline_asm(&mut self, targets: &[Block]) {
        let mut inputs = SmallVec::<[Value; 2]>::new();
        for _ in 0..self.source.range(0, 2) {
            let class = self.any_class();
            inputs.push(self.input(class, !targets.is_empty()));
        }
        // Older releases don't let results reach the targets.
        let most_results =
            if targets.is_empty() || self.recipe.dialect.release >= 19 { 2 } else { 0 };
        let results = self.asm_results(&inputs, most_results);

        let has_side_effects = !targets.is_empty() || self.source.one_in(3);
        let mut operands = SmallVec::<[Operand; 20]>::from_slice(&[
            Operand::symbol(self.world.asm),
            Operand::Imm(has_side_effects.into()),
        ]);
        for result in &results {
            let is_early = result.flags.contains(RegFlags::EARLY_CLOBBER);
            let kind = if is_early { AsmKind::EarlyClobberDef } else { AsmKind::Def };
            operands.extend([kind.flag_word(None), Operand::Reg(*result)]);
        }
        let mut tied = SmallVec::<[usize; 2]>::new();
        for input in &inputs {
            let same = |result: &RegOperand| {
                (result.reg, result.sub) == (input.operand.reg, input.operand.sub)
            };
            let group = results.iter().position(same).filter(|group| !tied.contains(group));
            tied.extend(group);
            let tied_def = group.map(|group| (AsmKind::FIRST_GROUP + 2 * group + 1) as u8);
            operands.extend([
                AsmKind::Use.flag_word(group),
                Operand::Reg(RegOperand { tied_def, ..input.operand }),
            ]);
        }
        operands.extend(
            targets
                .iter()
                .flat_map(|&target| [AsmKind::Imm.flag_word(None), Operand::Block(target)]),
        );
        for reg in [EFLAGS, if inputs.len() + results.len() < 4 { RDX } else { RSI }] {
            if self.source.one_in(3) {
                let flags =
                    RegFlags::DEF | RegFlags::IMPLICIT | RegFlags::DEAD | RegFlags::EARLY_CLOBBER;
                operands.extend([
                    AsmKind::Clobber.flag_word(None),
                    Operand::Reg(RegOperand::new(reg, flags)),
                ]);
                self.flags = None;
            }
        }
        let opcode = if targets.is_empty() { Opcode::InlineAsm } else { Opcode::InlineAsmBr };
        self.function.append(self.block, opcode, &operands);

        let is_solid = inputs.iter().all(|input| input.is_solid);
        for result in results {
            self.wrote(result, if is_solid { LaneMask::ALL } else { LaneMask::NONE });
        }
    }

    /// Results in different registers. Some are tied to an input, and some are early clobbers.
    fn asm_results(&mut self, inputs: &[Value], most: u32) -> SmallVec<[RegOperand; 2]> {
        let mut results = SmallVec::<[RegOperand; 2]>::new();
        for index in 0..self.source.range(0, most) as usize {
            let tied = inputs
                .get(index)
                .filter(|input| !input.operand.is_undef() && self.source.one_in(3));
            let mut result = match tied {
                Some(input) => RegOperand { flags: RegFlags::DEF, ..input.operand },
                None => {
                    let class = self.any_class();
                    self.output(class)
                }
            };
            let readers = inputs.iter().filter(|input| input.operand.reg == result.reg).count();
            if readers == usize::from(tied.is_some()) && self.source.one_in(2) {
                result.flags |= RegFlags::EARLY_CLOBBER;
            }
            results
                .extend(results.iter().all(|earlier| earlier.reg != result.reg).then_some(result));
        }
        results
    }
}
