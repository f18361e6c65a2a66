//! The names of IR globals. One name has many spellings: `@f`, `@"f"` and `@"\66"` are the same.

use std::borrow::Cow;
use std::fmt::Write;

use super::cursor::is_name_byte;

/// The one spelling that we use for a global which is spelled `spelled`, with its `@`.
pub(super) fn canonical(spelled: &str) -> Cow<'_, str> {
    let quoted = spelled.strip_prefix("@\"").and_then(|rest| rest.strip_suffix('"'));
    match quoted {
        Some(quoted) => global(&unescape(quoted)).into(),
        None => spelled.into(),
    }
}

/// The canonical spelling of the global with this name.
pub(super) fn global(name: &[u8]) -> String {
    let is_bare = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| is_name_byte(byte));
    let quote = if is_bare { "" } else { "\"" };
    format!("@{quote}{}{quote}", escape(name))
}

/// Spells bytes as they stand between quotes, in a name or a string.
pub(super) fn escape(bytes: &[u8]) -> String {
    let mut out = String::with_capacity(bytes.len());
    for &byte in bytes {
        if (b' '..=b'~').contains(&byte) && !matches!(byte, b'"' | b'\\') {
            out.push(byte.into());
        } else {
            let _ = write!(out, "\\{byte:02X}");
        }
    }
    out
}

pub(super) fn unescape(quoted: &str) -> Vec<u8> {
    let (mut name, mut at) = (Vec::new(), 0);
    while let Some(&byte) = quoted.as_bytes().get(at) {
        let digits = quoted.get(at + 1..at + 3).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        let (value, length) = match (byte, digits) {
            (b'\\', Some(value)) => (value, 3),
            (b'\\', None) if quoted[at + 1..].starts_with('\\') => (byte, 2),
            _ => (byte, 1),
        };
        name.push(value);
        at += length;
    }
    name
}
