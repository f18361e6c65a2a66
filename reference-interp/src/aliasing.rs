//! Tells whether an input breaks what the original promised of its pointers. A pass may rely on `!tbaa`,
//! on alias scopes and on `noalias`, so such an input shows nothing.
//!
//! This is too slow for every run. It is asked only of an input on which the two functions differ.

use mirdiff_mir::{Function, Inst};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::layout::is_plain;
use crate::machine::Observer;
use crate::primitives::{Op, Word};
use crate::{Input, Machine, Program, Went};

/// An access is taken to be made through any pointer into its own stretch of this size, or a neighbour.
const STRETCH: u64 = 8192;

struct Watcher<'a> {
    program: &'a Program,
    function: &'a Function,
    /// If some pointer is `noalias`: by stretch, how many pointers from outside the function lead there.
    owners: FxHashMap<u64, u32>,
    /// The places that those pointers were loaded from.
    loaded: FxHashSet<(u64, u64)>,
    /// Of the load in hand, if the input decides what it reads.
    source: Option<(u64, u64)>,
    /// For each byte: the instructions that touched it since the last call, and whether they stored.
    touched: FxHashMap<u64, SmallVec<[(Inst, bool); 2]>>,
    is_broken: bool,
}

impl Watcher<'_> {
    fn note_pointer(&mut self, value: u64) {
        if !self.program.may_alias {
            *self
                .owners
                .entry((value & Word::mask(self.program.pointer_bits)) / STRETCH)
                .or_default() += 1;
        }
    }

    fn touch(&mut self, inst: Inst, address: u64, is_store: bool) {
        let near = [-1, 0, 1].map(|step| (address / STRETCH).wrapping_add_signed(step));
        let owners: u32 = near.iter().filter_map(|stretch| self.owners.get(stretch)).sum();
        // A variable is also reached through its name.
        let has_two_owners = owners > u32::from(is_plain(address));
        let earlier = self.touched.entry(address).or_default();
        if earlier.contains(&(inst, is_store)) {
            return;
        }
        let (function, context) = (self.function, &self.function.context);
        for &(other, _) in earlier.iter().filter(|(_, stored)| is_store || *stored) {
            let (own, others) = (function.mem_operands(inst), function.mem_operands(other));
            self.is_broken |= has_two_owners
                || own.iter().any(|a| others.iter().any(|b| context.says_disjoint(a, b)));
        }
        earlier.push((inst, is_store));
    }

    /// A local may hold values of one type after another, whatever the input.
    fn touch_all(&mut self, index: usize, address: u64, bytes: u64, is_store: bool) {
        const MOST_BYTES: u64 = 256;
        if self.program.layout.is_public(address) {
            let spans = &self.program.inst_ops;
            let inst = spans[spans.partition_point(|(ops, _)| ops.end as usize <= index)].1;
            for offset in 0..bytes.min(MOST_BYTES) {
                self.touch(inst, address.wrapping_add(offset), is_store);
            }
        }
    }
}

impl Observer for Watcher<'_> {
    fn before(&mut self, machine: &Machine, index: usize) {
        let program = self.program;
        let word = |slot| machine.slots[slot].bits & Word::mask(program.pointer_bits);
        match program.code.ops[index] {
            Op::Load { at, access, .. } => {
                let (address, bytes) = (word(at.base).wrapping_add(at.offset), access.bytes);
                let calls = machine.memory.calls_before(
                    &program.layout,
                    machine.memory.resolve(address),
                    bytes.into(),
                );
                self.source = calls.map(|calls| (address, calls));
                self.touch_all(index, address, bytes.into(), false);
            }
            Op::Store { at, access, .. } => self.touch_all(
                index,
                word(at.base).wrapping_add(at.offset),
                access.bytes.into(),
                true,
            ),
            Op::Bulk(bulk) => {
                let bulk = &program.bulks[bulk as usize];
                let length = machine.slots.read(bulk.length).bits as u64;
                if bulk.kind != crate::bulk::BulkKind::Set {
                    self.touch_all(index, word(bulk.source.slot), length, false);
                }
                self.touch_all(index, word(bulk.to.slot), length, true);
            }
            // No pass moves an access past a call on the strength of these promises.
            Op::Call(_) => self.touched.clear(),
            _ => {}
        }
    }

    fn after(&mut self, machine: &Machine, index: usize, went: Went) {
        let program = self.program;
        match program.code.ops[index] {
            _ if went == Went::Away => {}
            Op::Load { to, access, .. } => {
                let is_first = self.source.is_some_and(|source| self.loaded.insert(source));
                if is_first && access.bits() == program.pointer_bits {
                    self.note_pointer(machine.slots[to].bits);
                }
            }
            Op::Call(call) if machine.last_call.is_some() => {
                for &(_, place) in program.labelled(&program.calls[call as usize].results) {
                    self.note_pointer(machine.slots.read(place).bits as u64);
                }
            }
            _ => {}
        }
    }
}

impl Machine {
    /// Runs `program`, which is the original `function`, to see whether it breaks such a promise.
    pub fn breaks_aliasing(
        &mut self,
        program: &Program,
        function: &Function,
        input: &Input,
        fuel: u64,
    ) -> bool {
        if function.context.ir.is_none() {
            return false;
        }
        let (owners, loaded, touched) = Default::default();
        let mut watcher =
            Watcher { program, function, owners, loaded, source: None, touched, is_broken: false };
        for (param, &value) in program.params.iter().zip(&input.args) {
            if param.bits == program.pointer_bits {
                watcher.note_pointer(value as u64);
            }
        }
        self.run_watched(program, input, fuel, &mut watcher);
        watcher.is_broken
    }
}
