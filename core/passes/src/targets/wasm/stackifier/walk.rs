//! Builds the trees.

use cranelift_entity::SecondaryMap;
use mirdiff_mir::targets::wasm;
use mirdiff_mir::{Function, Inst, Opcode, OperandRef, PhysReg, Traits, VReg};
use smallvec::SmallVec;

use super::above::{Above, Property};
use super::debug::DebugValues;
use super::values::Values;
use super::{Fault, Rule};
use crate::Run;

pub(super) struct Stackifier<'a, 'r> {
    pub function: &'a mut Function,
    pub run: &'a mut Run<'r>,
    pub values: Values,
    pub above: Above,
    pub debug: &'a mut DebugValues,
    /// The physical registers that something in the function writes.
    pub modified: SmallVec<[PhysReg; 4]>,
    /// The first instruction of the tree so far. The next def goes directly above it.
    pub top: Inst,
    /// The lowest of the original positions that the tree spans.
    pub frontier: u32,
    /// The inputs that the walk has yet to visit, the next one last.
    waiting: Vec<OperandRef>,
    /// How many of them read each register.
    pub pending: SecondaryMap<VReg, u32>,
}

pub(super) fn stackify(function: &mut Function, run: &mut Run<'_>, debug: &mut DebugValues) {
    let Some(top) = function.all_insts().next() else { return };
    let mut modified = SmallVec::new();
    for (_, operand) in function.all_insts().flat_map(|inst| function.reg_operands(inst)) {
        modified.extend(operand.phys().filter(|reg| operand.is_def() && !modified.contains(reg)));
    }
    let mut stackifier = Stackifier {
        values: Values::new(function, run),
        above: Above::new(function, run),
        debug,
        modified,
        top,
        frontier: 0,
        waiting: Vec::new(),
        pending: SecondaryMap::with_capacity(function.vregs().len()),
        function,
        run,
    };
    let mut changed = false;
    while let Some(root) = stackifier.above.last(Property::Any) {
        changed |= stackifier.build_tree(root);
    }
    if !changed {
        return;
    }
    for position in 0..function.blocks().len() {
        let live_ins = &mut function.block_mut(function.blocks()[position]).live_ins;
        if !live_ins.contains(&wasm::VALUE_STACK) {
            live_ins.push(wasm::VALUE_STACK);
        }
    }
}

impl Stackifier<'_, '_> {
    /// Returns whether anything was stackified.
    fn build_tree(&mut self, root: Inst) -> bool {
        self.above.take(root);
        (self.top, self.frontier) = (root, self.above.position(root));
        if !self.can_be_root(root) {
            return false;
        }
        self.wait_for_inputs(root);
        while let Some(read) = self.next_input() {
            if let Some((def, strategy)) = self.choose(read) {
                self.apply(read, def, strategy);
            } else {
                self.try_commuted(read);
            }
        }
        let has_grown = self.top != root;
        if has_grown {
            self.run.count(Rule::TreeWalk);
            self.mark_order(root);
        }
        has_grown
    }

    /// Nothing can go between two terminators.
    fn can_be_root(&mut self, root: Inst) -> bool {
        let function = &*self.function;
        let follows_terminator = self.above.last(Property::Any).is_some_and(|previous| {
            function.opcode(previous).is(Traits::TERMINATOR)
                && function.block_of(previous) == function.block_of(root)
        });
        matches!(function.opcode(root), Opcode::Wasm(_) | Opcode::Copy) && !follows_terminator
    }

    pub(super) fn reg(&self, at: OperandRef) -> VReg {
        self.function.operands(at.inst)[at.index].as_vreg().expect("the operand is a register")
    }

    pub(super) fn wait_for_inputs(&mut self, inst: Inst) {
        for (index, input) in wasm::stack_inputs(self.function, inst) {
            if input.reads()
                && let Some(reg) = input.vreg()
            {
                self.pending[reg] += 1;
                self.waiting.push(OperandRef { inst, index });
            }
        }
    }

    fn next_input(&mut self) -> Option<OperandRef> {
        let read = self.waiting.pop()?;
        let reg = self.reg(read);
        self.pending[reg] -= 1;
        Some(read)
    }

    /// If the def of a right input is stuck behind that of the left, the left may be able to go
    /// first, after which the right has less to cross.
    fn try_commuted(&mut self, right: OperandRef) {
        let Some(&left) = self.waiting.last().filter(|left| left.inst == right.inst) else {
            return;
        };
        let desc = self.function.opcode(right.inst).desc();
        let commutes = desc.commutes == Some((left.index as u8, right.index as u8))
            || self.run.planted(Fault::CommuteAny)
                && desc.defs.len() == 1
                && desc.uses == [desc.uses[0]; 2];
        let is_stuck =
            self.values.source(right).is_some_and(|def| self.is_above_in_block(def.inst));
        if !(commutes && is_stuck && self.top == right.inst && self.run.allows(Rule::CommuteRetry))
        {
            return;
        }
        self.exchange(left, right);
        if self.choose(right).is_some() {
            self.run.step(Rule::CommuteRetry);
            if let Some((def, strategy)) = self.choose(right) {
                self.apply(right, def, strategy);
            }
        } else {
            self.exchange(left, right);
        }
    }

    /// Exchanges an input that is waiting with one that is being visited.
    fn exchange(&mut self, left: OperandRef, right: OperandRef) {
        let (was_waiting, now_waiting) = (self.reg(left), self.reg(right));
        self.pending[was_waiting] -= 1;
        self.pending[now_waiting] += 1;
        let [a, b] = [left, right].map(|at| self.function.operands(at.inst)[at.index]);
        self.function.set_operand(left.inst, left.index, b);
        self.function.set_operand(right.inst, right.index, a);
        self.values.swap(left.inst, left.index, right.index);
    }
}
