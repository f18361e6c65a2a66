//! The embedded IR module. Machine code needs little from it: the triple, the size of each
//! variable, the value of each constant, the attributes of each function, and `!range` metadata.
//! The rest stays text.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, name_length};
use super::ir_types::{DataLayout, TypeReader};
use super::ranges::Ranges;
use super::{Initializer, documents::Lines, names::canonical};
use crate::{Callee, Context, Rights, SymbolKind, Target};

#[derive(Default)]
pub(crate) struct IrModule<'a> {
    /// With its line.
    pub triple: Option<(usize, &'a str)>,
    data_layout: Option<&'a str>,
    /// Each name, with the text after it.
    variables: Vec<(&'a str, &'a str)>,
    functions: Vec<(&'a str, &'a str)>,
    types: Vec<(&'a str, &'a str)>,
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
                module.data_layout = line.split('"').nth(1);
            } else if line.starts_with('%') && line.contains("= type ") {
                module.types.extend(split_name(line));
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
        self.data_layout.is_some_and(|layout| layout.starts_with('E'))
            || self.triple.is_some_and(is_same)
    }

    pub fn declare_symbols(&self, context: &mut Context) {
        for &(name, rest) in &self.functions {
            let (callee, rights) = self.callee(rest);
            let symbol = context.declare(&canonical(name), SymbolKind::Function(callee));
            context.limit_rights(symbol, rights);
        }
        let layout = Arc::new(self.layout(context));
        let mut types = TypeReader::new(&layout);
        for &(name, rest) in &self.variables {
            let (kind, initializer) = variable(rest, &mut types);
            let symbol = context.declare(&canonical(name), kind);
            if let Some(text) = initializer {
                context.set_initializer(symbol, Initializer::new(text, layout.clone()));
            }
        }
    }

    fn layout(&self, context: &Context) -> DataLayout {
        let bodies = self.types.iter().filter_map(|&(name, rest)| {
            Some((name.to_owned(), rest.split_once("= type ")?.1.to_owned()))
        });
        // Older releases align `i128` as `i64` on some targets.
        let aligns_i128 = self.data_layout.is_none_or(|layout| layout.contains("i128:128"));
        DataLayout {
            big_endian: context.big_endian,
            pointer_bits: context.target.pointer_bits(),
            max_int_align: if aligns_i128 { 16 } else { 8 },
            named_types: bodies.collect(),
        }
    }

    pub(super) fn ranges(&self, node: &str) -> Option<Ranges> {
        Ranges::parse(self.numbered.get(node)?)
    }

    /// Reads what follows a function's name: what it promises, and the rights that leaves it.
    fn callee(&self, parameters: &str) -> (Callee, Rights) {
        let mut depth = 0;
        let close = parameters.find(|c| {
            match c {
                '(' => depth += 1,
                ')' => depth -= 1,
                _ => {}
            }
            depth == 0
        });
        let (parameters, own) = close.map_or(("", ""), |close| parameters.split_at(close));
        let own = own.split(['{', ';']).next().unwrap_or("");
        let groups = own.split_whitespace().filter(|word| word.starts_with('#'));
        let groups = groups.filter_map(|group| self.numbered.get(group).copied());
        let attributes = groups.chain([own]).collect::<Vec<_>>().join(" ");
        super::callees::parse(parameters, &attributes)
    }
}

/// Reads what follows a variable's name. For a constant whose value is certain, also gives the
/// text from its type on.
fn variable<'a>(definition: &'a str, types: &mut TypeReader<'_>) -> (SymbolKind, Option<&'a str>) {
    let mut text = Cursor::new(definition, 0);
    text.eat("=");
    let (mut address_space, mut is_replaceable, mut is_set_by_loader) = (0, false, false);
    let constant = loop {
        let word = text.word();
        let mut argument = "";
        if text.eat("(") {
            argument = text.until(&[]);
            text.eat(")");
        }
        match word {
            "constant" => break true,
            "global" => break false,
            "" | "alias" | "ifunc" => {
                return (
                    SymbolKind::Variable { bytes: None, constant: false, address_space },
                    None,
                );
            }
            "addrspace" => address_space = argument.parse().unwrap_or(0),
            "external" | "extern_weak" | "weak" | "linkonce" | "common" | "appending" => {
                is_replaceable = true;
            }
            "externally_initialized" => is_set_by_loader = true,
            _ => {}
        }
    };
    let initializer = (constant && !is_replaceable && !is_set_by_loader).then_some(text.rest());
    // Another module's structure may be longer than ours, as with a flexible array member.
    let ty = types.read(&mut text).filter(|ty| !is_replaceable || ty.is_numbers());
    let bytes = ty.map(|ty| ty.bytes).filter(|&bytes| bytes != 0);
    (SymbolKind::Variable { bytes, constant, address_space }, initializer)
}
