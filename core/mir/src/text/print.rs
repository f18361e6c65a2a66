//! Prints functions as a file that `llc` 13 to 22 reads with no further options.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use cranelift_entity::EntityRef;

use super::cursor::{is_name_byte, name_length};
use super::ir_module::{print_attributes, print_declaration};
use super::print_inst::{print_number, write_inst};
use super::wasm;
use crate::target::wasm::Signature;
use crate::{
    Block, Function, Inst, Opcode, Operand, Properties, StackKind, SymbolData, SymbolKind, Target,
};

/// A whole file. The functions must agree on their IR module, if any, and on what each symbol is.
pub fn print<'a>(functions: impl IntoIterator<Item = &'a Function>) -> String {
    let named = functions.into_iter().map(|function| (function.name.as_str(), function));
    print_named(&named.collect::<Vec<_>>())
}

/// As [`print`], under other names. A function that has an IR module must keep its own.
pub fn print_named(functions: &[(&str, &Function)]) -> String {
    let size = functions.iter().map(|(_, function)| 200 + 40 * function.inst_count()).sum();
    let mut out = String::with_capacity(size);
    let Some((_, first)) = functions.first() else { return out };
    out.push_str("--- |\n");
    match &first.context.ir {
        Some(ir) => print_ir(&mut out, ir, functions),
        None => print_made_up_ir(&mut out, functions),
    }
    out.push_str("...\n");
    for (name, function) in functions {
        out.push_str("---\nname: ");
        print_scalar(&mut out, name);
        out.push('\n');
        print_header(&mut out, function);
        out.push_str("body: |\n");
        write_body(&mut out, function, "  ");
        out.push_str("...\n");
    }
    out
}

/// The blocks of `function` alone.
pub fn print_body(function: &Function) -> String {
    let mut out = String::new();
    write_body(&mut out, function, "");
    out
}

/// `llc` would make an empty machine function for each definition that has no MIR, and some passes
/// crash on that. So those get the linkage for which it generates no code.
fn print_ir(out: &mut String, ir: &str, functions: &[(&str, &Function)]) {
    const LINKAGES: [&str; 8] = [
        "private",
        "internal",
        "available_externally",
        "linkonce",
        "linkonce_odr",
        "weak",
        "weak_odr",
        "external",
    ];
    let printed: BTreeSet<_> = functions.iter().map(|(name, _)| global_name(name)).collect();
    let is_left_out = |head: &&str| {
        let rest = &head[head.find('@').unwrap_or(head.len())..];
        // An escaped name may be spelled in several ways.
        let name =
            name_length(rest).map(|length| &rest[..length]).filter(|name| is_plain(&name[1..]));
        name.is_some_and(|name| !printed.contains(name))
    };
    for line in ir.trim().lines() {
        out.push_str("  ");
        // An alias has to follow what it stands for.
        let is_alias = |(_, rest): &(&str, &str)| {
            rest.split(' ').any(|word| word == "alias")
                && rest.rsplit(' ').next().is_some_and(|last| {
                    is_left_out(&last)
                        && ir.lines().any(|other| {
                            other.starts_with("define ") && other.contains(&format!("{last}("))
                        })
                })
        };
        let definition =
            line.strip_prefix("define ").filter(is_left_out).map(|rest| ("define", rest));
        let alias = line
            .split_once(" = ")
            .filter(is_alias)
            .map(|(name, rest)| (&line[..name.len() + 2], rest));
        match definition.or(alias) {
            None => out.push_str(line),
            Some((start, rest)) => {
                out.extend([start, " available_externally"]);
                let is_kept = |word: &&str| {
                    !LINKAGES.contains(word) && word.split('(').next() != Some("comdat")
                };
                rest.split(' ').filter(is_kept).for_each(|word| out.extend([" ", word]));
            }
        }
        out.push('\n');
    }
}

/// The least IR that the functions need: the triple, their symbols, and a stub for each.
fn print_made_up_ir(out: &mut String, functions: &[(&str, &Function)]) {
    out.extend(["  target triple = \"", functions[0].1.context.triple(), "\"\n"]);
    // Each with a use, a call if there is one, from which a Wasm symbol takes its type.
    let mut symbols = BTreeMap::<&str, (&SymbolData, &Function, Inst)>::new();
    let mut has_debug_values = false;
    for &(_, function) in functions {
        for inst in function.all_insts() {
            has_debug_values |= function.opcode(inst) == Opcode::DbgValue;
            for operand in function.operands(inst) {
                if let Operand::Symbol(operand) = operand {
                    let symbol = function.context.symbol(operand.symbol);
                    let known = symbols.entry(&symbol.name).or_insert((symbol, function, inst));
                    if function.opcode(inst).is(crate::Traits::CALL) {
                        *known = (symbol, function, inst);
                    }
                }
            }
        }
    }
    let mut stubs = String::new();
    for (name, function) in functions {
        let name = global_name(name);
        let is_wasm = function.target() == Target::Wasm32;
        let signature = if is_wasm { Signature::of(function) } else { Signature::default() };
        stubs.extend(["  define ", &wasm::ir_head(&name, &signature)]);
        if let Some(SymbolKind::Function(callee)) = symbols.remove(&*name).map(|used| used.0.kind) {
            print_attributes(&mut stubs, callee);
        }
        stubs.push_str(" { unreachable }\n");
    }
    for (symbol, function, inst) in symbols.into_values() {
        print_declaration(out, symbol, function, inst);
    }
    out.push_str(&stubs);
    if has_debug_values {
        out.push_str(wasm::DEBUG_METADATA);
    }
}

