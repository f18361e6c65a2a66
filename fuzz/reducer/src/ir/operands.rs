//! Finds the types and the operands in the text of an instruction.
//!
//! IR spells the type of a value wherever it is used. So the types of results come from their uses,
//! and no opcode needs a rule for its own.

use std::ops::Range;

use super::function::{Value, block_named};
use super::tokens::{Span, fields, is_listed, joined, parts};

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub ty: &'a str,
    pub value: Span<'a>,
}

fn starts_type(part: &str) -> bool {
    const WORDS: &str =
        "void ptr half bfloat float double x86_fp80 fp128 ppc_fp128 label token metadata target";
    match part.split_at_checked(1) {
        Some(("{" | "[" | "<", _)) => true,
        Some(("%", _)) => Value::named(part).is_none() && block_named(part).is_none(),
        Some(("i", bits)) => bits.parse::<u32>().is_ok(),
        _ => is_listed(WORDS, part),
    }
}

/// Which of `parts` make up the first type among them.
pub fn find_type(parts: &[Span<'_>]) -> Option<Range<usize>> {
    let start = parts.iter().position(|part| starts_type(part.text))?;
    let continues = |text: &str| matches!(text, "*" | "addrspace") || text.starts_with('(');
    let suffixes = parts[start + 1..].iter().take_while(|part| continues(part.text)).count();
    Some(start..start + 1 + suffixes)
}

/// The first value among `parts`, which may start with attributes.
fn find_value<'a>(line: &'a str, parts: &[Span<'a>]) -> Option<Span<'a>> {
    const LITERALS: &str = "null true false undef poison zeroinitializer none";
    const EXPRESSIONS: &str = "getelementptr bitcast inttoptr ptrtoint addrspacecast trunc zext \
        sext add sub mul shl lshr ashr and or xor icmp select splat blockaddress";
    let mut is_alignment = false;
    for (index, &part) in parts.iter().enumerate() {
        let is_number = part.text.starts_with(|first: char| first.is_ascii_digit() || first == '-');
        if (is_number && !is_alignment)
            || part.text.starts_with(['%', '@', '<', '[', '{'])
            || is_listed(LITERALS, part.text)
        {
            return Some(part);
        }
        if is_listed(EXPRESSIONS, part.text) {
            let is_list = |own: &&Span<'_>| own.text.starts_with('(');
            let mut groups = parts[index..].iter().filter(is_list);
            let list = groups.find(|group| !line[..group.start].ends_with("inrange"))?;
            return Some(Span::of(line, part.start..list.end()));
        }
        is_alignment = part.text == "align";
    }
    None
}

/// The operands of any instruction but a PHI. Blocks, metadata and a callee are not among them.
pub fn operands(line: &str) -> Vec<Operand<'_>> {
    let list = match Call::read(line) {
        Some(call) => call.arguments.inside().parts(),
        None => parts(line).into_iter().skip(1).collect(),
    };
    let (mut operands, mut ty) = (Vec::new(), "");
    for (index, field) in fields(&list).enumerate() {
        // The second operand of a comparison or of arithmetic has the type of the first.
        let untyped = find_value(line, field).filter(|value| value.text == joined(line, field));
        let value = if index == 1 && operands.len() == 1 && untyped.is_some() {
            untyped
        } else if let Some(own) = find_type(field) {
            ty = joined(line, &field[own.clone()]);
            find_value(line, &field[own.end..])
        } else {
            None
        };
        if let Some(value) = value
            && !matches!(ty, "label" | "metadata")
        {
            operands.push(Operand { ty, value });
        }
    }
    operands
}

/// A `call`, `invoke` or `callbr`.
pub struct Call<'a> {
    /// Of the result, or of the whole function.
    ty: &'a str,
    /// Of a constant expression or of inline assembly, only the last part.
    pub callee: Span<'a>,
    /// With the brackets.
    pub arguments: Span<'a>,
}

impl<'a> Call<'a> {
    pub fn read(line: &'a str) -> Option<Self> {
        let (opcode, _) = line.split_once(' ')?;
        if !is_listed("call invoke callbr tail musttail notail", opcode) {
            return None;
        }
        let parts = parts(line);
        let ty = find_type(&parts)?;
        let ends_callee = |text: &str| {
            text.starts_with(['%', '@', '"', '(']) || is_listed("null undef poison", text)
        };
        let mut pairs = parts[ty.end..].windows(2);
        let pair = pairs.find(|pair| ends_callee(pair[0].text) && pair[1].text.starts_with('('))?;
        Some(Self { ty: joined(line, &parts[ty]), callee: pair[0], arguments: pair[1] })
    }

    /// The type of the callee where pointers are typed.
    pub fn pointer_type(&self, line: &str) -> String {
        if self.ty.ends_with(')') {
            return format!("{}*", self.ty);
        }
        let types: Vec<_> = operands(line).iter().map(|operand| operand.ty).collect();
        format!("{} ({})*", self.ty, types.join(", "))
    }
}

pub fn is_pointer(ty: &str) -> bool {
    ty.starts_with("ptr") || ty.ends_with('*')
}

/// A constant that may stand for a value. Never `undef` or `poison`, which would hide wrong values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    Zero,
    One,
}

impl Constant {
    /// A type that has no one gets its zero.
    pub fn spelled(self, ty: &str) -> &'static str {
        let (zero, one) = match ty {
            _ if is_pointer(ty) => ("null", "null"),
            "i1" => ("false", "true"),
            "half" | "bfloat" | "float" | "double" => ("0.0", "1.0"),
            "token" => ("none", "none"),
            _ if ty.starts_with('i') => ("0", "1"),
            _ => ("zeroinitializer", "zeroinitializer"),
        };
        if self == Self::One { one } else { zero }
    }
}
