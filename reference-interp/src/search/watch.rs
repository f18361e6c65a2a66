//! Follows one run, operation by operation: builds its graph, and notes which goals it meets and which
//! it might be made to.

use std::collections::VecDeque;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::invert::{Graph, Leaf, Node, Step, Traced, Wish};
use super::{GOALS, Goal, Progress};
use crate::machine::Observer;
use crate::memory::Access;
use crate::primitives::float::Float;
use crate::primitives::integer::Integer;
use crate::primitives::{Address, Compute, Op, Place, Slot, Word};
use crate::{Input, Machine, Program, Read, Supplier, Went};

/// A run is watched no further. By then it is going round a loop.
const MOST_OPERATIONS: u32 = 20_000;
/// How many accesses back one may be made to alias.
const RECENT: usize = 6;

pub(super) struct Watcher<'a> {
    program: &'a Program,
    graph: &'a mut Graph,
    progress: &'a mut [[Progress; GOALS]],
    run: u32,
    pub wishes: Vec<Wish>,
    /// By slot.
    nodes: Vec<Option<Node>>,
    /// What each store wrote, by address, and how many bytes of it.
    stored: FxHashMap<u64, (Node, u32)>,
    recent: VecDeque<Touch>,
    /// The operation in hand, by index, and what it read.
    index: usize,
    inputs: [Traced; 2],
    operations: u32,
    /// Whether it has read memory that the input may decide, other than by a load of that alone.
    has_read_unseen: bool,
}

/// An access that has been made.
#[derive(Clone, Copy)]
struct Touch {
    base: Traced,
    address: u64,
    is_store: bool,
}

impl<'a> Watcher<'a> {
    pub fn new(
        program: &'a Program,
        input: &Input,
        graph: &'a mut Graph,
        progress: &'a mut [[Progress; GOALS]],
        run: u32,
    ) -> Self {
        let mut nodes = vec![None; program.code.initial.0.len()];
        for (index, (place, &value)) in program.param_places.iter().zip(&input.args).enumerate() {
            for (piece, shift) in
                place.pieces().zip([0, Slot::BITS]).filter(|(piece, _)| piece.offset() == 0)
            {
                nodes[piece.slot.index()] = Some(
                    graph.add(Step::Leaf(Leaf::Argument { index, shift }), (value >> shift) as u64),
                );
            }
        }
        let (wishes, stored, recent, inputs) = Default::default();
        Self {
            program,
            graph,
            progress,
            run,
            wishes,
            nodes,
            stored,
            recent,
            index: 0,
            inputs,
            operations: 0,
            has_read_unseen: false,
        }
    }

    pub fn has_seen_all_reads(&self) -> bool {
        self.operations <= MOST_OPERATIONS && !self.has_read_unseen
    }

    fn traced(&self, machine: &Machine, slot: Slot, bits: u32) -> Traced {
        Traced {
            value: machine.slots[slot].bits & Word::mask(bits),
            node: self.nodes[slot.index()],
        }
    }

    /// Notes whether a goal is met. If not, and it is still open, wishes for `of` to be `value` in `care`.
    fn aim(&mut self, goal: Goal, is_met: bool, of: Traced, value: u64, care: u64) {
        let progress = &mut self.progress[self.index][goal as usize];
        if is_met {
            progress.meet(self.run);
        } else if let Some(node) = of.node
            && progress.is_open(self.run)
        {
            self.wishes.push(Wish { node, value, care, is_first: progress.met == 0 });
            (progress.tried, progress.last_tried) = (progress.tried + 1, self.run);
        }
    }

    fn condition(&mut self, condition: Traced) {
        self.aim(Goal::Holds, condition.value == 1, condition, 1, 1);
        self.aim(Goal::Fails, condition.value == 0, condition, 0, 1);
    }

    fn comparison(&mut self, [a, b]: [Traced; 2], bits: u32) {
        let (all, moves_second) =
            (Word::mask(bits), a.node.is_none() || b.node.is_some() && self.run % 4 >= 2);
        for (goal, distance) in [(Goal::Equal, 0), (Goal::OneBelow, -1), (Goal::OneAbove, 1)] {
            let is_met = a.value == b.value.wrapping_add_signed(distance) & all;
            let (moved, value) = if moves_second {
                (b, a.value.wrapping_sub_signed(distance))
            } else {
                (a, b.value.wrapping_add_signed(distance))
            };
            if self.program.layout.is_public(value) {
                self.aim(goal, is_met, moved, value, all);
            }
        }
    }

