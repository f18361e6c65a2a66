//! The search's own choices, which are the same in every run of mirdiff.

use crate::hash;

#[derive(Default)]
pub(super) struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(hash::mix(seed, 0))
    }

    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(1);
        hash::mix(self.0, 0)
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.word() % count as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// An aligned address in plain memory, on any target.
    pub fn pointer(&mut self) -> u64 {
        self.word() & 0x0fff_ff00 | 0x1000_0000
    }

    /// A value to stand in for `old`: near it, small, at a limit, or any at all.
    pub fn other_than(&mut self, old: u64, bits: u32) -> u64 {
        match self.below(8) {
            0 => old.wrapping_add(1),
            1 => old ^ 1 << self.below(bits as usize),
            2 | 3 => self.below(16) as u64,
            4 => !(self.below(4) as u64),
            5 => (1_u64 << (bits - 1)).wrapping_sub(self.below(2) as u64),
            _ => self.word(),
        }
    }
}
