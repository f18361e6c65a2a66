//! The live-range splitter, with a driver that stands in for a register allocator.
//!
//! One step takes a virtual register, the *parent*, and deals its range out to new *intervals*.
//! Whatever they do not claim stays with the *complement*, which keeps the parent's name.
//!
//! - [`summary`] lists the parent's uses, block by block.
//! - [`driver`] decides where to split, against the [`interference`] that it has made up.
//! - [`blocks`] turns each block's decision into calls of the [`editor`], which inserts the defs
//!   and records who owns which slots.
//! - [`hoist`] thins out the copies back into the complement.
//! - [`finish`] renames the operands, derives the new ranges from the parent's, and checks them.

mod blocks;
mod catalogue;
mod driver;
mod editor;
mod finish;
mod hoist;
mod interference;
mod layout;
mod summary;

use cranelift_entity::SecondaryMap;
use mirdiff_mir::{Function, Inst};

use self::catalogue::{Fault, Rule};
use self::editor::Edits;
use self::interference::Interference;
use self::layout::Layout;
use self::summary::Parent;
use crate::machine::Code;
use crate::{Definition, PassError, Run};

pub(crate) const DEFINITION: Definition = Definition {
    targets: crate::targets::WITH_SELECTED_CODE,
    rules: || catalogue::RULES,
    faults: catalogue::FAULTS,
    run,
};

/// More than one step ever inserts between two instructions.
const MAX_INSERTED_PER_GAP: u32 = 8;

struct Splitter<'a, 'run> {
    code: Code<'a>,
    run: &'a mut Run<'run>,
    layout: Layout,
    interference: Interference,
    /// For an inserted copy, the instruction that first made its value.
    origins: SecondaryMap<Inst, Option<Inst>>,
    /// The rest describes the current step, and is kept only to reuse its memory.
    parent: Parent,
    edits: Edits,
    scratch: finish::Scratch,
    /// The interval that each bundle of edges carries the parent in.
    bundle_intervals: Vec<u8>,
}

fn run(function: &mut Function, run: &mut Run<'_>) -> Result<(), PassError> {
    let lapse = catalogue::LAPSES.iter().find(|&&(fault, _)| run.planted(fault));
    let code = Code::new(function, lapse.map(|&(_, lapse)| lapse))?;
    let layout = Layout::new(&code);
    let mut splitter = Splitter {
        bundle_intervals: vec![0; layout.bundle_count()],
        layout,
        code,
        run,
        interference: Interference::default(),
        origins: SecondaryMap::new(),
        parent: Parent::default(),
        edits: Edits::default(),
        scratch: finish::Scratch::default(),
    };
    for round in 0..=splitter.run.options.rounds as u64 {
        splitter.round(round)?;
    }
    let code = &mut splitter.code;
    code.edited_regs().into_iter().for_each(|reg| code.refresh_flags(reg));
    code.refresh_live_ins();
    Ok(())
}

impl Splitter<'_, '_> {
    fn round(&mut self, round: u64) -> Result<(), PassError> {
        self.interference.generate(&self.code, self.run.options, round);
        for reg in self.code.f.vregs() {
            if !self.code.live.slots.has_room_for(MAX_INSERTED_PER_GAP) {
                self.code.live.renumber(self.code.f);
                self.interference.generate(&self.code, self.run.options, round);
            }
            self.split(reg, round)?;
        }
        // Not sooner, because the interference is pinned to instructions.
        if self.run.allows(Rule::RematVictims) && self.code.tighten_all() != 0 {
            self.run.step(Rule::RematVictims);
        }
        Ok(())
    }

    fn planted(&self, fault: Fault) -> bool {
        self.run.planted(fault)
    }
}
