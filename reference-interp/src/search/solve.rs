//! Finds an input that grants a wish, by local search on the trace of a run.
//!
//! It works backwards from the wish to one leaf, changes that, and recomputes the trace. If the change
//! breaks an earlier guard, that guard is mended in the same way, and so on for a few rounds.

use cranelift_entity::EntityRef;

use super::dice::Dice;
use super::invert::input_for;
use super::trace::{Demand, Leaf, Node, Step, Trace, Traced, Wish};
use crate::layout::Layout;
use crate::primitives::Word;
use crate::primitives::integer::defined;
use crate::{Input, Read, Supplier};

#[derive(Default)]
pub(super) struct Solver {
    /// Those of the trace's first nodes, with the changes so far.
    values: Vec<u64>,
    /// The nodes that have been computed or visited, as a measure of time.
    pub work: u64,
}

/// What one search has to go on.
pub(super) struct Problem<'a> {
    pub trace: &'a Trace,
    pub input: &'a Input,
    pub layout: &'a Layout,
    pub dice: &'a mut Dice,
}

impl Solver {
    pub fn solve(&mut self, problem: &mut Problem<'_>, wish: Wish) -> Option<Input> {
        const ROUNDS: usize = 12;
        let (trace, layout) = (problem.trace, problem.layout);
        let guards = trace.guards[..wish.guards].iter().map(|guard| guard.demand);
        let demands = [wish.demand].into_iter().chain(wish.fixed).chain(guards);
        let last = demands.clone().map(|demand| demand.node).max()?;
        self.start(trace, last.index() + 1);
        let mut dead_ends = 0;
        for _ in 0..ROUNDS {
            self.work += wish.guards as u64;
            let is_broken = |demand: &Demand| !demand.is_met_by(self.values[demand.node.index()]);
            let Some(broken) = demands.clone().find(is_broken) else {
                return Some(self.input(problem));
            };
            match self.way_back(trace, layout, broken, problem.dice) {
                Some((leaf, value)) if layout.is_public(value) => {
                    self.set(trace, layout, leaf, value)
                }
                _ if dead_ends == 2 => break,
                _ => dead_ends += 1,
            }
        }
        // The wish may still come true on some other path.
        if !problem.dice.one_in(4) {
            return None;
        }
        self.start(trace, last.index() + 1);
        let (leaf, value) = self.way_back(trace, layout, wish.demand, problem.dice)?;
        self.set(trace, layout, leaf, value);
        layout.is_public(value).then(|| self.input(problem))
    }

    /// An input with other values in many places, on which the run takes much the same path.
    pub fn vary(&mut self, problem: &mut Problem<'_>) -> Option<Input> {
        const MOST_CHANGES: usize = 24;
        let (trace, layout, dice) = (problem.trace, problem.layout, &mut *problem.dice);
        if trace.leaves.is_empty() {
            return None;
        }
        self.start(trace, trace.values.len());
        for change in 0..=dice.below(MOST_CHANGES.min(trace.leaves.len())) {
            let leaf = trace.some_leaf(dice);
            let Step::Leaf { bits, .. } = trace.steps[leaf] else { unreachable!("it is a leaf") };
            let old = self.values[leaf.index()];
            let new = dice.other_than(old, bits) & Word::mask(bits);
            if !layout.is_public(new) {
                continue;
            }
            self.set(trace, layout, leaf, new);
            let holds = |demand: Demand| demand.is_met_by(self.values[demand.node.index()]);
            if change > 0 && !trace.guards.iter().all(|guard| holds(guard.demand)) {
                self.set(trace, layout, leaf, old);
            }
        }
        Some(self.input(problem))
    }

    fn start(&mut self, trace: &Trace, nodes: usize) {
        self.values.clear();
        self.values.extend_from_slice(&trace.values[..nodes]);
    }

    fn value_of(&self, traced: Traced, bits: u32) -> u64 {
        traced.node.map_or(traced.value, |node| self.values[node.index()]) & Word::mask(bits)
    }

    /// Changes a leaf, and all that depends on it.
    fn set(&mut self, trace: &Trace, layout: &Layout, leaf: Node, value: u64) {
        self.values[leaf.index()] = value;
        self.work += (self.values.len() - leaf.index()) as u64;
        for index in leaf.index() + 1..self.values.len() {
            // The recorded value stands while its inputs do, as it may have come of undefined bits.
            let recorded = trace.values[index];
            let new = |node: Node| self.values[node.index()];
            let has_moved = |node: Node| new(node) != trace.values[node.index()];
            self.values[index] = match trace.steps[Node::new(index)] {
                Step::Leaf { .. } => continue,
                Step::Compute { compute, inputs } => {
                    if inputs.iter().any(|input| input.node.is_some_and(has_moved)) {
                        let bits = compute.bits.into();
                        let [a, b] = inputs.map(|input| self.value_of(input, bits).into());
                        let result = defined(compute.operation, bits, a, b) as u64;
                        result & Word::mask(compute.result_bits.into())
                    } else {
                        recorded
                    }
                }
                Step::Lookup { base, .. } if !has_moved(base) => recorded,
                Step::Lookup { base, offset, bytes } => {
                    layout.constant_at(new(base).wrapping_add(offset), bytes).unwrap_or(recorded)
                }
                Step::Select { condition, arms } => {
                    self.value_of(arms[usize::from(new(condition) & 1 == 0)], u64::BITS)
                }
                Step::Splice { base, field, at, offset, bits } => {
                    let mask = Word::mask(bits) << at;
                    let field = field.map_or(recorded, |field| new(field) >> offset << at);
                    base.map_or(recorded, new) & !mask | field & mask
                }
            };
        }
    }

