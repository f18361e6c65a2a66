//! Makes a function valid again after an edit. So an edit may delete any instruction and any edge.

use mirdiff_mir::Dominators;
use rustc_hash::{FxHashMap, FxHashSet};

use super::function::{Block, Function, Replacements, Value, block_named};
use super::graph;
use super::instruction::Phi;
use super::operands::Constant;
use super::tokens::{BlockAddress, drop_block_addresses};

pub fn repair(function: &mut Function) {
    let cfg = graph::cfg(function);
    function.blocks.retain(|block| cfg.is_reachable(block.label));
    match_phis_to_edges(function);
    supply_values(function, &Dominators::new(&cfg));
    drop_lost_lifetimes(function);
    drop_lost_addresses(function);
}

/// Gives each PHI one input for each edge. That of a new edge is zero.
fn match_phis_to_edges(function: &mut Function) {
    let predecessors = graph::predecessors(function);
    for block in &mut function.blocks {
        let sources = &predecessors[block.label];
        if sources.is_empty() {
            block.insts.retain(|inst| !inst.is_phi());
        }
        for inst in block.phis_mut() {
            let Some(phi) = Phi::read(inst) else { continue };
            let mut unserved = FxHashMap::<Block, usize>::default();
            for &source in sources {
                *unserved.entry(source).or_default() += 1;
            }
            let mut serve = |source: Block| {
                let count = unserved.entry(source).or_default();
                let is_needed = *count > 0;
                *count = count.saturating_sub(1);
                is_needed
            };
            // The order of the inputs stays, because it can change the machine code.
            let mut inputs = phi.inputs.clone();
            inputs.retain(|&(_, source)| serve(source));
            for &source in sources.iter().filter(|&&source| serve(source)) {
                let known = phi.inputs.iter().find(|input| input.1 == source);
                inputs.push(known.copied().unwrap_or((Constant::Zero.spelled(phi.ty), source)));
            }
            inst.text = phi.with(&inputs);
        }
    }
}

/// Turns a value into a parameter if it is used where its definition is gone or does not dominate.
fn supply_values(function: &mut Function, dominators: &Dominators) {
    // More would only fill the stack. A value that gets no parameter of its own shares one.
    const MOST_OF_ONE_TYPE: usize = 6;
    let missing = missing_values(function, dominators);
    let is_missing: FxHashSet<_> = missing.iter().copied().collect();
    let mut replacements = Replacements::default();
    let mut added = FxHashMap::<_, Vec<String>>::default();
    for (index, value) in missing.into_iter().enumerate() {
        let Some(ty) = function.type_of(value) else { continue };
        let names = added.entry(ty.clone()).or_default();
        let name = if names.len() < MOST_OF_ONE_TYPE {
            let name = function.add_parameter(&ty);
            names.push(name.clone());
            name
        } else {
            names[index % MOST_OF_ONE_TYPE].clone()
        };
        replacements.insert(value, name);
    }
    // Debug information is never a reason for a parameter.
    let defined = defined_values(function);
    let is_lost = |value| !defined.contains(&value) || is_missing.contains(&value);
    for block in &mut function.blocks {
        block.insts.retain(|inst| !inst.is_debug() || !inst.uses().any(is_lost));
    }
    function.replace_uses(&replacements);
}

fn defined_values(function: &Function) -> FxHashSet<Value> {
    let parameters = function.header.parameters.iter().filter_map(|parameter| parameter.value());
    parameters.chain(function.lines().filter_map(|inst| inst.result)).collect()
}

/// Each once, in the order of their uses.
fn missing_values(function: &Function, dominators: &Dominators) -> Vec<Value> {
    // A place is a block and a line of it, counted from one. Parameters come before the first.
    let mut definitions = FxHashMap::default();
    for value in function.header.parameters.iter().filter_map(|parameter| parameter.value()) {
        definitions.insert(value, (function.blocks[0].label, 0));
    }
    for block in &function.blocks {
        for (line, inst) in (1..).zip(block.lines()) {
            definitions.extend(inst.result.map(|result| (result, (block.label, line))));
        }
    }
    let (mut missing, mut seen) = (Vec::new(), FxHashSet::default());
    let mut check = |value: Value, block: Block, line: usize| {
        let is_available = match definitions.get(&value) {
            Some(&(home, own_line)) if home == block => own_line < line,
            Some(&(home, _)) => dominators.dominates(home, block),
            None => false,
        };
        if !is_available && seen.insert(value) {
            missing.push(value);
        }
    };
    for block in &function.blocks {
        for (line, inst) in (1..).zip(block.lines()) {
            if let Some(phi) = Phi::read(inst) {
                for (input, source) in phi.inputs {
                    if let Some(value) = Value::named(input) {
                        check(value, source, usize::MAX);
                    }
                }
            } else if !inst.is_debug() {
                inst.uses().for_each(|value| check(value, block.label, line));
            }
        }
    }
    missing
}

/// The entry can have no address either.
fn drop_lost_addresses(function: &mut Function) {
    let positions = function.positions();
    let is_gone = |address: &BlockAddress<'_>| {
        let position = block_named(address.block.text).and_then(|block| positions.get(&block));
        matches!(position, None | Some(0))
    };
    for inst in function.lines_mut() {
        drop_block_addresses(&mut inst.text, is_gone);
    }
    for entity in &mut function.surroundings {
        drop_block_addresses(&mut entity.text, is_gone);
    }
}

/// A marker of a lifetime may not name a parameter or a constant.
fn drop_lost_lifetimes(function: &mut Function) {
    let results: FxHashSet<_> = function.lines().filter_map(|inst| inst.result).collect();
    for block in &mut function.blocks {
        block.insts.retain(|inst| {
            !inst.text.contains(" @llvm.lifetime.") || inst.uses().any(|own| results.contains(&own))
        });
    }
}
