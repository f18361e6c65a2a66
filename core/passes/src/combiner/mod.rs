//! The combiner: peephole rules over typed SSA code, applied until none matches.
//!
//! A worklist starts with every reachable instruction, defs before uses. Each instruction is
//! offered to the rules for its opcode. A rule first matches and builds, and may give up at any
//! point, as it does when the target lacks an operation: the driver then takes back what it built.
//! Only then does it touch the old code. After a rewrite the driver deletes what died, and queues
//! what is new or has new inputs.
//!
//! Rules that hide structure from the others, such as splitting a wide shift, wait for a second
//! round. No rule looks at more than [`WINDOW`] instructions or uses, and the number of rewrites is
//! bounded by the size of the function, so the pass takes linear time even with a fault planted.

mod build;
mod edit;
mod faults;
mod fold;
mod legality;
mod rules;

use cranelift_entity::EntityRef;
use mirdiff_mir::{Cfg, Dominators, Function, Inst, Position, Properties};

use self::faults::Fault;
use crate::node::Matchers;
use crate::{Definition, PassError, Run};

pub(crate) const DEFINITION: Definition = Definition {
    targets: crate::targets::WITH_GENERIC_CODE,
    rules: || &rules::CATALOGUE.names,
    faults: faults::FAULTS,
    run,
};

/// How far a rule may search along a block or a list of uses.
const WINDOW: usize = 64;

/// Far more than any function needs: this only stops rules that undo each other.
const MAX_STEPS_PER_INST: usize = 32;

struct Combiner<'a, 'run> {
    f: &'a mut Function,
    run: &'a mut Run<'run>,
    /// Absent for a single block. No rule changes an edge.
    cfg: Option<Cfg>,
    dominators: std::cell::OnceCell<Dominators>,
    /// Where new instructions go: before the root, unless the rule moves it.
    at: Position,
    /// The next to visit is last.
    worklist: Vec<Inst>,
    queued: Vec<bool>,
    /// Instructions that lost a use in this step.
    orphans: Vec<Inst>,
    steps_left: usize,
}

fn run(function: &mut Function, run: &mut Run<'_>) -> Result<(), PassError> {
    if function.properties.contains(Properties::SELECTED) {
        return Err(PassError::Unsuitable("the combiner takes generic code, not selected code"));
    }
    let mut combiner = Combiner {
        cfg: (function.blocks().len() > 1).then(|| Cfg::new(function)),
        dominators: std::cell::OnceCell::new(),
        at: Position::End(function.entry()),
        worklist: Vec::with_capacity(2 * function.inst_count()),
        queued: vec![false; 2 * function.inst_capacity()],
        orphans: Vec::new(),
        steps_left: MAX_STEPS_PER_INST * function.inst_count(),
        f: function,
        run,
    };
    let catalogue = &*rules::CATALOGUE;
    combiner.seed(|combiner, inst| {
        combiner.forget_kills(inst);
        !combiner.erase_if_dead(inst)
    });
    combiner.drain(&catalogue.early);
    combiner.seed(|combiner, inst| catalogue.has_late_rule(combiner.f.opcode(inst)));
    combiner.drain(&catalogue.all);
    Ok(())
}

impl Matchers for Combiner<'_, '_> {
    #[inline]
    fn function(&self) -> &Function {
        self.f
    }
}

impl Combiner<'_, '_> {
    /// Queues the reachable instructions that `wanted` accepts. It sees uses before defs.
    fn seed(&mut self, wanted: impl Fn(&mut Self, Inst) -> bool) {
        let count = self.cfg.as_ref().map_or(1, |cfg| cfg.reverse_postorder().len());
        for rank in (0..count).rev() {
            let block =
                self.cfg.as_ref().map_or(self.f.entry(), |cfg| cfg.reverse_postorder()[rank]);
            let mut next = self.f.last_inst(block);
            while let Some(inst) = next {
                next = self.f.prev_inst(inst);
                if wanted(self, inst) {
                    self.enqueue(inst);
                }
            }
        }
        self.sweep();
    }

    fn drain(&mut self, rules: &rules::Dispatch) {
        while let Some(inst) = self.worklist.pop() {
            self.queued[inst.index()] = false;
            // Unreachable code may define a value in terms of itself, which no rule expects.
            let reachable = |cfg: &Cfg| cfg.is_reachable(self.f.block_of(inst));
            if self.steps_left > 0
                && self.f.has_inst(inst)
                && self.cfg.as_ref().is_none_or(reachable)
            {
                self.visit(inst, rules.of(self.f.opcode(inst)));
            }
        }
    }

    fn visit(&mut self, inst: Inst, rules: &[rules::Entry]) {
        if rules.is_empty() {
            return;
        }
        let Some(root) = self.node(inst) else { return };
        for &(id, apply) in rules {
            if !self.run.allows(id) {
                continue;
            }
            let first_new = self.f.inst_capacity();
            self.at = Position::Before(inst);
            let applied = apply(self, &root).is_some();
            let built = (first_new..self.f.inst_capacity()).rev().map(Inst::new);
            if applied {
                self.run.step(id);
                self.steps_left -= 1;
                for new in built {
                    self.enqueue(new);
                    self.orphans.push(new);
                }
                return self.sweep();
            }
            built.for_each(|new| self.f.remove(new));
        }
    }

    #[inline]
    fn enqueue(&mut self, inst: Inst) {
        if self.queued.len() <= inst.index() {
            self.queued.resize(2 * inst.index(), false);
        }
        if !std::mem::replace(&mut self.queued[inst.index()], true) {
            self.worklist.push(inst);
        }
    }

    #[inline]
    fn planted(&self, fault: Fault) -> bool {
        self.run.planted(fault)
    }
}

/// Lets a rule give up with `?`.
#[inline]
fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}
