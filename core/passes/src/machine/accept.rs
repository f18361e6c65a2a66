//! Which functions the coalescer and the splitter take.

use mirdiff_mir::{Function, Inst, Opcode, Traits};

use super::Code;

impl Code<'_> {
    /// Checks the function, and counts the operands of each register on the way.
    pub(super) fn accept(&mut self) -> Result<(), &'static str> {
        let f = &*self.f;
        for &block in f.blocks() {
            let mut jumps = Vec::new();
            for inst in f.insts(block) {
                let opcode = f.opcode(inst);
                if opcode.is(Traits::PHI) {
                    return Err("this pass takes code after PHI elimination");
                }
                let is_debug = opcode.is(Traits::DEBUG);
                self.has_debug_insts |= is_debug;
                for reg in f.operands(inst).iter().filter_map(|operand| operand.as_vreg()) {
                    let data = f.vreg(reg);
                    if data.class.is_none() || data.ty.is_some() {
                        return Err("this pass takes selected code, not generic code");
                    } else if data.stackified {
                        return Err("this pass takes code that has not been stackified");
                    }
                    self.states[reg].operands += u32::from(!is_debug);
                }
                if !ties_hold(f, inst) {
                    return Err("this pass takes code after two-address lowering");
                }
                if jumps.iter().any(|&jump| self.defines_for_target(inst, jump)) {
                    return Err("a register is defined after the INLINEASM_BR that needs it");
                }
                jumps.extend((opcode == Opcode::InlineAsmBr).then_some(inst));
            }
        }
        Ok(())
    }

    /// Liveness takes every edge to leave at the end of its block. That is false if a register that
    /// the target of an `INLINEASM_BR` reads is written after the jump.
    fn defines_for_target(&self, inst: Inst, jump: Inst) -> bool {
        let f = &*self.f;
        let defs = f.operands(inst).iter().filter(|operand| operand.is_def());
        defs.filter_map(|operand| operand.as_vreg()).any(|reg| {
            let mut targets = f.branch_targets(jump);
            targets.any(|to| self.range(reg).value_at(self.live.slots.span(f, to).start).is_some())
        })
    }
}

fn ties_hold(f: &Function, inst: Inst) -> bool {
    let name = |index: usize| f.operands(inst).get(index)?.as_reg().map(|op| (op.reg, op.sub));
    f.ties(inst).all(|(def, read)| name(def) == name(read))
}
