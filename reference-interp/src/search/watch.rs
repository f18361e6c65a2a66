//! Watches one run for the goals that it meets, and for those that it might be made to.

use cranelift_entity::EntityRef;

use super::dice::Dice;
use super::goals::{Aim, Goal, Goals};
use super::record::Recorder;
use super::trace::{Demand, Guard, Node, Touch, Trace, Traced, Wish};
use crate::machine::Observer;
use crate::memory::Access;
use crate::primitives::float::Float;
use crate::primitives::integer::Integer;
use crate::primitives::{Address, Op, Slot, Word};
use crate::{Machine, Program, Went};

/// A run is watched no further. By then it is going round a loop.
const MOST_OPERATIONS: u64 = 100_000;
const MOST_NODES: usize = 8_000;
/// How many accesses back one may be made to alias.
const RECENT: usize = 6;

pub(super) struct Watcher<'a> {
    pub program: &'a Program,
    pub recorder: &'a mut Recorder,
    pub goals: &'a mut Goals,
    pub dice: &'a mut Dice,
    pub run: u32,
    pub seen: Seen,
}

/// What came of watching a run.
#[derive(Default)]
pub(super) struct Seen {
    pub met: Vec<Aim>,
    pub wishes: Vec<(Aim, Wish)>,
    /// The branches that went one way, and that no compared run has seen go the other.
    pub untaken: Vec<Aim>,
    pub operations: u64,
    pub is_cut_short: bool,
    /// The index of the last operation.
    pub op: usize,
    /// How many guards came before the last block that no compared run had entered.
    pub guards_before_new: usize,
}

impl Watcher<'_> {
    fn aim(&self, goal: Goal) -> Aim {
        Aim { side: usize::from(!self.program.code.is_original), op: self.seen.op, goal }
    }

    /// Returns whether this run had not met it yet.
    fn meet(&mut self, goal: Goal) -> bool {
        let aim = self.aim(goal);
        let is_first = std::mem::replace(&mut self.goals[aim].last_met, self.run) != self.run;
        if is_first {
            self.seen.met.push(aim);
        }
        is_first
    }

    fn wish(&mut self, goal: Goal, demand: Option<Demand>, fixed: Option<Demand>) {
        let (aim, guards) = (self.aim(goal), self.recorder.trace.guards.len());
        if let Some(demand) = demand
            && self.goals[aim].is_due(goal, self.run, self.dice)
        {
            self.goals[aim].last_wished = self.run;
            self.seen.wishes.push((aim, Wish { demand, fixed, guards }));
        }
    }

    fn guard(&mut self, of: Traced, care: u64, is_branch: bool) {
        if let Some(demand) = Demand::of(of, of.value, care) {
            let branch = is_branch.then_some(self.seen.op as u32);
            self.recorder.trace.guards.push(Guard { demand, branch });
        }
    }

    /// Returns the goal that it misses, the first time that it does.
    fn condition(&mut self, condition: Traced) -> Option<Goal> {
        let (met, missed) = if condition.value == 1 {
            (Goal::Holds, Goal::Fails)
        } else {
            (Goal::Fails, Goal::Holds)
        };
        self.wish(missed, Demand::of(condition, condition.value ^ 1, 1), None);
        self.meet(met).then_some(missed)
    }

    fn comparison(&mut self, [a, b]: [Traced; 2], bits: u32) {
        let (all, moves_second) =
            (Word::mask(bits), a.node.is_none() || b.node.is_some() && self.run % 4 >= 2);
        for (goal, distance) in [(Goal::Equal, 0), (Goal::OneBelow, -1), (Goal::OneAbove, 1)] {
            if a.value == b.value.wrapping_add_signed(distance) & all {
                self.meet(goal);
                continue;
            }
            let (moved, fixed, value) = if moves_second {
                (b, a, a.value.wrapping_sub_signed(distance))
            } else {
                (a, b, b.value.wrapping_add_signed(distance))
            };
            self.wish(goal, Demand::of(moved, value, all), Demand::of(fixed, fixed.value, all));
        }
    }

    /// Each block in a table is wished for, by one of its indexes.
    fn table(&mut self, index: Traced, bits: u32, targets: &std::ops::Range<u32>) {
        let (program, own) = (self.program, self.seen.op);
        for (value, &block) in
            (0..).zip(&program.targets[targets.start as usize..targets.end as usize])
        {
            self.seen.op = program.block_starts[block] as usize;
            if value != index.value {
                self.wish(Goal::Holds, Demand::of(index, value, Word::mask(bits)), None);
            }
        }
        self.seen.op = own;
        self.guard(index, Word::mask(bits), false);
    }

    fn access(&mut self, machine: &Machine, at: Address, access: Access, is_store: bool) {
        let base = self.recorder.traced(machine, at.base, self.program.pointer_bits);
        let (address, low) = (base.value.wrapping_add(at.offset), (1_u64 << access.align_log2) - 1);
        let guards = self.recorder.trace.guards.len();
        let touch = Touch { op: self.seen.op, base, address, is_store, guards };
        if low != 0 && !self.program.code.is_original {
            self.wish(
                Goal::IsMisaligned,
                Demand::of(base, base.value ^ low.div_ceil(2), low),
                None,
            );
        }
        let aim = self.aim(Goal::Aliases);
        let recent = self.recorder.trace.touches.iter().rev().take(RECENT);
        let mut others = recent.filter(|other| is_store || other.is_store);
        if self.program.code.is_original
            && let Some(&other) = others.nth(self.goals[aim].tried.into())
            && let Some(wish) = meeting(self.program, touch, other)
        {
            self.wish(Goal::Aliases, Some(wish.demand), wish.fixed);
        }
        self.recorder.trace.touches.push(touch);
        if low != 0 && address & low == 0 {
            self.guard(base, low, false);
        }
    }
}

