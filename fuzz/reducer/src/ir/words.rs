//! Edits that drop what the syntax can do without: metadata, attributes and flags.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::entities::{Kind, group_items};
use super::function::Function;
use super::instruction::Inst;
use super::sites::Sites;
use super::tokens::{Span, is_listed, parts, splice};

/// A caller and its callee must agree on these, so each is only ever dropped everywhere at once.
const CONVENTIONS: &str = "fastcc coldcc zeroext signext inreg byval sret nest";

const OPTIONAL: &str = "nuw nsw nusw exact disjoint nneg samesign inbounds inrange volatile tail \
    notail musttail fast nnan ninf nsz arcp contract afn reassoc align noundef nonnull noalias \
    nocapture captures readonly readnone writeonly writable returned immarg nofree range nofpclass \
    dereferenceable dereferenceable_or_null initializes dead_on_unwind dead_on_return allocalign \
    allocptr nounwind dso_local internal private hidden protected linkonce_odr weak_odr weak \
    unnamed_addr local_unnamed_addr comdat section";

/// These attachments hold debug information.
const DEBUG: &str = "!dbg !DIAssignID !heapallocsite !llvm.loop";

/// Where `line` has the words that `is_wanted` picks, each with its arguments and the space before.
fn find_words(line: &str, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    collect_words(Span { text: line, start: 0 }, is_wanted, 0, &mut found);
    found
}

fn collect_words(
    span: Span<'_>,
    is_wanted: &dyn Fn(&str) -> bool,
    depth: usize,
    found: &mut Vec<Range<usize>>,
) {
    // Enough for a constant expression in an argument.
    const DEEPEST: usize = 3;
    let (parts, mut index) = (span.parts(), 0);
    while let Some(&part) = parts.get(index) {
        if is_wanted(part.text) {
            let last = index + argument_count(part, &parts[index + 1..]);
            // An option in a list takes its comma along.
            let before = match &parts[..index] {
                [before @ .., comma] if comma.text == "," => before,
                before => before,
            };
            found.push(before.last().map_or(parts[0].start, |own| own.end())..parts[last].end());
            index = last;
        } else if part.text.starts_with('(') && depth < DEEPEST {
            collect_words(part.inside(), is_wanted, depth + 1, found);
        }
        index += 1;
    }
}

/// How many of the parts after a word belong to it.
fn argument_count(word: Span<'_>, after: &[Span<'_>]) -> usize {
    let Some(next) = after.first() else { return 0 };
    match word.text {
        "personality" => after.iter().take_while(|part| !part.text.starts_with('!')).count(),
        "align" | "section" => 1,
        // A node may be written in place, as `!{}` or `!DILocation()`.
        _ if word.text.starts_with('!') => match after.get(1) {
            Some(group) if group.start == next.end() && group.text != "," => 2,
            _ => 1,
        },
        _ if next.text.starts_with('(') && next.start == word.end() => 1,
        _ => 0,
    }
}

fn cut(line: &mut String, ranges: Vec<Range<usize>>) {
    if !ranges.is_empty() {
        *line = splice(line, ranges.into_iter().map(|range| (range, ""))).trim().to_owned();
    }
}

/// Drops each of the words in `list`.
pub fn drop_words(line: &mut String, list: &str) {
    cut(line, find_words(line, &|word| is_listed(list, word)));
}

/// All the text in which attributes and attachments can stand, apart from attribute groups.
fn texts(function: &mut Function) -> Vec<&mut String> {
    let header = &mut function.header;
    let mut texts = vec![&mut header.prefix, &mut header.suffix];
    texts.extend(header.parameters.iter_mut().map(|parameter| &mut parameter.attributes));
    for inst in function.blocks.iter_mut().flat_map(|block| block.lines_mut()) {
        if !inst.is_debug() {
            texts.extend([&mut inst.text, &mut inst.metadata]);
        }
    }
    for entity in &mut function.surroundings {
        if matches!(entity.kind, Kind::Variable | Kind::Declaration) {
            texts.push(&mut entity.text);
        }
    }
    texts
}

/// Debug information is valid only as a whole.
pub fn strip_debug_information(function: &mut Function, sites: &mut Sites) {
    if sites.take() {
        for block in &mut function.blocks {
            block.insts.retain(|inst| !inst.is_debug());
        }
        for text in texts(function).into_iter().filter(|text| text.contains('!')) {
            drop_words(text, DEBUG);
        }
    }
}

/// What counts as one place for an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// A word, wherever it stands.
    Everywhere,
    Once,
}

/// Drops flags, attributes, and attachments other than `!dbg`.
pub fn drop_optional_words(function: &mut Function, reach: Reach, sites: &mut Sites) {
    let has_pads = function.lines().any(Inst::is_pad);
    let asks_for_thread = function.lines().any(|inst| inst.text.contains("@llvm.threadlocal."));
    let is_wanted = |word: &str| match word.split_at_checked(1) {
        _ if word == "personality" => !has_pads,
        _ if word == "thread_local" => !asks_for_thread,
        Some(("#", _)) => true,
        Some(("!", kind)) => kind.starts_with(char::is_lowercase) && kind != "dbg",
        _ => {
            is_listed(OPTIONAL, word)
                || (reach == Reach::Everywhere && is_listed(CONVENTIONS, word))
        }
    };
    let mut decided = FxHashMap::<String, bool>::default();
    for text in texts(function) {
        let mut ranges = find_words(text, &is_wanted);
        ranges.retain(|range| {
            if reach == Reach::Once {
                return sites.take();
            }
            let parts = parts(&text[range.clone()]);
            let word = parts.iter().find(|part| part.text != ",").map_or("", |part| part.text);
            *decided.entry(word.to_owned()).or_insert_with(|| sites.take())
        });
        // An atomic access must state its alignment.
        if text.starts_with("load atomic") || text.starts_with("store atomic") {
            ranges.retain(|range| !text[range.clone()].contains("align"));
        }
        cut(text, ranges);
    }
}

/// Drops items of attribute groups, and the groups that this leaves empty.
pub fn drop_group_items(function: &mut Function, sites: &mut Sites) {
    let mut emptied = FxHashSet::default();
    for group in function.surroundings.iter_mut().filter(|own| own.kind == Kind::Attributes) {
        let mut items = group_items(&group.text);
        let count = items.len();
        items.retain(|_| sites.take());
        if items.len() == count {
            emptied.insert(group.name.clone());
        }
        cut(&mut group.text, items);
    }
    if !emptied.is_empty() {
        for text in texts(function) {
            cut(text, find_words(text, &|word| emptied.contains(word)));
        }
    }
}
