//! Finds the blocks that a pass touched, so that the search for inputs can spend its time there.

use std::hash::{Hash, Hasher};

use mirdiff_mir::{Block, Cfg, Function, Operand, Traits};
use rustc_hash::{FxHashSet, FxHasher};

/// The blocks of each function that have no twin in the other, if those are few.
pub(super) fn changed_blocks(before: &Function, after: &Function) -> Option<[Vec<Block>; 2]> {
    let digests = |function: &Function| -> Vec<(Block, u64)> {
        function.blocks().iter().map(|&block| (block, digest(function, block))).collect()
    };
    let sides = [digests(before), digests(after)];
    let changed = [0, 1].map(|side| {
        let others: FxHashSet<_> = sides[1 - side].iter().map(|&(_, digest)| digest).collect();
        let own = sides[side].iter().filter(|(_, digest)| !others.contains(digest));
        own.map(|&(block, _)| block).collect::<Vec<_>>()
    });
    (1..=before.blocks().len().div_ceil(4)).contains(&changed[0].len()).then_some(changed)
}

/// For each block from which one of `changed` can be reached, the fewest jumps that takes.
pub(super) fn distances(function: &Function, changed: &[Block]) -> Vec<(Block, u8)> {
    let cfg = Cfg::new(function);
    let mut found: Vec<_> = changed.iter().map(|&block| (block, 0_u8)).collect();
    let (mut seen, mut next): (FxHashSet<_>, _) = (changed.iter().copied().collect(), 0);
    while let Some(&(block, distance)) = found.get(next) {
        for &from in cfg.predecessors(block) {
            if seen.insert(from) {
                found.push((from, distance.saturating_add(1)));
            }
        }
        next += 1;
    }
    found
}

fn digest(function: &Function, block: Block) -> u64 {
    let mut hasher = FxHasher::default();
    for inst in function.insts(block).filter(|&inst| !function.opcode(inst).is(Traits::DEBUG)) {
        (function.opcode(inst).name(), function.flags(inst).bits()).hash(&mut hasher);
        for operand in function.operands(inst) {
            match operand {
                Operand::Reg(reg) => (reg.reg, reg.sub).hash(&mut hasher),
                Operand::Text(_) => {}
                other => other.hash(&mut hasher),
            }
        }
    }
    hasher.finish()
}
