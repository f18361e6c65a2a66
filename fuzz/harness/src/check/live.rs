//! The instructions that some effect or result depends on.

use cranelift_entity::EntityRef;
use mirdiff_mir::{Function, Inst, RegFlags, Traits};

/// Yields the live instructions but for debug ones, last first.
///
/// A caller that stops early pays only for what it saw, since an instruction is usually known to be
/// live from the readers after it. The first that is not has the whole function worked out.
pub(crate) struct LiveInsts<'a> {
    function: &'a Function,
    rest: Box<dyn Iterator<Item = Inst> + 'a>,
    /// By register: whether a live instruction is known to read it.
    is_read: Vec<bool>,
    is_complete: bool,
}

impl<'a> LiveInsts<'a> {
    pub fn new(function: &'a Function) -> Self {
        let (rest, is_read) =
            (Box::new(function.all_insts().rev()), vec![false; function.vregs().len()]);
        Self { function, rest, is_read, is_complete: false }
    }

    fn is_known_live(&self, inst: Inst) -> bool {
        let function = self.function;
        let mut defs = function.reg_operands(inst).filter(|(_, operand)| operand.is_def());
        let is_needed = defs.any(|(_, def)| match def.phys() {
            Some(reg) => {
                !def.flags.contains(RegFlags::DEAD) && function.registers().regs[reg].bits != 0
            }
            None => def.vreg().is_some_and(|reg| self.is_read[reg.index()]),
        });
        is_needed || function.has_effects(inst)
    }

    /// Marks what `inst` reads, and passes on the defs of each register that is new.
    fn mark_reads(&mut self, inst: Inst, mut found: impl FnMut(Inst)) {
        let reads = self.function.reg_operands(inst).filter(|(_, operand)| operand.reads());
        for reg in reads.filter_map(|(_, operand)| operand.vreg()) {
            if !std::mem::replace(&mut self.is_read[reg.index()], true) {
                self.function.defs(reg).for_each(|def| found(def.inst));
            }
        }
    }

    fn complete(&mut self) {
        let mut pending = Vec::new();
        for inst in self.function.all_insts().rev() {
            if self.is_known_live(inst) {
                self.mark_reads(inst, |def| pending.push(def));
            }
        }
        while let Some(inst) = pending.pop() {
            self.mark_reads(inst, |def| pending.push(def));
        }
        self.is_complete = true;
    }
}

impl Iterator for LiveInsts<'_> {
    type Item = Inst;

    fn next(&mut self) -> Option<Inst> {
        loop {
            let inst = self.rest.next()?;
            if self.function.opcode(inst).is(Traits::DEBUG) {
                continue;
            }
            if !self.is_complete && !self.is_known_live(inst) {
                self.complete();
            }
            if !self.is_complete {
                self.mark_reads(inst, |_| {});
            } else if !self.is_known_live(inst) {
                continue;
            }
            return Some(inst);
        }
    }
}
