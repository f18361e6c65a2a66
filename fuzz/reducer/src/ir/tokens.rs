//! Cuts a line of IR into pieces that know where they stand, so that an edit leaves the rest of the
//! line as it was. Assumes that there are no comments.

use std::borrow::Cow;
use std::ops::Range;

use mirdiff_mir::text::ir::{canonical_name, is_name_byte, name_length};

/// A token, or several in a row.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Span<'a> {
    pub fn of(line: &'a str, range: Range<usize>) -> Self {
        Self { start: range.start, text: &line[range] }
    }

    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end()
    }

    /// What stands between the brackets of a group. In malformed text, it may be no group.
    pub fn inside(self) -> Self {
        match self.text.get(1..self.text.len().saturating_sub(1)) {
            Some(text) => Self { text, start: self.start + 1 },
            None => Self { text: "", start: self.end() },
        }
    }

    /// The tokens of this span, with each pair of brackets and its contents as one.
    pub fn parts(self) -> Vec<Self> {
        let (mut parts, mut depth, mut start) = (Vec::new(), 0_usize, 0);
        for token in tokens(self.text) {
            if depth == 0 {
                start = token.start;
            }
            depth = depth_after(token.text, depth);
            if depth == 0 {
                parts
                    .push(Self { text: &self.text[start..token.end()], start: self.start + start });
            }
        }
        parts
    }
}

/// How many brackets are open after `token`, if `depth` are before it.
pub fn depth_after(token: &str, depth: usize) -> usize {
    match token {
        "(" | "[" | "{" | "<" => depth + 1,
        ")" | "]" | "}" | ">" => depth.saturating_sub(1),
        _ => depth,
    }
}

/// Words, numbers, strings, names with their sigils, and single marks.
pub fn tokens(line: &str) -> impl Iterator<Item = Span<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = line[at..].trim_ascii_start();
        let first = rest.chars().next()?;
        let length = match first {
            '%' | '@' | '!' | '#' | '$' => name_length(rest).unwrap_or(1),
            '"' => rest[1..].find('"').map_or(rest.len(), |inside| inside + 2),
            _ => {
                let word = rest.bytes().take_while(|&byte| is_name_byte(byte) || byte == b'+');
                word.count().max(first.len_utf8())
            }
        };
        let start = line.len() - rest.len();
        at = start + length;
        Some(Span::of(line, start..at))
    })
}

/// See [`Span::parts`].
pub fn parts(line: &str) -> Vec<Span<'_>> {
    Span { text: line, start: 0 }.parts()
}

/// Splits parts at their commas.
pub fn fields<'p, 'a>(parts: &'p [Span<'a>]) -> impl Iterator<Item = &'p [Span<'a>]> {
    parts.split(|part| part.text == ",").filter(|field| !field.is_empty())
}

/// The text of `line` from the first of `parts` to the last.
pub fn joined<'a>(line: &'a str, parts: &[Span<'_>]) -> &'a str {
    match (parts.first(), parts.last()) {
        (Some(first), Some(last)) => &line[first.start..last.end()],
        _ => "",
    }
}

pub fn first_token(line: &str) -> &str {
    tokens(line).next().map_or("", |token| token.text)
}

pub fn has_token(line: &str, wanted: &str) -> bool {
    line.contains(wanted) && tokens(line).any(|token| token.text == wanted)
}

/// Whether `word` is one of the words in `list`.
pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// The one spelling of a name that has several, such as `%x` and `%"x"`.
pub fn canonical(name: &str) -> Cow<'_, str> {
    match name.split_at_checked(1) {
        Some((sigil, quoted)) if quoted.starts_with('"') => {
            format!("{sigil}{}", &canonical_name(&format!("@{quoted}"))[1..]).into()
        }
        _ => name.into(),
    }
}

/// Puts new text in place of ranges of `line`. Assumes that they are sorted by their starts.
pub fn splice<S: AsRef<str>>(
    line: &str,
    changes: impl IntoIterator<Item = (Range<usize>, S)>,
) -> String {
    let (mut out, mut copied) = (String::with_capacity(line.len()), 0);
    for (range, new) in changes {
        out.push_str(&line[copied..range.start.max(copied)]);
        out.push_str(new.as_ref());
        copied = range.end.max(copied);
    }
    out.push_str(&line[copied..]);
    out
}

/// Drops fields from a bracketed `list` in `line`. `is_dropped` gets the first part of each.
pub fn drop_fields(line: &str, list: Span<'_>, mut is_dropped: impl FnMut(&str) -> bool) -> String {
    let parts = list.inside().parts();
    let kept = fields(&parts).filter(|field| !is_dropped(field[0].text));
    let kept: Vec<_> = kept.map(|field| joined(line, field)).collect();
    splice(line, [(list.inside().range(), kept.join(", "))])
}

/// Replaces each token for which `new` has some text.
pub fn rewrite<S: AsRef<str>>(line: &str, mut new: impl FnMut(&str) -> Option<S>) -> String {
    splice(line, tokens(line).filter_map(|token| Some((token.range(), new(token.text)?))))
}

/// The `blockaddress(@function, %block)` constants of a line.
pub fn block_addresses(line: &str) -> Vec<BlockAddress<'_>> {
    let mut addresses = Vec::new();
    if line.contains("blockaddress") {
        for window in tokens(line).collect::<Vec<_>>().windows(6) {
            if let &[word, _, function, _, block, close] = window
                && word.text == "blockaddress"
            {
                addresses.push(BlockAddress { range: word.start..close.end(), function, block });
            }
        }
    }
    addresses
}

pub struct BlockAddress<'a> {
    pub range: Range<usize>,
    pub function: Span<'a>,
    pub block: Span<'a>,
}

/// Puts `null` in place of the address of each block that is gone.
pub fn drop_block_addresses(line: &mut String, is_gone: impl Fn(&BlockAddress<'_>) -> bool) {
    let mut gone = block_addresses(line);
    gone.retain(is_gone);
    if !gone.is_empty() {
        *line = splice(line, gone.into_iter().map(|address| (address.range, "null")));
    }
}
