//! The types of IR, and where their parts lie in memory.

use std::sync::Arc;

/// How deep types may nest. It bounds every recursion over a type or a value.
pub const MAX_NESTING: u32 = 64;

/// Why a type could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeError {
    Malformed,
    /// It names a type that the module lacks, or holds itself.
    Undefined,
    /// It nests deeper than [`MAX_NESTING`].
    TooDeep,
    /// Its size does not fit in 64 bits.
    TooLarge,
    /// It may well be valid. The text names what it is or holds, such as "a scalable vector".
    NoModel(&'static str),
}

pub(super) type TypeResult = Result<Arc<IrType>, TypeError>;

#[derive(Debug)]
pub struct IrType {
    pub kind: IrTypeKind,
    /// With the padding at the end.
    pub bytes: u64,
    pub align: u64,
    /// How many numbers, pointers and vectors a value of this type is made of. It saturates.
    pub leaves: u64,
    nesting: u32,
}

#[derive(Debug)]
pub enum IrTypeKind {
    Void,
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
        element: Arc<IrType>,
    },
    Vector {
        length: u64,
        element: Arc<IrType>,
    },
    /// Each field comes with its offset.
    Struct {
        fields: Vec<(u64, Arc<IrType>)>,
        is_packed: bool,
    },
    /// Of the parameters, only the number is kept: a call repeats their types.
    Function {
        result: Arc<IrType>,
        parameters: usize,
        is_variadic: bool,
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

    /// Whether memory can hold a value of this type.
    pub fn is_sized(&self) -> bool {
        !matches!(self.kind, IrTypeKind::Void | IrTypeKind::Function { .. })
    }

    /// A type that holds `bytes` of data, padded to a multiple of `align`.
    pub(super) fn new(kind: IrTypeKind, bytes: u64, align: u64) -> TypeResult {
        let (mut nesting, mut leaves) = (0, 0_u64);
        match &kind {
            IrTypeKind::Void | IrTypeKind::Function { .. } => {}
            IrTypeKind::Array { length, element } => {
                (nesting, leaves) = (element.nesting + 1, element.leaves.saturating_mul(*length));
            }
            IrTypeKind::Struct { fields, .. } => {
                for (_, field) in fields {
                    nesting = nesting.max(field.nesting + 1);
                    leaves = leaves.saturating_add(field.leaves);
                }
            }
            _ => leaves = 1,
        }
        if nesting > MAX_NESTING {
            return Err(TypeError::TooDeep);
        }
        let bytes = bytes.checked_next_multiple_of(align).ok_or(TypeError::TooLarge)?;
        Ok(Arc::new(Self { kind, bytes, align, leaves, nesting }))
    }

    /// A type whose alignment is its size rounded up to a power of two, or else `max_align`.
    pub(super) fn natural(kind: IrTypeKind, bits: u64, max_align: u64) -> TypeResult {
        let bytes = bits.div_ceil(8);
        Self::new(kind, bytes, bytes.next_power_of_two().min(max_align))
    }
}
