//! The top-level entities of a module, and which of them a function needs.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::tokens::{canonical, first_token, has_token, parts, rewrite, tokens};

/// In the order of printing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The triple, the data layout, the name of the source, or assembly.
    Directive,
    Type,
    Comdat,
    Variable,
    Definition,
    Declaration,
    Attributes,
    Metadata,
}

pub const MODULE_FLAGS: &str = "!llvm.module.flags";
pub const COMPILE_UNITS: &str = "!llvm.dbg.cu";

#[derive(Clone, Debug)]
pub struct Entity {
    pub kind: Kind,
    /// Canonical, with its sigil. A directive has an empty one.
    pub name: String,
    pub text: String,
}

impl Entity {
    /// `None` for a summary or an order of uses, neither of which survives an edit.
    pub fn new(text: String) -> Option<Self> {
        let first = first_token(&text);
        let (kind, sigil) = match first {
            "target" | "source_filename" | "module" => {
                return Some(Self { kind: Kind::Directive, name: String::new(), text });
            }
            "define" => (Kind::Definition, '@'),
            "declare" => (Kind::Declaration, '@'),
            "attributes" => (Kind::Attributes, '#'),
            _ => match first.chars().next()? {
                '%' => (Kind::Type, '%'),
                '$' => (Kind::Comdat, '$'),
                '@' => (Kind::Variable, '@'),
                '!' => (Kind::Metadata, '!'),
                _ => return None,
            },
        };
        let name = tokens(&text).find(|token| token.text.starts_with(sigil))?;
        Some(Self { kind, name: canonical(name.text).into_owned(), text })
    }

    fn is_root(&self) -> bool {
        matches!(self.kind, Kind::Directive | Kind::Definition) || self.name == MODULE_FLAGS
    }
}

/// The entities of a module, from which any number of smaller modules can be taken.
pub struct Outline {
    entities: Vec<Entity>,
    by_name: FxHashMap<String, usize>,
    roots: Vec<usize>,
}

impl Outline {
    pub fn new(entities: Vec<Entity>) -> Self {
        let (mut by_name, mut roots) = (FxHashMap::default(), Vec::new());
        for (index, entity) in entities.iter().enumerate() {
            if entity.is_root() {
                roots.push(index);
            } else {
                by_name.insert(entity.name.clone(), index);
            }
        }
        Self { entities, by_name, roots }
    }

    /// The indexes of the roots, and of all that they and `definitions` lead to, in order.
    fn reached(&self, definitions: &[Entity]) -> Vec<usize> {
        let replaced: FxHashSet<_> =
            definitions.iter().filter_map(|own| self.by_name.get(&own.name)).collect();
        let mut reached: FxHashSet<_> = self.roots.iter().copied().collect();
        let mut pending: Vec<_> =
            self.roots.iter().map(|&index| &self.entities[index]).chain(definitions).collect();
        while let Some(Entity { name, text, .. }) = pending.pop() {
            for token in tokens(text) {
                let named = match token.text {
                    // Without brackets, this means the comdat that has the symbol's own name.
                    "comdat" => name.replacen('@', "$", 1).into(),
                    // LLVM discards all debug information if a unit is not on this list.
                    "!DICompileUnit" => COMPILE_UNITS.into(),
                    other if other.starts_with(['@', '%', '$', '#', '!']) => canonical(other),
                    _ => continue,
                };
                if let Some(index) = self.by_name.get(named.as_ref())
                    && !replaced.contains(index)
                    && reached.insert(*index)
                {
                    pending.push(&self.entities[*index]);
                }
            }
        }
        let mut reached: Vec<_> = reached.into_iter().collect();
        reached.sort_unstable();
        reached
    }

    /// `definitions`, which replace any entities of their names, and all that they need.
    pub fn needed_by(&self, definitions: Vec<Entity>) -> Vec<Entity> {
        let others =
            self.reached(&definitions).into_iter().map(|index| self.entities[index].clone());
        others.chain(definitions).collect()
    }
}

/// Drops every entity that the definitions do not lead to, and sorts the rest by kind.
pub fn keep_needed(entities: &mut Vec<Entity>) {
    *entities = Outline::new(std::mem::take(entities)).needed_by(Vec::new());
    entities.sort_by_key(|entity| entity.kind);
}

pub fn is_numbered(name: &str) -> bool {
    name.len() > 1 && name.bytes().skip(1).all(|byte| byte.is_ascii_digit())
}

/// Assumes that the entities are sorted by kind. Numbered ones get their numbers anew, since older
/// releases allow no gaps between those of globals.
pub fn print(entities: &[Entity]) -> String {
    let (mut numbers, mut counts) = (FxHashMap::default(), FxHashMap::default());
    for entity in entities.iter().filter(|entity| is_numbered(&entity.name)) {
        // The number of a type can't be told from that of a value.
        if entity.kind != Kind::Type {
            let sigil = &entity.name[..1];
            let count = counts.entry(sigil).or_insert(0);
            numbers.insert(entity.name.as_str(), format!("{sigil}{count}"));
            *count += 1;
        }
    }
    let mut out = String::new();
    for (index, entity) in entities.iter().enumerate() {
        if index != 0 && entities[index - 1].kind != entity.kind {
            out.push('\n');
        }
        out.push_str(&rewrite(&entity.text, |token| numbers.get(token)));
        out.push('\n');
    }
    out
}

/// Where the items of an attribute group are, each with the space before it.
pub fn group_items(text: &str) -> Vec<Range<usize>> {
    let Some(list) = parts(text).pop() else { return Vec::new() };
    let (mut items, mut end) = (Vec::<Range<usize>>::new(), list.start + 1);
    let mut awaits_value = false;
    for part in list.inside().parts() {
        match items.last_mut() {
            Some(item) if awaits_value || part.text.starts_with(['=', '(']) => {
                item.end = part.end()
            }
            _ => items.push(end..part.end()),
        }
        (awaits_value, end) = (part.text == "=", part.end());
    }
    items
}

/// Whether a `Variable` is another name for something.
pub fn is_alias(text: &str) -> bool {
    has_token(text, "alias") || has_token(text, "ifunc")
}
