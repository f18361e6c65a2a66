//! Made-up interference: the spans in which a few imaginary physical registers are taken.
//!
//! Every choice of the driver is a hash of the options and of an opcode's *name*. It depends on no
//! position and no number, so deleting other instructions, or renumbering, leaves it as it was.

use std::ops::Range;

use mirdiff_mir::{Block, Function, Inst, Opcode, Traits};

use crate::analysis::Slot;
use crate::machine::{Code, physical};
use crate::{Options, Pressure};

/// A deterministic source of choices.
#[derive(Clone, Copy, Default)]
pub(super) struct Dice(u64);

impl Dice {
    pub fn with(self, key: u64) -> Self {
        let product = u128::from(self.0 ^ key ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
        Self(product as u64 ^ (product >> 64) as u64)
    }

    pub fn with_opcode(self, opcode: Opcode) -> Self {
        let name = opcode.name().bytes();
        self.with(name.fold(0, |key: u64, byte| key.rotate_left(7) ^ u64::from(byte)))
    }

    /// A block goes by its first instruction that is neither a copy nor a marker.
    pub fn with_block(self, f: &Function, block: Block) -> Self {
        let mut opcodes = f.insts(block).take(crate::machine::WINDOW).map(|inst| f.opcode(inst));
        let first = opcodes.find(|&opcode| opcode != Opcode::Copy && !opcode.is(Traits::MARKER));
        first.map_or(self, |opcode| self.with_opcode(opcode)).with(1)
    }

    /// The answer, below `limit`, to question number `question`.
    pub fn roll(self, question: u64, limit: usize) -> usize {
        (((self.with(question).0 >> 32) * limit as u64) >> 32) as usize
    }
}

/// One of the imaginary registers.
pub(super) type Unit = usize;
pub(super) const UNITS: usize = 3;

/// A span, within one block, in which a register is taken.
#[derive(Clone, Copy)]
pub(super) struct Clash {
    pub start: Slot,
    pub end: Slot,
    /// The instruction that starts it, unless the block does.
    pub first: Option<Inst>,
    /// The instruction that ends it, unless the block does.
    pub last: Option<Inst>,
}

#[derive(Default)]
pub(super) struct Interference {
    /// Seeded for this round.
    pub dice: Dice,
    /// By layout position, as they were when the round began.
    pub block_dice: Vec<Dice>,
    clashes: [Vec<Clash>; UNITS],
}

impl Interference {
    pub fn generate(&mut self, code: &Code<'_>, options: &Options, round: u64) {
        let f = &*code.f;
        self.dice = Dice::default().with(options.choices).with(round);
        self.block_dice.clear();
        self.block_dice.extend(f.blocks().iter().map(|&block| self.dice.with_block(f, block)));
        self.clashes.iter_mut().for_each(Vec::clear);
        // Out of 256: the chance that an instruction takes a free register.
        let chance = match options.pressure {
            Pressure::None => return,
            Pressure::Low => 12,
            Pressure::Medium => 32,
            Pressure::High => 80,
        };
        f.blocks().iter().for_each(|&block| self.fill(code, block, chance));
    }

    fn fill(&mut self, code: &Code<'_>, block: Block, chance: u8) {
        let (f, span) = (&*code.f, code.live.slots.span(code.f, block));
        let from_top = Clash { start: span.start, end: span.end, first: None, last: None };
        let rolls = self.block_dice[f.block_position(block)].0.to_le_bytes();
        let mut open: [_; UNITS] =
            std::array::from_fn(|unit| (rolls[unit] < chance / 2).then_some(from_top));
        for inst in f.insts(block).filter(|&i| !code.is_debug(i) && !physical::is_prologue(f, i)) {
            let (slot, opcode) = (code.slot(inst), f.opcode(inst));
            let rolls = self.dice.with_opcode(opcode).0.to_le_bytes();
            for (unit, open) in open.iter_mut().enumerate() {
                let (roll, kind) = (rolls[unit], rolls[UNITS + unit]);
                let is_clobbered = unit == 0 && opcode.is(Traits::CALL);
                if kind % 4 != 0
                    && let Some(clash) = open.take()
                {
                    self.clashes[unit].push(Clash { end: slot.write(), last: Some(inst), ..clash });
                } else if open.is_none() && (roll < chance || is_clobbered) {
                    let start = if kind & 4 == 0 { slot.write() } else { slot.early() };
                    let clash = Clash { start, first: Some(inst), ..from_top };
                    if kind & 8 == 0 {
                        *open = Some(clash);
                    } else {
                        self.clashes[unit].push(Clash {
                            end: slot.dead(),
                            last: Some(inst),
                            ..clash
                        });
                    }
                }
            }
        }
        self.clashes.iter_mut().zip(open).for_each(|(clashes, open)| clashes.extend(open));
    }

    /// The clashes of `unit` that share a slot with `span`.
    pub fn within(&self, unit: Unit, span: Range<Slot>) -> &[Clash] {
        let clashes = &self.clashes[unit];
        let rest = &clashes[clashes.partition_point(|clash| clash.end <= span.start)..];
        &rest[..rest.partition_point(|clash| clash.start < span.end)]
    }
}
