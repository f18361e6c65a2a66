//! The control flow of a function.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use cranelift_entity::{EntityRef, SecondaryMap};
use mirdiff_mir::{Cfg, Context, Target};

use super::function::{Block, Function};

/// The analyses of control flow take a machine function, so this makes one with only the edges.
pub fn cfg(function: &Function) -> Cfg {
    // With no instructions, the target makes no difference.
    static CONTEXT: LazyLock<Arc<Context>> =
        LazyLock::new(|| Arc::new(Context::new(Target::X86_64)));
    let mut skeleton = mirdiff_mir::Function::new("", CONTEXT.clone());
    let count = function.blocks.iter().map(|block| block.label.index() + 1).max().unwrap_or(1);
    for _ in 0..count {
        skeleton.add_block();
    }
    for block in &function.blocks {
        for successor in block.terminator.successors() {
            if successor.index() < count {
                skeleton.add_edge(block.label, successor);
            }
        }
    }
    Cfg::new(&skeleton)
}

/// The sources of the edges to each block, once for each edge.
pub fn predecessors(function: &Function) -> SecondaryMap<Block, Vec<Block>> {
    let positions = function.positions();
    let mut predecessors = SecondaryMap::<Block, Vec<Block>>::new();
    for block in &function.blocks {
        for successor in block.terminator.successors() {
            if positions.contains_key(&successor) {
                predecessors[successor].push(block.label);
            }
        }
    }
    predecessors
}

/// For each block, the fewest edges to a `ret`, if there is a way to one.
pub fn distances_to_return(function: &Function) -> SecondaryMap<Block, Option<u32>> {
    let predecessors = predecessors(function);
    let returns = function.blocks.iter().filter(|block| block.terminator.opcode() == "ret");
    let mut pending: VecDeque<_> = returns.map(|block| (block.label, 0)).collect();
    let mut distances = SecondaryMap::<Block, Option<u32>>::new();
    while let Some((block, distance)) = pending.pop_front() {
        if distances[block].is_none() {
            distances[block] = Some(distance);
            pending.extend(predecessors[block].iter().map(|&source| (source, distance + 1)));
        }
    }
    distances
}

/// Whether some loop has no way out. Running one only costs the judge time.
pub fn has_endless_loop(function: &Function) -> bool {
    let predecessors = predecessors(function);
    let exits = function.blocks.iter().filter(|block| block.terminator.successors().is_empty());
    let mut pending: Vec<_> = exits.map(|block| block.label).collect();
    let mut can_leave = SecondaryMap::<Block, bool>::new();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut can_leave[block], true) {
            pending.extend(&predecessors[block]);
        }
    }
    function.blocks.iter().any(|block| !can_leave[block.label])
}
