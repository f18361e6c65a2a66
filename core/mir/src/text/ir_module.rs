//! The embedded IR module. Machine code needs little from it: the triple, the size of each
//! variable, the value of each constant, the attributes of each function, and `!range` metadata.
//! The rest stays text.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, name_length};
use super::ir_layout::{DataLayout, TypeReader};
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
        Self::of_entities(lines.numbered())
    }

    /// Takes the top-level entities, each with its line. Any other text is passed over.
    pub fn of_entities(entities: impl Iterator<Item = (usize, &'a str)>) -> Self {
        let mut module = Self::default();
        let split_name = |text: &'a str| Some(text.split_at(name_length(text)?));
        for (number, entity) in entities {
            let entity = entity.trim();
            let (keyword, rest) = entity.split_once(char::is_whitespace).unwrap_or((entity, ""));
            let rest = rest.trim_start();
            match keyword {
                "declare" | "define" => {
                    module.functions.extend(rest.find('@').and_then(|at| split_name(&rest[at..])));
                }
                "target" if rest.starts_with("triple") => {
                    module.triple = rest.split('"').nth(1).map(|triple| (number, triple));
                }
                "target" => module.data_layout = rest.split('"').nth(1),
                "attributes" => module.numbered.extend(split_name(rest)),
                _ if entity.starts_with('@') => module.variables.extend(split_name(entity)),
                _ if entity.starts_with('!') => module.numbered.extend(split_name(entity)),
                _ if entity.starts_with('%') => {
                    let Some((name, rest)) = split_name(entity) else { continue };
                    let mut text = Cursor::new(rest, number);
                    if text.eat("=") && text.eat_word("type") {
                        module.types.push((name, text.rest()));
                    }
                }
                _ => {}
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
        self.declare_symbols_in(&Arc::new(self.layout(context)), context);
    }

    pub(super) fn declare_symbols_in(&self, layout: &Arc<DataLayout>, context: &mut Context) {
        for &(name, rest) in &self.functions {
            let (callee, rights) = self.callee(rest);
            let symbol = context.declare(&canonical(name), SymbolKind::Function(callee));
            context.limit_rights(symbol, rights);
        }
        let mut types = TypeReader::new(layout);
        for &(name, rest) in &self.variables {
            let (kind, initializer) = variable(rest, &mut types);
            let symbol = context.declare(&canonical(name), kind);
            if let Some(text) = initializer {
                context.set_initializer(symbol, Initializer::new(text, layout.clone()));
            }
        }
    }

    pub(super) fn layout(&self, context: &Context) -> DataLayout {
        // Older releases align `i128` as `i64` on some targets.
        let aligns_i128 = self.data_layout.is_none_or(|layout| layout.contains("i128:128"));
        DataLayout::new(context, if aligns_i128 { 16 } else { 8 }, &self.types)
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
