//! Draws the edges of a control-flow graph.
//!
//! Each block can be reached along forward edges, and so can an exit from it, so a function ends if
//! its back edges share one counter. A back edge may lead to any block but the entry, which makes
//! many of the loops irreducible.

use mirdiff_mir::Block;
use smallvec::{SmallVec, smallvec};

use super::Targets;
use crate::Choose;

#[derive(Clone, Copy)]
enum Exit {
    /// To this many different later blocks, at most.
    Forward(usize),
    Loop,
}

/// The successors of each of `blocks`, which are in layout order: up to three later blocks, or a
/// later one and then a back edge. `loops` is the weight of back edges, against 12 for the rest.
pub(super) fn draw(choose: &mut impl Choose, blocks: &[Block], loops: u8) -> Vec<Targets> {
    let count = blocks.len();
    let mut all = vec![Targets::new(); count];
    let mut is_reached: SmallVec<[bool; 12]> = smallvec![false; count];
    for (block, successors) in all[..count - 1].iter_mut().enumerate() {
        let next = block + 1;
        // Mostly near, so that the graph has diamonds and not only long skips.
        let mut later = |from: usize| from + choose.below(count - from).min(choose.below(4));
        let mut targets: SmallVec<[_; 3]> =
            smallvec![if is_reached[next] { later(next) } else { next }];
        for _ in 0..2 {
            let other = later((next + 1).min(count - 1));
            if !targets.contains(&other) {
                targets.push(other);
            }
        }
        let exit = choose.weighted(&[
            (3, Exit::Forward(1)),
            (7, Exit::Forward(2)),
            (1, Exit::Forward(3)),
            (if is_reached[next] { 1 } else { 0 }, Exit::Forward(0)),
            (if block == 0 { 0 } else { loops }, Exit::Loop),
        ]);
        match exit {
            Exit::Forward(most) => targets.truncate(most),
            Exit::Loop => {
                targets.truncate(1);
                targets.push(block - choose.below(block).min(choose.below(5)));
            }
        }
        for target in targets {
            is_reached[target] = true;
            successors.push(blocks[target]);
        }
    }
    all
}
