//! Chooses the places at which an edit is made.

use std::ops::Range;

/// An edit asks this about each place where it could be made, in a fixed order. So the same code
/// counts the places and makes the edit at any run of them.
pub struct Sites {
    chosen: Range<usize>,
    count: usize,
}

impl Sites {
    pub fn new(chosen: Range<usize>) -> Self {
        Self { chosen, count: 0 }
    }

    /// Whether to make the edit at the next place.
    pub fn take(&mut self) -> bool {
        self.count += 1;
        self.chosen.contains(&(self.count - 1))
    }

    /// How many places there have been.
    pub fn count(&self) -> usize {
        self.count
    }
}
