//! The types of IR variables, and where their parts lie in memory.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::cursor::Cursor;

/// How deep types may nest. It bounds every recursion over a type or a value.
const MAX_NESTING: u32 = 64;

/// All that the layout of a module's types depends on.
#[derive(Debug)]
pub(super) struct DataLayout {
    pub big_endian: bool,
    pub pointer_bits: u32,
    /// The alignment of `i128`, which no integer exceeds.
    pub max_int_align: u64,
    /// The body of each named type, by its name with the `%`.
    pub named_types: FxHashMap<String, String>,
}

pub(super) struct IrType {
    pub kind: IrTypeKind,
    /// With the padding at the end.
    pub bytes: u64,
    align: u64,
    nesting: u32,
}

pub(super) enum IrTypeKind {
    Int {
        bits: u32,
    },
    Float {
        bits: u32,
    },
    Pointer {
        bits: u32,
    },
    /// A float in a format that has no model, such as `x86_fp80`.
    OtherFloat {
        bits: u32,
    },
    Array {
        length: u64,
        element: Rc<IrType>,
    },
    Vector {
        length: u64,
        element: Rc<IrType>,
    },
    /// Each field comes with its offset.
    Struct {
        fields: Vec<(u64, Rc<IrType>)>,
        is_packed: bool,
    },
}

impl IrType {
    /// `None` for a type that has parts.
    pub fn scalar_bits(&self) -> Option<u32> {
        use IrTypeKind::{Float, Int, OtherFloat, Pointer};
        match self.kind {
            Int { bits } | Float { bits } | Pointer { bits } | OtherFloat { bits } => Some(bits),
            _ => None,
        }
    }

    /// Whether this is a number, or nested arrays of one.
    pub fn is_numbers(&self) -> bool {
        match &self.kind {
            IrTypeKind::Int { .. } | IrTypeKind::Float { .. } => true,
            IrTypeKind::Array { element, .. } => element.is_numbers(),
            _ => false,
        }
    }

    /// A type that holds `bytes` of data, padded to a multiple of `align`.
    fn new(kind: IrTypeKind, bytes: u64, align: u64) -> Option<Rc<Self>> {
        let nesting = match &kind {
            IrTypeKind::Array { element, .. } | IrTypeKind::Vector { element, .. } => {
                element.nesting + 1
            }
            IrTypeKind::Struct { fields, .. } => {
                fields.iter().map(|(_, field)| field.nesting + 1).max().unwrap_or(0)
            }
            _ => 0,
        };
        let bytes = bytes.checked_next_multiple_of(align)?;
        (nesting <= MAX_NESTING).then(|| Rc::new(Self { kind, bytes, align, nesting }))
    }

    /// A type whose alignment is its size rounded up to a power of two, or else `max_align`.
    fn natural(kind: IrTypeKind, bits: u64, max_align: u64) -> Option<Rc<Self>> {
        let bytes = bits.div_ceil(8);
        Self::new(kind, bytes, bytes.next_power_of_two().min(max_align))
    }
}

pub(super) struct TypeReader<'a> {
    pub layout: &'a DataLayout,
    /// Each named type is read once, since a few lines can name one exponentially often.
    named: FxHashMap<&'a str, Option<Rc<IrType>>>,
}

impl<'a> TypeReader<'a> {
    pub fn new(layout: &'a DataLayout) -> Self {
        Self { layout, named: FxHashMap::default() }
    }

    /// Takes the type ahead. `None` if it is malformed, too deep, or of unknown size.
    pub fn read(&mut self, text: &mut Cursor<'_>) -> Option<Rc<IrType>> {
        self.nested(text, 0)
    }

    fn nested(&mut self, text: &mut Cursor<'_>, depth: u32) -> Option<Rc<IrType>> {
        if depth > MAX_NESTING {
            return None;
        }
        let mut ty = if text.starts_with("%") {
            let name = text.sigil_name().ok()?;
            // A pointer has a size even if what it points to has none.
            if text.starts_with("*") { self.pointer() } else { self.named(name, depth) }
        } else if text.eat("[") {
            let (length, element) = self.repetition(text, "]", depth)?;
            let (bytes, align) = (element.bytes.checked_mul(length)?, element.align);
            IrType::new(IrTypeKind::Array { length, element }, bytes, align)
        } else if text.eat("<") {
            if text.starts_with("{") {
                self.structure(text, true, depth)
            } else {
                let (length, element) = self.repetition(text, ">", depth)?;
                let bits = length.checked_mul(element.scalar_bits()?.into())?;
                IrType::natural(IrTypeKind::Vector { length, element }, bits, u64::MAX)
            }
        } else if text.starts_with("{") {
            self.structure(text, false, depth)
        } else {
            self.scalar(text.word())
        };
        while text.eat("*") {
            ty = self.pointer();
        }
        // Pointers into other address spaces have sizes of their own.
        if text.starts_with("addrspace") { None } else { ty }
    }

    fn named(&mut self, name: &str, depth: u32) -> Option<Rc<IrType>> {
        if let Some(known) = self.named.get(name) {
            return known.clone();
        }
        let (name, body) = self.layout.named_types.get_key_value(name)?;
        // A type that holds itself finds this entry, and has no size.
        self.named.insert(name, None);
        let ty = self.nested(&mut Cursor::new(body, 0), depth + 1);
        self.named.insert(name, ty.clone());
        ty
    }

    /// Reads `4 x i8` and the bracket after it.
    fn repetition(
        &mut self,
        text: &mut Cursor<'_>,
        close: &str,
        depth: u32,
    ) -> Option<(u64, Rc<IrType>)> {
        let length = text.number().ok()?;
        text.expect("x").ok()?;
        let element = self.nested(text, depth + 1)?;
        text.expect(close).ok()?;
        Some((length, element))
    }

    fn structure(
        &mut self,
        text: &mut Cursor<'_>,
        is_packed: bool,
        depth: u32,
    ) -> Option<Rc<IrType>> {
        let (mut fields, mut end, mut align) = (Vec::new(), 0_u64, 1);
        text.expect("{").ok()?;
        while !text.eat("}") {
            if !fields.is_empty() {
                text.expect(",").ok()?;
            }
            let field = self.nested(text, depth + 1)?;
            let field_align = if is_packed { 1 } else { field.align };
            let offset = end.checked_next_multiple_of(field_align)?;
            end = offset.checked_add(field.bytes)?;
            align = align.max(field_align);
            fields.push((offset, field));
        }
        if is_packed {
            text.expect(">").ok()?;
        }
        IrType::new(IrTypeKind::Struct { fields, is_packed }, end, align)
    }

    fn scalar(&self, word: &str) -> Option<Rc<IrType>> {
        let float = |bits: u32| IrType::natural(IrTypeKind::Float { bits }, bits.into(), 16);
        let other = |bits: u32| IrType::natural(IrTypeKind::OtherFloat { bits }, bits.into(), 16);
        match word {
            "ptr" => self.pointer(),
            "half" => float(16),
            "float" => float(32),
            "double" => float(64),
            "bfloat" => other(16),
            "x86_fp80" => other(80),
            "fp128" => other(128),
            _ => {
                let bits: u32 = word.strip_prefix('i')?.parse().ok().filter(|&bits| bits != 0)?;
                IrType::natural(IrTypeKind::Int { bits }, bits.into(), self.layout.max_int_align)
            }
        }
    }

    fn pointer(&self) -> Option<Rc<IrType>> {
        let bits = self.layout.pointer_bits;
        IrType::natural(IrTypeKind::Pointer { bits }, bits.into(), 8)
    }
}
