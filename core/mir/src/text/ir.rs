//! What a reader of IR functions shares with the reader of MIR, whose files embed an IR module:
//! types, literals, names and symbols.

use std::borrow::Cow;
use std::sync::Arc;

pub use super::ir_layout::DataLayout;
use super::ir_module::IrModule;
pub use super::ir_types::{IrType, IrTypeKind, MAX_NESTING, TypeError};
use super::ranges::Ranges;
use super::{cursor, floats, initializer, names};
use crate::{Context, Function, Inst, Int};

/// An IR module without the bodies of its functions.
pub struct Outline<'a>(IrModule<'a>);

impl<'a> Outline<'a> {
    /// Takes the top-level entities, each with its line.
    pub fn new(entities: impl Iterator<Item = (usize, &'a str)>) -> Self {
        Self(IrModule::of_entities(entities))
    }

    /// With its line.
    pub fn triple(&self) -> Option<(usize, &'a str)> {
        self.0.triple
    }

    /// Adds the module's variables and functions to `context`, and gives the layout of its types.
    pub fn declare_symbols(&self, context: &mut Context) -> Arc<DataLayout> {
        context.big_endian = self.0.is_big_endian(context.target);
        let layout = Arc::new(self.0.layout(context));
        self.0.declare_symbols_in(&layout, context);
        layout
    }
}

/// The length of the one-byte sigil and the name that `text` starts with.
pub fn name_length(text: &str) -> Option<usize> {
    cursor::name_length(text)
}

/// Whether a name may hold this byte without quotes.
pub fn is_name_byte(byte: u8) -> bool {
    cursor::is_name_byte(byte)
}

/// The spelling under which a [`Context`] knows a global. Both have the `@`.
pub fn canonical_name(spelled: &str) -> Cow<'_, str> {
    names::canonical(spelled)
}

/// The bytes that the text between two quotes stands for.
pub fn unescape(quoted: &str) -> Vec<u8> {
    names::unescape(quoted)
}

/// The value of an integer literal. One above `i128::MAX` wraps.
pub fn integer(literal: &str) -> Option<i128> {
    initializer::integer(literal)
}

/// The bits of a `half`, `float` or `double` literal.
pub fn float(bits: u32, literal: &str) -> Option<Int> {
    floats::parse(bits, literal).map(|(value, _)| value)
}

/// The half-open, wrapping intervals of a `!range` node.
pub fn intervals(node: &str) -> Option<Vec<(i64, i64)>> {
    Ranges::parse(node).map(|ranges| ranges.intervals)
}

/// Records the line of IR that `inst` was made from.
pub fn set_line(function: &mut Function, inst: Inst, line: usize) {
    function.set_line(inst, line);
}
