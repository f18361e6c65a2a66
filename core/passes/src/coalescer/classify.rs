//! Decides whether two registers can share one, by looking at each def where both are live.
//!
//! The merged register must hold, at every point, the *valid* lanes of each live value: those that
//! are not undefined. Only a def can break that. So each value is compared with the other
//! register's value at its def, and gets a [`Verdict`]. Taking more lanes to be valid than really
//! are is always safe, which lets every search here stop after a few steps.

use mirdiff_mir::{Inst, LaneMask, Opcode, OperandRef, RegOperand, SubReg, Traits, VReg};
use smallvec::SmallVec;

use super::copy::{Pair, Request};
use super::{Fault, Rule};
use crate::analysis::{LiveRange, Slot, Value};
use crate::machine::{Code, WINDOW, lanes, physical};
use crate::{Run, Subranges};

/// How many defs back a search for valid lanes, or for the origin of a value, may go.
const MAX_DEPTH: u32 = 8;

/// An index into the arrays of a [`Pair`].
pub(super) type Side = usize;

#[derive(Clone, Copy)]
pub(super) enum Verdict {
    /// The value is alone at its def.
    Keep,
    /// It is one with this value of the other register. Its def goes, unless they are PHI values.
    Fuse(Value),
    /// It takes over from the other register's value. Its def must preserve the lanes that it does
    /// not write if `preserves`.
    Replace { preserves: bool },
}

#[derive(Clone, Copy)]
pub(super) struct Ruling {
    pub side: Side,
    pub value: Value,
    pub rule: Rule,
    pub verdict: Verdict,
}

/// How to carry out a join.
#[derive(Default)]
pub(super) struct Plan {
    pub rulings: SmallVec<[Ruling; 8]>,
    /// Debug values that would show overwritten lanes.
    pub spoiled: Vec<OperandRef>,
    /// Whether the valid lanes of any value mattered, and whether those of an `IMPLICIT_DEF` did.
    pub compared_lanes: bool,
    pub met_implicit_def: bool,
    /// Instructions looked at beyond the defs.
    pub work: usize,
}

pub(super) struct Classifier<'a> {
    code: &'a Code<'a>,
    run: &'a Run<'a>,
    pair: Pair,
    ranges: [&'a LiveRange; 2],
    pub plan: Plan,
}

impl<'a> Classifier<'a> {
    pub fn new(code: &'a Code<'a>, run: &'a Run<'a>, pair: Pair) -> Self {
        let ranges = pair.regs.map(|reg| code.range(reg));
        Self { code, run, pair, ranges, plan: Plan::default() }
    }

    /// Rules on every value of the `small` side, and on those of the other that start where the
    /// small one is live. Returns `None` if the join is impossible.
    pub fn classify(&mut self, small: Side) -> Option<()> {
        let (few, many) = (self.ranges[small], self.ranges[1 - small]);
        for value in few.values() {
            self.rule_on(small, value)?;
        }
        let mut done = Slot::default();
        for segment in few.segments() {
            let span = segment.start.entry().max(done)..segment.end.dead();
            done = span.end;
            for value in many.starting_in(span) {
                // A value with a twin was ruled on together with it.
                if few.value_defined_at(many.def(value).slot).is_none() {
                    self.rule_on(1 - small, value)?;
                }
            }
        }
        // An erased copy of a third register would need the lanes that were taken to be unread.
        let uses = |rule| self.plan.rulings.iter().any(|ruling| ruling.rule == rule);
        (!uses(Rule::JoinEraseIdentical) || !uses(Rule::JoinReplaceUnreadLanes)).then_some(())
    }

    fn rule_on(&mut self, side: Side, value: Value) -> Option<()> {
        self.plan.work += 1;
        let (rule, verdict) = self.verdict(side, value)?;
        self.plan.rulings.push(Ruling { side, value, rule, verdict });
        Some(())
    }

    fn verdict(&mut self, side: Side, value: Value) -> Option<(Rule, Verdict)> {
        let (def, other) = (self.ranges[side].def(value), self.ranges[1 - side]);
        if let Some(twin) = other.value_defined_at(def.slot) {
            return Some((Rule::JoinSameDef, self.same_def(side, value, twin)?));
        }
        let Some(found) = other.value_into(def.slot) else {
            return Some((Rule::JoinKeep, Verdict::Keep));
        };
        let Some(inst) = def.inst else {
            return Some((Rule::JoinPhi, Verdict::Replace { preserves: false }));
        };
        if self.is_bare_implicit_def(inst) {
            return Some((Rule::JoinEraseImplicitDef, Verdict::Fuse(found)));
        } else if self.is_pair_copy(side, inst) {
            return Some((Rule::JoinEraseCopy, Verdict::Fuse(found)));
        }
        let is_early = def.slot.is_early() && !self.run.planted(Fault::KeepEarlyClobber);
        if other.value_out_of(def.slot).is_none() {
            return (!is_early).then_some((Rule::JoinKeep, Verdict::Keep));
        } else if self.is_identical(side, value, found) {
            return Some((Rule::JoinEraseIdentical, Verdict::Fuse(found)));
        } else if is_early && self.operands(1 - side, inst).any(RegOperand::reads) {
            return None;
        }
        self.overwrite(side, inst, found)
    }

