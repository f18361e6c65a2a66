//! Decides where to split each register, as an allocator would if its costs were random.

use std::ops::Range;

use mirdiff_mir::{Block, Opcode, VReg};

use super::editor::Interval;
use super::interference::{Dice, UNITS, Unit};
use super::summary::Visit;
use super::{Rule, Splitter};
use crate::analysis::Loop;
use crate::{Around, Mode, PassError};

/// The questions that the dice of a register answer.
#[derive(Clone, Copy)]
enum Question {
    SplitAgain,
    Around,
    Mode,
    Unit,
    Bundle,
    Isolate,
}

/// In [`Splitter::bundle_intervals`]: the complement. The others count the candidate intervals.
const NO_CANDIDATE: u8 = 0;

impl Splitter<'_, '_> {
    pub(super) fn split(&mut self, reg: VReg, round: u64) -> Result<(), PassError> {
        self.find_uses(reg);
        let Some(dice) = self.dice_of_parent(round) else { return Ok(()) };
        let choose = |question: Question, limit| dice.roll(question as u64, limit);
        let options = self.run.options;
        let mode = match options.mode {
            Mode::Any => Mode::ALL[1 + choose(Question::Mode, Mode::ALL.len() - 1)],
            mode => mode,
        };
        let around = match options.around {
            Around::Any => Around::ALL[1 + choose(Question::Around, Around::ALL.len() - 1)],
            around => around,
        };
        self.summarize(reg);
        self.edits.start(reg, mode);

        let unit = choose(Question::Unit, UNITS);
        let is_global = self.parent.visits.iter().any(|visit| visit.is_live_in);
        let in_loop = if around == Around::Loops && is_global { self.first_loop() } else { None };
        let rule = match around {
            Around::Instructions => Rule::AroundInstructions,
            _ if in_loop.is_some() => Rule::AroundLoop,
            Around::Loops | Around::Regions if is_global => Rule::AroundRegion,
            _ => Rule::AroundBlocks,
        };
        match rule {
            _ if !self.run.allows(rule) => {}
            Rule::AroundInstructions => self.split_locally(unit, 1),
            Rule::AroundBlocks => self.split_locally(unit, usize::MAX),
            _ => self.split_globally(dice, [unit, (unit + 1) % UNITS], in_loop),
        }
        if self.edits.intervals.len() == 1 {
            self.code.live.set(reg, std::mem::take(&mut self.parent.range));
            return Ok(());
        }
        let outcome = self.finish();
        self.run.step(rule);
        outcome.map_err(PassError::BrokenPromise)
    }

    /// A register goes by its first use that is not a copy. Later rounds take only some registers,
    /// or the function would grow threefold in each.
    fn dice_of_parent(&self, round: u64) -> Option<Dice> {
        let mut opcodes = self.parent.uses.iter().map(|entry| self.code.f.opcode(entry.inst));
        let first = if round == 0 { opcodes.clone().next() } else { None };
        let opcode = opcodes.find(|&opcode| opcode != Opcode::Copy).or(first)?;
        let dice = self.interference.dice.with_opcode(opcode);
        (round == 0 || dice.roll(Question::SplitAgain as u64, 3) == 0).then_some(dice)
    }

    /// The innermost loop around the first block that the parent is live into within a loop.
    fn first_loop(&self) -> Option<Loop> {
        let (_, loops) = self.layout.nesting(&self.code);
        let entered = self.parent.visits.iter().filter(|visit| visit.is_live_in);
        entered.filter_map(|visit| loops.of(visit.block)).next()
    }

    /// Gives an interval to each run of at most `longest` uses that no interference interrupts.
    fn split_locally(&mut self, unit: Unit, longest: usize) {
        for index in 0..self.parent.visits.len() {
            let visit = self.parent.visits[index].clone();
            self.split_visit(&visit, unit, longest);
        }
    }

    fn split_visit(&mut self, visit: &Visit, unit: Unit, longest: usize) {
        if visit.uses.is_empty() {
            return;
        }
        let limit = self.last_split_point(visit.block).slot;
        // No copy can go between the uses past the last split point, so they stay together.
        let uses = &self.parent.uses[visit.uses.clone()];
        let late = visit.uses.start + uses.partition_point(|entry| entry.slot < limit);
        let group_end = |start: usize| if start < late { start + 1 } else { visit.uses.end };
        let is_free = |this: &Self, run: Range<usize>| {
            let (first, last) = (this.parent.uses[run.start], this.parent.uses[run.end - 1]);
            let span = first.slot.entry().min(limit)..last.slot.dead().just_after();
            this.interference.within(unit, span).is_empty()
        };
        let mut start = visit.uses.start;
        while start < visit.uses.end {
            let mut end = group_end(start);
            if is_free(self, start..end) {
                while end < visit.uses.end
                    && end - start < longest
                    && is_free(self, start..group_end(end))
                {
                    end = group_end(end);
                }
                self.single_block(visit.block, start..end, Some(unit));
            }
            start = end;
        }
    }