fn is_plain(name: &str) -> bool {
    name.bytes().all(is_name_byte)
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

fn global_name(name: &str) -> String {
    if is_plain(name) {
        return format!("@{name}");
    }
    format!("@\"{}\"", name.replace('\\', "\\5C").replace('"', "\\22"))
}

fn print_scalar(out: &mut String, text: &str) {
    if is_plain(text) {
        out.push_str(text)
    } else {
        out.extend(["'", &text.replace('\'', "''"), "'"])
    }
}

fn print_header(out: &mut String, function: &Function) {
    for (_, key) in Properties::KEYS.iter().filter(|(flag, _)| function.properties.contains(*flag))
    {
        out.extend([key, ": true\n"]);
    }
    out.extend(function.other_entries.iter().map(String::as_str));
    if function.target() == Target::Wasm32 {
        wasm::print_function_info(out, function);
    }

    print_list(out, "liveins:", &function.live_ins, |out, &(phys, copy)| {
        out.extend(["reg: '$", &function.registers().regs[phys].name, "'"]);
        if let Some(copy) = copy.filter(|&copy| function.defs(copy).next().is_some()) {
            let _ = write!(out, ", virtual-reg: '{copy}'");
        }
    });
    let frame = &function.frame;
    for (key, wants_fixed) in [("fixedStack:", true), ("stack:", false)] {
        let objects = frame.stack.iter();
        let objects = objects
            .filter(|(_, object)| matches!(object.kind, StackKind::Fixed { .. }) == wants_fixed);
        print_list(out, key, objects, |out, (slot, object)| {
            let _ = write!(
                out,
                "id: {}, size: {}, alignment: {}",
                slot.index(),
                object.bytes,
                object.align
            );
            let _ = match object.kind {
                StackKind::Local => Ok(()),
                StackKind::Spill => out.write_str(", type: spill-slot"),
                StackKind::Fixed { offset, immutable } => {
                    write!(out, ", offset: {offset}, isImmutable: {immutable}")
                }
            };
        });
    }
    print_list(out, "constants:", &frame.pool, |out, (entry, (value, align))| {
        let _ = write!(out, "id: {}, alignment: {align}, value: ", entry.index());
        print_scalar(out, value);
    });
    if !frame.jump_tables.is_empty() {
        let kind = frame.jump_table_kind.as_deref().unwrap_or("block-address");
        let key = format!("jumpTable:\n  kind: {kind}\n  entries:");
        print_list(out, &key, &frame.jump_tables, |out, (table, blocks)| {
            let blocks: Vec<_> = blocks.iter().map(|block| format!("'%{block}'")).collect();
            let _ = write!(out, "id: {}, blocks: [ {} ]", table.index(), blocks.join(", "));
        });
    }
}

/// Prints `key` and a list of one-line maps, or nothing if there are no items.
fn print_list<T>(
    out: &mut String,
    key: &str,
    items: impl IntoIterator<Item = T>,
    fields: impl Fn(&mut String, T),
) {
    for (index, item) in items.into_iter().enumerate() {
        if index == 0 {
            out.extend([key, "\n"]);
        }
        out.push_str("  - { ");
        fields(out, item);
        out.push_str(" }\n");
    }
}

fn write_body(out: &mut String, function: &Function, indent: &str) {
    for &block in function.blocks() {
        out.push_str(indent);
        print_label(out, function, block);
        let data = function.block(block);
        // Left out, the list would be guessed, and the guess is a fall-through.
        if !data.edges.is_empty() || function.can_fall_through(block) {
            out.extend([indent, "  successors:"]);
            for (index, edge) in data.edges.iter().enumerate() {
                print_number(out, if index == 0 { " %bb." } else { ", %bb." }, edge.to.index());
                if let Some(probability) = edge.probability {
                    let _ = write!(out, "({probability:#010x})");
                }
            }
            out.push('\n');
        }
        if !data.live_ins.is_empty() {
            out.extend([indent, "  liveins:"]);
            for (index, &reg) in data.live_ins.iter().enumerate() {
                out.extend([
                    if index == 0 { " $" } else { ", $" },
                    &function.registers().regs[reg].name,
                ]);
            }
            out.push('\n');
        }
        for inst in function.insts(block) {
            out.extend([indent, "  "]);
            write_inst(out, function, inst);
            wasm::print_stackified(out, function, inst);
            out.push('\n');
        }
    }
}

fn print_label(out: &mut String, function: &Function, block: Block) {
    let (data, context) = (function.block(block), &function.context);
    print_number(out, "bb.", block.index());
    out.extend(data.ir_name.map(|name| context.text(name)));
    let attributes = [
        data.attributes.map(|attributes| context.text(attributes)),
        data.is_landing_pad.then_some("landing-pad"),
        data.is_asm_target.then_some("inlineasm-br-indirect-target"),
    ];
    let attributes: Vec<_> = attributes.into_iter().flatten().collect();
    if !attributes.is_empty() {
        out.extend([" (", &attributes.join(", "), ")"]);
    }
    out.push_str(":\n");
}
