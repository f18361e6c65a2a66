//! Builds a live range from a register's defs and the points that need it.
//!
//! A search backwards from each read finds the blocks that the register is live into. Each of them
//! starts with a PHI value, and those that merge only one value are then fused into it. The work is
//! proportional to the operands and the live blocks, whatever the size of the function.

use cranelift_entity::SecondaryMap;
use mirdiff_mir::{Block, Cfg, Function, Inst};

use super::{Def, LiveRange, Segment, Slot, Slots, Value};

/// A def, or a point that the register must be live up to.
#[derive(Clone, Copy)]
struct Event {
    slot: Slot,
    block: Block,
    def: Option<Inst>,
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    is_listed: bool,
    is_live_out: bool,
    incoming: Option<Value>,
    last_def: Option<Value>,
}

/// Holds only scratch space between ranges, so one builder serves a whole function.
#[derive(Default)]
pub struct RangeBuilder {
    events: Vec<Event>,
    states: SecondaryMap<Block, BlockState>,
    /// The blocks whose state is in use, and those among them with an incoming value.
    listed: Vec<Block>,
    live_in: Vec<Block>,
}

impl RangeBuilder {
    pub fn def(&mut self, function: &Function, inst: Inst, slot: Slot) {
        self.events.push(Event { slot, block: function.block_of(inst), def: Some(inst) });
    }

    /// Asks for the register to be live just before `slot`, which is in `block` or ends it.
    pub fn need(&mut self, block: Block, slot: Slot) {
        self.events.push(Event { slot, block, def: None });
    }

    /// The least range with the defs and needs given since the last call. The values of defs are
    /// numbered first, in layout order.
    pub fn finish(&mut self, function: &Function, cfg: &Cfg, slots: &Slots) -> LiveRange {
        self.events.sort_unstable_by_key(|event| (event.slot, event.def.is_some()));
        // An instruction may write several parts of the register, which is one value.
        self.events.dedup_by(|later, first| later.def.is_some() && later.def == first.def);

        let mut range = LiveRange::default();
        for index in 0..self.events.len() {
            let Event { slot, block, def } = self.events[index];
            let is_first = !self.states[block].is_listed;
            let state = self.list(block);
            if def.is_some() {
                state.last_def = Some(range.add_value(Def { slot, inst: def }));
            } else if is_first {
                self.live_in.push(block);
            }
        }
        if !self.live_in.is_empty() {
            self.find_live_blocks(&mut range, function, cfg, slots);
            self.fuse_needless_phis(&mut range, function, cfg);
            self.listed.sort_unstable_by_key(|&block| function.block_position(block));
        }
        self.add_segments(&mut range, function, slots);

        self.listed.drain(..).for_each(|block| self.states[block] = BlockState::default());
        self.live_in.clear();
        self.events.clear();
        range
    }

    fn list(&mut self, block: Block) -> &mut BlockState {
        let state = &mut self.states[block];
        if !std::mem::replace(&mut state.is_listed, true) {
            self.listed.push(block);
        }
        state
    }

    fn find_live_blocks(
        &mut self,
        range: &mut LiveRange,
        function: &Function,
        cfg: &Cfg,
        slots: &Slots,
    ) {
        let mut done = 0;
        while let Some(&block) = self.live_in.get(done) {
            done += 1;
            let phi = Def { slot: slots.span(function, block).start, inst: None };
            self.states[block].incoming = Some(range.add_value(phi));
            for &from in cfg.predecessors(block) {
                // A listed block either has a def or is live-in already.
                if !self.states[from].is_listed {
                    self.live_in.push(from);
                }
                self.list(from).is_live_out = true;
            }
        }
    }

    fn fuse_needless_phis(&mut self, range: &mut LiveRange, function: &Function, cfg: &Cfg) {
        // The others keep their PHI values, so that every value starts before all of its reads.
        self.live_in.retain(|&block| block != function.entry() && cfg.is_reachable(block));
        self.live_in.sort_unstable_by_key(|&block| cfg.rank(block));
        let states = &self.states;
        let mut remaining = usize::MAX;
        while std::mem::replace(&mut remaining, self.live_in.len()) != self.live_in.len() {
            self.live_in.retain(|&block| {
                let phi = states[block].incoming.expect("the block is live-in");
                let outgoing = |&from: &Block| states[from].last_def.or(states[from].incoming);
                let inputs = cfg.predecessors(block).iter().filter_map(outgoing);
                let mut others = inputs.map(|input| range.leader(input)).filter(|&v| v != phi);
                let only = others.next().filter(|&first| others.all(|other| other == first));
                only.map(|only| range.fuse(phi, only)).is_none()
            });
        }
    }

    fn add_segments(&self, range: &mut LiveRange, function: &Function, slots: &Slots) {
        let mut events = self.events.iter().peekable();
        let mut def_values = (0..).map(Value::from_u32);
        for &block in &self.listed {
            let (state, span) = (self.states[block], slots.span(function, block));
            let mut open = state.incoming.map(|value| Segment {
                start: span.start,
                end: span.start,
                value: range.leader(value),
            });
            while let Some(event) = events.next_if(|event| event.block == block) {
                if event.def.is_some() {
                    let value = def_values.next().expect("the numbers do not end");
                    let segment = Segment { start: event.slot, end: event.slot.dead(), value };
                    open.replace(segment).into_iter().for_each(|done| range.push(done));
                } else if let Some(open) = &mut open {
                    open.end = open.end.max(event.slot);
                }
            }
            if let Some(open) = open {
                range.push(if state.is_live_out {
                    Segment { end: span.end, ..open }
                } else {
                    open
                });
            }
        }
    }
}
