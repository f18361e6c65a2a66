//! Choices, drawn from the fuzzer's bytes.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

/// The bytes for function number `index` of the endless series that `seed` names. They are enough for
/// all but the largest functions.
pub fn seeded_bytes(seed: u64, index: u64) -> [u8; 1024] {
    let series = Xoshiro256PlusPlus::seed_from_u64(seed).next_u64();
    let mut bytes = [0; _];
    Xoshiro256PlusPlus::seed_from_u64(series ^ index).fill_bytes(&mut bytes);
    bytes
}

/// Never fails: once the bytes run out, every choice is the first or the simplest.
pub struct Source<'a> {
    bytes: &'a [u8],
}

impl<'a> Source<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }
}

impl Choose for Source<'_> {
    #[inline]
    fn byte(&mut self) -> u8 {
        self.bytes.split_off_first().copied().unwrap_or(0)
    }
}

impl Choose for Xoshiro256PlusPlus {
    #[inline]
    fn byte(&mut self) -> u8 {
        self.next_u64() as u8
    }

    #[inline]
    fn bits(&mut self, count: u32) -> u128 {
        let [low, high] = [(); 2].map(|()| u128::from(self.next_u64()));
        (high << 64 | low) & crate::numbers::ones(count)
    }
}

/// The ways to choose, given a supply of bytes.
pub trait Choose {
    fn byte(&mut self) -> u8;

    /// A number of `count` random bits.
    #[inline]
    fn bits(&mut self, count: u32) -> u128 {
        let value = (0..count.div_ceil(8)).fold(0, |value, _| value << 8 | u128::from(self.byte()));
        value & crate::numbers::ones(count)
    }

    /// A number below `limit`, which must not be zero.
    #[inline]
    fn below(&mut self, limit: usize) -> usize {
        if limit <= 256 {
            (usize::from(self.byte()) * limit) >> 8
        } else {
            self.bits(32) as usize % limit
        }
    }

    /// A number from `low` to `high`, both included.
    #[inline]
    fn range(&mut self, low: u32, high: u32) -> u32 {
        low + self.below((high - low + 1) as usize) as u32
    }

    /// True one time in `n`.
    #[inline]
    fn one_in(&mut self, n: usize) -> bool {
        self.below(n) == n - 1
    }

    /// True `sixteenths` times in 16. A chance of zero takes no byte.
    #[inline]
    fn chance(&mut self, sixteenths: u8) -> bool {
        sixteenths != 0 && 15 - self.below(16) < sixteenths.into()
    }

    #[inline]
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// One of the items, each as likely as its weight. Some weight must be above zero.
    #[inline]
    fn weighted<T: Copy>(&mut self, items: &[(u8, T)]) -> T {
        let mut left = self.below(items.iter().map(|&(weight, _)| usize::from(weight)).sum());
        for &(weight, item) in items {
            if left < weight.into() {
                return item;
            }
            left -= usize::from(weight);
        }
        unreachable!("the draw is below the sum of the weights")
    }
}
