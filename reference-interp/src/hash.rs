//! The hash behind lazy memory, call results and junk. Saved inputs depend on it.

/// The finalizer of SplitMix64, over two words.
#[inline]
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    let mut x = (a ^ b.wrapping_mul(0x9e37_79b9_7f4a_7c15)).wrapping_add(0x632b_e59b_d9b4_e019);
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

#[inline]
pub(crate) fn mix_wide(a: u64, b: u128) -> u64 {
    mix(mix(a, b as u64), (b >> 64) as u64)
}

/// A cheap step from one word of junk to the next, in which every bit changes freely.
#[inline]
pub(crate) fn next_junk(junk: u64) -> u64 {
    junk.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1).rotate_left(31)
}

pub(crate) fn of_name(name: &str) -> u64 {
    name.bytes().fold(0, |hash, byte| mix(hash, byte.into()))
}

/// Turns a hash into a word such as programs keep in memory. Uniform bits would make every loaded
/// pointer misaligned, every loop endless and every test for zero false. The low two bits of the
/// run's `seed` say how tame the words are.
#[inline]
pub(crate) fn plausible_word(seed: u64, hash: u64) -> u64 {
    // The bits to keep, and those to flip. No branch, as the hash would defeat its prediction.
    type Shape = (u64, u64);
    const ANY: Shape = (u64::MAX, 0);
    const ZERO: Shape = (0, 0);
    const SMALL: Shape = (0x0000_0007_0000_0007, 0);
    const NEGATIVE: Shape = (0x0000_0003_0000_0003, u64::MAX);
    const COUNT: Shape = (0x0000_0003_0000_0030, 0);
    const ALIGNED: Shape = (0x0fff_fff0_0fff_fff0, 0);
    static SHAPES: [[Shape; 8]; 4] = [
        [ANY; 8],
        [ZERO, SMALL, SMALL, NEGATIVE, ANY, ANY, ANY, ANY],
        [ZERO, ALIGNED, ALIGNED, ALIGNED, COUNT, COUNT, ALIGNED, ALIGNED],
        [ZERO, ZERO, ZERO, ZERO, COUNT, COUNT, ALIGNED, ALIGNED],
    ];
    let (kept, flipped) = SHAPES[seed as usize & 3][hash as usize & 7];
    hash.rotate_left(29).wrapping_mul(0x2545_f491_4f6c_dd1d) & kept ^ flipped
}
