//! Thins out the back-copies of a complement that will be spilled, as each would become a store.
//!
//! Between two defs of one parent value, the first of which dominates the second, the parent is
//! live with that value on every path. Nothing else is then written to the complement, so the second
//! def is needless.

use mirdiff_mir::{Block, Inst};
use smallvec::SmallVec;

use super::editor::{COMPLEMENT, Mapped};
use super::{Fault, Rule, Splitter};
use crate::Mode;
use crate::analysis::{Def, Value};

/// How many of the latest survivors each def is compared with, besides the first.
const MAX_RIVALS: usize = 8;

/// The guess at how much more often a block runs for each loop around it.
const LOOP_WEIGHT: u64 = 8;

type Defs = SmallVec<[(Block, Def); 8]>;

impl Splitter<'_, '_> {
    /// The defs must be sorted by interval and value, and include the parent's own.
    pub(super) fn thin_back_copies(&mut self) {
        let count = self.edits.defs.partition_point(|mapped| mapped.interval == COMPLEMENT);
        let mut start = 0;
        while start < count {
            let value = self.edits.defs[start].value;
            let group = self.edits.defs[start..count].iter().take_while(|m| m.value == value);
            let block_of = |def: Def| self.code.live.slots.block_at(self.code.f, def.slot);
            let defs: Defs = group.map(|mapped| (block_of(mapped.def), mapped.def)).collect();
            start += defs.len();
            let is_reachable =
                defs.iter().all(|&(block, _)| self.code.live.cfg.is_reachable(block));
            // Repeating an instruction costs no store.
            let is_repeated = self.edits.rematerialized.binary_search(&value).is_ok();
            let home = self.parent.range.def(value);
            if is_reachable && !is_repeated && defs.iter().any(|&(_, def)| def != home) {
                self.thin(value, defs);
            }
        }
        let f = &*self.code.f;
        self.edits.defs.retain(|Mapped { def, .. }| def.inst.is_none_or(|inst| f.has_inst(inst)));
    }

    fn thin(&mut self, value: Value, mut defs: Defs) {
        defs.sort_unstable_by_key(|&(block, def)| (self.code.live.cfg.rank(block), def.slot));
        let mut survivors = Defs::new();
        for (block, def) in defs {
            let (dominators, _) = self.layout.nesting(&self.code);
            let mut rivals =
                survivors.iter().take(1).chain(survivors.iter().rev().take(MAX_RIVALS));
            let is_needless = rivals.any(|&(rival, _)| {
                dominators.dominates(rival, block) || self.planted(Fault::BackcopyNotDominated)
            });
            match def.inst {
                Some(copy) if is_needless && self.run.allows(Rule::BackcopyDominated) => {
                    self.run.count(Rule::BackcopyDominated);
                    self.delete_back_copy(copy, value);
                }
                _ => survivors.push((block, def)),
            }
        }
        let is_own_def = survivors[0].1 == self.parent.range.def(value);
        if !is_own_def && self.run.allows(Rule::BackcopyDominated) {
            self.hoist(value, &survivors);
        }
    }

    /// Replaces `copies`, none of which dominates another, by one that dominates them all. A single
    /// copy only moves to leave a loop.
    fn hoist(&mut self, value: Value, copies: &Defs) {
        let (dominators, loops) = self.layout.nesting(&self.code);
        let considered = if self.planted(Fault::HoistIntoSibling) { 1 } else { copies.len() };
        let mut blocks = copies[..considered].iter().map(|&(block, _)| block);
        let first = blocks.next().expect("there is a copy");
        let Some(common) = blocks.try_fold(first, |a, b| dominators.common(a, b)) else { return };
        let block = self.shallowest_dominator(common, value);

        let heat = |block| LOOP_WEIGHT.saturating_pow(loops.depth(block));
        let old_heat = copies.iter().map(|&(block, _)| heat(block)).fold(0, u64::saturating_add);
        let is_hotter = self.edits.mode == Some(Mode::Speed) && heat(block) > old_heat;
        if is_hotter || copies.len() == 1 && block == common {
            return;
        }
        let point = self.last_split_point(block);
        let found = self.parent.range.value_before(point.slot);
        let is_available = found == Some(value) || self.planted(Fault::HoistAboveDef);
        if !is_available || !self.run.allows(Rule::BackcopyHoist) {
            return;
        }
        self.run.count(Rule::BackcopyHoist);
        self.run.count_if(block != common, Rule::HoistOutOfLoop);
        self.define(COMPLEMENT, value, point.position);
        for copy in copies.iter().filter_map(|(_, def)| def.inst) {
            self.delete_back_copy(copy, value);
        }
    }

    /// The dominator of `block` in the fewest loops that the def of `value` still dominates.
    fn shallowest_dominator(&self, block: Block, value: Value) -> Block {
        let (dominators, loops) = self.layout.nesting(&self.code);
        let home = self.code.live.slots.block_at(self.code.f, self.parent.range.def(value).slot);
        let above_loop = |&block: &Block| {
            let above = dominators.parent(loops.header(loops.of(block)?))?;
            let is_below_def =
                dominators.dominates(home, above) || self.planted(Fault::HoistAboveDef);
            (is_below_def && self.run.allows(Rule::HoistOutOfLoop)).then_some(above)
        };
        let candidates = std::iter::successors(Some(block), above_loop);
        candidates.min_by_key(|&block| loops.depth(block)).unwrap_or(block)
    }

    fn delete_back_copy(&mut self, copy: Inst, value: Value) {
        let (slot, before) = (self.code.slot(copy), self.code.f.prev_inst(copy));
        self.code.remove(copy);
        if !self.planted(Fault::BackcopyUnforced) {
            self.edits.forced.push((COMPLEMENT, value));
        }
        let Some(index) = self.edits.span_at(slot) else { return };
        let (code, parent) = (&self.code, self.edits.parent());
        let interval = self.edits.owned[index].interval;
        // Under an overlap the interval carries on past the copy.
        if self.edits.owner(slot.write()) == interval {
            return;
        }
        let owned = &mut self.edits.owned[index];
        let only_reads = |&inst: &Inst| {
            let operands = || code.operands_of(inst, parent);
            owned.span.contains(&code.slot(inst))
                && !code.is_debug(inst)
                && operands().any(|operand| operand.reads())
                && !operands().any(|operand| operand.is_def())
        };
        match before.filter(only_reads) {
            Some(reader) => {
                self.run.count(Rule::BackcopyKillFix);
                owned.span.end = code.slot(reader).write();
            }
            None => self.edits.forced.push((owned.interval, value)),
        }
    }
}
