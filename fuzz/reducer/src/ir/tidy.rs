//! Clears away what an edit leaves behind. No step changes what the function does.

use rustc_hash::{FxHashMap, FxHashSet};

use super::function::{BasicBlock, Block, Function, Replacements, Value, block_name, block_named};
use super::graph;
use super::instruction::{Inst, Phi};
use super::repair::repair;
use super::tokens::rewrite;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    DeadCode,
    Branches,
    Blocks,
}

impl Step {
    pub const ALL: [Self; 3] = [Self::DeadCode, Self::Branches, Self::Blocks];

    /// Takes a valid function and leaves one. Returns whether it changed anything.
    pub fn run(self, function: &mut Function) -> bool {
        let has_changed = match self {
            Self::DeadCode => delete_dead_code(function),
            Self::Branches => fold_decided_branches(function) | skip_empty_blocks(function),
            Self::Blocks => delete_trivial_phis(function) | merge_blocks(function),
        };
        if has_changed {
            repair(function);
        }
        has_changed
    }
}

/// Runs the steps until they have no more to do, and drops the parameters that edits added in vain.
pub fn tidy(function: &mut Function, steps: &[Step]) {
    // Each round takes one level of nested control flow.
    const MOST_ROUNDS: usize = 32;
    for _ in 0..MOST_ROUNDS {
        let mut has_changed = false;
        for step in steps {
            has_changed |= step.run(function);
        }
        if !has_changed {
            break;
        }
    }
    let used = used_values(function);
    let is_used = |value: Option<Value>| value.is_some_and(|value| used.contains(&value));
    function.header.parameters.retain(|own| !own.is_added || is_used(own.value()));
}

pub fn used_values(function: &Function) -> FxHashSet<Value> {
    function.lines().flat_map(Inst::uses).collect()
}

fn delete_dead_code(function: &mut Function) -> bool {
    let (mut unused, mut pending) = (FxHashMap::default(), Vec::new());
    for inst in function.lines().filter(|inst| !inst.is_debug()) {
        match inst.result {
            Some(result) if inst.is_pure() => unused.extend([(result, inst)]),
            _ => pending.push(inst),
        }
    }
    while let Some(inst) = pending.pop() {
        pending.extend(inst.uses().filter_map(|value| unused.remove(&value)));
    }
    let dead: FxHashSet<_> = unused.into_keys().collect();
    for block in &mut function.blocks {
        block.insts.retain(|inst| !inst.result.is_some_and(|result| dead.contains(&result)));
    }
    !dead.is_empty()
}

fn fold_decided_branches(function: &mut Function) -> bool {
    let mut has_changed = false;
    for BasicBlock { terminator, .. } in &mut function.blocks {
        if !matches!(terminator.opcode(), "br" | "switch") || terminator.jump_target().is_some() {
            continue;
        }
        let taken = match *terminator.successors() {
            [taken, _] if terminator.text.starts_with("br i1 true,") => taken,
            [_, taken] if terminator.text.starts_with("br i1 false,") => taken,
            [first, ref others @ ..] if others.iter().all(|&other| other == first) => first,
            _ => continue,
        };
        (*terminator, has_changed) = (Inst::jump(taken), true);
    }
    has_changed
}

/// Sends branches past a block that only jumps on, unless a PHI tells the ways apart.
fn skip_empty_blocks(function: &mut Function) -> bool {
    let positions = function.positions();
    let next = |block: &Block| {
        let own = &function.blocks[*positions.get(block)?];
        let target = own.terminator.jump_target()?;
        let has_phis = function.blocks[*positions.get(&target)?].has_phis();
        (own.insts.is_empty() && !has_phis).then_some(target)
    };
    // Only the last block of a chain is skipped in one round, so a cycle of them stays.
    let mut shortcuts = FxHashMap::default();
    for block in &function.blocks {
        if let Some(target) = next(&block.label).filter(|target| next(target).is_none()) {
            shortcuts.insert(block.label, block_name(target));
        }
    }
    let mut has_changed = false;
    for BasicBlock { terminator, .. } in &mut function.blocks {
        if matches!(terminator.opcode(), "br" | "switch") {
            let text = rewrite(&terminator.text, |token| shortcuts.get(&block_named(token)?));
            has_changed |= text != terminator.text;
            terminator.text = text;
        }
    }
    has_changed
}

/// A PHI is trivial if all its inputs but itself are the same.
fn delete_trivial_phis(function: &mut Function) -> bool {
    let mut replacements = Replacements::default();
    for block in &mut function.blocks {
        block.insts.retain(|inst| {
            let (Some(phi), Some(result)) = (Phi::read(inst), inst.result) else { return true };
            let inputs = phi.inputs.iter().map(|&(input, _)| input);
            let mut others = inputs.filter(|input| Value::named(input) != Some(result));
            let Some(first) = others.next() else { return true };
            let is_trivial = others.all(|other| other == first);
            if is_trivial {
                replacements.insert(result, first.to_owned());
            }
            !is_trivial
        });
    }
    function.replace_uses(&replacements);
    !replacements.is_empty()
}

/// Joins each block to the one that jumps to it, if that is the only way there.
fn merge_blocks(function: &mut Function) -> bool {
    let (predecessors, positions) = (graph::predecessors(function), function.positions());
    let mut slots: Vec<_> = std::mem::take(&mut function.blocks).into_iter().map(Some).collect();
    let mut homes = FxHashMap::default();
    for position in 0..slots.len() {
        let Some(mut block) = slots[position].take() else { continue };
        while let Some(target) = block.terminator.jump_target()
            && predecessors[target].len() == 1
            && positions[&target] != 0
            && let Some(next) = slots[positions[&target]].take_if(|next| !next.has_phis())
        {
            block.insts.extend(next.insts);
            block.terminator = next.terminator;
            homes.insert(target, block.label);
        }
        slots[position] = Some(block);
    }
    function.blocks = slots.into_iter().flatten().collect();
    for inst in function.blocks.iter_mut().flat_map(BasicBlock::phis_mut) {
        inst.text = rewrite(&inst.text, |token| {
            let first = homes.get(&block_named(token)?);
            std::iter::successors(first, |&home| homes.get(home)).last().copied().map(block_name)
        });
    }
    !homes.is_empty()
}
