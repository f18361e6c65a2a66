//! The value of one top-level entry, as a tree.

use std::str::FromStr;

use saphyr_parser::{Event, Parser};

use super::{ParseError, documents::Entry};

/// MIR nests three deep.
const MAX_DEPTH: usize = 16;

/// A scalar, or a collection. A map's children alternate between keys and values.
#[derive(Default)]
pub(crate) struct Node {
    pub line: usize,
    pub scalar: String,
    pub children: Vec<Node>,
}

impl Node {
    pub fn read(entry: &Entry<'_>) -> Result<Self, ParseError> {
        let line_at = |relative: usize| entry.lines.line + relative.saturating_sub(1);
        let mut open = vec![Self::default()];
        for event in Parser::new_from_str(entry.lines.text) {
            let (event, span) = event
                .map_err(|error| ParseError::new(line_at(error.marker().line()), error.info()))?;
            let line = line_at(span.start.line());
            let finished = match event {
                Event::Scalar(text, ..) => Self { line, scalar: text.into(), children: Vec::new() },
                Event::SequenceStart(..) | Event::MappingStart(..) if open.len() > MAX_DEPTH => {
                    let message = format!("nested deeper than the limit of {MAX_DEPTH}");
                    return Err(ParseError::new(line, message));
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    open.push(Self { line, ..Self::default() });
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => open.pop().unwrap_or_default(),
                Event::Alias(_) => return Err(ParseError::new(line, "MIR has no YAML aliases")),
                _ => continue,
            };
            if let Some(parent) = open.last_mut() {
                parent.children.push(finished);
            }
        }
        let map = open.pop().and_then(|mut root| root.children.pop());
        let value =
            map.filter(|map| map.children.len() == 2).and_then(|mut map| map.children.pop());
        value.ok_or_else(|| ParseError::new(entry.lines.line, "expected `key: value`"))
    }

    pub fn field(&self, key: &str) -> Option<&Self> {
        self.children.chunks_exact(2).find(|pair| pair[0].scalar == key).map(|pair| &pair[1])
    }

    /// A scalar field; empty if it is absent.
    pub fn text(&self, key: &str) -> &str {
        self.field(key).map_or("", |value| &value.scalar)
    }

    /// The items of a list field.
    pub fn list(&self, key: &str) -> &[Self] {
        self.field(key).map_or(&[], |value| &value.children)
    }

    pub fn number<T: FromStr>(&self, key: &str, default: Option<T>) -> Result<T, ParseError> {
        self.field(key)
            .map_or(default, |value| value.scalar.parse().ok())
            .ok_or_else(|| ParseError::new(self.line, format!("expected a number for `{key}`")))
    }
}
