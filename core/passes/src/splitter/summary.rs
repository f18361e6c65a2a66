//! The register that is being split: its uses, and how it passes through each block.

use std::ops::Range;

use mirdiff_mir::{Block, Inst, LaneMask, Opcode, Position, VReg};

use super::{Fault, Rule, Splitter};
use crate::Subranges;
use crate::analysis::{LiveRange, Slot};
use crate::machine::lanes;

/// An instruction that defines or reads the parent.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub inst: Inst,
    /// Its write slot, or its early-clobber slot if it writes the parent there.
    pub slot: Slot,
    pub defines: bool,
}

/// A stretch of one block in which the parent is live without a break.
#[derive(Clone)]
pub(super) struct Visit {
    pub block: Block,
    pub span: Range<Slot>,
    /// Indexes into [`Parent::uses`]. There are none if the parent only passes through.
    pub uses: Range<usize>,
    pub is_live_in: bool,
    pub is_live_out: bool,
}

#[derive(Default)]
pub(super) struct Parent {
    /// As it was before the split.
    pub range: LiveRange,
    /// The range of each unit of lanes, if they are tracked.
    pub subranges: Vec<(LaneMask, LiveRange)>,
    pub uses: Vec<Use>,
    pub visits: Vec<Visit>,
}

/// The last place in a block for a copy.
#[derive(Clone, Copy)]
pub(super) struct SplitPoint {
    pub position: Position,
    /// The entry of the instruction after it, or the end of the block.
    pub slot: Slot,
}

impl Splitter<'_, '_> {
    pub(super) fn find_uses(&mut self, reg: VReg) {
        let (code, uses) = (&self.code, &mut self.parent.uses);
        uses.clear();
        for at in code.f.defs(reg).chain(code.f.uses(reg)) {
            let operand = code.operand(at);
            if operand.is_def() || operand.reads() && !code.is_debug(at.inst) {
                let slot = code.slot(at.inst).write_of(operand);
                uses.push(Use { inst: at.inst, slot, defines: operand.is_def() });
            }
        }
        uses.sort_unstable_by_key(|entry| (entry.slot, !entry.defines));
        uses.dedup_by_key(|entry| entry.inst);
    }

    /// Takes the range of `reg`, whose uses have been found, and cuts it into visits.
    pub(super) fn summarize(&mut self, reg: VReg) {
        self.run.count(Rule::UseSlots);
        self.run.count(Rule::BlockSummary);
        let (code, parent) = (&mut self.code, &mut self.parent);
        // A range from an earlier split may be longer than its uses need.
        code.make_exact(reg);
        code.live.invalidate(reg);
        parent.range = code.live.take(code.f, reg);
        parent.subranges.clear();
        let has_parts =
            || code.f.defs(reg).chain(code.f.uses(reg)).any(|at| code.operand(at).sub.is_some());
        if self.run.options.subranges == Subranges::On && has_parts() {
            parent
                .subranges
                .extend(lanes::units().map(|unit| (unit, code.subrange(reg, None, unit))));
        }

        parent.visits.clear();
        let mut segments = parent.range.segments().peekable();
        let mut next_use = 0;
        while let Some(segment) = segments.next() {
            let mut end = segment.end;
            while let Some(touching) = segments.next_if(|next| next.start == end) {
                end = touching.end;
            }
            let first = code.f.block_position(code.live.slots.block_at(code.f, segment.start));
            let spans =
                code.f.blocks()[first..].iter().map(|&b| (b, code.live.slots.span(code.f, b)));
            for (block, whole) in spans.take_while(|(_, whole)| whole.start < end) {
                let span = whole.start.max(segment.start)..whole.end.min(end);
                let count =
                    parent.uses[next_use..].iter().take_while(|u| u.slot <= span.end).count();
                parent.visits.push(Visit {
                    block,
                    uses: next_use..next_use + count,
                    is_live_in: span.start == whole.start,
                    is_live_out: span.end == whole.end,
                    span,
                });
                next_use += count;
            }
        }
    }

    pub(super) fn last_split_point(&mut self, block: Block) -> SplitPoint {
        self.run.count(Rule::LastSplitPoint);
        let layout = self.layout.blocks[block];
        let exit = layout.early_exit.filter(|&exit| self.is_needed_beyond(block, exit));
        match exit.or(layout.terminator) {
            Some(inst) => {
                SplitPoint { position: Position::Before(inst), slot: self.code.slot(inst) }
            }
            None => SplitPoint { position: Position::End(block), slot: self.span(block).end },
        }
    }

    /// Whether the parent must be in place by the time that `exit` leaves `block` early.
    fn is_needed_beyond(&self, block: Block, exit: Inst) -> bool {
        let (f, range) = (&*self.code.f, &self.parent.range);
        let is_live_in = |to: Block| range.value_at(self.span(to).start).is_some();
        let Some(outgoing) = range.value_before(self.span(block).end) else { return false };
        if f.opcode(exit) == Opcode::InlineAsmBr && self.planted(Fault::SplitPointAfterJump) {
            return false;
        }
        let is_exit_target = |&to: &Block| {
            f.block(to).is_landing_pad
                || f.block(to).is_asm_target
                || f.branch_targets(exit).any(|t| t == to)
        };
        let def = range.def(outgoing).slot;
        let is_defined_later = self.code.slot(exit).dead() < def && def < self.span(block).end;
        !is_defined_later && f.successors(block).filter(is_exit_target).any(is_live_in)
    }

    pub(super) fn span(&self, block: Block) -> Range<Slot> {
        self.code.live.slots.span(self.code.f, block)
    }
}
