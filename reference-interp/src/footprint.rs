//! Where a run has been in memory. New code can get every value right and still be wrong: by a load that
//! may fault, or by one that may race.

use mirdiff_mir::Ordering;
use rustc_hash::FxHashSet;

use crate::layout::is_plain;
use crate::{Event, EventKind, Ub};

const PAGE: u64 = 4096;

#[derive(Clone, Copy, Debug)]
struct Touch {
    address: u64,
    bytes: u64,
    /// Whether it is a load of something that another thread may write.
    may_race: bool,
    /// How many events came before it.
    events: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Footprint {
    /// Of the accesses that the function can't have been free to make.
    lowest_address: u64,
    /// One bit for many pages. Where new code has a bit that the original lacks, it has touched another page.
    pages: u128,
    /// Kept only for a function that acquires.
    accesses: Vec<Touch>,
}

#[inline]
fn page_bit(address: u64) -> u128 {
    1 << ((address / PAGE).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57)
}

impl Footprint {
    const MOST_ACCESSES: usize = 1024;

    pub fn clear(&mut self) {
        (self.lowest_address, self.pages) = (u64::MAX, 0);
        self.accesses.clear();
    }

    /// Notes an access of at most a page.
    #[inline]
    pub fn note(&mut self, address: u64, bytes: u64) {
        for end in [address, address + bytes - 1] {
            if is_plain(end) {
                self.lowest_address = self.lowest_address.min(end);
                self.pages |= page_bit(end);
            }
        }
    }

    /// For `memcpy` and the like, in a function that `acquires` or not.
    pub fn note_range(&mut self, address: u64, bytes: u64, acquires: bool) {
        if acquires {
            for offset in (0..bytes).step_by(16).take(Self::MOST_ACCESSES) {
                self.note_order(address + offset, (bytes - offset).min(16), false, 0);
            }
        }
        for offset in (0..bytes).step_by(PAGE as usize) {
            self.note(address + offset, PAGE.min(bytes - offset));
        }
    }

    pub fn may_have_touched(&self, address: u64) -> bool {
        self.pages & page_bit(address) != 0
    }

    pub fn note_order(&mut self, address: u64, bytes: u64, may_race: bool, events: usize) {
        if self.accesses.len() < Self::MOST_ACCESSES {
            self.accesses.push(Touch { address, bytes, may_race, events });
        }
    }

    /// An original may use any address, as a run can't know which are valid. This one stayed clear of null.
    pub fn avoids_null_unlike(&self, new: &Self) -> bool {
        new.lowest_address < PAGE && self.lowest_address >= 2 * PAGE
    }

    /// What `new` has done that this run, with these events, did not allow.
    pub fn overstepped_by(&self, new: &Self, events: &[Event]) -> Option<Ub> {
        if new.pages & !self.pages != 0 {
            return Some(Ub::OtherPage);
        }
        if self.accesses.is_empty()
            || events.is_empty()
            || new.accesses.len() == Self::MOST_ACCESSES
        {
            return None;
        }
        let acquires = |event: &Event| {
            !matches!(event.kind, EventKind::Store(_))
                && event.ordering >= Some(Ordering::Acquire)
                && event.ordering != Some(Ordering::Release)
        };
        // What the original has touched already, it may go on using.
        let mut touched = FxHashSet::default();
        for access in &self.accesses {
            let chunks = [access.address, access.address + access.bytes - 1].map(|at| at / 16);
            let is_first = chunks.iter().all(|chunk| !touched.contains(chunk));
            touched.extend(chunks);
            let earlier = &events[..access.events];
            if is_first
                && access.may_race
                && let Some(acquire) = earlier.iter().rposition(acquires)
            {
                let overlaps = |other: &&Touch| {
                    other.address < access.address + access.bytes
                        && access.address < other.address + other.bytes
                };
                let last = new.accesses.iter().filter(|other| other.may_race).rfind(overlaps);
                if last.is_some_and(|last| last.events <= acquire) {
                    return Some(Ub::Race);
                }
            }
        }
        None
    }
}
