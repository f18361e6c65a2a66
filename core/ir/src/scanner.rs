//! Reads IR token by token. The text has no comments, and its strings are closed.

use std::borrow::Cow;
use std::str::FromStr;
use std::sync::Arc;

use mirdiff_mir::text::Obstacle;
use mirdiff_mir::text::ir::{self, DataLayout, IrType, MAX_NESTING, TypeError};

use crate::source;
use crate::stop::{Read, Stop};

/// The name of a value or a block. `%7` is not `%"7"`, but `%x` is `%"x"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name<'a> {
    Numbered(u64),
    Spelled(Cow<'a, [u8]>),
}

impl<'a> Name<'a> {
    /// `text` has no sigil.
    pub fn new(text: &'a str) -> Self {
        if let Some(quoted) = text.strip_prefix('"') {
            return Self::Spelled(ir::unescape(quoted.trim_end_matches('"')).into());
        }
        text.parse().map_or(Self::Spelled(text.as_bytes().into()), Self::Numbered)
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Numbered(number) => write!(f, "%{number}"),
            Self::Spelled(bytes) => write!(f, "%{}", bytes.escape_ascii()),
        }
    }
}

/// Always rests on a token, or at the end.
#[derive(Clone)]
pub(crate) struct Scanner<'a> {
    rest: &'a str,
    layout: &'a DataLayout,
    /// Of the token ahead.
    pub line: usize,
    /// Whether the token ahead is the first of its line.
    pub starts_line: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, line: usize, layout: &'a DataLayout) -> Self {
        let mut scanner = Self { rest: text, layout, line, starts_line: true };
        scanner.advance(0);
        scanner
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (token, after) = self.rest.split_at(bytes);
        let rest = after.trim_ascii_start();
        let passed = source::newlines(&self.rest.as_bytes()[..self.rest.len() - rest.len()]);
        (self.rest, self.line, self.starts_line) = (rest, self.line + passed, passed != 0);
        token
    }

    /// All the text that is left.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn starts_with(&self, prefix: &str) -> bool {
        self.rest.starts_with(prefix)
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        let is_there = self.starts_with(mark);
        if is_there {
            self.advance(mark.len());
        }
        is_there
    }

    pub fn expect(&mut self, mark: &str) -> Read {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    /// The keyword or number ahead; empty if there is none. A float may hold a `+`.
    pub fn peek_word(&self) -> &'a str {
        let end = self.rest.bytes().position(|byte| !ir::is_name_byte(byte) && byte != b'+');
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    pub fn word(&mut self) -> &'a str {
        self.advance(self.peek_word().len())
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.starts_with(word) && self.peek_word() == word && self.eat(word)
    }

    pub fn expect_word(&mut self, word: &str) -> Read {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// Takes the word ahead if `meaning` knows it.
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let value = meaning(self.peek_word())?;
        self.word();
        Some(value)
    }

    pub fn number<T: FromStr>(&mut self) -> Read<T> {
        self.keyword(|word| word.parse().ok()).ok_or_else(|| self.expected("a number in range"))
    }

    pub fn alignment(&mut self) -> Read<u32> {
        let align = self.keyword(|word| word.parse().ok().filter(|n: &u64| n.is_power_of_two()));
        Ok(align.ok_or_else(|| self.expected("a power of two"))?.min(1 << 31) as u32)
    }

    /// A name with its sigil, which must be `sigil`.
    pub fn spelled_name(&mut self, sigil: &str) -> Read<&'a str> {
        match ir::name_length(self.rest) {
            Some(bytes) if self.starts_with(sigil) => Ok(self.advance(bytes)),
            _ => Err(self.expected(&format!("a name with `{sigil}`"))),
        }
    }

    pub fn local_name(&mut self) -> Read<Name<'a>> {
        Ok(Name::new(&self.spelled_name("%")?[1..]))
    }

    /// The text between the quotes of the string ahead, if there is one.
    pub fn string(&mut self) -> Option<&'a str> {
        if !self.starts_with("\"") {
            return None;
        }
        let bytes = source::string_length(self.rest.as_bytes())?;
        Some(&self.advance(bytes)[1..bytes - 1])
    }

    /// The name and the colon that start a block, if they are ahead.
    pub fn label(&mut self) -> Option<Name<'a>> {
        let bytes = if self.starts_with("\"") {
            source::string_length(self.rest.as_bytes())?
        } else {
            self.peek_word().len()
        };
        if bytes == 0 || !self.rest[bytes..].starts_with(':') {
            return None;
        }
        Some(Name::new(&self.advance(bytes + 1)[..bytes]))
    }

    /// Takes the bracket ahead, and all up to the one that closes it.
    pub fn bracketed(&mut self) -> Read<&'a str> {
        let bytes = source::record_length(self.rest.as_bytes());
        Ok(self.advance(bytes.ok_or_else(|| self.expected("a closed bracket"))?))
    }

    /// Takes a comma and `word`, if both are ahead.
    pub fn eat_option(&mut self, word: &str) -> bool {
        let mut ahead = self.clone();
        let is_there = ahead.eat(",") && ahead.eat_word(word);
        if is_there {
            *self = ahead;
        }
        is_there
    }

    /// Takes a comma, unless it is the one before an instruction's metadata.
    pub fn eat_operand_comma(&mut self) -> bool {
        let after = self.rest.strip_prefix(',').map(str::trim_ascii_start);
        after.is_some_and(|after| !after.starts_with('!')) && self.eat(",")
    }

    /// Whether a list that ends at `close` has another item, after `count` of them. Takes the comma
    /// or the bracket.
    pub fn has_item(&mut self, close: &str, count: usize) -> Read<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if count != 0 && !self.eat(",") {
            return Err(self.expected(&format!("`,` or `{close}`")));
        }
        Ok(true)
    }

    pub fn ty(&mut self) -> Read<Arc<IrType>> {
        match self.layout.read_type(self.rest) {
            Ok((ty, rest)) => {
                self.advance(self.rest[..self.rest.len() - rest.len()].trim_ascii_end().len());
                Ok(ty)
            }
            Err(TypeError::Malformed) => Err(self.expected("a type")),
            Err(TypeError::Undefined) => {
                Err(Stop::invalid("a type is not defined, or holds itself").at(self.line))
            }
            Err(TypeError::TooDeep) => Err(too_deep("a type")),
            Err(TypeError::TooLarge) => Err(Stop::no_model("a type of 2^64 bytes or more")),
            Err(TypeError::NoModel(what)) => Err(Stop::no_model(what)),
        }
    }

    pub fn expected(&self, what: &str) -> Stop {
        let ahead: String = self.rest.chars().take_while(|&c| c != '\n').take(24).collect();
        let cause = match ahead.trim_end() {
            "" => format!("expected {what}, but the text ends"),
            ahead => format!("expected {what} at `{}`", ahead.escape_debug()),
        };
        Stop { obstacle: Obstacle::Syntax, line: Some(self.line), cause }
    }
}

pub(crate) fn too_deep(what: &str) -> Stop {
    Stop::no_model(format!("{what} that nests deeper than the limit of {MAX_NESTING}"))
}
