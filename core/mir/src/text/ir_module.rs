//! The embedded IR module. Machine code needs little from it: the triple, the size of each
//! variable, the attributes of each function, and `!range` metadata. The rest stays text.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::{cursor::name_length, documents::Lines, names::canonical, wasm};
use crate::targets::wasm::Signature;
use crate::{Callee, CalleeMemory, Context, Function, Inst, SymbolData, SymbolKind};

#[derive(Default)]
pub(super) struct IrModule<'a> {
    /// With its line.
    pub triple: Option<(usize, &'a str)>,
    pub is_big_endian: bool,
    /// Each name, with the text after it.
    variables: Vec<(&'a str, &'a str)>,
    functions: Vec<(&'a str, &'a str)>,
    /// Attribute groups (`#0`) and metadata nodes (`!0`), by those names.
    numbered: FxHashMap<&'a str, &'a str>,
}

impl<'a> IrModule<'a> {
    pub fn scan(lines: &Lines<'a>) -> Self {
        let mut module = Self::default();
        let split_name = |text: &'a str| Some(text.split_at(name_length(text)?));
        for (number, line) in lines.numbered() {
            let line = line.trim();
            if line.starts_with("declare ") || line.starts_with("define ") {
                module.functions.extend(line.find('@').and_then(|at| split_name(&line[at..])));
            } else if line.starts_with('@') {
                module.variables.extend(split_name(line));
            } else if line.starts_with("target triple") {
                module.triple = line.split('"').nth(1).map(|triple| (number, triple));
                module.is_big_endian |= line.contains("\"aarch64_be");
            } else if line.starts_with("target datalayout") {
                module.is_big_endian |= line.contains("\"E");
            } else if line.starts_with('!') {
                module.numbered.extend(split_name(line));
            } else if let Some(group) = line.strip_prefix("attributes ") {
                module.numbered.extend(split_name(group));
            }
        }
        module
    }

    pub fn declare_symbols(&self, context: &mut Context) {
        for &(name, rest) in &self.functions {
            context.declare(&canonical(name), SymbolKind::Function(self.callee(rest)));
        }
        for &(name, rest) in &self.variables {
            context.declare(&canonical(name), variable(rest));
        }
    }

    /// The bounds in a `!range` node. For several ranges, the first stands for all: that makes
    /// more values poison than should be, which can lose a finding but never invent one.
    pub fn range(&self, node: &str) -> Option<(i64, i64)> {
        let words = self.numbered.get(node)?.split([' ', ',', '}']);
        let mut numbers = words.filter_map(|word| word.parse().ok());
        numbers.next().zip(numbers.next())
    }

    /// Reads the attributes that follow a function's parameters.
    fn callee(&self, parameters: &str) -> Callee {
        let mut depth = 0;
        let close = parameters.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        });
        let own = close.and_then(|close| parameters.get(close..)).unwrap_or("");
        let own = own.split(['{', ';']).next().unwrap_or("");
        let groups = own.split_whitespace().filter(|word| word.starts_with('#'));
        let groups = groups.filter_map(|group| self.numbered.get(group).copied());
        let attributes = groups.chain([own]).collect::<Vec<_>>().join(" ");
        let has = |name: &str| attributes.split_whitespace().any(|word| word == name);

        let listed = attributes.split_once("memory(").and_then(|(_, rest)| rest.split_once(')'));
        let memory = match listed.map(|(effects, _)| effects) {
            Some("none") => CalleeMemory::None,
            Some("read") => CalleeMemory::Reads,
            Some("readwrite") => CalleeMemory::Any,
            Some(effects) if effects.contains("write") => CalleeMemory::WritesSome,
            Some(_) => CalleeMemory::ReadsSome,
            None => {
                let limited = attributes.split_whitespace().any(|word| word.ends_with("memonly"));
                match (has("readonly"), limited) {
                    _ if has("readnone") => CalleeMemory::None,
                    (true, false) => CalleeMemory::Reads,
                    (true, true) => CalleeMemory::ReadsSome,
                    (false, false) if !has("writeonly") => CalleeMemory::Any,
                    (false, _) => CalleeMemory::WritesSome,
                }
            }
        };
        Callee { memory, no_unwind: has("nounwind"), no_return: has("noreturn") }
    }
}

fn variable(definition: &str) -> SymbolKind {
    let mut words = definition.split([' ', ',']).filter(|word| !word.is_empty());
    let mut address_space = 0;
    let keyword = words.find(|word| {
        if let Some(number) = word.strip_prefix("addrspace(") {
            address_space = number.trim_end_matches(')').parse().unwrap_or(0);
        }
        matches!(*word, "global" | "constant")
    });
    SymbolKind::Variable {
        bytes: type_bytes(words),
        constant: keyword == Some("constant"),
        address_space,
    }
}

/// The size of a number type, or of nested arrays of one.
fn type_bytes<'a>(words: impl Iterator<Item = &'a str>) -> Option<u64> {
    let mut count = 1_u64;
    for word in words.filter(|&word| word != "x") {
        let element = match (word.strip_prefix('['), word.trim_end_matches(']')) {
            (Some(length), _) => {
                count = count.checked_mul(length.parse().ok()?)?;
                continue;
            }
            (_, "i8") => 1,
            (_, "i16") => 2,
            (_, "i32" | "float") => 4,
            (_, "i64" | "double") => 8,
            _ => return None,
        };
        return count.checked_mul(element).filter(|&bytes| bytes != 0);
    }
    None
}

/// Writes attributes in the spelling that every release from 13 on reads.
pub(super) fn print_attributes(out: &mut String, callee: Callee) {
    out.push_str(match callee.memory {
        CalleeMemory::None => " readnone",
        CalleeMemory::ReadsSome => " readonly argmemonly",
        CalleeMemory::Reads => " readonly",
        CalleeMemory::WritesSome => " argmemonly",
        CalleeMemory::Any => "",
    });
    out.push_str(if callee.no_unwind { " nounwind" } else { "" });
    out.push_str(if callee.no_return { " noreturn" } else { "" });
}

/// Declares a symbol that `user` names.
pub(super) fn print_declaration(
    out: &mut String,
    SymbolData { name, kind }: &SymbolData,
    function: &Function,
    user: Inst,
) {
    match *kind {
        SymbolKind::Function(callee) => {
            let signature = Signature::of_call(function, user).unwrap_or_default();
            out.extend(["  declare ", &wasm::ir_head(name, &signature)]);
            print_attributes(out, callee);
        }
        SymbolKind::Variable { bytes, constant, address_space } => {
            let _ = write!(out, "  {name} = external dso_local ");
            if address_space != 0 {
                let _ = write!(out, "addrspace({address_space}) ");
            }
            out.push_str(if constant { "constant " } else { "global " });
            // Outside memory a variable is a Wasm global, which must have a value type.
            let _ = match wasm::global_type(function, user) {
                Some(ty) => out.write_str(ty),
                None => write!(out, "[{} x i8]", bytes.unwrap_or(0)),
            };
        }
        SymbolKind::External => return,
    }
    out.push('\n');
}
