//! Natural loops. A cycle with two ways in is not one, and adds no depth.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use mirdiff_mir::{Block, Cfg, Dominators};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

struct LoopNode {
    header: Block,
    parent: Option<Loop>,
    /// Some loop around this one, or itself: a shortcut to the outermost one found so far.
    outer: Loop,
    depth: u32,
}

pub struct Loops {
    /// Inner loops come first.
    loops: PrimaryMap<Loop, LoopNode>,
    innermost: SecondaryMap<Block, Option<Loop>>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut this = Self { loops: PrimaryMap::new(), innermost: SecondaryMap::new() };
        let reachable_from =
            |block| cfg.predecessors(block).iter().copied().filter(|&from| cfg.is_reachable(from));
        let mut pending = Vec::new();
        for &header in cfg.reverse_postorder().iter().rev() {
            pending.extend(reachable_from(header).filter(|&end| dominators.dominates(header, end)));
            if pending.is_empty() {
                continue;
            }
            let new = this.loops.next_key();
            this.loops.push(LoopNode { header, parent: None, outer: new, depth: 1 });
            this.innermost[header] = Some(new);
            while let Some(block) = pending.pop() {
                match this.innermost[block].map(|inner| this.outermost(inner)) {
                    None => {
                        this.innermost[block] = Some(new);
                        pending.extend(reachable_from(block));
                    }
                    Some(inner) if inner != new => {
                        (this.loops[inner].parent, this.loops[inner].outer) = (Some(new), new);
                        pending.extend(reachable_from(this.loops[inner].header));
                    }
                    Some(_) => {}
                }
            }
        }
        for inner in this.loops.keys().rev() {
            if let Some(parent) = this.loops[inner].parent {
                this.loops[inner].depth = this.loops[parent].depth + 1;
            }
        }
        this
    }

    fn outermost(&mut self, mut inner: Loop) -> Loop {
        while self.loops[inner].outer != inner {
            let skip = self.loops[self.loops[inner].outer].outer;
            (self.loops[inner].outer, inner) = (skip, skip);
        }
        inner
    }

    /// The innermost loop around `block`.
    pub fn of(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    /// The number of loops around `block`.
    pub fn depth(&self, block: Block) -> u32 {
        self.of(block).map_or(0, |inner| self.loops[inner].depth)
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        std::iter::successors(self.of(block), |&inner| self.loops[inner].parent)
            .any(|around| around == outer)
    }
}