    /// Chooses a candidate interval for each bundle of edges, then splits each block to match.
    fn split_globally(&mut self, dice: Dice, units: [Unit; 2], in_loop: Option<Loop>) {
        self.wish_for_bundles(dice, in_loop);
        self.veto_bundles(units);
        let mut intervals: [Option<Interval>; 2] = [None; 2];
        for index in 0..self.parent.visits.len() {
            let visit = self.parent.visits[index].clone();
            let [from, to] = self.bundles_of(&visit).map(|bundle| {
                let candidate = usize::from(self.bundle_intervals[bundle?].checked_sub(1)?);
                let open = || self.open_interval(Some(units[candidate]));
                Some(*intervals[candidate].get_or_insert_with(open))
            });
            match (from, to) {
                (None, None) => {
                    if dice.roll(Question::Isolate as u64, 2) == 0 {
                        self.split_visit(&visit, units[0], usize::MAX);
                    }
                }
                (Some(from), None) if !visit.uses.is_empty() => self.reg_in_block(&visit, from),
                (None, Some(to)) if !visit.uses.is_empty() => self.reg_out_block(&visit, to),
                _ => self.through_block(visit.block, from, to),
            }
        }
    }

    /// The bundles that the parent arrives and departs on.
    fn bundles_of(&self, visit: &Visit) -> [Option<usize>; 2] {
        let layout = self.layout.blocks[visit.block];
        [
            visit.is_live_in.then_some(layout.bundle_in),
            visit.is_live_out.then_some(layout.bundle_out),
        ]
    }

    fn wish_for_bundles(&mut self, dice: Dice, in_loop: Option<Loop>) {
        let choice = dice.roll(Question::Bundle as u64, 1 << 16) as u64;
        for visit in &self.parent.visits {
            for bundle in self.bundles_of(visit).into_iter().flatten() {
                let position = self.code.f.block_position(self.layout.bundle_target(bundle));
                let wish =
                    [NO_CANDIDATE, 1, 1, 2][self.interference.block_dice[position].roll(choice, 4)];
                self.bundle_intervals[bundle] = if in_loop.is_some() { NO_CANDIDATE } else { wish };
            }
        }
        let Some(in_loop) = in_loop else { return };
        let (_, loops) = self.layout.nesting(&self.code);
        for visit in self.parent.visits.iter().filter(|visit| visit.is_live_in) {
            if loops.contains(in_loop, visit.block) {
                self.bundle_intervals[self.layout.blocks[visit.block].bundle_in] = 1;
            }
        }
    }

    /// Gives the complement every bundle at whose border there is no room for a copy.
    fn veto_bundles(&mut self, units: [Unit; 2]) {
        for index in 0..self.parent.visits.len() {
            let visit = self.parent.visits[index].clone();
            for (is_exit, bundle) in [false, true].into_iter().zip(self.bundles_of(&visit)) {
                let Some(bundle) = bundle else { continue };
                let Some(candidate) = self.bundle_intervals[bundle].checked_sub(1) else {
                    continue;
                };
                let unit = units[usize::from(candidate)];
                let has_room = if is_exit {
                    self.can_depart(visit.block, unit)
                } else {
                    self.can_arrive(visit.block, unit)
                };
                if !has_room {
                    self.bundle_intervals[bundle] = NO_CANDIDATE;
                }
            }
        }
    }

    fn can_arrive(&self, block: Block, unit: Unit) -> bool {
        let first = self.interference.within(unit, self.span(block)).first();
        block != self.code.f.entry() && first.is_none_or(|clash| clash.first.is_some())
    }

    fn can_depart(&mut self, block: Block, unit: Unit) -> bool {
        let limit = self.last_split_point(block).slot;
        let last = self.interference.within(unit, self.span(block)).last();
        last.is_none_or(|clash| clash.last.is_some() && clash.end < limit)
    }
}
