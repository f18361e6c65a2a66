//! Which def each read sees, and how many reads each def has. Moving instructions changes neither.

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use mirdiff_mir::{Function, Inst, OperandRef, Traits, VReg};

use super::{Fault, Rule};
use crate::Run;
use crate::analysis::{self, LiveIntervals};

/// What one def computes.
#[derive(Clone, Copy, Default)]
pub(super) struct Value {
    pub reads: u32,
    /// Whether it meets other values of its register at the start of some block, to be read there.
    pub merges: bool,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// For a read: its def, unless several meet or there is none.
    source: Option<(Inst, u32)>,
    /// For a def.
    value: Value,
}

/// Has an entry for each operand that the function started with.
pub(super) struct Values {
    first_entries: SecondaryMap<Inst, u32>,
    entries: Vec<Entry>,
}

impl Values {
    pub fn new(function: &Function, run: &mut Run<'_>) -> Self {
        let mut first_entries = SecondaryMap::with_capacity(function.inst_capacity());
        let mut count = 0;
        for inst in function.all_insts() {
            first_entries[inst] = count;
            count += function.operands(inst).len() as u32;
        }
        let mut values = Self { first_entries, entries: vec![Entry::default(); count as usize] };
        let intervals = OnceCell::new();
        for reg in function.vregs() {
            let mut defs = function.defs(reg);
            match (defs.next(), defs.next()) {
                (None, _) => {}
                (only, None) => values.add_reads(function, run, reg, |_| only),
                _ => {
                    run.count(Rule::ReachingDef);
                    let intervals = intervals.get_or_init(|| LiveIntervals::new(function));
                    values.follow_live_range(function, run, reg, intervals);
                }
            }
        }
        values
    }

    fn add_reads(
        &mut self,
        function: &Function,
        run: &Run<'_>,
        reg: VReg,
        source: impl Fn(Inst) -> Option<OperandRef>,
    ) {
        for read in function.uses(reg) {
            let is_debug =
                function.opcode(read.inst).is(Traits::DEBUG) && !run.planted(Fault::DebugUse);
            let is_undef =
                function.operands(read.inst)[read.index].as_reg().is_some_and(|reg| reg.is_undef());
            if !is_debug
                && !is_undef
                && let Some(def) = source(read.inst)
            {
                self.entry(read).source = Some((def.inst, def.index as u32));
                self.entry(def).value.reads += 1;
            }
        }
    }

    fn follow_live_range(
        &mut self,
        function: &Function,
        run: &Run<'_>,
        reg: VReg,
        intervals: &LiveIntervals,
    ) {
        let (range, slots) = (intervals.compute(function, reg), &intervals.slots);
        let def_of = |value: Option<analysis::Value>| {
            let inst = range.def(value?).inst?;
            let writes = |(_, operand): &(_, mirdiff_mir::RegOperand)| {
                operand.is_def() && operand.vreg() == Some(reg)
            };
            let (index, _) = function.reg_operands(inst).filter(writes).last()?;
            Some(OperandRef { inst, index })
        };
        let guess = if run.planted(Fault::MergedDef) { function.defs(reg).next() } else { None };
        self.add_reads(function, run, reg, |inst| {
            def_of(range.value_into(slots.of(inst))).or(guess)
        });

        for merge in range.values().map(|value| range.def(value)).filter(|def| def.inst.is_none()) {
            for &from in intervals.cfg.predecessors(slots.block_at(function, merge.slot)) {
                if let Some(def) = def_of(range.value_before(slots.span(function, from).end)) {
                    self.entry(def).value.merges = true;
                }
            }
        }
    }

    fn index(&self, at: OperandRef) -> usize {
        self.first_entries[at.inst] as usize + at.index
    }

    fn entry(&mut self, at: OperandRef) -> &mut Entry {
        let index = self.index(at);
        &mut self.entries[index]
    }

    pub fn source(&self, read: OperandRef) -> Option<OperandRef> {
        let (inst, index) = self.entries[self.index(read)].source?;
        Some(OperandRef { inst, index: index as usize })
    }

    pub fn of(&self, def: OperandRef) -> Value {
        self.entries[self.index(def)].value
    }

    /// Notes that one read of `def` now has its own copy of the value.
    pub fn forget_read(&mut self, def: OperandRef) {
        self.entry(def).value.reads -= 1;
    }

    /// Follows an exchange of two inputs.
    pub fn swap(&mut self, inst: Inst, a: usize, b: usize) {
        let first = self.first_entries[inst] as usize;
        self.entries.swap(first + a, first + b);
    }
}
