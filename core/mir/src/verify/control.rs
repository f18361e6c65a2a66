//! Checks the order of a block's instructions, and that its branches match its edges.

use rustc_hash::FxHashSet;

use super::VerifyError;
use crate::{Block, Function, Stage, Traits};

pub(super) fn check(function: &Function, block: Block) -> Result<(), VerifyError> {
    let broken_block = |rule| {
        let line = function.last_inst(block).and_then(|inst| function.line(inst));
        Err(VerifyError { rule, place: block.to_string(), line })
    };
    if !function.successors(block).all(|successor| function.has_block(successor)) {
        return broken_block("a successor is not in the function");
    }

    let mut targets = smallvec::SmallVec::<[Block; 4]>::new();
    let (mut past_phis, mut terminated, mut barred) = (false, false, false);
    let mut trapped = false;
    for inst in function.insts(block) {
        let traits = function.opcode(inst).desc().traits;
        let broken = |rule| Err(VerifyError::at(function, inst, rule));
        if traits.contains(Traits::PHI) && past_phis {
            return broken("a PHI follows another kind of instruction");
        }
        past_phis |= !traits.contains(Traits::PHI);
        if traits.contains(Traits::DEBUG) {
            continue;
        }
        // Selection leaves code after a trap that ends its block, and a later pass removes it.
        if trapped && function.stage == Stage::Ssa {
            (terminated, barred) = (false, false);
        }
        trapped = traits.contains(Traits::BARRIER | Traits::SIDE_EFFECTS);
        // A terminator that is only a marker closes the function, even after a return.
        if barred && !traits.contains(Traits::MARKER)
            || terminated && !traits.contains(Traits::TERMINATOR)
        {
            return broken("an instruction follows the end of its block");
        }
        terminated |= traits.contains(Traits::TERMINATOR);
        barred |= traits.contains(Traits::BARRIER);
        if traits.contains(Traits::BRANCH) {
            targets.extend(function.branch_targets(inst));
        }
    }

    // Only a jump table makes the lists long.
    let successors = &function.block(block).edges;
    let all_listed = if successors.len() <= 8 {
        targets.iter().all(|&target| successors.iter().any(|edge| edge.to == target))
    } else {
        let listed: FxHashSet<_> = function.successors(block).collect();
        targets.iter().all(|target| listed.contains(target))
    };
    if !all_listed {
        return broken_block("a branch target is not a successor");
    }
    // A block with no successors may just stop, as after a call that never returns.
    let falls_to = function.next_block(block);
    let is_handler = |successor| function.block(successor).is_landing_pad;
    if !barred
        && !function.successors(block).all(is_handler)
        && !function.successors(block).any(|successor| Some(successor) == falls_to)
    {
        return broken_block("the block falls through, but not to a successor");
    }
    Ok(())
}
