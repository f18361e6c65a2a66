//! Reads the types of an IR module, and lays them out as its target does.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::ir_types::TypeError::{Malformed, NoModel, TooDeep, TooLarge, Undefined};
use super::ir_types::{IrType, IrTypeKind, MAX_NESTING, TypeError, TypeResult};
use crate::Context;

const OTHER_ADDRESS_SPACE: TypeError = NoModel("a pointer outside address space 0");

/// All that the layout of a module's types depends on.
#[derive(Debug)]
pub struct DataLayout {
    pub big_endian: bool,
    pub pointer_bits: u32,
    /// The alignment of `i128`, which no integer exceeds.
    pub max_int_align: u64,
    /// By name, with the `%`. Each is read once, since a few lines can name one exponentially often.
    named_types: FxHashMap<String, TypeResult>,
}

impl DataLayout {
    /// `definitions` has the name and the body of each named type.
    pub(super) fn new(context: &Context, max_int_align: u64, definitions: &[(&str, &str)]) -> Self {
        let mut layout = Self {
            big_endian: context.big_endian,
            pointer_bits: context.target.pointer_bits(),
            max_int_align,
            named_types: FxHashMap::default(),
        };
        let mut reader = TypeReader::new(&layout);
        reader.unread = definitions.iter().copied().collect();
        let types = definitions.iter().map(|&(name, _)| (name.to_owned(), reader.named(name, 0)));
        layout.named_types = types.collect();
        layout
    }

    /// The type that `text` starts with, and the text after it. Assumes that there are no comments.
    pub fn read_type<'t>(&self, text: &'t str) -> Result<(Arc<IrType>, &'t str), TypeError> {
        let mut cursor = Cursor::new(text, 0);
        let ty = TypeReader::new(self).nested(&mut cursor, 0)?;
        Ok((ty, cursor.rest()))
    }

    pub fn pointer(&self) -> Arc<IrType> {
        let bits = self.pointer_bits;
        IrType::natural(IrTypeKind::Pointer { bits }, bits.into(), 8).expect("a pointer is small")
    }
}

pub(super) struct TypeReader<'a> {
    pub layout: &'a DataLayout,
    /// While the layout is being made: the bodies of its named types, and those that have been read.
    unread: FxHashMap<&'a str, &'a str>,
    read: FxHashMap<&'a str, TypeResult>,
}

impl<'a> TypeReader<'a> {
    pub fn new(layout: &'a DataLayout) -> Self {
        Self { layout, unread: FxHashMap::default(), read: FxHashMap::default() }
    }

    /// Takes the type ahead. `None` if it is malformed, too deep, or of unknown size.
    pub fn read(&mut self, text: &mut Cursor<'_>) -> Option<Arc<IrType>> {
        self.nested(text, 0).ok().filter(|ty| ty.is_sized())
    }

    fn nested(&mut self, text: &mut Cursor<'_>, depth: u32) -> TypeResult {
        if depth > MAX_NESTING {
            return Err(TooDeep);
        }
        // A typed pointer has a size even if what it points to has none, so that is only skipped.
        let mut ahead = text.clone();
        skip_part(&mut ahead)?;
        let (mut pointer, mut signature) = (None, None);
        loop {
            if ahead.eat("*") {
                (pointer, signature) = (Some(Ok(self.layout.pointer())), None);
            } else if ahead.eat_word("addrspace") {
                let is_default = ahead.eat("(") && ahead.until(&[]) == "0";
                ahead.expect(")").map_err(|_| Malformed)?;
                ahead.eat("*");
                let ty =
                    if is_default { Ok(self.layout.pointer()) } else { Err(OTHER_ADDRESS_SPACE) };
                (pointer, signature) = (Some(ty), None);
            } else if signature.is_none() && !text.starts_with("target") && ahead.eat("(") {
                signature = Some(skip_parameters(&mut ahead)?);
            } else {
                break;
            }
        }
        let ty = pointer.unwrap_or_else(|| self.plain(text, depth))?;
        *text = ahead;
        match signature {
            Some((parameters, is_variadic)) => {
                IrType::new(IrTypeKind::Function { result: ty, parameters, is_variadic }, 0, 1)
            }
            None => Ok(ty),
        }
    }

    /// A type up to any `*` or list of parameters.
    fn plain(&mut self, text: &mut Cursor<'_>, depth: u32) -> TypeResult {
        if text.starts_with("%") {
            self.named(text.sigil_name().map_err(|_| Malformed)?, depth)
        } else if text.eat("[") {
            let (length, element) = self.repetition(text, "]", depth)?;
            let (bytes, align) =
                (element.bytes.checked_mul(length).ok_or(TooLarge)?, element.align);
            IrType::new(IrTypeKind::Array { length, element }, bytes, align)
        } else if text.eat("<") {
            if text.starts_with("{") {
                return self.structure(text, true, depth);
            }
            if text.starts_with("vscale") {
                return Err(NoModel("a scalable vector"));
            }
            let (length, element) = self.repetition(text, ">", depth)?;
            let bits = length.checked_mul(element.scalar_bits().ok_or(Malformed)?.into());
            IrType::natural(IrTypeKind::Vector { length, element }, bits.ok_or(TooLarge)?, u64::MAX)
        } else if text.starts_with("{") {
            self.structure(text, false, depth)
        } else {
            self.scalar(text.word())
        }
    }

