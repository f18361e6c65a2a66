//! The shape of a control-flow graph, for code that is not in SSA form.
//!
//! Blocks are numbered in layout order. Each can be reached along forward edges, and so can an
//! exit from it, so a function ends if its back edges share one countdown. A back edge may lead to
//! any block but the entry, which makes many of the loops irreducible.

use smallvec::{SmallVec, smallvec};

use crate::source::Choose;

/// How a block ends. The numbers are those of blocks.
#[derive(Clone, Debug)]
pub(crate) enum Exit {
    Leave,
    Goto(usize),
    /// Two or three different later blocks.
    Fork(SmallVec<[usize; 3]>),
    Loop {
        back: usize,
        out: usize,
    },
}

impl Exit {
    pub fn targets(&self) -> SmallVec<[usize; 3]> {
        match self {
            Self::Leave => smallvec![],
            Self::Goto(target) => smallvec![*target],
            Self::Fork(targets) => targets.clone(),
            Self::Loop { back, out } => smallvec![*out, *back],
        }
    }
}

/// One exit for each of `blocks` blocks. `loops` is the weight of back edges, against 12 for the rest.
pub(crate) fn draw(choose: &mut impl Choose, blocks: usize, loops: u8) -> SmallVec<[Exit; 12]> {
    let mut reached: SmallVec<[bool; 12]> = smallvec![false; blocks];
    let exits = (0..blocks).map(|block| {
        let next = block + 1;
        if next == blocks {
            return Exit::Leave;
        }
        // Mostly near, so that the graph has diamonds and not only long skips.
        let mut later = |from: usize| from + choose.below(blocks - from).min(choose.below(4));
        let main = if reached[next] { later(next) } else { next };
        let mut targets: SmallVec<[usize; 3]> = smallvec![main];
        for _ in 0..2 {
            let other = later((next + 1).min(blocks - 1));
            targets.extend((!targets.contains(&other)).then_some(other));
        }
        let kinds = [
            (3, 1),
            (7, 2),
            (1, 3),
            (u8::from(reached[next]), 0),
            (loops * u8::from(block != 0), 4),
        ];
        let kind = choose.weighted(&kinds);
        targets.truncate(if kind == 4 { 1 } else { kind });
        targets.iter().for_each(|&target| reached[target] = true);
        match (kind, targets.len()) {
            (4, _) => {
                Exit::Loop { back: block - choose.below(block).min(choose.below(5)), out: main }
            }
            (_, 0) => Exit::Leave,
            (_, 1) => Exit::Goto(main),
            _ => Exit::Fork(targets),
        }
    });
    exits.collect()
}
