//! The registers that hold a value: one for each number, pointer or vector in it.

use mirdiff_mir::Ty;
use mirdiff_mir::text::ir::{IrType, IrTypeKind};
use smallvec::SmallVec;

use crate::stop::{Read, Stop};

/// Every operation on an aggregate takes time for each leaf, so a limit keeps the total linear.
const MAX_LEAVES: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Leaf {
    pub ty: Ty,
    /// Whether it is a float, or a vector of them.
    pub is_float: bool,
    /// In memory, from the start of the whole value.
    pub offset: u64,
}

pub(crate) type Leaves = SmallVec<[Leaf; 2]>;

pub(crate) fn leaves(ty: &IrType) -> Read<Leaves> {
    if ty.leaves > MAX_LEAVES {
        return Err(too_many_parts());
    }
    let mut leaves = Leaves::new();
    collect(ty, 0, &mut leaves)?;
    Ok(leaves)
}

fn too_many_parts() -> Stop {
    Stop::no_model(format!("a value of more than {MAX_LEAVES} parts"))
}

fn collect(ty: &IrType, offset: u64, leaves: &mut Leaves) -> Read {
    match &ty.kind {
        _ if ty.leaves == 0 => {}
        IrTypeKind::Array { length, element } => {
            for index in 0..*length {
                collect(element, offset + index * element.bytes, leaves)?;
            }
        }
        // Empty fields take time too.
        IrTypeKind::Struct { fields, .. } if fields.len() as u64 > MAX_LEAVES => {
            return Err(too_many_parts());
        }
        IrTypeKind::Struct { fields, .. } => {
            for (start, field) in fields {
                collect(field, offset + start, leaves)?;
            }
        }
        _ => leaves.push(Leaf { offset, ..leaf(ty)? }),
    }
    Ok(())
}

/// The one leaf of a type that is no aggregate.
pub(crate) fn leaf(ty: &IrType) -> Read<Leaf> {
    let (ty, is_float) = match &ty.kind {
        IrTypeKind::Int { bits } if *bits <= Ty::MAX_BITS => (Ty::scalar(*bits), false),
        IrTypeKind::Int { .. } => return Err(Stop::no_model("an integer of more than 128 bits")),
        IrTypeKind::Float { bits } => (Ty::scalar(*bits), true),
        IrTypeKind::OtherFloat { .. } => {
            return Err(Stop::no_model("a float other than `half`, `float` and `double`"));
        }
        IrTypeKind::Pointer { bits } => (Ty::pointer(*bits), false),
        IrTypeKind::Vector { length: 0, .. } => return Err(Stop::invalid("a vector has no lanes")),
        IrTypeKind::Vector { length, .. } if *length > Ty::MAX_LANES.into() => {
            return Err(Stop::no_model(format!("a vector of more than {} lanes", Ty::MAX_LANES)));
        }
        IrTypeKind::Vector { length, element } => {
            let lane = leaf(element)?;
            (lane.ty.with_lanes(*length as u32), lane.is_float)
        }
        _ => return Err(Stop::invalid("expected a number, a pointer or a vector")),
    };
    Ok(Leaf { ty, is_float, offset: 0 })
}

/// The alignment of an address `offset` bytes past one that has `align`.
pub(crate) fn align_at(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align) | offset).trailing_zeros()
}
