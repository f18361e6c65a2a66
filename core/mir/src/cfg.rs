//! A snapshot of a function's control-flow graph.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::{Block, Function};

/// Predecessors and a traversal order. It is stale once an edge changes.
pub struct Cfg {
    predecessors: SecondaryMap<Block, SmallVec<[Block; 4]>>,
    order: Vec<Block>,
    /// The index in `order` of each reachable block.
    ranks: SecondaryMap<Block, Option<u32>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let capacity = function.block_capacity();
        let mut predecessors = SecondaryMap::<_, SmallVec<_>>::with_capacity(capacity);
        for &block in function.blocks() {
            for successor in function.successors(block) {
                predecessors[successor].push(block);
            }
        }

        let mut order = Vec::with_capacity(capacity);
        let mut ranks = SecondaryMap::with_capacity(capacity);
        let mut path: SmallVec<[(Block, usize); 16]> = smallvec::smallvec![(function.entry(), 0)];
        ranks[function.entry()] = Some(0);
        while let Some((block, visited)) = path.last_mut() {
            if let Some(edge) = function.block(*block).edges.get(*visited) {
                *visited += 1;
                if ranks[edge.to].replace(0).is_none() {
                    path.push((edge.to, 0));
                }
            } else {
                order.push(*block);
                path.pop();
            }
        }
        order.reverse();
        for (rank, &block) in order.iter().enumerate() {
            ranks[block] = Some(rank as u32);
        }
        Self { predecessors, order, ranks }
    }

    /// The blocks with an edge to `block`, reachable or not.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The index of a reachable block in [`Self::reverse_postorder`].
    #[inline]
    pub fn rank(&self, block: Block) -> Option<usize> {
        self.ranks[block].map(|rank| rank as usize)
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.ranks[block].is_some()
    }
}
