//! Cuts one function out of a module, with all that it needs.

use std::ops::Range;

use mirdiff_mir::text::ir::unescape;

use super::entities::{self, Entity, Kind, Outline};
use super::header::{Header, declared_linkage};
use super::operands::find_type;
use super::tokens::{
    canonical, drop_block_addresses, drop_fields, first_token, is_listed, joined, parts,
};

/// A module, cut into its entities.
pub struct Source<'a> {
    original: &'a str,
    blanked: String,
    entities: Vec<mirdiff_ir::Entity>,
}

impl<'a> Source<'a> {
    pub fn read(original: &'a str) -> Option<Self> {
        let blanked = mirdiff_ir::blanked(original).ok()?;
        let entities = mirdiff_ir::entities(&blanked).ok()?;
        Some(Self { original, blanked, entities })
    }

    /// The definition of the function that MIR calls `name`.
    fn find(&self, name: &str) -> Option<&mirdiff_ir::Entity> {
        let found = self.entities.iter().find(|entity| {
            let Some(body) = entity.body else { return false };
            let head = parts(&self.blanked[entity.range.start..body]);
            let own = head.iter().find_map(|part| part.text.strip_prefix('@')).unwrap_or_default();
            String::from_utf8_lossy(&unescape(own.trim_matches('"'))) == name
        });
        if found.is_none() && name == "__original_main" { self.find("main") } else { found }
    }

    /// The text of a function, from `define` to the closing brace.
    pub fn definition(&self, name: &str) -> Option<String> {
        Some(self.without_comments(self.find(name)?.range.clone()))
    }

    /// Debug records stay, though they were blanked, because they too can upset a back end.
    fn without_comments(&self, range: Range<usize>) -> String {
        let originals = self.original.get(range.clone()).unwrap_or_default().split('\n');
        let mut lines = Vec::new();
        for (blanked, original) in self.blanked[range].split('\n').zip(originals) {
            let is_record = blanked.trim().is_empty() && original.trim().starts_with("#dbg_");
            lines.push(if is_record { original } else { blanked }.trim_end());
        }
        lines.join("\n")
    }

    /// Exactly one of the entities is a definition.
    pub fn isolate(&self, name: &str) -> Option<Vec<Entity>> {
        self.with_only(&Outline::new(self.declarations()), &[self.find(name)?])
    }

    /// Modules that each define a run of the functions, in order, and at most `most` of them.
    pub fn split(&self, most: usize) -> Option<Vec<String>> {
        let definitions: Vec<_> =
            self.entities.iter().filter(|entity| entity.body.is_some()).collect();
        let outline = Outline::new(self.declarations());
        let parts = definitions
            .chunks(most.max(1))
            .map(|part| Some(entities::print(&self.with_only(&outline, part)?)));
        parts.collect()
    }

    /// Every entity, with each function merely declared.
    fn declarations(&self) -> Vec<Entity> {
        let mut entities = Vec::new();
        for entity in &self.entities {
            let head = entity.range.start..entity.body.unwrap_or(entity.range.end);
            let text = self.blanked[head].trim_end();
            let text = match first_token(text).chars().next() {
                _ if entity.body.is_some() => Header::read(text).map(|own| own.declaration()),
                Some('@') => alias_as_declaration(text),
                Some('!') => unit_without_lists(text),
                _ => None,
            }
            .unwrap_or_else(|| text.to_owned());
            entities.extend(Entity::new(text).filter(|own| own.kind != Kind::Definition));
        }
        entities
    }

    fn with_only(&self, outline: &Outline, wanted: &[&mirdiff_ir::Entity]) -> Option<Vec<Entity>> {
        let definitions =
            wanted.iter().map(|own| Entity::new(self.without_comments(own.range.clone())));
        let definitions: Vec<_> = definitions.collect::<Option<_>>()?;
        let names: Vec<_> = definitions.iter().map(|own| own.name.clone()).collect();
        let mut entities = outline.needed_by(definitions);
        for entity in &mut entities {
            drop_block_addresses(&mut entity.text, |address| {
                !names.iter().any(|name| *name == canonical(address.function.text))
            });
        }
        entities::keep_needed(&mut entities);
        Some(entities)
    }
}

/// An alias must name a definition, so that of a function becomes a declaration itself.
fn alias_as_declaration(text: &str) -> Option<String> {
    if !entities::is_alias(text) {
        return None;
    }
    let parts = parts(text);
    let ty = find_type(&parts)?;
    let (parameters, result) = parts[ty.clone()].split_last()?;
    if !parameters.text.starts_with('(') || result.last()?.text == "addrspace" {
        return None;
    }
    let mut words = declared_linkage(joined(text, parts.get(2..ty.start)?));
    words.retain(|word| is_listed("dso_local hidden protected", word));
    words.push(joined(text, result));
    Some(format!("declare {} {}{}", words.join(" "), parts[0].text, parameters.text))
}

/// These lists of a compile unit lead to most of a module's metadata, and no function needs them.
fn unit_without_lists(text: &str) -> Option<String> {
    const LISTS: &str = "enums retainedTypes globals imports macros";
    if !text.contains("!DICompileUnit(") {
        return None;
    }
    Some(drop_fields(text, parts(text).pop()?, |field| is_listed(LISTS, field)))
}
