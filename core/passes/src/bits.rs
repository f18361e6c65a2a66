//! Small facts about bit patterns of up to 128 bits, each held in the low end of a `u128`.

/// The low `count` bits.
#[inline]
pub(crate) fn ones(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

/// The top `count` bits of a value of `width` bits.
#[inline]
pub(crate) fn top_ones(count: u32, width: u32) -> u128 {
    ones(width) & !ones(width.saturating_sub(count))
}

#[inline]
pub(crate) fn sign_bit(width: u32) -> u128 {
    1 << (width - 1)
}

/// The low `width` bits of `value`, as a two's-complement number.
#[inline]
pub(crate) fn signed(value: u128, width: u32) -> i128 {
    (value << (128 - width)) as i128 >> (128 - width)
}

/// The number of significant bits.
#[inline]
pub(crate) fn length(value: u128) -> u32 {
    128 - value.leading_zeros()
}

/// `value` as a shift amount or an index, if it is below `limit`.
#[inline]
pub(crate) fn below(value: u128, limit: u32) -> Option<u32> {
    (value < u128::from(limit)).then_some(value as u32)
}
