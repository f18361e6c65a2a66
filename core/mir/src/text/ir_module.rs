//! The embedded IR module. Machine code needs little from it: the triple, the size of each
//! variable, the attributes of each function, and `!range` metadata. The rest stays text.

use rustc_hash::FxHashMap;

use super::{cursor::name_length, documents::Lines, names::canonical};
use crate::{Callee, CalleeMemory, Context, SymbolKind, Target};

#[derive(Default)]
pub(crate) struct IrModule<'a> {
    /// With its line.
    pub triple: Option<(usize, &'a str)>,
    has_big_endian_layout: bool,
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
            } else if line.starts_with("target datalayout") {
                module.has_big_endian_layout |= line.contains("\"E");
            } else if line.starts_with('!') {
                module.numbered.extend(split_name(line));
            } else if let Some(group) = line.strip_prefix("attributes ") {
                module.numbered.extend(split_name(group));
            }
        }
        module
    }

    pub fn is_big_endian(&self, target: Target) -> bool {
        let Some(own) = target.big_endian_triple() else { return false };
        let is_same = |(_, triple): (_, &str)| triple.split('-').next() == own.split('-').next();
        self.has_big_endian_layout || self.triple.is_some_and(is_same)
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
            match c {
                '(' => depth += 1,
                ')' => depth -= 1,
                _ => {}
            }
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
