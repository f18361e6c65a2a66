//! The values of pool constants: numbers, and vectors and arrays of them.

use super::cursor::Cursor;
use super::floats;
use crate::{Function, PoolEntry, Ty};

impl Function {
    /// The bytes of a pool constant, in which undefined lanes are zero. `None` if it holds anything
    /// but whole bytes of integers and IEEE floats, or the function is big-endian.
    pub fn pool_bytes(&self, entry: PoolEntry) -> Option<Vec<u8>> {
        if self.context.big_endian {
            return None;
        }
        let mut text = Cursor::new(&self.frame.pool[entry].0, 0);
        if !text.eat("<") && !text.eat("[") {
            return number(&mut text);
        }
        let lanes = text.number::<u32>().ok()?.min(Ty::MAX_LANES) as usize;
        text.expect("x").ok()?;
        let (bits, _) = number_type(&mut text)?;
        if !text.eat(">") && !text.eat("]") {
            return None;
        }
        if text.eat_word("zeroinitializer") {
            return Some(vec![0; lanes * bits as usize / 8]);
        }
        if text.eat_word("splat") && text.eat("(") {
            return Some(number(&mut text)?.repeat(lanes));
        }
        let mut bytes = Vec::new();
        while text.eat("<") || text.eat("[") || text.eat(",") {
            bytes.extend(number(&mut text)?);
        }
        (8 * bytes.len() == lanes * bits as usize).then_some(bytes)
    }
}

/// The width, and whether the type is a float.
fn number_type(text: &mut Cursor<'_>) -> Option<(u32, bool)> {
    if let Some(bits) = text.keyword(&floats::TYPE_NAMES) {
        return Some((bits, true));
    }
    let bits = text.word().strip_prefix('i')?.parse().ok()?;
    matches!(bits, 8 | 16 | 32 | 64 | 128).then_some((bits, false))
}

/// Reads a type and a value.
fn number(text: &mut Cursor<'_>) -> Option<Vec<u8>> {
    let (bits, is_float) = number_type(text)?;
    let value = match text.until(&[",", ">", "]"]) {
        "undef" | "poison" | "zeroinitializer" => 0,
        literal if is_float => floats::parse(bits, literal)?.0.unsigned(),
        literal => literal.parse::<i128>().ok()? as u128,
    };
    Some(value.to_le_bytes()[..bits as usize / 8].to_vec())
}
