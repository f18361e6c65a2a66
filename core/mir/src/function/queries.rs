//! Questions about instructions that the verifier, the passes and the reducer all ask.

use super::{Block, Function, Inst, Position, StackSlot};
use crate::{MemOperand, Opcode, Operand, Reg, RegFlags, RegOperand, Traits};

impl Function {
    /// The number of explicit results.
    #[inline]
    pub fn def_count(&self, inst: Inst) -> usize {
        self.operands(inst).iter().take_while(|op| op.is_def() && !op.is_implicit()).count()
    }

    /// The register operands, with their indexes.
    #[inline]
    pub fn reg_operands(&self, inst: Inst) -> impl Iterator<Item = (usize, RegOperand)> + '_ {
        self.operands(inst).iter().enumerate().filter_map(|(index, op)| Some((index, op.as_reg()?)))
    }

    /// The pairs of operand indexes, def then use, that must share a register.
    #[inline]
    pub fn ties(&self, inst: Inst) -> impl Iterator<Item = (usize, usize)> + '_ {
        let fixed = self.opcode(inst).desc().ties.iter();
        let marked = self.reg_operands(inst);
        fixed
            .map(|&(def, read)| (def.into(), read.into()))
            .chain(marked.filter_map(|(index, reg)| Some((reg.tied_def?.into(), index))))
    }

    /// The blocks that `inst` can jump to, with repeats.
    pub fn branch_targets(&self, inst: Inst) -> impl Iterator<Item = Block> + '_ {
        let operands = if self.opcode(inst).is(Traits::BRANCH) { self.operands(inst) } else { &[] };
        operands
            .iter()
            .flat_map(|operand| match operand {
                Operand::Block(block) => std::slice::from_ref(block),
                Operand::JumpTable(table) => &self.frame.jump_tables[*table],
                _ => &[],
            })
            .copied()
    }

    /// Whether `inst` matters even if nothing reads its results.
    #[inline]
    pub fn has_effects(&self, inst: Inst) -> bool {
        let (opcode, mem) = (self.opcode(inst), self.mem_operands(inst));
        // A load that says nothing of itself may be volatile.
        opcode.is(Traits::EFFECTS)
            || opcode.is(Traits::LOADS)
                && (mem.is_empty() || mem.iter().any(MemOperand::is_ordered))
    }

    /// Whether `inst` has no effects and writes nothing that is read.
    pub fn is_dead(&self, inst: Inst) -> bool {
        let unread = |def: RegOperand| match def.reg {
            Reg::Virtual(reg) => self.real_uses(reg).all(|at| at.inst == inst),
            Reg::Physical(reg) => {
                def.flags.contains(RegFlags::DEAD) || self.registers().regs[reg].bits == 0
            }
            Reg::None => true,
        };
        self.reg_operands(inst).all(|(_, operand)| !operand.is_def() || unread(operand))
            && !self.opcode(inst).is(Traits::DEBUG)
            && !self.has_effects(inst)
    }

    /// Whether `inst` only carries a value from one register, local or spill slot to another.
    pub fn is_move(&self, inst: Inst) -> bool {
        let opcode = self.opcode(inst);
        matches!(opcode, Opcode::Copy | Opcode::Kill | Opcode::ImplicitDef)
            || opcode.is(Traits::PHI)
            || opcode.hooks().is_some_and(|own| own.is_move(self, self.operands(inst)))
    }

    /// Whether the two have the same instructions on the same registers, debug ones aside.
    pub fn has_same_code(&self, other: &Self) -> bool {
        fn code(function: &Function) -> impl Iterator<Item = (Block, Opcode, &[Operand])> {
            let insts =
                function.all_insts().filter(|&inst| !function.opcode(inst).is(Traits::DEBUG));
            insts.map(|inst| {
                (function.block_of(inst), function.opcode(inst), function.operands(inst))
            })
        }
        code(self).eq(code(other))
            && self.vregs().map(|reg| self.vreg(reg)).eq(other.vregs().map(|reg| other.vreg(reg)))
    }

    /// The object of a `LIFETIME_START` or a `LIFETIME_END`.
    pub fn lifetime_object(&self, inst: Inst) -> Option<StackSlot> {
        match (self.opcode(inst), self.operands(inst)) {
            (Opcode::LifetimeStart | Opcode::LifetimeEnd, &[Operand::Stack(slot), ..]) => {
                Some(slot)
            }
            _ => None,
        }
    }

    #[inline]
    pub fn first_terminator(&self, block: Block) -> Option<Inst> {
        let trailing = |&inst: &Inst| self.opcode(inst).is(Traits::TERMINATOR | Traits::DEBUG);
        let tail = self.insts(block).rev().take_while(trailing);
        tail.filter(|&inst| self.opcode(inst).is(Traits::TERMINATOR)).last()
    }

    /// The PHIs at the start of `block`.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + '_ {
        self.insts(block).take_while(|&inst| self.opcode(inst).is(Traits::PHI))
    }

    /// The first place in `block` for an ordinary instruction.
    pub fn after_phis(&self, block: Block) -> Position {
        self.phis(block).last().map_or(Position::Start(block), Position::After)
    }

    /// What a PHI takes from each predecessor.
    pub fn phi_inputs(&self, phi: Inst) -> impl Iterator<Item = (RegOperand, Block)> + '_ {
        let pairs = self.operands(phi)[1..].chunks_exact(2);
        pairs.filter_map(|pair| pair[0].as_reg().zip(pair[1].as_block()))
    }
}
