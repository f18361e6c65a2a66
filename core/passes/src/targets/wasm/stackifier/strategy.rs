//! Chooses how an input gets onto the stack, if it safely can.

use mirdiff_mir::targets::wasm::{self, Op};
use mirdiff_mir::{Inst, Opcode, OperandRef, PhysReg, Reg, RegFlags, Traits, VReg};

use super::above::Property::{self, Defines, Has, Reads};
use super::effects::Class;
use super::walk::Stackifier;
use super::{Fault, Rule};

#[derive(Clone, Copy)]
pub(super) enum Strategy {
    /// Sink the def, whose value nothing else needs.
    Move,
    /// Repeat the def.
    Remat,
    /// Sink the def, and keep a copy of its value in the local.
    Tee,
}

impl Stackifier<'_, '_> {
    /// The def that `read` sees, and the first strategy that is correct for it.
    pub(super) fn choose(&mut self, read: OperandRef) -> Option<(OperandRef, Strategy)> {
        let def = self.values.source(read).filter(|&def| self.can_push(def))?;
        let can_sink = self.is_above_in_block(def.inst) && self.can_sink(def.inst, read);
        let strategy = if can_sink && self.has_one_read(def) {
            Strategy::Move
        } else if self.is_cheap(def.inst) {
            Strategy::Remat
        } else if can_sink && self.other_reads_follow(def) && self.other_results_follow(def.inst, 1)
        {
            Strategy::Tee
        } else {
            return None;
        };
        self.run.allows(self.rule(def.inst, strategy)).then_some((def, strategy))
    }

    pub(super) fn rule(&self, def: Inst, strategy: Strategy) -> Rule {
        match strategy {
            _ if self.function.def_count(def) > 1 => Rule::MultiDef,
            Strategy::Move => Rule::SingleUseMove,
            Strategy::Remat => Rule::CheapRemat,
            Strategy::Tee => Rule::Tee,
        }
    }

    /// Only a first result can be left on top of the stack, with the others taken off into locals.
    fn can_push(&mut self, def: OperandRef) -> bool {
        match self.function.opcode(def.inst) {
            Opcode::InlineAsm | Opcode::InlineAsmBr => self.refuse(Rule::InlineAsmOpaque),
            Opcode::Wasm(opcode)
                if opcode.op() == Op::Argument && !self.run.planted(Fault::Argument) =>
            {
                self.refuse(Rule::ArgumentPinned)
            }
            Opcode::Wasm(_) | Opcode::Copy | Opcode::ImplicitDef => {
                def.index == 0 && self.function.def_count(def.inst) > 0
            }
            _ => false,
        }
    }

    pub(super) fn is_above_in_block(&self, def: Inst) -> bool {
        self.above.contains(def) && self.function.block_of(def) == self.function.block_of(self.top)
    }

    pub(super) fn has_one_read(&self, def: OperandRef) -> bool {
        let value = self.values.of(def);
        value.reads == 1 && (!value.merges || self.run.planted(Fault::LiveOut))
    }

    fn is_cheap(&self, def: Inst) -> bool {
        let opcode = self.function.opcode(def);
        let names_other_register = |(index, operand): (usize, mirdiff_mir::RegOperand)| {
            index != 0 && operand.phys() != Some(wasm::ARGUMENTS)
        };
        opcode.is(Traits::CHEAP)
            && (opcode.is(Traits::REMATERIALIZABLE)
                && !self.function.reg_operands(def).any(names_other_register)
                || self.run.planted(Fault::RematWithInput))
    }

    fn can_sink(&mut self, def: Inst, read: OperandRef) -> bool {
        if self.above.last(Property::Any) == Some(def) {
            self.run.count(Rule::MoveAdjacent);
        } else if self.crosses_conflict(def) {
            return self.refuse(Rule::MoveMemory);
        } else if self.crosses_register(def) {
            return self.refuse(Rule::MoveRegisters);
        }
        self.other_results_follow(def, 1 + self.following_results(def, read))
    }

    fn crosses_conflict(&mut self, def: Inst) -> bool {
        use Class::*;
        let conflicts = [
            (Read, Write, Some(Fault::ReadPastWrite)),
            (Write, Read, Some(Fault::WritePastRead)),
            (Write, Write, None),
            (Effect, Effect, None),
            (StackPointer, StackPointer, Some(Fault::PastStackPointer)),
        ];
        let classes = self.above.classes(def);
        conflicts.into_iter().any(|(own, crossed, fault)| {
            classes.has(own)
                && self.above.crosses(def, Has(crossed))
                && !fault.is_some_and(|fault| self.run.planted(fault))
        })
    }

    fn crosses_register(&mut self, def: Inst) -> bool {
        let function = &*self.function;
        let is_overwritten = |reg: PhysReg| {
            let mentions = || function.reg_operands(self.top).filter(|at| at.1.phys() == Some(reg));
            mentions().next().is_some() && mentions().all(|(_, operand)| operand.is_def())
        };
        function.reg_operands(def).any(|(index, operand)| match operand.reg {
            Reg::None | Reg::Physical(wasm::ARGUMENTS) => false,
            Reg::Physical(reg) if operand.flags.contains(RegFlags::DEAD) && is_overwritten(reg) => {
                false
            }
            Reg::Physical(reg) => self.modified.contains(&reg),
            Reg::Virtual(reg) if operand.reads() => {
                self.above.crosses(def, Defines(reg)) && !self.run.planted(Fault::InputRedefined)
            }
            Reg::Virtual(_) if index == 0 || !operand.is_def() => false,
            Reg::Virtual(reg) => {
                self.above.crosses(def, Reads(reg)) && !self.run.planted(Fault::SecondResultRead)
                    || self.above.crosses(def, Defines(reg))
                        && !self.run.planted(Fault::SecondResultRedefined)
            }
        })
    }

    /// Whether no other read of the value would be evaluated before the tee.
    fn other_reads_follow(&mut self, def: OperandRef) -> bool {
        let reg = self.reg(def);
        if self.pending[reg] != 0 && !self.run.planted(Fault::PendingRead) {
            return self.refuse(Rule::MovePendingRead);
        }
        !self.above.crosses(def.inst, Reads(reg)) || self.run.planted(Fault::TeeCrossesRead)
    }

    /// Whether the results from `first` on, which go to locals, are fetched only after they are set.
    fn other_results_follow(&mut self, def: Inst, first: usize) -> bool {
        let results =
            self.function.reg_operands(def).filter(|(index, reg)| *index >= first && reg.is_def());
        let is_pending =
            |reg: VReg| self.pending[reg] != 0 && !self.run.planted(Fault::SecondResultPending);
        !results.filter_map(|(_, result)| result.vreg()).any(is_pending)
            || self.refuse(Rule::MovePendingRead)
    }

    /// How many results after the first could stay on the stack too: those that are the next
    /// operands after `read`, in order, and have no other read.
    pub(super) fn following_results(&self, def: Inst, read: OperandRef) -> usize {
        let matches = |&offset: &usize| {
            let result = OperandRef { inst: def, index: offset };
            let next = OperandRef { inst: read.inst, index: read.index + offset };
            self.function
                .operands(next.inst)
                .get(next.index)
                .is_some_and(|next| !next.is_implicit())
                && self.values.source(next) == Some(result)
                && self.has_one_read(result)
        };
        (1..self.function.def_count(def)).take_while(matches).count()
    }

    /// Counts the rule that forbids something.
    fn refuse(&mut self, rule: Rule) -> bool {
        self.run.count(rule);
        false
    }
}