    /// Every place in a table is a goal, so they take turns.
    fn table(&mut self, index: Traced, count: usize) {
        let progress = &mut self.progress[self.index][Goal::Equal as usize];
        if let Some(node) = index.node
            && progress.tried < 2
            && progress.last_tried != self.run
        {
            let is_first = progress.tried == 0;
            (progress.tried, progress.last_tried) = (progress.tried + 1, self.run);
            self.wishes.extend((0..count as u64).map(|value| Wish {
                node,
                value,
                care: u64::MAX,
                is_first,
            }));
        }
    }

    fn access(&mut self, machine: &Machine, at: Address, access: Access, is_store: bool) {
        let base = self.traced(machine, at.base, self.program.pointer_bits);
        let (address, low) = (base.value.wrapping_add(at.offset), (1 << access.align_log2) - 1);
        let touch = Touch { base, address, is_store };
        // A run that ends for want of alignment has met nothing, however often others got past.
        if address & low != 0 {
            self.aim(Goal::IsAligned, false, base, at.offset.wrapping_neg(), low);
        }
        let turn = self.run as usize / 2;
        let mut others = self.recent.iter().filter(|other| is_store || other.is_store);
        let count = others.clone().count();
        if self.program.may_alias
            && let Some(&other) = others.nth(turn % count.max(1))
        {
            let (moved, fixed) = if base.node.is_some() { (touch, other) } else { (other, touch) };
            let value = moved.base.value.wrapping_add(fixed.address.wrapping_sub(moved.address));
            if self.program.layout.is_public(fixed.address)
                && self.program.layout.is_public(moved.address)
            {
                self.aim(
                    Goal::Aliases,
                    false,
                    moved.base,
                    value,
                    Word::mask(self.program.pointer_bits),
                );
            }
        }
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(touch);
        self.inputs[0].value = address;
    }

    fn set(&mut self, machine: &Machine, slot: Slot, step: Option<Step>) {
        self.nodes[slot.index()] = step.map(|step| self.graph.add(step, machine.slots[slot].bits));
    }

    fn forget(&mut self, place: Place) {
        place.pieces().for_each(|piece| self.nodes[piece.slot.index()] = None);
    }

    fn load(&mut self, machine: &Machine, to: Slot, access: Access) {
        for (piece, offset) in Place::low(to, access.bits()).pieces().zip([0, 8]) {
            let (address, bits) = (self.inputs[0].value + offset, piece.bits());
            let step = match machine.memory.calls_before(&self.program.layout, address, bits / 8) {
                Some(after_calls) => {
                    let (from, value) =
                        (Supplier::Memory { address, after_calls }, machine.slots[piece.slot].bits);
                    Some(Step::Leaf(Leaf::Read(Read { from, bytes: (bits / 8) as u8, value })))
                }
                None => self.stored.get(&address).map(|&(node, stored)| Step::Splice {
                    base: None,
                    field: Some(node),
                    at: 0,
                    offset: 0,
                    bits: bits.min(stored),
                }),
            };
            self.has_read_unseen |= !matches!(step, Some(Step::Leaf(_)));
            self.set(machine, piece.slot, step);
        }
    }

    fn call(&mut self, machine: &Machine, index: u32) {
        let call = &self.program.calls[index as usize];
        for &(slot, _) in call.mask.iter().flat_map(|&mask| &self.program.clobbers[mask]) {
            self.nodes[slot.index()] = None;
        }
        for &(label, place) in self.program.labelled(&call.results) {
            self.forget(place);
            if let Some(call) = machine.last_call.map(|last| last.name)
                && let Some(value) = machine.slots.read(place).defined()
                && place.offset() == 0
            {
                let bytes = (place.bits().min(Slot::BITS)).div_ceil(8) as u8;
                let read =
                    Read { from: Supplier::Call { call, label }, bytes, value: value as u64 };
                self.nodes[place.slot.index()] =
                    Some(self.graph.add(Step::Leaf(Leaf::Read(read)), read.value));
            }
        }
    }
}

