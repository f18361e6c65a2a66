//! Blanks out what has no meaning in a file, and cuts the rest into top-level entities.

use std::ops::Range;

use mirdiff_mir::text::ParseError;

/// A definition, declaration or directive of the module.
pub struct Entity {
    pub range: Range<usize>,
    pub line: usize,
    /// Where the `{` of its body is, if it defines a function.
    pub body: Option<usize>,
}

pub(crate) fn error(line: usize, message: impl Into<String>) -> ParseError {
    ParseError { line, message: message.into() }
}

/// Puts spaces in place of comments, debug records, tabs and carriage returns. Every byte keeps its
/// offset and its line.
pub fn blanked(text: &str) -> Result<String, ParseError> {
    let mut out = text.as_bytes().to_vec();
    let mut at = 0;
    while at < out.len() {
        let rest = &text.as_bytes()[at..];
        let unclosed = |what: &str| error(line_at(text, at), format!("{what} is not closed"));
        let length = match rest {
            [b'"', ..] => {
                at += string_length(rest).ok_or_else(|| unclosed("a string"))?;
                continue;
            }
            [b';', ..] => rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => text[at + 2..].find("*/").ok_or_else(|| unclosed("a comment"))? + 4,
            [b'#', b'd', b'b', b'g', b'_', ..] => {
                record_length(rest).ok_or_else(|| unclosed("a debug record"))?
            }
            [b'\t' | b'\r', ..] => 1,
            [0xef, 0xbb, 0xbf, ..] if at == 0 => 3,
            _ => {
                at += 1;
                continue;
            }
        };
        for byte in &mut out[at..at + length] {
            if *byte != b'\n' {
                *byte = b' ';
            }
        }
        at += length;
    }
    Ok(String::from_utf8(out).expect("only whole characters were replaced"))
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + newlines(&text.as_bytes()[..offset])
}

pub(crate) fn newlines(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}

/// With both quotes. IR has no escape that holds a quote.
pub(crate) fn string_length(text: &[u8]) -> Option<usize> {
    Some(text[1..].iter().position(|&byte| byte == b'"')? + 2)
}

/// Up to the bracket that closes the first one in `text`.
pub(crate) fn record_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
    loop {
        match text.get(at)? {
            b'"' => at += string_length(&text[at..])? - 1,
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth <= 1 => return Some(at + 1),
            b')' | b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// An entity ends with the first line that leaves no bracket open, and a function with its body.
/// Assumes that `text` has been through [`blanked`].
pub fn entities(text: &str) -> Result<Vec<Entity>, ParseError> {
    let (mut entities, mut at, mut line) = (Vec::new(), 0, 1);
    loop {
        let blanks = text.len() - at - text[at..].trim_ascii_start().len();
        line += newlines(&text.as_bytes()[at..at + blanks]);
        at += blanks;
        if at == text.len() {
            return Ok(entities);
        }
        let entity = entity(text, at, line)?;
        line += newlines(&text.as_bytes()[entity.range.clone()]);
        at = entity.range.end;
        entities.push(entity);
    }
}

fn entity(text: &str, start: usize, line: usize) -> Result<Entity, ParseError> {
    const KEYWORDS: [&str; 8] = [
        "define",
        "declare",
        "attributes",
        "target",
        "source_filename",
        "module",
        "uselistorder",
        "uselistorder_bb",
    ];
    let first = text[start..].split([' ', '\n', '=']).next().unwrap_or_default();
    if !first.starts_with(['@', '%', '!', '$', '^']) && !KEYWORDS.contains(&first) {
        let shown: String = first.chars().take(24).collect();
        let shown = shown.escape_debug();
        return Err(error(line, format!("expected a definition or a declaration at `{shown}`")));
    }
    let (bytes, is_function) = (text.as_bytes(), first == "define");
    let (mut open, mut at) = (Vec::new(), start);
    // A `{` before the name starts the type of the result.
    let (mut is_named, mut body) = (false, None);
    while at < bytes.len() {
        match bytes[at] {
            b'"' => at += string_length(&bytes[at..]).expect("`blanked` saw its end") - 1,
            b'@' => is_named = true,
            b'(' | b'[' | b'{' => {
                if open.is_empty() && is_function && is_named && bytes[at] == b'{' {
                    body = Some(at);
                }
                open.push(at);
            }
            close @ (b')' | b']' | b'}') => {
                let opener = open.pop().map(|at| bytes[at]);
                if !matches!(
                    (opener, close),
                    (Some(b'('), b')') | (Some(b'['), b']') | (Some(b'{'), b'}')
                ) {
                    let message = format!("`{}` closes nothing", char::from(close));
                    return Err(error(line_at(text, at), message));
                }
                if open.is_empty() && body.is_some() {
                    return Ok(Entity { range: start..at + 1, line, body });
                }
            }
            b'\n' if open.is_empty() && !is_function => break,
            _ => {}
        }
        at += 1;
    }
    if let Some(&opener) = open.last() {
        let message = format!("`{}` is not closed", char::from(bytes[opener]));
        return Err(error(line_at(text, opener), message));
    }
    if is_function {
        return Err(error(line, "the function has no body"));
    }
    Ok(Entity { range: start..at, line, body: None })
}
