//! The dominator tree, by the iterative algorithm of Cooper, Harvey and Kennedy.

use cranelift_entity::SecondaryMap;

use crate::{Block, Cfg};

#[derive(Clone, Copy, Default)]
struct Node {
    parent: Option<Block>,
    /// The subtree holds the preorder numbers `first..first + size`. Unreachable blocks have none.
    first: u32,
    size: u32,
}

pub struct Dominators {
    nodes: SecondaryMap<Block, Node>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let order = cfg.reverse_postorder();
        let parents = parents_by_rank(cfg);
        let mut nodes = SecondaryMap::<Block, Node>::with_capacity(order.len());
        // A parent ranks before its children, so one sweep each way sizes and numbers the tree.
        for (rank, &block) in order.iter().enumerate().rev() {
            nodes[block].size += 1;
            if rank != 0 {
                nodes[block].parent = Some(order[parents[rank]]);
                nodes[order[parents[rank]]].size += nodes[block].size;
            }
        }
        let mut next_child = vec![1; order.len()];
        for (rank, &block) in order.iter().enumerate().skip(1) {
            nodes[block].first = next_child[parents[rank]];
            next_child[parents[rank]] += nodes[block].size;
            next_child[rank] = nodes[block].first + 1;
        }
        Self { nodes }
    }

    /// The immediate dominator. The entry and unreachable blocks have none.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent
    }

    /// Whether every path to `b` passes through `a`, which holds if there is no such path.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (self.nodes[a], self.nodes[b]);
        b.size == 0 || (a.first..a.first + a.size).contains(&b.first)
    }

    /// The nearest block that dominates both, unless `a` is unreachable and `b` is not.
    pub fn common(&self, a: Block, b: Block) -> Option<Block> {
        std::iter::successors(Some(a), |&a| self.parent(a)).find(|&a| self.dominates(a, b))
    }
}

/// The rank of each reachable block's immediate dominator, indexed by the block's own rank.
fn parents_by_rank(cfg: &Cfg) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let order = cfg.reverse_postorder();
    let mut parents = vec![UNKNOWN; order.len()];
    parents[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (rank, &block) in order.iter().enumerate().skip(1) {
            let meet = |mut a: usize, mut b: usize| {
                while a != b {
                    if a > b { a = parents[a] } else { b = parents[b] }
                }
                a
            };
            // Last first: after a long chain of early exits, that keeps each walk short.
            let ranks = cfg.predecessors(block).iter().rev().filter_map(|&from| cfg.rank(from));
            let parent = ranks.filter(|&from| parents[from] != UNKNOWN).reduce(meet);
            let parent = parent.expect("a predecessor comes earlier in reverse postorder");
            changed |= std::mem::replace(&mut parents[rank], parent) != parent;
        }
    }
    parents
}