    /// A leaf, and a value for it that should meet `demand`.
    fn way_back(
        &mut self,
        trace: &Trace,
        layout: &Layout,
        demand: Demand,
        dice: &mut Dice,
    ) -> Option<(Node, u64)> {
        const MOST_STEPS: usize = 400;
        let Demand { mut node, value: mut wanted, mut care } = demand;
        for _ in 0..MOST_STEPS {
            self.work += 4;
            let value = self.values[node.index()];
            let target = value & !care | wanted & care;
            if target == value {
                return None;
            }
            (node, wanted, care) = match trace.steps[node] {
                Step::Leaf { bits, .. } => return Some((node, target & Word::mask(bits))),
                Step::Splice { base, field, at, offset, bits } => {
                    let mask = Word::mask(bits) << at;
                    if (target ^ value) & mask != 0 {
                        (field?, wanted >> at << offset, (care & mask) >> at << offset)
                    } else {
                        (base?, wanted, care & !mask)
                    }
                }
                Step::Lookup { base, offset, bytes } => {
                    const MOST_ENTRIES: u64 = 512;
                    let recorded = trace.values[base.index()].wrapping_add(offset);
                    let table = layout.find(recorded, 1).ok()??;
                    let count = table.bytes / u64::from(bytes);
                    let first = dice.word() % count.max(1);
                    let indexes = (0..count.min(MOST_ENTRIES)).map(|step| (first + step) % count);
                    let mut entries = indexes.map(|index| table.start + index * u64::from(bytes));
                    let entry = entries.find(|&entry| {
                        self.work += 2;
                        layout
                            .constant_at(entry, bytes)
                            .is_some_and(|value| (value ^ wanted) & care == 0)
                    })?;
                    (base, entry.wrapping_sub(offset), u64::MAX)
                }
                Step::Select { condition, arms } => {
                    let holds = self.values[condition.index()] & 1;
                    let (chosen, other) = (arms[1 - holds as usize], arms[holds as usize]);
                    let other_would_do = (self.value_of(other, u64::BITS) ^ wanted) & care == 0;
                    match chosen.node {
                        Some(arm) if !other_would_do && !dice.one_in(8) => (arm, wanted, care),
                        _ => (condition, holds ^ 1, 1),
                    }
                }
                Step::Compute { compute, inputs } => {
                    let (first, bits) = (dice.below(2), compute.bits.into());
                    let values = inputs.map(|input| self.value_of(input, bits));
                    [first, 1 - first].into_iter().find_map(|side| {
                        let node = inputs[side].node?;
                        let (wanted, care) =
                            input_for(compute.operation, bits, values, side, target, care, dice)?;
                        ((wanted ^ values[side]) & care != 0).then_some((node, wanted, care))
                    })?
                }
            };
        }
        None
    }

    /// The input with the changes. What was read through a pointer that has moved, moves with it.
    fn input(&mut self, problem: &Problem<'_>) -> Input {
        const MOST_READS: usize = 256;
        let (trace, mut input) = (problem.trace, problem.input.clone());
        let value =
            |node: Node| *self.values.get(node.index()).unwrap_or(&trace.values[node.index()]);
        let mut moved = 0;
        for &node in &trace.leaves {
            let (old, new) = (trace.values[node.index()], value(node));
            match trace.steps[node] {
                Step::Leaf { leaf: Leaf::Argument { index, shift }, .. } if new != old => {
                    input.args[index] ^= u128::from(old ^ new) << shift;
                }
                Step::Leaf { leaf: Leaf::Read { read, base }, .. } => {
                    let distance =
                        base.map_or(0, |base| value(base).wrapping_sub(trace.values[base.index()]));
                    let moves = distance != 0 && moved < MOST_READS / 4;
                    if new == old && !moves {
                        continue;
                    }
                    moved += usize::from(moves);
                    let mut changed = Read { value: new, ..read };
                    if let Supplier::Memory { address, .. } = &mut changed.from {
                        *address = address.wrapping_add(distance);
                    }
                    let is_replaced = |other: &Read| {
                        other.bytes == read.bytes && [read.from, changed.from].contains(&other.from)
                    };
                    input.reads.retain(|other| !is_replaced(other));
                    input.reads.push(changed);
                }
                _ => {}
            }
        }
        input.reads.drain(..input.reads.len().saturating_sub(MOST_READS));
        self.work += (trace.leaves.len() + input.reads.len() * (1 + moved / 4)) as u64;
        input
    }
}
