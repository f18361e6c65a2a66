//! Reads one line of a function body, token by token.

use std::str::FromStr;

use super::{ParseError, Stop};

/// Always rests on a token, or at the end: blanks and comments are skipped after each one.
#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    rest: &'a str,
    pub line: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, line: usize) -> Self {
        let mut cursor = Self { rest: text, line };
        cursor.advance(0);
        cursor
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (token, mut rest) = self.rest.split_at(bytes);
        loop {
            rest = rest.trim_ascii_start();
            match rest.as_bytes() {
                [b';' | b'#', ..] => rest = "",
                [b'/', b'*', ..] => rest = rest.split_once("*/").map_or("", |(_, after)| after),
                _ => break,
            }
        }
        self.rest = rest;
        token
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    /// All that is left of the line.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn at_end(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn starts_with(&self, prefix: &str) -> bool {
        self.rest.starts_with(prefix)
    }

    #[inline]
    pub fn eat(&mut self, prefix: &str) -> bool {
        let found = self.starts_with(prefix);
        if found {
            self.advance(prefix.len());
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, token: &str) -> Result<(), ParseError> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    #[inline]
    fn span(&self, accepts: impl Fn(u8) -> bool) -> usize {
        self.rest.bytes().position(|byte| !accepts(byte)).unwrap_or(self.rest.len())
    }

    /// The keyword, opcode or register name ahead; empty if there is none.
    #[inline]
    pub fn peek_word(&self) -> &'a str {
        &self.rest[..self.span(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))]
    }

    #[inline]
    pub fn word(&mut self) -> &'a str {
        self.advance(self.peek_word().len())
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.starts_with(word) && self.peek_word() == word && self.eat(word)
    }

    /// Takes the word ahead if `table` has it.
    #[inline]
    pub fn keyword<T: Copy>(&mut self, table: &[(T, &str)]) -> Option<T> {
        let word = self.peek_word();
        let &(value, _) = table.iter().find(|(_, keyword)| *keyword == word)?;
        self.advance(word.len());
        Some(value)
    }

    /// A sigil and an IR name, which may hold dots or be quoted.
    pub fn sigil_name(&mut self) -> Result<&'a str, ParseError> {
        name_length(self.rest)
            .map(|bytes| self.advance(bytes))
            .ok_or_else(|| self.expected("a name"))
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T, ParseError> {
        let bytes = self.span(|byte| byte.is_ascii_digit() || byte == b'-');
        let number = self.rest[..bytes].parse().map_err(|_| self.expected("a number in range"))?;
        self.advance(bytes);
        Ok(number)
    }

    /// An optional `+ 8` or `- 8`.
    pub fn offset(&mut self) -> Result<i64, ParseError> {
        if self.eat("+") {
            self.number()
        } else if self.eat("-") {
            Ok(self.number::<u64>()?.wrapping_neg() as i64)
        } else {
            Ok(0)
        }
    }

    /// The text up to the first of `stops`, an unmatched `)` or a comment, outside brackets and quotes.
    pub fn until(&mut self, stops: &[&str]) -> &'a str {
        let bytes = self.rest.as_bytes();
        let (mut depth, mut quote) = (0_usize, None);
        let end = (0..bytes.len()).find(|&at| {
            match (quote, bytes[at]) {
                (Some(open), byte) => quote = Some(open).filter(|&open| open != byte),
                _ if depth == 0
                    && stops.iter().any(|stop| bytes[at..].starts_with(stop.as_bytes())) =>
                {
                    return true;
                }
                (_, b';') => return true,
                (_, b')') if depth == 0 => return true,
                (_, b')' | b'}') => depth = depth.saturating_sub(1),
                (_, b'(' | b'{') => depth += 1,
                (_, byte @ (b'"' | b'`')) => quote = Some(byte),
                _ => {}
            }
            false
        });
        self.advance(end.unwrap_or(bytes.len())).trim_end()
    }

    pub fn error(&self, message: impl Into<String>) -> ParseError {
        ParseError::new(self.line, message)
    }

    pub fn expected(&self, what: &str) -> ParseError {
        let ahead: String = self.rest.chars().take(24).collect();
        match ahead.trim_end() {
            "" => self.error(format!("expected {what}, but the line ends")),
            ahead => self.error(format!("expected {what} at `{}`", ahead.escape_debug())),
        }
    }

    pub fn unsupported(&self, cause: impl Into<String>) -> Stop {
        Stop::Unsupported(self.error(cause))
    }
}

/// The length of the one-byte sigil and IR name that `text` starts with.
pub(super) fn name_length(text: &str) -> Option<usize> {
    let name = text.get(1..)?;
    let bytes = match name.strip_prefix('"') {
        Some(quoted) => quoted.find('"')? + 2,
        None => name.bytes().take_while(|&byte| is_name_byte(byte)).count(),
    };
    (bytes > 0).then_some(1 + bytes)
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'$')
}
