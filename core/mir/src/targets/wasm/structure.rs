//! Structured control flow, in which a branch names no block but counts the constructs around it.
//!
//! An engine sees only that count, so it decides where a branch goes, whatever the list of
//! successors says.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Op, StackError, op};
use crate::{Block, Function, Inst, Operand, Traits};

/// For each branch, the block that each of its depths leads to.
pub type Targets = FxHashMap<Inst, SmallVec<[Block; 2]>>;

pub fn is_structured(function: &Function) -> bool {
    let last = function.all_insts().rev().find(|&inst| !function.opcode(inst).is(Traits::DEBUG));
    last.is_some_and(|inst| op(function, inst) == Some(Op::EndFunction))
}

/// A construct that is open.
enum Open {
    /// With the targets, by branch and position, that wait for its end.
    Block(Vec<(Inst, usize)>),
    Loop(Block),
}

pub fn structured_targets(function: &Function) -> Result<Targets, StackError> {
    let (mut targets, mut open) = (Targets::default(), Vec::new());
    for &block in function.blocks() {
        // A branch can only go to the start of a block, so nothing may run before its marker.
        let mut is_at_start = true;
        for inst in function.insts(block) {
            let broken = |rule| Err(StackError { inst, rule });
            match op(function, inst) {
                Some(Op::Loop | Op::EndBlock) if !is_at_start => {
                    return broken("the target of a branch is inside a block");
                }
                Some(Op::Block) => open.push(Open::Block(Vec::new())),
                Some(Op::Loop) => open.push(Open::Loop(block)),
                Some(end @ (Op::EndBlock | Op::EndLoop | Op::EndFunction)) => {
                    match (end, open.pop()) {
                        (Op::EndBlock, Some(Open::Block(waiting))) => {
                            for (branch, position) in waiting {
                                targets.entry(branch).or_default()[position] = block;
                            }
                        }
                        (Op::EndLoop, Some(Open::Loop(_))) | (Op::EndFunction, None) => {}
                        _ => return broken("an end does not match the construct that is open"),
                    }
                }
                _ if function.opcode(inst).is(Traits::BRANCH) => {
                    let own = targets.entry(inst).or_default();
                    for depth in function.operands(inst).iter().filter_map(Operand::as_imm) {
                        match open.iter_mut().nth_back(depth as usize) {
                            Some(Open::Loop(start)) => own.push(*start),
                            Some(Open::Block(waiting)) => {
                                waiting.push((inst, own.len()));
                                own.push(block);
                            }
                            None => return broken("a branch is deeper than its constructs"),
                        }
                    }
                }
                _ => {}
            }
            is_at_start &= function.opcode(inst).is(Traits::MARKER);
        }
    }
    Ok(targets)
}

/// Adds the edges that an engine would take and the text did not list.
pub(super) fn complete_edges(function: &mut Function) {
    // The verifier reports any error.
    let targets = structured_targets(function).unwrap_or_default();
    for block in function.blocks().to_vec() {
        let branches = function.insts(block).filter_map(|inst| targets.get(&inst));
        let mut successors: Vec<Block> = branches.flatten().copied().collect();
        if function.can_fall_through(block) {
            successors.extend(function.next_block(block));
        }
        for to in successors {
            function.add_edge(block, to);
        }
    }
}