    fn same_def(&mut self, side: Side, value: Value, twin: Value) -> Option<Verdict> {
        let Some(inst) = self.ranges[side].def(value).inst else {
            return Some(Verdict::Fuse(twin));
        };
        let slot = self.code.slot(inst);
        let values = if side == 0 { [value, twin] } else { [twin, value] };
        let [first, second] = [0, 1]
            .map(|side| self.written_lanes(side, inst) | self.valid_lanes(side, values[side], 0));
        let is_early = |side: Side| self.ranges[side].def(values[side]).slot.is_early();
        let is_input = |side: Side| self.ranges[side].value_into(slot).is_some();
        let clobbers_input = is_early(0) && is_input(1) || is_early(1) && is_input(0);
        let overlap = first.intersects(second) && !self.run.planted(Fault::SameDefOverlap);
        let preserves = is_input(0) || is_input(1);
        self.plan.compared_lanes = true;
        (!overlap && !clobbers_input).then_some(Verdict::Replace { preserves })
    }

    /// The verdict on `inst`, a def of `side` across which `found` is live on the other side.
    fn overwrite(&mut self, side: Side, inst: Inst, found: Value) -> Option<(Rule, Verdict)> {
        let other = 1 - side;
        let written = self.written_lanes(side, inst);
        let mut valid = self.valid_lanes(other, found, 0);
        self.plan.compared_lanes = true;
        if let Some(def) = self.ranges[other].def(found).inst
            && self.is_bare_implicit_def(def)
        {
            self.plan.met_implicit_def = true;
            if !self.is_local_implicit_def(side, def, inst) {
                valid |= self.written_lanes(other, def);
            }
        }
        let verdict = Verdict::Replace { preserves: !(valid - written).is_empty() };
        let lost = written & valid;
        if lost.is_empty() {
            return Some((Rule::JoinReplaceUndefLanes, verdict));
        }
        let is_unread = !written.contains(self.lanes(other, None))
            && match self.run.options.subranges {
                Subranges::On => self.subranges_are_dead(other, inst, lost),
                Subranges::Off => self.is_rewritten_unread(other, inst, lost),
            };
        is_unread.then_some((Rule::JoinReplaceUnreadLanes, verdict))
    }

    /// Whether `implicit_def` may give way to `inst`, a def of `side`, and then be deleted.
    fn is_local_implicit_def(&self, side: Side, implicit_def: Inst, inst: Inst) -> bool {
        let f = &*self.code.f;
        let block = f.block_of(implicit_def);
        block == f.block_of(inst)
            && self.ranges[side].value_at(self.code.live.slots.span(f, block).start).is_none()
            && !f.successors(block).any(|to| f.block(to).is_landing_pad)
    }

    /// Whether `side` rewrites the lanes `lost` or dies, after `from`, before anything reads them.
    fn is_rewritten_unread(&mut self, side: Side, from: Inst, mut lost: LaneMask) -> bool {
        let (code, f, reg) = (self.code, &*self.code.f, self.reg(side));
        let may_unwind = f.successors(f.block_of(from)).any(|to| f.block(to).is_landing_pad);
        let exits = if may_unwind { Traits::BRANCH | Traits::CALL } else { Traits::BRANCH };
        let mut distance = 0;
        for inst in std::iter::successors(Some(from), |&inst| f.next_inst(inst)) {
            if code.is_debug(inst) {
                let named = f.reg_operands(inst).filter(|(_, op)| op.vreg() == Some(reg));
                self.plan.spoiled.extend(named.map(|(index, _)| OperandRef { inst, index }));
                continue;
            }
            if inst != from {
                let mut reads = self.operands(side, inst).filter(|op| !op.is_def() && op.reads());
                if reads.any(|read| self.lanes(side, read.sub).intersects(lost)) {
                    return false;
                }
                for def in self.operands(side, inst).filter(|operand| operand.is_def()) {
                    let keeps_rest = def.reads() && !self.run.planted(Fault::UnreadCleansAll);
                    lost -= if keeps_rest { self.lanes(side, def.sub) } else { LaneMask::ALL };
                }
            }
            if lost.is_empty() || self.ranges[side].value_out_of(code.slot(inst)).is_none() {
                return true;
            } else if distance == WINDOW {
                return false;
            } else if f.opcode(inst).is(exits) {
                break;
            }
            distance += 1;
        }
        self.run.planted(Fault::UnreadEscape)
    }

