//! Follows one run, operation by operation, and builds its [`Trace`].

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::trace::{Leaf, Node, Step, Trace, Traced};
use crate::memory::Access;
use crate::primitives::{Op, Place, Slot, Word};
use crate::{Input, Machine, Program, Read, Supplier};

#[derive(Default)]
pub(super) struct Recorder {
    pub trace: Trace,
    /// By slot.
    nodes: Vec<Option<Node>>,
    /// What each store wrote, by address, and how many bits of it.
    stored: FxHashMap<u64, (Node, u32)>,
    /// What is read twice has one leaf.
    leaves: FxHashMap<(Supplier, u8), Node>,
    /// What the operation in hand reads, since it may overwrite that.
    inputs: [Traced; 3],
    /// Whether the run has read memory that the input may decide, other than by a load of that alone.
    pub has_read_unseen: bool,
}

impl Recorder {
    pub fn start(&mut self, program: &Program, input: &Input) {
        self.trace.clear();
        self.nodes.clear();
        self.nodes.resize(program.code.initial.0.len(), None);
        self.stored.clear();
        self.leaves.clear();
        self.has_read_unseen = false;
        for (index, (place, &value)) in program.param_places.iter().zip(&input.args).enumerate() {
            for (piece, shift) in place.pieces().zip([0, Slot::BITS]) {
                if piece.offset() == 0 {
                    let step =
                        Step::Leaf { leaf: Leaf::Argument { index, shift }, bits: piece.bits() };
                    self.nodes[piece.slot.index()] =
                        Some(self.trace.add(step, (value >> shift) as u64));
                }
            }
        }
    }

    pub fn traced(&self, machine: &Machine, slot: Slot, bits: u32) -> Traced {
        Traced {
            value: machine.slots[slot].bits & Word::mask(bits),
            node: self.nodes[slot.index()],
        }
    }

    pub fn before(&mut self, machine: &Machine, program: &Program, op: &Op) {
        match *op {
            Op::Compute(compute) => {
                for (index, slot) in compute.inputs.into_iter().enumerate() {
                    self.inputs[index] = self.traced(machine, slot, compute.bits.into());
                }
            }
            Op::Select { condition, arms: [first, second], bits, .. } => {
                self.inputs = [(first, bits), (second, bits), (condition, 1)]
                    .map(|(slot, bits)| self.traced(machine, slot, bits.into()));
            }
            Op::Load { at, .. } | Op::Store { at, .. } => {
                self.inputs[0] = self.traced(machine, at.base, program.pointer_bits);
            }
            Op::Enter { ref phis, .. } if !phis.is_empty() => {
                let moves = program.phi_moves_from(phis, machine.block);
                let node_of = |source: Place| match source.offset() {
                    0 => self.nodes[source.slot.index()],
                    _ => None,
                };
                let nodes: Vec<_> = moves.iter().map(|phi| node_of(phi.source)).collect();
                moves.iter().zip(nodes).for_each(|(phi, node)| self.nodes[phi.to.index()] = node);
            }
            _ => {}
        }
    }

    /// For an operation that has gone on to the next.
    pub fn after(&mut self, machine: &Machine, program: &Program, op: &Op) {
        let [a, b, c] = self.inputs;
        match *op {
            Op::Compute(compute) => {
                let step = Step::Compute { compute, inputs: [a, b] };
                self.set(machine, compute.to, a.node.or(b.node).map(|_| step));
            }
            Op::ComputeWide(compute) => {
                self.forget(Place::low(compute.to, compute.result_bits.into()))
            }
            Op::Float(compute) => self.forget(Place::low(compute.to, compute.result_bits.into())),
            Op::Extract { to, from } => {
                let field = self.nodes[from.slot.index()];
                let (offset, bits) = (from.offset(), from.bits());
                let step = Step::Splice { base: None, field, at: 0, offset, bits };
                if (offset, bits) == (0, Slot::BITS) {
                    self.nodes[to.index()] = field;
                } else {
                    self.set(machine, to, field.map(|_| step));
                }
            }
            Op::Deposit { to, at, from } => {
                let (base, field) = (self.nodes[to.index()], self.nodes[from.slot.index()]);
                let (at, offset, bits) = (at.into(), from.offset(), from.bits());
                let step = Step::Splice { base, field, at, offset, bits };
                self.set(machine, to, base.or(field).map(|_| step));
            }
            Op::Select { to, .. } => match c.node {
                Some(condition) => {
                    self.set(machine, to, Some(Step::Select { condition, arms: [a, b] }))
                }
                None => self.nodes[to.index()] = if c.value != 0 { a.node } else { b.node },
            },
            Op::Freeze { to, from } => self.nodes[to.index()] = self.nodes[from.index()],
            Op::Load { to, at, access } => self.load(machine, program, to, at.offset, access),
            Op::Store { from, at, access } => {
                for (piece, offset) in Place::low(from, access.bits()).pieces().zip([0, 8]) {
                    let address = a.value.wrapping_add(at.offset) + offset;
                    match self.nodes[piece.slot.index()] {
                        Some(node) => self.stored.insert(address, (node, piece.bits())),
                        None => self.stored.remove(&address),
                    };
                }
            }
            Op::Call(index) => self.call(machine, program, index),
            Op::Bulk(_) => self.has_read_unseen = true,
            _ => {}
        }
    }