/// The wish for `later` and `earlier` to have one address, if an input may grant that.
pub(super) fn meeting(program: &Program, later: Touch, earlier: Touch) -> Option<Wish> {
    let (moved, fixed) =
        if later.base.node.is_some() { (later, earlier) } else { (earlier, later) };
    let value = moved.base.value.wrapping_add(fixed.address.wrapping_sub(moved.address));
    let is_public = |touch: Touch| program.layout.is_public(touch.address);
    if !program.may_alias
        || !is_public(fixed)
        || !is_public(moved)
        || fixed.address == moved.address
    {
        return None;
    }
    let all = Word::mask(program.pointer_bits);
    let (demand, fixed) =
        (Demand::of(moved.base, value, all)?, Demand::of(fixed.base, fixed.base.value, all));
    Some(Wish { demand, fixed, guards: later.guards })
}

/// The pairs of accesses in `new`, later first, that `old` makes in the other order. One is a store.
pub(super) fn reordered(old: &[Touch], new: &Trace) -> Vec<(Touch, Touch)> {
    use std::collections::VecDeque;
    let mut positions = rustc_hash::FxHashMap::<_, VecDeque<usize>>::default();
    for (position, touch) in old.iter().enumerate() {
        positions.entry((touch.address, touch.is_store)).or_default().push_back(position);
    }
    // Of the loads and of the stores so far, the one that came last in the original.
    let mut furthest: [Option<(usize, Touch)>; 2] = [None; 2];
    let mut pairs = Vec::new();
    for &touch in &new.touches {
        let queue = positions.get_mut(&(touch.address, touch.is_store));
        let Some(position) = queue.and_then(VecDeque::pop_front) else { continue };
        for (ahead, other) in furthest.into_iter().flatten() {
            if ahead > position && (touch.is_store || other.is_store) {
                pairs.push((touch, other));
            }
        }
        let own = &mut furthest[usize::from(touch.is_store)];
        if own.is_none_or(|(ahead, _)| ahead < position) {
            *own = Some((position, touch));
        }
    }
    pairs
}

impl Observer for Watcher<'_> {
    fn before(&mut self, machine: &Machine, index: usize) {
        self.seen.op = index;
        let op = &self.program.code.ops[index];
        if matches!(op, Op::Enter { .. }) {
            if self.meet(Goal::Holds) && self.goals[self.aim(Goal::Holds)].met == 0 {
                self.seen.guards_before_new = self.recorder.trace.guards.len();
            }
            self.seen.is_cut_short |= self.seen.operations > MOST_OPERATIONS
                || self.recorder.trace.values.len() > MOST_NODES;
        }
        if self.seen.is_cut_short {
            return;
        }
        self.seen.operations += 1;
        self.recorder.before(machine, self.program, op);
        let traced = |slot, bits| self.recorder.traced(machine, slot, bits);
        match *op {
            Op::Compute(compute)
                if compute.operation.gives_one_bit()
                    && !matches!(
                        compute.operation,
                        Integer::AddOverflows(_) | Integer::MulOverflows(_)
                    ) =>
            {
                let bits = compute.bits.into();
                self.comparison(compute.inputs.map(|slot| traced(slot, bits)), bits);
            }
            Op::Float(compute) if matches!(compute.operation, Float::Compare(_)) => {
                let bits = compute.input_bits[0].into();
                self.comparison([0, 1].map(|index| traced(compute.inputs[index], bits)), bits);
            }
            Op::Select { condition, .. } => {
                self.condition(traced(condition, 1));
            }
            Op::JumpIf { condition, .. } => {
                let condition = traced(condition, 1);
                if let Some(missed) = self.condition(condition).map(|goal| self.aim(goal))
                    && self.goals[missed].met == 0
                {
                    self.seen.untaken.push(missed);
                }
                self.guard(condition, 1, true);
            }
            Op::UbIf { condition, .. } => {
                self.guard(Traced { value: 0, ..traced(condition, 1) }, 1, false)
            }
            Op::JumpTable { index, ref targets, .. } if index.offset() == 0 => {
                let bits = index.bits().min(Slot::BITS);
                self.table(traced(index.slot, bits), bits, targets);
            }
            Op::Load { at, access, .. } => self.access(machine, at, access, false),
            Op::Store { at, access, .. } => self.access(machine, at, access, true),
            _ => {}
        }
    }

    fn after(&mut self, machine: &Machine, index: usize, went: Went) {
        if self.seen.is_cut_short || went == Went::Away {
            return;
        }
        let op = &self.program.code.ops[index];
        let nodes = self.recorder.trace.values.len();
        self.recorder.after(machine, self.program, op);
        if self.goals[self.aim(Goal::Holds)].is_in_focus() {
            let trace = &mut self.recorder.trace;
            trace.in_focus.extend((nodes..trace.values.len()).map(Node::new));
        }
        if let Op::Compute(compute) = op
            && matches!(
                compute.operation,
                Integer::AddOverflows(_) | Integer::SubOverflows(_) | Integer::MulOverflows(_)
            )
        {
            self.condition(self.recorder.traced(machine, compute.to, 1));
        }
    }
}