    fn subranges_are_dead(&mut self, side: Side, inst: Inst, lost: LaneMask) -> bool {
        let (code, reg) = (self.code, self.reg(side));
        self.plan.work += code.weight(reg);
        if self.plan.work > WINDOW {
            return self.is_rewritten_unread(side, inst, lost);
        }
        self.plan.spoiled.extend(code.f.uses(reg).filter(|at| code.is_debug(at.inst)));
        lanes::units().into_iter().filter(|unit| unit.intersects(lost)).all(|unit| {
            code.subrange(reg, self.pair.parts[side], unit).value_out_of(code.slot(inst)).is_none()
        })
    }

    fn valid_lanes(&self, side: Side, value: Value, depth: u32) -> LaneMask {
        let all = self.lanes(side, None);
        let def = self.ranges[side].def(value);
        let Some(inst) = def.inst else {
            return if self.run.planted(Fault::LanesEmptyPhi) { LaneMask::NONE } else { all };
        };
        if depth == MAX_DEPTH {
            return all;
        }
        let lanes_into = |side: Side| {
            let value = self.ranges[side].value_into(def.slot);
            value.map_or(LaneMask::NONE, |value| self.valid_lanes(side, value, depth + 1))
        };
        let written = self.written_lanes(side, inst);
        let fresh = if self.is_bare_implicit_def(inst) {
            LaneMask::NONE
        } else if self.is_pair_copy(side, inst) {
            written & lanes_into(1 - side)
        } else {
            written
        };
        let keeps_rest = written != all
            && self.operands(side, inst).any(|operand| operand.is_def() && operand.reads())
            && !self.run.planted(Fault::LanesForgetPrevious);
        if keeps_rest { fresh | (lanes_into(side) - written) } else { fresh }
    }

    fn written_lanes(&self, side: Side, inst: Inst) -> LaneMask {
        let defs = self.operands(side, inst).filter(|operand| operand.is_def());
        defs.fold(LaneMask::NONE, |written, def| written | self.lanes(side, def.sub))
    }

    /// Whether `inst`, a def of `side`, is a copy that the join makes an identity.
    fn is_pair_copy(&self, side: Side, inst: Inst) -> bool {
        Request::of(self.code.f, inst).is_some_and(|Request { to, from, .. }| {
            let position = |side: Side, sub| self.code.regs.compose(self.pair.parts[side], sub);
            let lines_up = position(side, to.sub) == position(1 - side, from.sub);
            from.vreg() == Some(self.reg(1 - side))
                && from.reads()
                && (lines_up || self.run.planted(Fault::EraseShiftedCopy))
        })
    }

    /// Whether `value` is a copy of the same origin as `found`, the other side's value.
    fn is_identical(&self, side: Side, value: Value, found: Value) -> bool {
        let start = (self.reg(side), value);
        if self.pair.parts != [None, None] || self.copied_from(start).is_none() {
            return false;
        }
        let chain = |start| {
            std::iter::successors(Some(start), |&link| self.copied_from(link))
                .take(MAX_DEPTH as usize)
        };
        let by_name = self.run.planted(Fault::IdenticalByName);
        let origin = chain((self.reg(1 - side), found)).last().expect("a chain has its start");
        chain(start).skip(1).any(|link| link == origin || by_name && link.0 == origin.0)
    }

    /// The value that this one is a whole copy of, between registers of one kind.
    fn copied_from(&self, (reg, value): (VReg, Value)) -> Option<(VReg, Value)> {
        let code = self.code;
        let def = code.range(reg).def(value);
        let request = Request::of(code.f, def.inst?)?;
        if !request.is_whole() || !request.from.reads() {
            return None;
        }
        let source = request.from.vreg()?;
        let [to, from] = [reg, source].map(|reg| code.class(reg));
        code.regs.common_subclass(to, from)?;
        if code.regs.classes[to].bits != code.regs.classes[from].bits {
            return None;
        }
        Some((source, code.range(source).value_into(def.slot)?))
    }

    fn is_bare_implicit_def(&self, inst: Inst) -> bool {
        let f = &*self.code.f;
        f.opcode(inst) == Opcode::ImplicitDef
            && f.operands(inst)[1..].iter().all(|operand| physical::is_marker(f, operand))
    }

    fn reg(&self, side: Side) -> VReg {
        self.pair.regs[side]
    }

    fn operands(&self, side: Side, inst: Inst) -> impl Iterator<Item = RegOperand> + use<'a> {
        self.code.operands_of(inst, self.reg(side))
    }

    /// The lanes of the merged register that part `sub` of `side` takes up.
    fn lanes(&self, side: Side, sub: Option<SubReg>) -> LaneMask {
        lanes::of(self.code.regs, self.code.regs.compose(self.pair.parts[side], sub))
    }
}
