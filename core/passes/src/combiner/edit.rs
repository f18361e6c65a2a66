//! Changes to existing code, and questions of order. A rule makes no change until it cannot fail.

use mirdiff_mir::{
    Dominators, Inst, Opcode, Operand, OperandRef, Position, Reg, RegFlags, Traits, VReg,
};

use super::{Combiner, WINDOW};
use crate::node::{Lanes, Matchers, Node};

impl Combiner<'_, '_> {
    /// Ends a rule: `value` takes the place of the root's result.
    pub(super) fn replace(&mut self, root: &Node, value: VReg) -> Option<()> {
        self.substitute(root.dst, value);
        Some(())
    }

    /// Ends a rule: the root's result becomes `op` of `inputs`, with no flags.
    pub(super) fn rewrite(&mut self, root: &Node, op: Opcode, inputs: &[VReg]) -> Option<()> {
        let value = self.build(op, root.ty, inputs)?;
        self.replace(root, value)
    }

    /// Ends a rule: the root's result becomes `value` in every lane.
    pub(super) fn replace_with_int(&mut self, root: &Node, value: u128) -> Option<()> {
        let constant = self.int(root.ty, value)?;
        self.replace(root, constant)
    }

    /// Ends a rule: `values` take the place of the results of `inst`, which goes.
    pub(super) fn replace_all(&mut self, inst: Inst, values: &[VReg]) -> Option<()> {
        for (old, &new) in self.results(inst).into_iter().zip(values) {
            self.substitute(old, new);
        }
        self.erase(inst);
        Some(())
    }

    /// Whether every reader of `old` accepts `new`.
    pub(super) fn can_substitute(&self, old: VReg, new: VReg) -> bool {
        let (old, new) = (self.f.vreg(old), self.f.vreg(new));
        old.ty == new.ty
            && old.kind.matches(new.kind)
            && (old.class.is_none() || old.class == new.class)
    }

    /// Makes the readers of `old` read `new`, through a copy if they need another class.
    pub(super) fn substitute(&mut self, old: VReg, mut new: VReg) {
        let def = self.f.defs(old).next().expect("a typed register has a def").inst;
        if !self.can_substitute(old, new) {
            let copy = self.f.add_vreg(self.f.vreg(old));
            let operands = [Operand::def(copy), Operand::read(new)];
            self.f.insert(Position::Before(def), Opcode::Copy, &operands);
            new = copy;
        }
        while let Some(at) = self.first_use(old) {
            self.f.edit_reg(at.inst, at.index, |operand| operand.reg = new.into());
            self.revisit(at.inst);
        }
        self.orphans.push(def);
    }

    /// Removes an instruction whose results are no longer read.
    pub(super) fn erase(&mut self, inst: Inst) {
        self.f.remove(inst);
        for index in 0..self.f.operands(inst).len() {
            let operand = self.f.operands(inst)[index];
            let Some(reg) = operand.as_vreg() else { continue };
            if let Some(def) = self.f.defs(reg).next() {
                self.orphans.push(def.inst);
            } else if operand.is_def() {
                // Only debug instructions are left, and their variable has lost its value.
                while let Some(at) = self.first_use(reg) {
                    self.f.edit_reg(at.inst, at.index, |operand| operand.reg = Reg::None);
                }
            }
        }
    }

    /// Target instructions stay: those in generic code carry out the calling convention.
    pub(super) fn erase_if_dead(&mut self, inst: Inst) -> bool {
        let op = self.f.opcode(inst);
        let dead = (op == Opcode::Copy || op.is_generic()) && self.f.is_dead(inst);
        if dead {
            self.erase(inst);
        }
        dead
    }

    /// Deletes the orphans that are dead. Where one use is left, more rules may now match there.
    pub(super) fn sweep(&mut self) {
        while let Some(inst) = self.orphans.pop() {
            if self.f.has_inst(inst)
                && !self.erase_if_dead(inst)
                && let Some(reg) = self.f.operands(inst).first().and_then(Operand::as_vreg)
            {
                let users: Lanes<_> = self.f.real_uses(reg).take(2).collect();
                if let [only] = users[..] {
                    self.revisit(only.inst);
                }
                if self.f.opcode(inst) == Opcode::Unmerge {
                    self.enqueue(inst);
                }
            }
        }
    }

    /// Rewrites lengthen live ranges, so a claim that a use is the last would become false.
    pub(super) fn forget_kills(&mut self, inst: Inst) {
        for index in 0..self.f.operands(inst).len() {
            if let Operand::Reg(operand) = self.f.operands(inst)[index]
                && operand.flags.contains(RegFlags::KILLED)
                && operand.vreg().is_some()
            {
                self.f.edit_reg(inst, index, |operand| operand.flags.remove(RegFlags::KILLED));
            }
        }
    }

    /// Queues `inst` and its first few users, as patterns are more than one instruction deep.
    fn revisit(&mut self, inst: Inst) {
        use cranelift_entity::EntityRef;
        if self.queued.get(inst.index()) == Some(&true) {
            return;
        }
        if let Some(result) = self.f.operands(inst).first().filter(|operand| operand.is_def())
            && let Some(reg) = result.as_vreg()
        {
            let users: Lanes<_> = self.f.real_uses(reg).take(4).collect();
            users.into_iter().for_each(|user| self.enqueue(user.inst));
        }
        self.enqueue(inst);
    }

    fn first_use(&self, reg: VReg) -> Option<OperandRef> {
        self.f.uses(reg).next()
    }

    /// The instructions that closely follow `inst` in its block, nearest first.
    pub(super) fn following(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        let all = std::iter::successors(self.f.next_inst(inst), |&inst| self.f.next_inst(inst));
        all.filter(|&inst| !self.f.opcode(inst).is(Traits::DEBUG)).take(WINDOW)
    }

    /// Whether `inst` is known to run before `operand` is read, on every path.
    pub(super) fn dominates(&self, inst: Inst, operand: OperandRef) -> bool {
        let (home, mut block) = (self.f.block_of(inst), self.f.block_of(operand.inst));
        if self.f.opcode(operand.inst).is(Traits::PHI) {
            // A PHI reads at the end of the predecessor.
            let source = self.f.operands(operand.inst)[operand.index + 1].as_block();
            block = source.expect("a block follows each input of a PHI");
        } else if block == home {
            return self.following(inst).any(|later| later == operand.inst);
        }
        let dominators = |cfg| self.dominators.get_or_init(|| Dominators::new(cfg));
        self.cfg.as_ref().is_some_and(|cfg| dominators(cfg).dominates(home, block))
    }
}