    fn named(&mut self, name: &str, depth: u32) -> TypeResult {
        if let Some(known) = self.layout.named_types.get(name).or_else(|| self.read.get(name)) {
            return known.clone();
        }
        // A type that holds itself finds its body gone.
        let (name, body) = self.unread.remove_entry(name).ok_or(Undefined)?;
        let ty = self.nested(&mut Cursor::new(body, 0), depth + u32::from(body.starts_with('%')));
        self.read.insert(name, ty.clone());
        ty
    }

    /// A field, an element or a lane.
    fn member(&mut self, text: &mut Cursor<'_>, depth: u32) -> TypeResult {
        let ty = self.nested(text, depth + 1)?;
        if ty.is_sized() { Ok(ty) } else { Err(Malformed) }
    }

    /// Reads `4 x i8` and the bracket after it.
    fn repetition(
        &mut self,
        text: &mut Cursor<'_>,
        close: &str,
        depth: u32,
    ) -> Result<(u64, Arc<IrType>), TypeError> {
        let length = text.number().map_err(|_| Malformed)?;
        expect(text, "x")?;
        let element = self.member(text, depth)?;
        expect(text, close)?;
        Ok((length, element))
    }

    fn structure(&mut self, text: &mut Cursor<'_>, is_packed: bool, depth: u32) -> TypeResult {
        let (mut fields, mut end, mut align) = (Vec::new(), 0_u64, 1);
        expect(text, "{")?;
        while !text.eat("}") {
            if !fields.is_empty() {
                expect(text, ",")?;
            }
            let field = self.member(text, depth)?;
            let field_align = if is_packed { 1 } else { field.align };
            let offset = end.checked_next_multiple_of(field_align).ok_or(TooLarge)?;
            end = offset.checked_add(field.bytes).ok_or(TooLarge)?;
            align = align.max(field_align);
            fields.push((offset, field));
        }
        if is_packed {
            expect(text, ">")?;
        }
        IrType::new(IrTypeKind::Struct { fields, is_packed }, end, align)
    }

    fn scalar(&self, word: &str) -> TypeResult {
        let float = |bits: u32| IrType::natural(IrTypeKind::Float { bits }, bits.into(), 16);
        let other = |bits: u32| IrType::natural(IrTypeKind::OtherFloat { bits }, bits.into(), 16);
        match word {
            "void" => IrType::new(IrTypeKind::Void, 0, 1),
            "ptr" => Ok(self.layout.pointer()),
            "half" => float(16),
            "float" => float(32),
            "double" => float(64),
            "bfloat" => other(16),
            "x86_fp80" => other(80),
            "fp128" | "ppc_fp128" => other(128),
            "opaque" => Err(NoModel("an opaque type")),
            "token" | "label" | "metadata" => Err(NoModel("a token, label or metadata as a value")),
            "target" | "x86_mmx" | "x86_amx" => Err(NoModel("a type of the target's own")),
            _ => {
                let bits = word.strip_prefix('i').and_then(|digits| digits.parse::<u32>().ok());
                let bits = bits.filter(|&bits| bits != 0).ok_or(Malformed)?;
                IrType::natural(IrTypeKind::Int { bits }, bits.into(), self.layout.max_int_align)
            }
        }
    }
}

fn expect(text: &mut Cursor<'_>, token: &str) -> Result<(), TypeError> {
    if text.eat(token) { Ok(()) } else { Err(Malformed) }
}

/// Skips one word, name or comma, or a pair of brackets with all that is in them.
fn skip_part(text: &mut Cursor<'_>) -> Result<(), TypeError> {
    let mut depth = 0;
    loop {
        if ["(", "[", "{", "<"].iter().any(|open| text.eat(open)) {
            depth += 1;
        } else if depth > 0 && [")", "]", "}", ">"].iter().any(|close| text.eat(close)) {
            depth -= 1;
        } else if text.starts_with("%") {
            text.sigil_name().map_err(|_| Malformed)?;
        } else if text.word().is_empty() && ![",", "*", "..."].iter().any(|mark| text.eat(mark)) {
            return Err(Malformed);
        }
        // A packed structure opens with two brackets.
        if depth > 2 * MAX_NESTING + 2 {
            return Err(TooDeep);
        }
        if depth == 0 {
            return Ok(());
        }
    }
}

/// Skips the parameters of a function type and the bracket after them. Gives their number, and
/// whether more may follow.
fn skip_parameters(text: &mut Cursor<'_>) -> Result<(usize, bool), TypeError> {
    let (mut count, mut starts_one) = (0, true);
    while !text.eat(")") {
        if text.eat("...") {
            return expect(text, ")").map(|()| (count, true));
        }
        if starts_one {
            count += 1;
        }
        starts_one = text.starts_with(",");
        skip_part(text)?;
    }
    Ok((count, false))
}
