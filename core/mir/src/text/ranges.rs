//! `!range` metadata: half-open, wrapping intervals, outside of which a loaded value is poison.

use super::initializer::integer;

pub(super) struct Ranges {
    /// As the node lists them.
    pub intervals: Vec<(i64, i64)>,
    /// The smallest interval that covers them all.
    pub hull: (i64, i64),
}

impl Ranges {
    /// Reads a node such as `!{i8 0, i8 2}`. Like LLVM, refuses intervals that overlap.
    pub fn parse(node: &str) -> Option<Self> {
        let (list, _) = node.split_once('{')?.1.split_once('}')?;
        let (mut bits, mut bounds) = (0_u32, Vec::new());
        for item in list.split(',') {
            let (ty, literal) = item.trim().split_once(' ')?;
            bits = ty.strip_prefix('i')?.parse().ok().filter(|bits| (1..=128).contains(bits))?;
            let bound = integer(literal.trim())?;
            bounds.push(if bits <= 64 { bound as i64 } else { bound.try_into().ok()? });
        }
        let (pairs, []) = bounds.as_chunks() else { return None };
        let intervals: Vec<_> = pairs.iter().map(|&[low, high]| (low, high)).collect();
        Some(Self { hull: hull(&intervals, bits)?, intervals })
    }
}

/// The intervals lie on a circle, so the hull is all of it but the widest gap between two.
fn hull(intervals: &[(i64, i64)], bits: u32) -> Option<(i64, i64)> {
    if let [only] = intervals {
        return Some(*only);
    }
    let distance = |from: i64, to: i64| {
        (i128::from(to) - i128::from(from)) as u128 & u128::MAX >> (128 - bits)
    };
    let mut sorted = intervals.to_vec();
    sorted.sort_by_key(|&(low, _)| distance(0, low));
    let (mut widest, mut hull) = (0, None);
    for (&(low, high), &(next, _)) in sorted.iter().zip(sorted.iter().cycle().skip(1)) {
        let gap = distance(low, next).checked_sub(distance(low, high))?;
        if gap > widest {
            (widest, hull) = (gap, Some((next, high)));
        }
    }
    hull
}
