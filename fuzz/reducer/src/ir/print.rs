//! Prints a function and what it needs. Names depend only on the code that is left, so two ways to
//! the same code give the same text.

use rustc_hash::FxHashMap;

use super::entities::{self, Entity, Kind};
use super::function::{Function, block_name};
use super::operands::is_pointer;
use super::tokens::{canonical, rewrite};

/// Also drops the entities that `function` no longer needs.
pub fn module(function: &mut Function) -> String {
    let names = local_names(function);
    let name = canonical(&function.header.name).into_owned();
    let text = definition(function, &names);
    let entities = &mut function.surroundings;
    entities.push(Entity { kind: Kind::Definition, name, text });
    entities::keep_needed(entities);
    let text = rewrite(&entities::print(entities), |token| names.get(token));
    entities.retain(|entity| entity.kind != Kind::Definition);
    text
}

/// Only the labels have their final names.
fn definition(function: &Function, names: &FxHashMap<String, String>) -> String {
    let mut out = function.header.definition() + " {\n";
    for (position, block) in function.blocks.iter().enumerate() {
        if function.blocks.len() > 1 {
            let gap = if position == 0 { "" } else { "\n" };
            out.extend([gap, &names[&block_name(block.label)][1..], ":\n"]);
        }
        for inst in block.lines() {
            out.push_str("  ");
            if let Some(result) = inst.result {
                out.push_str(&format!("{result} = "));
            }
            out.extend([&inst.text, &inst.metadata, "\n"]);
        }
    }
    out + "}"
}

/// Parameters are letters, and results are called after their opcodes.
fn local_names(function: &Function) -> FxHashMap<String, String> {
    let (mut names, mut counts) = (FxHashMap::default(), FxHashMap::<&str, usize>::default());
    let mut name = |old: String, stem| {
        let count = counts.entry(stem).or_default();
        *count += 1;
        names.insert(old, if *count == 1 { format!("%{stem}") } else { format!("%{stem}{count}") });
    };
    let mut pointers = ["p", "q", "r", "s"].into_iter().cycle();
    let mut others = ["a", "b", "c", "d", "e", "f", "g", "h"].into_iter().cycle();
    for parameter in &function.header.parameters {
        let letter = if is_pointer(&parameter.ty) { pointers.next() } else { others.next() };
        name(parameter.name.clone(), letter.unwrap_or_default());
    }
    for (position, block) in function.blocks.iter().enumerate() {
        name(block_name(block.label), if position == 0 { "entry" } else { "bb" });
        for inst in block.lines() {
            if let Some(result) = inst.result {
                name(result.to_string(), stem(inst.opcode()));
            }
        }
    }
    names
}

fn stem(opcode: &str) -> &str {
    const LONGEST: usize = 6;
    match opcode {
        "getelementptr" => "gep",
        "icmp" | "fcmp" => "cmp",
        "select" => "sel",
        "alloca" => "slot",
        "invoke" => "call",
        "landingpad" => "pad",
        "bitcast" | "ptrtoint" | "inttoptr" => "cast",
        "extractvalue" | "extractelement" => "part",
        "insertvalue" | "insertelement" | "shufflevector" => "whole",
        _ if opcode.len() <= LONGEST && opcode.starts_with(char::is_alphabetic) => opcode,
        _ => "v",
    }
}
