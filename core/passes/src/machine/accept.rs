//! Which functions the coalescer and the splitter take.

use mirdiff_mir::{Construct, Inst, InstFlags, Opcode, Stage, Traits};

use super::Code;

impl Code<'_> {
    /// Checks the function, and counts the operands of each register on the way.
    pub(super) fn accept(&mut self) -> Result<(), &'static str> {
        self.f.advance_to(Stage::NonSsa).map_err(|construct| match construct {
            Construct::Phi => "this pass takes code after PHI elimination",
            Construct::LooseTie => "this pass takes code after two-address lowering",
            _ => "this pass takes selected code, not generic code",
        })?;
        let f = &*self.f;
        for &block in f.blocks() {
            let mut jumps = Vec::new();
            for inst in f.insts(block) {
                let opcode = f.opcode(inst);
                if f.flags(inst).contains(InstFlags::BUNDLED) {
                    return Err("this pass takes code without bundles");
                }
                if matches!(opcode, Opcode::InsertSubreg | Opcode::RegSequence) {
                    return Err("this pass takes code after two-address lowering");
                }
                let is_debug = opcode.is(Traits::DEBUG);
                self.has_debug_insts |= is_debug;
                for reg in f.operands(inst).iter().filter_map(|operand| operand.as_vreg()) {
                    if f.vreg(reg).stackified {
                        return Err("this pass takes code that has not been stackified");
                    }
                    if !is_debug {
                        self.states[reg].operands += 1;
                    }
                }
                if jumps.iter().any(|&jump| self.defines_for_target(inst, jump)) {
                    return Err("a register is defined after the INLINEASM_BR that needs it");
                }
                if opcode == Opcode::InlineAsmBr {
                    jumps.push(inst);
                }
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
