//! Edits of control flow. They leave PHIs and unreachable blocks to the repair that follows.

use super::function::{BasicBlock, Function, Value};
use super::graph;
use super::instruction::{Inst, Switch};
use super::sites::Sites;
use super::tokens::{is_listed, joined, parts};
use super::words::drop_words;

/// Which way a folded branch goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// The shortest to a `ret`, which leaves every loop.
    Shortest,
    Longest,
}

pub fn fold_branches(function: &mut Function, way: Way, sites: &mut Sites) {
    let distances = graph::distances_to_return(function);
    let cfg = graph::cfg(function);
    for BasicBlock { label, terminator, .. } in &mut function.blocks {
        let mut successors = terminator.successors();
        if !is_listed("br switch indirectbr callbr", terminator.opcode())
            || terminator.jump_target().is_some()
        {
            continue;
        }
        successors.sort_by_key(|&successor| distances[successor].unwrap_or(u32::MAX));
        let taken = match way {
            Way::Shortest => successors.first(),
            // To go backwards for good would make an endless loop.
            Way::Longest => successors.iter().skip(1).rfind(|&&to| cfg.rank(to) > cfg.rank(*label)),
        };
        if let Some(&taken) = taken
            && sites.take()
        {
            *terminator = Inst::jump(taken);
        }
    }
}

pub fn drop_cases(function: &mut Function, sites: &mut Sites) {
    for BasicBlock { terminator, .. } in &mut function.blocks {
        let Some(mut switch) = Switch::read(terminator) else { continue };
        let count = switch.cases.len();
        switch.cases.retain(|_| !sites.take());
        if switch.cases.len() != count {
            // There may be a weight for each case.
            *terminator = Inst::new(switch.text());
        }
    }
}

pub fn invokes_to_calls(function: &mut Function, sites: &mut Sites) {
    for block in &mut function.blocks {
        let invoke = &block.terminator;
        if invoke.opcode() == "invoke"
            && let parts = parts(&invoke.text)
            && let Some(to) = parts.iter().position(|part| part.text == "to")
            && let Some(&normal) = invoke.successors().first()
            && sites.take()
        {
            let text = format!("call {}", joined(&invoke.text, &parts[1..to]));
            block.insts.push(Inst { text, ..invoke.clone() });
            block.terminator = Inst::jump(normal);
        }
    }
}

/// Ends blocks with a `ret` of zero.
pub fn return_early(function: &mut Function, sites: &mut Sites) {
    for BasicBlock { terminator, .. } in &mut function.blocks {
        if terminator.opcode() != "ret" && !terminator.is_pad() && sites.take() {
            *terminator = Inst::return_zero(&function.header.result);
        }
    }
}

/// Jumps from the entry straight to one block.
pub fn start_later(function: &mut Function, sites: &mut Sites) {
    let is_pad = |block: &BasicBlock| block.lines().any(Inst::is_pad);
    let mut start = None;
    for block in function.blocks.iter().skip(1).filter(|block| !is_pad(block)) {
        if sites.take() {
            start = Some(block.label);
        }
    }
    if let Some(start) = start {
        function.blocks[0].terminator = Inst::jump(start);
    }
}

/// Returns one value as soon as it is known. Any other `ret` gives zero.
pub fn return_value(function: &mut Function, sites: &mut Sites) {
    let mut chosen = None;
    for (position, block) in function.blocks.iter().enumerate() {
        for (line, inst) in block.insts.iter().enumerate() {
            if let Some(value) = inst.result
                && function.type_of(value).is_some_and(|ty| &*ty != "token")
                && inst.opcode() != "alloca"
                && sites.take()
            {
                chosen = Some((position, line, value));
            }
        }
    }
    if let Some((position, line, value)) = chosen {
        return_after(function, position, line, value);
    }
}

fn return_after(function: &mut Function, position: usize, line: usize, value: Value) {
    let Some(ty) = function.type_of(value) else { return };
    if *ty != function.header.result {
        change_result(function, &ty);
    }
    let block = &mut function.blocks[position];
    let leading = block.insts.iter().take_while(|inst| inst.is_phi() || inst.is_pad()).count();
    block.insts.truncate(leading.max(line + 1));
    block.terminator = Inst::new(format!("ret {ty} {value}"));
}

pub fn return_nothing(function: &mut Function, sites: &mut Sites) {
    if function.header.result != "void" && sites.take() {
        change_result(function, "void");
    }
}

/// Also drops the attributes that may not suit the new type.
fn change_result(function: &mut Function, ty: &str) {
    const OF_RESULTS: &str = "noundef nonnull noalias zeroext signext inreg align range nofpclass \
        dereferenceable dereferenceable_or_null";
    let header = &mut function.header;
    header.result = ty.to_owned();
    drop_words(&mut header.prefix, OF_RESULTS);
    for parameter in &mut header.parameters {
        drop_words(&mut parameter.attributes, "returned sret");
    }
    for BasicBlock { terminator, .. } in &mut function.blocks {
        if terminator.opcode() == "ret" {
            *terminator = Inst::return_zero(ty);
        }
    }
}
