//! The register coalescer: removes copies from code that has left SSA form.
//!
//! Each copy is tried in turn, inner loops first. If it is not dead, undefined or an identity, its
//! two registers are joined. If they interfere, the copy may still go by rematerialization, as a
//! back-copy, or by commuting the def of its source. A copy that stays is tried again once either
//! of its registers has changed.
//!
//! Within a block, copies between small registers go first, and the limit on size then grows by
//! stages. A long chain is so merged as a balanced tree, not by adding one link at a time to a
//! giant. Copies of registers that cross blocks keep their order, which decides how many can go.

mod catalogue;
mod classify;
mod cleanup;
mod commute;
mod copy;
mod join;
mod remat;
mod reserved;
mod trivial;

use std::cmp::Reverse;

use mirdiff_mir::{Dominators, Function, Inst, Opcode, PhysReg, Reg, VReg};

use self::catalogue::{Fault, Rule};
use self::copy::Request;
use crate::analysis::{Loops, Slot};
use crate::machine::{Code, LIGHT};
use crate::{Definition, PassError, Run};

pub(crate) const DEFINITION: Definition = Definition {
    targets: crate::targets::WITH_SELECTED_CODE,
    rules: || catalogue::RULES,
    faults: catalogue::FAULTS,
    run,
};

struct Coalescer<'a, 'run> {
    code: Code<'a>,
    run: &'a mut Run<'run>,
    /// For the reserved registers asked about so far, the slots at which they change, in order.
    reserved_writes: Vec<(PhysReg, Vec<Slot>)>,
    /// The most that two registers of one block may weigh at this stage.
    weight_limit: usize,
    has_put_off_copies: bool,
}

struct Pending {
    copy: Inst,
    /// When it was last tried, or zero.
    tried_at: u32,
}

fn run(function: &mut Function, run: &mut Run<'_>) -> Result<(), PassError> {
    let lapse = catalogue::LAPSES.iter().find(|&&(fault, _)| run.planted(fault));
    let code = Code::new(function, lapse.map(|&(_, lapse)| lapse))?;
    let mut coalescer = Coalescer {
        code,
        run,
        reserved_writes: Vec::new(),
        weight_limit: LIGHT,
        has_put_off_copies: false,
    };
    coalescer.separate_large_registers();
    let mut pending = coalescer.copies();
    loop {
        let steps = coalescer.run.steps().len();
        pending.retain_mut(|pending| coalescer.visit(pending));
        if std::mem::take(&mut coalescer.has_put_off_copies) {
            coalescer.weight_limit *= 8;
            continue;
        }
        coalescer.tighten_large_ranges();
        if coalescer.run.steps().len() == steps || !coalescer.code.afford(pending.len()) {
            break;
        }
    }
    coalescer.clean_up();
    Ok(())
}

impl Coalescer<'_, '_> {
    /// The copies, in the order to try them.
    fn copies(&self) -> Vec<Pending> {
        let (f, cfg) = (&*self.code.f, &self.code.live.cfg);
        let is_copy = |&inst: &Inst| matches!(f.opcode(inst), Opcode::Copy | Opcode::SubregToReg);
        let mut copies = Vec::with_capacity(f.inst_count());
        copies.extend(f.all_insts().filter(is_copy).map(|copy| Pending { copy, tried_at: 0 }));
        if self.run.options.choices % 2 == 1 {
            copies.reverse();
        }
        let goes_back = |&from| f.successors(from).any(|to| cfg.rank(to) <= cfg.rank(from));
        if cfg.reverse_postorder().iter().any(goes_back) {
            let loops = Loops::new(cfg, &Dominators::new(cfg));
            copies.sort_by_key(|pending| Reverse(loops.depth(f.block_of(pending.copy))));
        }
        copies
    }

    /// Tries a copy if that could give a new answer. Returns whether it is still there.
    fn visit(&mut self, pending: &mut Pending) -> bool {
        let Some(request) = Request::of(self.code.f, pending.copy) else { return false };
        let mut regs = [request.to, request.from].into_iter().filter_map(|side| side.vreg());
        if !regs.any(|reg| self.code.edited_since(reg, pending.tried_at)) {
            return true;
        }
        if let Some((to, from)) = request.to.vreg().zip(request.from.vreg())
            && self.code.weight(to) + self.code.weight(from) > self.weight_limit
            && self.is_local(to, pending.copy)
            && self.is_local(from, pending.copy)
        {
            self.has_put_off_copies = true;
            return true;
        }
        pending.tried_at = self.code.now();
        let is_gone = self.remove_copy(request);
        if is_gone {
            self.code.tighten();
        }
        !is_gone
    }

    /// Whether `reg` is live only inside the block of `copy`.
    fn is_local(&self, reg: VReg, copy: Inst) -> bool {
        let block = self.code.live.slots.span(self.code.f, self.code.f.block_of(copy));
        let mut segments = self.code.range(reg).segments();
        let ends = [segments.next(), segments.next_back()];
        ends.iter().flatten().all(|segment| block.start < segment.start && segment.end < block.end)
    }

    fn remove_copy(&mut self, request: Request) -> bool {
        if self.dead_copy(request) || self.undef_copy(request) {
            return true;
        }
        match (request.to.reg, request.from.reg) {
            (Reg::Virtual(to), Reg::Virtual(from)) if to == from => self.identity_copy(request, to),
            (Reg::Virtual(to), Reg::Virtual(from)) => {
                let pair = request.pair(&self.code, to, from);
                self.run.count_if(pair.is_some(), Rule::CopyPair);
                let is_whole = request.is_whole() && pair.is_some();
                pair.is_some_and(|pair| self.join(pair, request))
                    || self.rematerialize(request, from)
                    || is_whole && self.back_copy(request.inst, to, from)
                    || is_whole && self.commute_def(request.inst, to, from)
            }
            (Reg::Virtual(to), Reg::Physical(from)) => self.join_read(request, to, from),
            (Reg::Physical(to), Reg::Virtual(from)) => {
                self.join_write(request, to, from) || self.rematerialize(request, from)
            }
            _ => false,
        }
    }

    /// Takes a step of `rule`, if one is allowed. The caller must then carry it out.
    fn begin(&mut self, rule: Rule) -> bool {
        let is_allowed = self.run.allows(rule);
        if is_allowed {
            self.run.step(rule);
        }
        is_allowed
    }

    fn planted(&self, fault: Fault) -> bool {
        self.run.planted(fault)
    }
}
