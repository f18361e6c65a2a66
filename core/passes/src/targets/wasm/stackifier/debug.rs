//! Keeps debug values true. They never count as roots, reads or obstacles.
//!
//! A variable is unknown from where its value used to be computed until where it now is. It is then
//! described again, unless that would override a later assignment.

use cranelift_entity::SecondaryMap;
use mirdiff_mir::{Function, Inst, Opcode, Operand, OperandRef, Position, Reg, Traits, VReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::above::Above;

#[derive(Default)]
pub(super) struct DebugValues {
    /// For each def operand, the debug operands in its block that name its value, in order.
    mentions: FxHashMap<(Inst, usize), SmallVec<[OperandRef; 2]>>,
    /// For each debug instruction, the next in its block that assigns the same variable.
    next_assignments: SecondaryMap<Inst, Option<Inst>>,
    /// For each debug instruction that the pass made, the one that it repeats.
    sources: FxHashMap<Inst, Inst>,
}

impl DebugValues {
    pub fn new(function: &Function) -> Self {
        let mut debug = Self::default();
        let mut defs = SecondaryMap::<VReg, Option<OperandRef>>::new();
        let mut assignments = FxHashMap::<&str, Inst>::default();
        for inst in function.all_insts() {
            let is_in_block = |other: Inst| function.block_of(other) == function.block_of(inst);
            let is_debug = function.opcode(inst).is(Traits::DEBUG);
            for (index, operand) in function.reg_operands(inst) {
                let (Some(reg), at) = (operand.vreg(), OperandRef { inst, index }) else {
                    continue;
                };
                if !is_debug && operand.is_def() {
                    defs[reg] = Some(at);
                } else if let Some(def) = defs[reg].filter(|def| is_debug && is_in_block(def.inst))
                {
                    debug.mentions.entry((def.inst, def.index)).or_default().push(at);
                }
            }
            let previous = variable(function, inst).and_then(|name| assignments.insert(name, inst));
            if let Some(previous) = previous.filter(|&previous| is_in_block(previous)) {
                debug.next_assignments[previous] = Some(inst);
            }
        }
        debug
    }

    fn mentions(&self, def: OperandRef) -> &[OperandRef] {
        self.mentions.get(&(def.inst, def.index)).map_or(&[], |mentions| mentions)
    }

    /// Whether `mention` is above the tree, and still the last word on its variable at the tree.
    fn holds_at(&self, function: &Function, above: &Above, mention: Inst, frontier: u32) -> bool {
        function.opcode(mention) == Opcode::DbgValue
            && above.position(mention) < frontier
            && self.next_assignments[mention].is_none_or(|next| above.position(next) > frontier)
    }

    /// Follows `def`, which has just sunk to the tree. Returns whether anything had to.
    pub fn follow(
        &mut self,
        function: &mut Function,
        above: &Above,
        def: Inst,
        frontier: u32,
    ) -> bool {
        let mut followed = false;
        for index in 0..function.def_count(def) {
            let Some(mut mentions) = self.mentions.remove(&(def, index)) else { continue };
            mentions.retain(|mention| {
                let old = *mention;
                if above.position(old.inst) > frontier {
                    return true;
                }
                let sinks = self.holds_at(function, above, old.inst, frontier);
                if sinks {
                    mention.inst = function.duplicate(old.inst, Position::After(def));
                    self.sources.insert(mention.inst, old.inst);
                }
                point(function, old, Reg::None);
                followed = true;
                sinks
            });
            self.mentions.insert((def, index), mentions);
        }
        followed
    }

    /// Describes the variables that hold the value of `def` again after `copy`, which repeats it.
    pub fn describe_copy(
        &mut self,
        function: &mut Function,
        above: &Above,
        def: OperandRef,
        (copy, reg): (Inst, VReg),
        frontier: u32,
    ) -> bool {
        let mut described = false;
        for mention in self.mentions(def).to_vec() {
            let is_in_block = function.block_of(mention.inst) == function.block_of(copy);
            if is_in_block && self.holds_at(function, above, mention.inst, frontier) {
                let inst = function.duplicate(mention.inst, Position::After(copy));
                self.sources.insert(inst, mention.inst);
                point(function, OperandRef { inst, ..mention }, reg.into());
                described = true;
            }
        }
        described
    }

    /// Whether each new debug instruction repeats what was the last word on its variable in its block.
    pub fn are_in_order(&self, function: &Function) -> bool {
        let original =
            |inst| std::iter::successors(Some(inst), |at| self.sources.get(at).copied()).last();
        function.blocks().iter().all(|&block| {
            let mut last = FxHashMap::default();
            function.insts(block).all(|inst| {
                let previous =
                    variable(function, inst).and_then(|name| last.insert(name, original(inst)));
                !self.sources.contains_key(&inst) || previous == Some(original(inst))
            })
        })
    }

    pub fn rename(&self, function: &mut Function, def: OperandRef, reg: VReg) {
        self.mentions(def).iter().for_each(|&mention| point(function, mention, reg.into()));
    }

    /// Marks the value of `def`, which is about to be deleted, as unknown.
    pub fn undefine(&self, function: &mut Function, def: OperandRef) {
        self.mentions(def).iter().for_each(|&mention| point(function, mention, Reg::None));
    }
}

fn point(function: &mut Function, mention: OperandRef, reg: Reg) {
    function.edit_reg(mention.inst, mention.index, |operand| operand.reg = reg);
}

/// The variable that a debug instruction assigns, which is its first piece of metadata.
fn variable(function: &Function, inst: Inst) -> Option<&str> {
    if !function.opcode(inst).is(Traits::DEBUG) {
        return None;
    }
    function.operands(inst).iter().find_map(|operand| match operand {
        Operand::Text(text) => Some(function.context.text(*text)),
        _ => None,
    })
}
