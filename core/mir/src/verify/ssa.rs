//! Checks that PHIs match the edges, and that each typed register has one def, before its uses.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Check, VerifyError, require};
use crate::{Block, Cfg, Dominators, Function, Inst, Traits, VReg};

struct Checker<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    dominators: Dominators,
    /// The defs of typed registers so far, in layout order.
    defs: SecondaryMap<VReg, Option<(Block, Inst)>>,
}

pub(super) fn check(function: &Function, cfg: &Cfg) -> Result<(), VerifyError> {
    let defs = SecondaryMap::with_capacity(function.vregs().len());
    let mut checker = Checker { function, cfg, dominators: Dominators::new(cfg), defs };
    for &block in function.blocks() {
        for inst in function.insts(block) {
            checker.inst(block, inst).map_err(|rule| VerifyError::at(function, inst, rule))?;
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn inst(&mut self, block: Block, inst: Inst) -> Check {
        let function = self.function;
        let opcode = function.opcode(inst);
        if opcode.is(Traits::PHI) {
            self.phi(block, inst)?;
        }
        let reads = !opcode.is(Traits::PHI | Traits::DEBUG);
        for (_, operand) in function.reg_operands(inst) {
            let Some(reg) = operand.vreg().filter(|&reg| function.vreg(reg).ty.is_some()) else {
                continue;
            };
            if operand.is_def() {
                let earlier = self.defs[reg].replace((block, inst));
                require(earlier.is_none(), "a typed register has a second def")?;
            } else if reads {
                let available = match self.defs[reg] {
                    Some((home, def)) if home == block => def != inst,
                    _ => self
                        .home(reg)
                        .map(|home| home != block && self.dominators.dominates(home, block))?,
                };
                require(available, "a def does not come before its use on every path")?;
            }
        }
        Ok(())
    }

    fn phi(&self, block: Block, phi: Inst) -> Check {
        let mut sources = SmallVec::<[Block; 8]>::new();
        for (input, source) in self.function.phi_inputs(phi) {
            sources.push(source);
            if let Some(reg) = input.vreg().filter(|&reg| self.function.vreg(reg).ty.is_some()) {
                let available = self.dominators.dominates(self.home(reg)?, source);
                require(available, "a def does not come before its use on every path")?;
            }
        }
        let mut predecessors = SmallVec::<[Block; 8]>::from_slice(self.cfg.predecessors(block));
        predecessors.sort_unstable();
        sources.sort_unstable();
        sources.dedup();
        require(block != self.function.entry(), "the entry block has a PHI")?;
        require(sources == predecessors, "a PHI's blocks are not the predecessors")
    }

    /// The block that defines `reg`.
    fn home(&self, reg: VReg) -> Result<Block, &'static str> {
        let def = self.function.defs(reg).next().ok_or("a typed register has no def")?;
        Ok(self.function.block_of(def.inst))
    }
}
