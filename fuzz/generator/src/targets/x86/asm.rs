//! Inline asm, with tied operands, early clobbers and jumps.

use mirdiff_mir::targets::x86::{self, EFLAGS, RDX, RSI};
use mirdiff_mir::{AsmKind, Block, LaneMask, Opcode, Operand, RegFlags, RegOperand};
use smallvec::SmallVec;

use super::Builder;
use super::variables::Input;
use crate::Choose;

impl Builder<'_> {
    /// Ends the block with asm that may jump to any of `targets`, and else goes on to `next`.
    pub fn asm_goto(&mut self, next: Block, targets: &[Block]) {
        for &target in targets {
            self.function.block_mut(target).is_asm_target = true;
        }
        self.inline_asm(targets);
        // A read after the asm is past the last point at which a live range can be split.
        if self.source.one_in(2) {
            self.store_any();
        }
        self.emit(x86::Opcode::JMP, &[Operand::Block(next)]);
    }

    /// Inline asm, which may jump to any of `targets`.
    pub fn inline_asm(&mut self, targets: &[Block]) {
        let mut inputs = SmallVec::<[Input; 2]>::new();
        for _ in 0..self.source.range(0, 2) {
            let class = self.any_class();
            inputs.push(self.input(class, !targets.is_empty()));
        }
        // Older releases don't let results reach the targets.
        let most_results =
            if targets.is_empty() || self.recipe.dialect.release >= 19 { 2 } else { 0 };
        let results = self.asm_results(&inputs, most_results);

        let has_side_effects = !targets.is_empty() || self.source.one_in(3);
        let mut operands =
            vec![Operand::symbol(self.world.asm), Operand::Imm(has_side_effects.into())];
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
            let input = Operand::Reg(RegOperand { tied_def, ..input.operand });
            operands.extend([AsmKind::Use.flag_word(group), input]);
        }
        for &target in targets {
            operands.extend([AsmKind::Imm.flag_word(None), Operand::Block(target)]);
        }
        for reg in [EFLAGS, if inputs.len() + results.len() < 4 { RDX } else { RSI }] {
            if self.source.one_in(3) {
                let flags =
                    RegFlags::DEF | RegFlags::IMPLICIT | RegFlags::DEAD | RegFlags::EARLY_CLOBBER;
                let clobber = Operand::Reg(RegOperand::new(reg, flags));
                operands.extend([AsmKind::Clobber.flag_word(None), clobber]);
                self.code.flags = None;
            }
        }
        let opcode = if targets.is_empty() { Opcode::InlineAsm } else { Opcode::InlineAsmBr };
        self.append(opcode, &operands);

        let is_defined = inputs.iter().all(|input| input.is_defined);
        for result in results {
            self.wrote(result, if is_defined { LaneMask::ALL } else { LaneMask::NONE });
        }
    }

    /// Results in different registers. Some are tied to an input, and some are early clobbers.
    fn asm_results(&mut self, inputs: &[Input], most: u32) -> SmallVec<[RegOperand; 2]> {
        let mut results = SmallVec::<[RegOperand; 2]>::new();
        for index in 0..self.source.range(0, most) as usize {
            let tied = inputs.get(index).map(|input| input.operand);
            let (mut result, own_readers) = match tied {
                Some(input) if !input.is_undef() && self.source.one_in(3) => {
                    (RegOperand { flags: RegFlags::DEF, ..input }, 1)
                }
                _ => {
                    let class = self.any_class();
                    (self.output(class), 0)
                }
            };
            let readers = inputs.iter().filter(|input| input.operand.reg == result.reg).count();
            if readers == own_readers && self.source.one_in(2) {
                result.flags |= RegFlags::EARLY_CLOBBER;
            }
            if results.iter().all(|earlier| earlier.reg != result.reg) {
                results.push(result);
            }
        }
        results
    }
}
