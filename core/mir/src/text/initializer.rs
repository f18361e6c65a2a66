//! The initializers of constant variables, as bytes.

use std::fmt::Write;
use std::sync::{Arc, OnceLock};

use super::cursor::Cursor;
use super::ir_layout::{DataLayout, TypeReader};
use super::ir_types::{IrType, IrTypeKind};
use super::{floats, names};

/// An initializer with anything but zeros past this offset counts as unreadable.
const MAX_BYTES: u64 = 4 << 20;
/// Zeros at the end are kept up to this offset, so that a small constant is there in full.
const PADDED_BYTES: u64 = 4096;

/// Stays text until its bytes are asked for, since a function uses few of a module's constants.
#[derive(Debug)]
pub(crate) struct Initializer {
    /// From the variable's type to the end of its line.
    text: String,
    layout: Arc<DataLayout>,
    bytes: OnceLock<Option<Vec<u8>>>,
}

impl Initializer {
    pub(super) fn new(text: &str, layout: Arc<DataLayout>) -> Self {
        Self { text: text.to_owned(), layout, bytes: OnceLock::new() }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        self.bytes.get_or_init(|| self.read()).as_deref()
    }

    fn read(&self) -> Option<Vec<u8>> {
        let (types, text) = (TypeReader::new(&self.layout), Cursor::new(&self.text, 0));
        let mut reader = ValueReader { types, text, bytes: Vec::new() };
        let ty = reader.types.read(&mut reader.text)?;
        reader.value(&ty, 0)?;
        let ValueReader { text, mut bytes, .. } = reader;
        bytes.resize(bytes.len().max(ty.bytes.min(PADDED_BYTES) as usize), 0);
        let is_whole = text.at_end() || text.starts_with(",");
        (is_whole && !bytes.is_empty()).then_some(bytes)
    }
}

/// Each method reads a value that lies at offset `at`, and gives `None` if it is unreadable.
struct ValueReader<'a> {
    types: TypeReader<'a>,
    text: Cursor<'a>,
    /// Up to the last that is not zero.
    bytes: Vec<u8>,
}

impl ValueReader<'_> {
    fn value(&mut self, ty: &IrType, at: u64) -> Option<()> {
        if ["zeroinitializer", "undef", "poison"].iter().any(|word| self.text.eat_word(word)) {
            return Some(());
        }
        match &ty.kind {
            IrTypeKind::Int { bits } => {
                let value = integer(self.literal())?;
                self.store_number(value as u128, *bits, at)
            }
            IrTypeKind::Float { bits } => {
                let (value, _) = floats::parse(*bits, self.literal())?;
                self.store_number(value.unsigned(), *bits, at)
            }
            IrTypeKind::Pointer { .. } => self.text.eat_word("null").then_some(()),
            IrTypeKind::OtherFloat { .. } | IrTypeKind::Void | IrTypeKind::Function { .. } => None,
            IrTypeKind::Array { .. } if self.text.starts_with("c\"") => self.string(ty, at),
            IrTypeKind::Array { length, element } => {
                let elements = (0..*length).map(|index| (at + index * element.bytes, &**element));
                self.list(&["["], elements, &["]"])
            }
            IrTypeKind::Vector { length, element } => self.vector(*length, element, at),
            IrTypeKind::Struct { fields, is_packed } => {
                let fields = fields.iter().map(|(offset, field)| (at + offset, &**field));
                if *is_packed {
                    self.list(&["<", "{"], fields, &["}", ">"])
                } else {
                    self.list(&["{"], fields, &["}"])
                }
            }
        }
    }

    fn literal(&mut self) -> &str {
        self.text.until(&[",", " ", "]", ">", "}"])
    }

    /// Reads values between brackets. Each repeats its type.
    fn list<'t>(
        &mut self,
        open: &[&str],
        parts: impl Iterator<Item = (u64, &'t IrType)>,
        close: &[&str],
    ) -> Option<()> {
        self.expect(open)?;
        for (index, (at, ty)) in parts.enumerate() {
            if index != 0 {
                self.expect(&[","])?;
            }
            if self.types.read(&mut self.text)?.bytes != ty.bytes {
                return None;
            }
            self.value(ty, at)?;
        }
        self.expect(close)
    }

    fn expect(&mut self, tokens: &[&str]) -> Option<()> {
        tokens.iter().all(|token| self.text.eat(token)).then_some(())
    }

    fn string(&mut self, ty: &IrType, at: u64) -> Option<()> {
        let quoted = self.text.sigil_name().ok()?;
        let bytes = names::unescape(&quoted[2..quoted.len() - 1]);
        if bytes.len() as u64 != ty.bytes {
            return None;
        }
        self.store(&bytes, at)
    }

    fn vector(&mut self, length: u64, element: &IrType, at: u64) -> Option<()> {
        // Lanes have no padding, so those that are not whole bytes have no offset of their own.
        let stride = u64::from(element.scalar_bits().filter(|bits| bits % 8 == 0)? / 8);
        if !self.text.eat_word("splat") {
            let lanes = (0..length).map(|index| (at + index * stride, element));
            return self.list(&["<"], lanes, &[">"]);
        }
        if length == 0 {
            return None;
        }
        self.list(&["("], std::iter::once((at, element)), &[")"])?;
        let first = self.bytes.get(usize::try_from(at).ok()?..).unwrap_or_default().to_vec();
        if first.is_empty() {
            return Some(());
        }
        (1..length).try_for_each(|index| self.store(&first, at + index * stride))
    }

    fn store_number(&mut self, value: u128, bits: u32, at: u64) -> Option<()> {
        let value = value & u128::MAX >> 128_u32.checked_sub(bits)?;
        let bytes = &mut value.to_le_bytes()[..bits.div_ceil(8) as usize];
        if self.types.layout.big_endian {
            bytes.reverse();
        }
        self.store(bytes, at)
    }

    /// Assumes that stores come in the order of their offsets.
    fn store(&mut self, bytes: &[u8], at: u64) -> Option<()> {
        let bytes = without_final_zeros(bytes);
        if !bytes.is_empty() {
            if at + bytes.len() as u64 > MAX_BYTES {
                return None;
            }
            debug_assert!(self.bytes.len() as u64 <= at);
            self.bytes.resize(at as usize, 0);
            self.bytes.extend(bytes);
        }
        Some(())
    }
}

/// An integer literal. One above `i128::MAX` wraps.
pub(super) fn integer(literal: &str) -> Option<i128> {
    match (literal, literal.strip_prefix("u0x")) {
        ("true", _) => Some(1),
        ("false", _) => Some(0),
        (_, Some(digits)) => u128::from_str_radix(digits, 16).ok().map(u128::cast_signed),
        (_, None) => literal.parse().or_else(|_| literal.parse().map(u128::cast_signed)).ok(),
    }
}

fn without_final_zeros(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// Writes the type and the value of a constant of `size` bytes: `bytes`, and then zeros.
pub(super) fn print(out: &mut String, bytes: &[u8], size: u64) {
    let ty = format!("[{} x i8]", bytes.len());
    let _ = match size.saturating_sub(bytes.len() as u64) {
        _ if without_final_zeros(bytes).is_empty() => write!(out, "[{size} x i8] zeroinitializer"),
        0 => write!(out, "{ty} c\"{}\"", names::escape(bytes)),
        zeros => write!(
            out,
            "<{{ {ty}, [{zeros} x i8] }}> <{{ {ty} c\"{}\", [{zeros} x i8] zeroinitializer }}>",
            names::escape(bytes)
        ),
    };
}