impl Observer for Watcher<'_> {
    fn before(&mut self, machine: &Machine, index: usize) {
        self.operations = self.operations.saturating_add(1);
        if self.operations > MOST_OPERATIONS {
            return;
        }
        self.index = index;
        match self.program.code.ops[index] {
            Op::Compute(Compute { operation, bits, inputs, .. }) => {
                let [a, b] = inputs.map(|slot| self.traced(machine, slot, bits.into()));
                self.inputs = [a, b];
                if operation.gives_one_bit()
                    && !matches!(operation, Integer::AddOverflows(_) | Integer::MulOverflows(_))
                {
                    self.comparison([a, b], bits.into());
                }
            }
            Op::Float(compute) if matches!(compute.operation, Float::Compare(_)) => {
                let bits = compute.input_bits[0].into();
                self.comparison(
                    [0, 1].map(|index| self.traced(machine, compute.inputs[index], bits)),
                    bits,
                );
            }
            Op::Select { condition, arms, .. } => {
                let condition = self.traced(machine, condition, 1);
                self.inputs[0].node = self.nodes[arms[usize::from(condition.value == 0)].index()];
                self.condition(condition);
            }
            Op::JumpIf { condition, .. } => self.condition(self.traced(machine, condition, 1)),
            Op::UbIf { condition, .. } => {
                let condition = self.traced(machine, condition, 1);
                self.aim(Goal::Fails, condition.value == 0, condition, 0, 1);
            }
            Op::JumpTable { index, ref targets, .. } if index.offset() == 0 => {
                self.table(
                    self.traced(machine, index.slot, index.bits().min(Slot::BITS)),
                    targets.len(),
                );
            }
            Op::Load { at, access, .. } => self.access(machine, at, access, false),
            Op::Store { at, access, .. } => self.access(machine, at, access, true),
            Op::Enter { ref phis, .. } => {
                let moves = self.program.phi_moves_from(phis, machine.block);
                let nodes: Vec<_> = moves
                    .iter()
                    .map(|phi| {
                        self.nodes[phi.source.slot.index()].filter(|_| phi.source.offset() == 0)
                    })
                    .collect();
                moves.iter().zip(nodes).for_each(|(phi, node)| self.nodes[phi.to.index()] = node);
            }
            _ => {}
        }
    }

    fn after(&mut self, machine: &Machine, index: usize, went: Went) {
        if self.operations > MOST_OPERATIONS || went == Went::Away {
            return;
        }
        let [a, b] = self.inputs;
        match self.program.code.ops[index] {
            Op::Compute(Compute { operation, bits, to, .. }) => {
                let step = Step::Compute { operation, bits: bits.into(), inputs: [a, b] };
                self.set(machine, to, a.node.or(b.node).map(|_| step));
                if operation.gives_one_bit() {
                    self.condition(self.traced(machine, to, 1));
                }
            }
            Op::ComputeWide(compute) => {
                self.forget(Place::low(compute.to, compute.result_bits.into()))
            }
            Op::Float(compute) => self.forget(Place::low(compute.to, compute.result_bits.into())),
            Op::Extract { to, from } => {
                let field = self.nodes[from.slot.index()];
                let step = Step::Splice {
                    base: None,
                    field,
                    at: 0,
                    offset: from.offset(),
                    bits: from.bits(),
                };
                self.set(machine, to, field.map(|_| step));
            }
            Op::Deposit { to, at, from } => {
                let (base, field) = (self.nodes[to.index()], self.nodes[from.slot.index()]);
                let step = Step::Splice {
                    base,
                    field,
                    at: at.into(),
                    offset: from.offset(),
                    bits: from.bits(),
                };
                self.set(machine, to, base.or(field).map(|_| step));
            }
            Op::Select { to, .. } => self.nodes[to.index()] = a.node,
            Op::Freeze { to, from } => self.nodes[to.index()] = self.nodes[from.index()],
            Op::Load { to, access, .. } => self.load(machine, to, access),
            Op::Store { from, access, .. } => {
                for (piece, offset) in Place::low(from, access.bits()).pieces().zip([0, 8]) {
                    match self.nodes[piece.slot.index()] {
                        Some(node) => self.stored.insert(a.value + offset, (node, piece.bits())),
                        None => self.stored.remove(&(a.value + offset)),
                    };
                }
            }
            Op::Call(index) => self.call(machine, index),
            Op::Bulk(_) => self.has_read_unseen = true,
            _ => {}
        }
    }
}
