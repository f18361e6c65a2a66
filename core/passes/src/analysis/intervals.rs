//! The live ranges of a function's virtual registers, each computed when first asked for.

use std::cell::{OnceCell, RefCell};

use cranelift_entity::EntityRef;
use mirdiff_mir::{Cfg, Function, Inst, RegOperand, Traits, VReg};

use super::{LiveRange, RangeBuilder, Slot, Slots};

/// Lasts as long as the blocks and edges do. Whoever changes a register's operands, or moves one
/// of its instructions, either edits its range or calls [`Self::invalidate`].
pub struct LiveIntervals {
    pub cfg: Cfg,
    pub slots: Slots,
    ranges: Vec<OnceCell<LiveRange>>,
    builder: RefCell<RangeBuilder>,
}

impl LiveIntervals {
    pub fn new(function: &Function) -> Self {
        Self {
            cfg: Cfg::new(function),
            slots: Slots::new(function),
            ranges: function.vregs().map(|_| OnceCell::new()).collect(),
            builder: RefCell::default(),
        }
    }

    #[inline]
    pub fn range(&self, function: &Function, reg: VReg) -> &LiveRange {
        self.ranges[reg.index()].get_or_init(|| self.compute(function, reg))
    }

    /// The number of values that the range of `reg` has had, or zero if it is not computed.
    pub fn known_size(&self, reg: VReg) -> usize {
        self.ranges[reg.index()].get().map_or(0, LiveRange::value_capacity)
    }

    /// Removes the range of `reg`, to be edited and put back with [`Self::set`].
    pub fn take(&mut self, function: &Function, reg: VReg) -> LiveRange {
        self.ranges[reg.index()].take().unwrap_or_else(|| self.compute(function, reg))
    }

    pub fn set(&mut self, reg: VReg, range: LiveRange) {
        self.invalidate(reg);
        self.ranges[reg.index()] = range.into();
    }

    /// Forgets the range of `reg`. A new register is announced this way too.
    pub fn invalidate(&mut self, reg: VReg) {
        if self.ranges.len() <= reg.index() {
            self.ranges.resize_with(reg.index() + 1, OnceCell::new);
        }
        self.ranges[reg.index()].take();
    }

    /// Numbers the function afresh, to make room for insertions, and forgets every range.
    pub fn renumber(&mut self, function: &Function) {
        self.slots = Slots::new(function);
        self.ranges.fill(OnceCell::new());
    }

    /// The range that the operands of `reg` imply now.
    pub fn compute(&self, function: &Function, reg: VReg) -> LiveRange {
        self.compute_with(function, reg, |operand| (operand.reads(), operand.is_def()))
    }

    /// The range of some lanes of `reg`. `access` tells whether an operand reads them, and whether
    /// it writes them.
    pub fn compute_with(
        &self,
        function: &Function,
        reg: VReg,
        access: impl Fn(RegOperand) -> (bool, bool),
    ) -> LiveRange {
        let mut builder = self.builder.borrow_mut();
        let mut has_early_def = false;
        for at in function.defs(reg).chain(function.uses(reg)) {
            let operand = function.operands(at.inst)[at.index].as_reg().expect("it is listed");
            let (reads, writes) = access(operand);
            let slot = self.slots.of(at.inst);
            has_early_def |= operand.is_def() && slot.write_of(operand).is_early();
            if writes {
                builder.def(function, at.inst, slot.write_of(operand));
            }
            if reads && !function.opcode(at.inst).is(Traits::DEBUG) {
                let until = if has_early_def {
                    self.read_end(function, at.inst, reg)
                } else {
                    slot.write()
                };
                builder.need(function.block_of(at.inst), until);
            }
        }
        builder.finish(function, &self.cfg, &self.slots)
    }

    /// Where the value of `reg` that `inst` reads ends, if nothing else reads it.
    pub fn read_end(&self, function: &Function, inst: Inst, reg: VReg) -> Slot {
        let slot = self.slots.of(inst);
        let defs =
            function.reg_operands(inst).filter(|(_, op)| op.is_def() && op.reg == reg.into());
        defs.map(|(_, def)| slot.write_of(def)).min().unwrap_or(slot.write())
    }
}
