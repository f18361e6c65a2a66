//! Tells whether an input breaks what the original promised of its pointers. A pass may rely on `!tbaa`,
//! on alias scopes and on `noalias`, so such an input shows nothing.
//!
//! This is too slow for every run. It is asked only of an input on which the two functions differ.

use mirdiff_mir::{Function, Inst};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::machine::Observer;
use crate::primitives::{Op, Word};
use crate::{Input, Machine, Program, Went};

struct Watcher<'a> {
    program: &'a Program,
    function: &'a Function,
    /// The arguments that may be `noalias` pointers.
    pointers: Vec<u64>,
    /// For each byte: the instructions that touched it since the last call, and whether they stored.
    touched: FxHashMap<u64, SmallVec<[(Inst, bool); 2]>>,
    is_broken: bool,
}

impl Watcher<'_> {
    fn touch(&mut self, inst: Inst, address: u64, is_store: bool) {
        /// How far from a pointer an access is taken to be made through it.
        const REACH: u64 = 4096;
        let near = self.pointers.iter().filter(|pointer| pointer.abs_diff(address) < REACH);
        let has_two_owners = near.count() > 1;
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
}

impl Observer for Watcher<'_> {
    fn before(&mut self, machine: &Machine, index: usize) {
        let (at, access, is_store) = match self.program.code.ops[index] {
            Op::Load { at, access, .. } => (at, access, false),
            Op::Store { at, access, .. } => (at, access, true),
            // No pass moves an access past a call on the strength of these promises.
            Op::Call(_) => return self.touched.clear(),
            _ => return,
        };
        let base = machine.slots[at.base].bits & Word::mask(self.program.pointer_bits);
        let address = base.wrapping_add(at.offset);
        // A local may hold values of one type after another, whatever the input.
        if self.program.layout.is_public(address) {
            let spans = &self.program.inst_ops;
            let inst = spans[spans.partition_point(|(ops, _)| ops.end as usize <= index)].1;
            for offset in 0..access.bytes.into() {
                self.touch(inst, address.wrapping_add(offset), is_store);
            }
        }
    }

    fn after(&mut self, _: &Machine, _: usize, _: Went) {}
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
        let mut pointers = Vec::new();
        for (param, &value) in program.params.iter().zip(&input.args) {
            if !program.may_alias && param.bits == program.pointer_bits {
                pointers.push(value as u64);
            }
        }
        let touched = FxHashMap::default();
        let mut watcher = Watcher { program, function, pointers, touched, is_broken: false };
        self.run_watched(program, input, fuel, &mut watcher);
        watcher.is_broken
    }
}
