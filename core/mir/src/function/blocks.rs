//! Basic blocks and their order.

use cranelift_entity::{entity_impl, packed_option::PackedOption};
use smallvec::SmallVec;

use super::{Function, Inst};
use crate::{PhysReg, Text, Traits};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "bb.");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    /// Out of 2^31. Without one, the block's edges are equally likely.
    pub probability: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Whoever edits a branch keeps these in step; the verifier checks that they did.
    pub edges: SmallVec<[Edge; 2]>,
    pub live_ins: SmallVec<[PhysReg; 8]>,
    pub is_landing_pad: bool,
    /// Whether an `INLINEASM_BR` may jump here.
    pub is_asm_target: bool,
    /// For a block whose address is taken, the IR block that a [`crate::BlockAddress`] names.
    pub address: Option<Text>,
    /// The rest of the label, such as `.entry` or `%ir-block.3, align 16`, for LLVM's use.
    pub ir_name: Option<Text>,
    pub attributes: Option<Text>,
}

#[derive(Clone, Default)]
pub(super) struct BlockNode {
    data: BlockData,
    pub first: PackedOption<Inst>,
    pub last: PackedOption<Inst>,
    /// The index in the layout.
    position: u32,
}

impl Function {
    /// The blocks in layout order. A block without a barrier falls through to the next.
    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.layout
    }

    /// An upper bound on block indexes, for sizing tables.
    #[inline]
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    #[inline]
    pub fn block(&self, block: Block) -> &BlockData {
        &self.blocks[block].data
    }

    #[inline]
    pub fn block_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block].data
    }

    /// Adds an empty block at the end of the layout.
    pub fn add_block(&mut self) -> Block {
        let position = self.layout.len() as u32;
        let block = self.blocks.push(BlockNode { position, ..BlockNode::default() });
        self.layout.push(block);
        block
    }

    /// Reorders the blocks. Those left out are removed, with their instructions. None may repeat.
    pub fn set_layout(&mut self, layout: Vec<Block>) {
        let old = std::mem::replace(&mut self.layout, layout);
        for (position, &block) in self.layout.iter().enumerate() {
            self.blocks[block].position = position as u32;
        }
        debug_assert!(
            self.layout.iter().enumerate().all(|(at, &own)| self.block_position(own) == at)
        );
        for block in old {
            while !self.has_block(block)
                && let Some(inst) = self.first_inst(block)
            {
                self.remove(inst);
            }
        }
    }

    /// Whether `block` is still in the layout.
    #[inline]
    pub fn has_block(&self, block: Block) -> bool {
        self.layout.get(self.block_position(block)) == Some(&block)
    }

    /// The index of `block` in [`Self::blocks`].
    #[inline]
    pub fn block_position(&self, block: Block) -> usize {
        self.blocks[block].position as usize
    }

    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.layout.get(self.block_position(block) + 1).copied()
    }

    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.block(block).edges.iter().map(|edge| edge.to)
    }

    /// Adds an edge unless it is already there.
    pub fn add_edge(&mut self, from: Block, to: Block) {
        if !self.successors(from).any(|successor| successor == to) {
            let edges = &mut self.block_mut(from).edges;
            edges.iter_mut().for_each(|edge| edge.probability = None);
            edges.push(Edge { to, probability: None });
        }
    }

    pub fn remove_edge(&mut self, from: Block, to: Block) {
        self.block_mut(from).edges.retain(|edge| edge.to != to);
    }

    /// Whether control can run past the last instruction of `block`.
    pub fn can_fall_through(&self, block: Block) -> bool {
        let last = self.insts(block).rev().find(|&inst| !self.opcode(inst).is(Traits::DEBUG));
        !last.is_some_and(|inst| self.opcode(inst).is(Traits::BARRIER))
    }
}
