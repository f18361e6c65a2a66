//! Cuts a MIR file into documents, and those into top-level entries.
//!
//! Both start in column 0, so this needs no YAML parser. Bodies, which are nearly all of a file,
//! then never pass through one, and entries that we don't read are kept exactly as written.

use super::ParseError;

/// A run of whole lines.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a> {
    pub text: &'a str,
    /// The number of the first.
    pub line: usize,
}

impl<'a> Lines<'a> {
    pub fn numbered(self) -> impl Iterator<Item = (usize, &'a str)> {
        (self.line..).zip(self.text.lines())
    }

    /// The content of a block scalar, without indentation.
    pub fn dedented(&self) -> String {
        let lines = self.text.lines().filter(|line| !line.starts_with('#'));
        lines.flat_map(|line| [line.trim(), "\n"]).collect()
    }
}

pub(crate) struct Entry<'a> {
    pub key: &'a str,
    /// What follows the colon on the first line, less any comment.
    pub inline: &'a str,
    /// The whole entry, from its key.
    pub lines: Lines<'a>,
}

pub(super) struct Document<'a> {
    pub line: usize,
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Document<'a> {
    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.key == key)
    }
}

pub(super) struct File<'a> {
    pub ir: Option<Lines<'a>>,
    /// Never empty.
    pub functions: Vec<Document<'a>>,
}

/// What an indented line belongs to.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Nothing,
    Ir,
    Entry,
}

pub(super) fn split(text: &str) -> Result<File<'_>, ParseError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut file = File { ir: None, functions: Vec::new() };
    let (mut open, mut start, mut end) = (Open::Nothing, 0, 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        end += line.len();
        let marker = ["---", "..."].into_iter().find_map(|marker| line.strip_prefix(marker));
        if let Some(rest) = marker {
            open = Open::Nothing;
            if rest.trim_start().starts_with('|') {
                if file.ir.is_some() || !file.functions.is_empty() {
                    return Err(ParseError::new(number, "only the first document may hold IR"));
                }
                (open, start) = (Open::Ir, end);
                file.ir = Some(Lines { text: "", line: number + 1 });
            }
        } else if line.starts_with([' ', '\t', '\r', '\n', '#', '-']) {
            let lines = match open {
                Open::Ir => file.ir.as_mut(),
                Open::Entry => file
                    .functions
                    .last_mut()
                    .and_then(|document| document.entries.last_mut().map(|entry| &mut entry.lines)),
                Open::Nothing => None,
            };
            match lines {
                Some(lines) => lines.text = &text[start..end],
                None if line.trim().is_empty() || line.trim().starts_with('#') => {}
                None => return Err(not_an_entry(number)),
            }
        } else {
            let (key, value) = line.split_once(':').ok_or_else(|| not_an_entry(number))?;
            let key = key.trim_end();
            if open == Open::Ir || !key.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') {
                return Err(not_an_entry(number));
            }
            if open == Open::Nothing {
                file.functions.push(Document { line: number, entries: Vec::with_capacity(12) });
            }
            (open, start) = (Open::Entry, end - line.len());
            let inline = value.split_once(" #").map_or(value, |(value, _)| value).trim();
            let entry = Entry { key, inline, lines: Lines { text: line, line: number } };
            file.functions.last_mut().expect("just opened").entries.push(entry);
        }
    }
    if file.functions.is_empty() {
        return Err(ParseError::new(1, "the file holds no machine function"));
    }
    Ok(file)
}

fn not_an_entry(line: usize) -> ParseError {
    ParseError::new(line, "expected `key: value` or `---`; IR and function bodies must be indented")
}
