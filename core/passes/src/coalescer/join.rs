//! Merges two registers that the classifier has found to be compatible.
//!
//! In the common case every overlap is of values that become one. The smaller range is then laid
//! into the larger, at a cost that does not depend on the larger. If a value replaces another, the
//! merged range is computed afresh.

use mirdiff_mir::{Inst, RegFlags, VReg};
use smallvec::SmallVec;

use super::classify::{Classifier, Plan, Side, Verdict};
use super::copy::{Pair, Request};
use super::{Coalescer, Fault, Rule};
use crate::analysis::{LiveRange, Segment};

/// A join is one step, named after the first of these rules that it needs.
const NOTABLE_RULES: [Rule; 8] = [
    Rule::JoinReplaceUnreadLanes,
    Rule::JoinReplaceUndefLanes,
    Rule::JoinEraseIdentical,
    Rule::JoinEraseImplicitDef,
    Rule::JoinPhi,
    Rule::SubregToRegJoin,
    Rule::SubregJoin,
    Rule::JoinValues,
];

impl Coalescer<'_, '_> {
    pub(super) fn join(&mut self, pair: Pair, request: Request) -> bool {
        let weights = pair.regs.map(|reg| self.code.weight(reg));
        let small = Side::from(weights[1] <= weights[0]);
        if !self.run.allows(Rule::JoinValues) || !self.code.has_budget_for(weights[small]) {
            return false;
        }
        let mut classifier = Classifier::new(&self.code, self.run, pair);
        let is_possible = classifier.classify(small).is_some();
        let plan = classifier.plan;
        self.run.count_if(plan.compared_lanes, Rule::ValueLanes);
        self.run.count_if(plan.met_implicit_def, Rule::ImplicitDefScope);
        if !is_possible {
            self.code.afford(plan.work);
            self.run.count(Rule::JoinImpossible);
            return false;
        }
        let reshapes = plan.rulings.iter().any(|r| matches!(r.verdict, Verdict::Replace { .. }));
        if reshapes && !self.code.afford(weights[0] + weights[1]) {
            return false;
        }
        if !self.begin_join(&plan, pair, request) {
            return false;
        }

        plan.spoiled.iter().for_each(|&at| self.code.drop_debug_use(at));
        pair.regs.into_iter().for_each(|reg| self.code.drop_stale_debug_uses(reg));
        let ranges = pair.regs.map(|reg| self.code.live.take(self.code.f, reg));
        let kept = if pair.parts[1].is_some() { 0 } else { 1 - small };
        let (merged, renamed) = (pair.regs[kept], pair.regs[1 - kept]);
        let preserving = self.settle_defs(&plan, &ranges, merged);
        self.code
            .rename(renamed, merged, pair.parts[1], |slot| ranges[1].value_into(slot).is_some());
        if !self.planted(Fault::ReplaceKeepsUndef) {
            preserving.into_iter().for_each(|inst| self.clear_undef(inst, merged));
        }
        if !self.planted(Fault::JoinKeepsClass) {
            self.code.f.vreg_mut(merged).class = Some(pair.class);
        }
        if reshapes {
            self.code.recompute(merged);
        } else {
            self.code.live.set(merged, merge(ranges, small, &plan));
        }
        true
    }

    /// Counts the rules of a join, unless any of them is not allowed.
    fn begin_join(&mut self, plan: &Plan, pair: Pair, request: Request) -> bool {
        let shape = match pair.parts[1] {
            _ if request.is_subreg_to_reg => Some(Rule::SubregToRegJoin),
            Some(_) => Some(Rule::SubregJoin),
            None => None,
        };
        let rulings = plan.rulings.iter().map(|ruling| ruling.rule);
        let rules = rulings.chain(shape).chain([Rule::JoinValues]);
        if !rules.clone().all(|rule| self.run.allows(rule)) {
            return false;
        }
        let rank = |rule| NOTABLE_RULES.iter().position(|&notable| notable == rule);
        let ranked =
            rules.clone().enumerate().filter_map(|(index, rule)| Some((rank(rule)?, index)));
        let named = ranked.min().map(|(_, index)| index);
        for (index, rule) in rules.enumerate() {
            if Some(index) == named { self.run.step(rule) } else { self.run.count(rule) }
        }
        true
    }

    /// Erases the defs that the plan makes needless. Returns those that must now preserve lanes.
    fn settle_defs(
        &mut self,
        plan: &Plan,
        ranges: &[LiveRange; 2],
        merged: VReg,
    ) -> SmallVec<[Inst; 4]> {
        let mut preserving = SmallVec::new();
        for ruling in &plan.rulings {
            let def = ranges[ruling.side].def(ruling.value);
            let Some(inst) = def.inst else { continue };
            match ruling.verdict {
                Verdict::Keep | Verdict::Replace { preserves: false } => {}
                Verdict::Replace { preserves: true } => preserving.push(inst),
                Verdict::Fuse(_) => {
                    if ruling.rule == Rule::JoinEraseIdentical {
                        let origin = self.code.f.operands(inst)[1].as_vreg();
                        self.code.loosen(origin.expect("an identical value is a copy"));
                    }
                    if ranges[ruling.side].value_out_of(def.slot).is_none() {
                        self.code.loosen(merged);
                    }
                    self.code.remove(inst);
                }
            }
        }
        preserving
    }

    fn clear_undef(&mut self, inst: Inst, reg: VReg) {
        for index in 0..self.code.f.operands(inst).len() {
            let operand = self.code.f.operands(inst)[index];
            if operand.is_def() && operand.as_vreg() == Some(reg) {
                self.code.f.edit_reg(inst, index, |def| def.flags.remove(RegFlags::UNDEF));
            }
        }
    }
}

/// The union of two ranges whose overlapping values are all fused by `plan`.
fn merge(ranges: [LiveRange; 2], small: Side, plan: &Plan) -> LiveRange {
    let [first, second] = ranges;
    let (few, mut merged) = if small == 0 { (first, second) } else { (second, first) };
    let renumber = merged.add_values_of(&few);
    let number = |side: Side, value| if side == small { renumber(value) } else { value };
    for ruling in &plan.rulings {
        if let Verdict::Fuse(into) = ruling.verdict {
            merged.fuse(number(ruling.side, ruling.value), number(1 - ruling.side, into));
        }
    }
    let segments = few.segments().map(|old| Segment { value: renumber(old.value), ..old });
    // A sweep costs as much as both ranges, and one insertion a small part of that.
    if few.segment_count() > 32 {
        merged.cover_all(segments);
    } else {
        segments.for_each(|segment| merged.cover(segment));
    }
    merged
}
