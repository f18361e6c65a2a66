//! Prints functions as a file that `llc` reads with no further options.

use std::collections::BTreeSet;
use std::fmt::Write;

use cranelift_entity::EntityRef;

use super::cursor::{is_name_byte, name_length};
use super::names::{self, canonical};
use super::print_inst::{print_number, write_inst};
use super::symbols::Symbols;
use super::{Syntax, frame_info, stack};
use crate::targets::hook;
use crate::{Block, Function, InstFlags, Properties};

/// A whole file. The functions must agree on their IR module, if any, and on what each symbol is.
pub fn print<'a>(functions: impl IntoIterator<Item = &'a Function>) -> String {
    let named = functions.into_iter().map(|function| (function.name.as_str(), function));
    let named: Vec<_> = named.collect();
    let syntax = named.first().map(|(_, first)| first.context.syntax);
    print_named(&named, syntax.unwrap_or_default())
}

/// As [`print`], under other names and in a chosen syntax. A function that has an IR module must keep its own.
pub fn print_named(functions: &[(&str, &Function)], syntax: Syntax) -> String {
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
        print_document(&mut out, name, function, syntax);
    }
    out
}

/// Prints a file piece by piece, holding one function at a time. They have no IR module, and none
/// calls another. The module comes first and depends on them all, so `functions` is called twice.
pub fn print_stream<I: Iterator<Item = Function>>(
    functions: impl Fn() -> I,
    mut write: impl FnMut(&str),
) {
    let (mut out, mut symbols) = (String::from("--- |\n"), Symbols::default());
    for (index, function) in functions().enumerate() {
        if index == 0 {
            print_triple(&mut out, &function);
        }
        symbols.note(&function);
        symbols.print_stub(&mut out, &function.name, &function);
        write(&std::mem::take(&mut out));
    }
    symbols.print_declarations(&mut out);
    out.push_str(symbols.metadata());
    out.push_str("...\n");
    for function in functions() {
        print_document(&mut out, &function.name, &function, function.context.syntax);
        write(&out);
        out.clear();
    }
}

fn print_document(out: &mut String, name: &str, function: &Function, syntax: Syntax) {
    out.push_str("---\nname: ");
    print_scalar(out, name);
    out.push('\n');
    print_header(out, function);
    if syntax.contains(Syntax::ASSIGNMENTS) {
        print_assignments(out, function);
    }
    out.push_str("body: |\n");
    write_body(out, function, "  ", syntax);
    out.push_str("...\n");
}

/// The blocks of `function` alone.
pub fn print_body(function: &Function) -> String {
    let mut out = String::new();
    write_body(&mut out, function, "", function.context.syntax);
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
    let printed: BTreeSet<_> =
        functions.iter().map(|(name, _)| names::global(name.as_bytes())).collect();
    let is_left_out = |head: &&str| {
        let rest = &head[head.find('@').unwrap_or(head.len())..];
        name_length(rest).is_some_and(|length| !printed.contains(&*canonical(&rest[..length])))
    };
    // LLVM's own tests leave the triple to the command line.
    if !ir.lines().any(|line| line.starts_with("target triple")) {
        print_triple(out, functions[0].1);
    }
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
    print_triple(out, functions[0].1);
    let (mut symbols, mut stubs) = (Symbols::default(), String::new());
    for (_, function) in functions {
        symbols.note(function);
    }
    for (name, function) in functions {
        symbols.print_stub(&mut stubs, name, function);
    }
    symbols.print_declarations(out);
    out.extend([&stubs, symbols.metadata()]);
}

fn is_plain(name: &str) -> bool {
    name.bytes().all(is_name_byte)
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

fn print_triple(out: &mut String, function: &Function) {
    out.extend(["  target triple = \"", function.context.triple(), "\"\n"]);
}

pub(super) fn print_scalar(out: &mut String, text: &str) {
    if is_plain(text) {
        out.push_str(text);
    } else if !text.contains(char::is_control) {
        out.extend(["'", &text.replace('\'', "''"), "'"]);
    } else {
        out.push('"');
        for c in text.chars() {
            if c.is_control() || matches!(c, '"' | '\\') {
                let _ = write!(out, "\\x{:02X}", u32::from(c));
            } else {
                out.push(c);
            }
        }
        out.push('"');
    }
}

fn print_assignments(out: &mut String, function: &Function) {
    let registers = function.registers();
    print_list(out, "registers:", &function.assignments, |out, assignment| {
        let class = function.vreg(assignment.reg).class;
        let class = class.map_or("_", |class| registers.classes[class].name);
        let _ = write!(out, "id: {}, class: {class}", assignment.reg.index());
        if let Some(parent) = assignment.split_from {
            let _ = write!(out, ", split-from: '{parent}'");
        }
        if let Some(phys) = assignment.phys {
            let _ = write!(out, ", assigned-phys: '${}'", registers.regs[phys].name);
        }
    });
}

fn print_header(out: &mut String, function: &Function) {
    for (_, key) in Properties::KEYS.iter().filter(|(flag, _)| function.properties.contains(*flag))
    {
        out.extend([key, ": true\n"]);
    }
    frame_info::print_with_other_entries(out, function);
    hook!(function.target(), TextHooks::print_entries(out, function));

    print_list(out, "liveins:", &function.live_ins, |out, &(phys, copy)| {
        out.extend(["reg: '$", &function.registers().regs[phys].name, "'"]);
        if let Some(copy) = copy.filter(|&copy| function.defs(copy).next().is_some()) {
            let _ = write!(out, ", virtual-reg: '{copy}'");
        }
    });
    let frame = &function.frame;
    stack::print(out, function);
    print_list(out, "constants:", &frame.pool, |out, (entry, (value, align))| {
        let _ = write!(out, "id: {}, alignment: {align}, value: ", entry.index());
        print_scalar(out, value);
    });
    if !frame.jump_tables.is_empty() {
        let kind = frame.jump_table_kind;
        let key = format!("jumpTable:\n  kind: {kind}\n  entries:");
        print_list(out, &key, &frame.jump_tables, |out, (table, blocks)| {
            let blocks: Vec<_> = blocks.iter().map(|block| format!("'%{block}'")).collect();
            let _ = write!(out, "id: {}, blocks: [ {} ]", table.index(), blocks.join(", "));
        });
    }
}

/// Prints `key` and a list of one-line maps, or nothing if there are no items.
pub(super) fn print_list<T>(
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

fn write_body(out: &mut String, function: &Function, indent: &str, syntax: Syntax) {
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
            write_inst(out, function, inst, syntax);
            let is_bundled = |inst| function.flags(inst).contains(InstFlags::BUNDLED);
            let is_inside = is_bundled(inst) && function.prev_inst(inst).is_some();
            let goes_on = function.next_inst(inst).is_some_and(is_bundled);
            if goes_on && !is_inside {
                out.push_str(" {");
            }
            hook!(function.target(), TextHooks::print_comment(out, function, inst));
            out.push('\n');
            if is_inside && !goes_on {
                out.extend([indent, "  }\n"]);
            }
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