    fn set(&mut self, machine: &Machine, slot: Slot, step: Option<Step>) {
        self.nodes[slot.index()] = step.map(|step| self.trace.add(step, machine.slots[slot].bits));
    }

    fn forget(&mut self, place: Place) {
        place.pieces().for_each(|piece| self.nodes[piece.slot.index()] = None);
    }

    fn leaf(&mut self, read: Read, base: Option<Node>) -> Node {
        let step = Step::Leaf { leaf: Leaf::Read { read, base }, bits: 8 * u32::from(read.bytes) };
        let known = self.leaves.get(&(read.from, read.bytes));
        if let Some(&node) = known.filter(|node| self.trace.values[node.index()] == read.value) {
            return node;
        }
        let node = self.trace.add(step, read.value);
        self.leaves.insert((read.from, read.bytes), node);
        node
    }

    fn load(
        &mut self,
        machine: &Machine,
        program: &Program,
        to: Slot,
        offset: u64,
        access: Access,
    ) {
        let base = self.inputs[0];
        for (piece, start) in Place::low(to, access.bits()).pieces().zip([0, 8]) {
            let (address, bits) = (base.value.wrapping_add(offset) + start, piece.bits());
            let kept_at = machine.memory.resolve(address);
            let is_in_memory = || {
                let held = machine.bytes(program, address, bits / 8);
                held.is_some_and(|held| held.bits as u64 == machine.slots[piece.slot].bits)
            };
            if (!access.ordered || is_in_memory())
                && let Some(after_calls) =
                    machine.memory.calls_before(&program.layout, kept_at, bits / 8)
            {
                let from = Supplier::Memory { address: kept_at, after_calls };
                let read =
                    Read { from, bytes: (bits / 8) as u8, value: machine.slots[piece.slot].bits };
                self.nodes[piece.slot.index()] = Some(self.leaf(read, base.node));
                continue;
            }
            if let Some(base) = base.node
                && program.layout.constant_at(address, bits / 8).is_some()
            {
                let step =
                    Step::Lookup { base, offset: offset.wrapping_add(start), bytes: bits / 8 };
                self.set(machine, piece.slot, Some(step));
                continue;
            }
            self.has_read_unseen = true;
            let step = self.stored.get(&address).map(|&(node, stored)| Step::Splice {
                base: None,
                field: Some(node),
                at: 0,
                offset: 0,
                bits: bits.min(stored),
            });
            self.set(machine, piece.slot, step);
        }
    }

    fn call(&mut self, machine: &Machine, program: &Program, index: u32) {
        let call = &program.calls[index as usize];
        // It was a routine, such as `memcpy`.
        self.has_read_unseen |= machine.last_call.is_none();
        for &(slot, _) in call.mask.iter().flat_map(|&mask| &program.clobbers[mask]) {
            self.nodes[slot.index()] = None;
        }
        for &(label, place) in program.labelled(&call.results) {
            self.forget(place);
            if let Some(call) = machine.last_call.map(|last| last.name)
                && let Some(value) = machine.slots.read(place).defined()
                && place.offset() == 0
            {
                let bytes = (place.bits().min(Slot::BITS)).div_ceil(8) as u8;
                let read =
                    Read { from: Supplier::Call { call, label }, bytes, value: value as u64 };
                self.nodes[place.slot.index()] = Some(self.leaf(read, None));
            }
        }
    }
}
