//! The pieces of text that generic code keeps, such as the names of stack objects.
//!
//! They live in the context, which all of a module's functions share and none may change. So they
//! are found beforehand, by a search that may find too many but never too few.

use mirdiff_mir::text::ir;
use mirdiff_mir::{Context, SymbolKind, Text};
use rustc_hash::FxHashMap;

/// The kinds of metadata that let a back end take two accesses for disjoint.
const ALIAS_METADATA: [&str; 2] = ["!tbaa", "!noalias"];

pub(crate) struct Texts {
    by_content: FxHashMap<String, Text>,
    /// The operand of each `EH_LABEL`.
    pub label: Text,
}

impl Texts {
    pub fn new(module: &str, context: &mut Context) -> Self {
        let label = context.add_text("<mcsymbol >");
        let mut by_content = FxHashMap::default();
        let mut add = |content: String| {
            by_content.entry(content).or_insert_with_key(|content| context.add_text(content));
        };
        for kind in ALIAS_METADATA {
            for (at, _) in module.match_indices(kind) {
                if let Some((node, _)) = name_ahead(&module[at + kind.len()..], '!') {
                    add(alias_metadata(kind, node));
                }
            }
        }
        for (at, _) in module.match_indices("alloca") {
            if let Some(name) = name_before(&module[..at]) {
                add(name.to_owned());
            }
        }
        for (at, keyword) in module.match_indices("blockaddress") {
            if let Some(block) = addressed_block(&module[at + keyword.len()..]) {
                add(block_address(block));
            }
        }
        for (at, keyword) in module.match_indices(" asm ") {
            if let Some(text) = asm_text(&module[at + keyword.len()..]) {
                context.declare(&asm_symbol(text), SymbolKind::External);
            }
        }
        Self { by_content, label }
    }

    /// `None` for a kind of metadata that says nothing of aliasing.
    pub fn alias_metadata(&self, kind: &str, node: &str) -> Option<Text> {
        if !ALIAS_METADATA.contains(&kind) {
            return None;
        }
        self.by_content.get(&alias_metadata(kind, node)).copied()
    }

    pub fn alloca_name(&self, name: &[u8]) -> Option<Text> {
        self.by_content.get(str::from_utf8(name).ok()?).copied()
    }

    /// `block` has its `%`. `None` if nothing takes the address of a block with that name.
    pub fn block_address(&self, block: &str) -> Option<Text> {
        self.by_content.get(&block_address(block)).copied()
    }
}

/// The name of the symbol that stands for the text of inline asm, as `llc` spells it.
pub(crate) fn asm_symbol(text: &str) -> String {
    let is_bare = text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte != b'$' && ir::is_name_byte(byte));
    if is_bare { format!("&{text}") } else { format!("&\"{text}\"") }
}

/// The string after the few options that `text` may start with.
fn asm_text(text: &str) -> Option<&str> {
    const LONGEST_OPTIONS: usize = 64;
    let open = text.bytes().take(LONGEST_OPTIONS).position(|byte| byte == b'"')?;
    Some(text[open + 1..].split_once('"')?.0)
}

fn alias_metadata(kind: &str, node: &str) -> String {
    format!(", {kind} {node}")
}

fn block_address(block: &str) -> String {
    format!("%ir-block.{}", &block[1..])
}

/// The name that `text` starts with, and what follows it.
fn name_ahead(text: &str, sigil: char) -> Option<(&str, &str)> {
    let text = text.trim_ascii_start();
    if text.starts_with(sigil) { Some(text.split_at(ir::name_length(text)?)) } else { None }
}

/// The `x` of a text that ends in `%x =` or `%"x" =`.
fn name_before(text: &str) -> Option<&str> {
    let text = text.trim_ascii_end().strip_suffix('=')?.trim_ascii_end();
    if let Some(quoted) = text.strip_suffix('"') {
        return Some(quoted.rsplit_once('"')?.1);
    }
    let length = text.bytes().rev().take_while(|&byte| ir::is_name_byte(byte)).count();
    Some(&text[text.len() - length..])
}

/// The `%b` of a text that starts with `(@f, %b`.
fn addressed_block(text: &str) -> Option<&str> {
    let (_, rest) = name_ahead(text.trim_ascii_start().strip_prefix('(')?, '@')?;
    Some(name_ahead(rest.trim_ascii_start().strip_prefix(',')?, '%')?.0)
}
