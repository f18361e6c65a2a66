//! The data that a function owns: stack objects, jump tables and pool constants.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Block, named_enum};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StackSlot(u32);
entity_impl!(StackSlot, "%stack.");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct JumpTable(u32);
entity_impl!(JumpTable, "%jump-table.");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PoolEntry(u32);
entity_impl!(PoolEntry, "%const.");

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub stack: PrimaryMap<StackSlot, StackObject>,
    pub jump_tables: PrimaryMap<JumpTable, Vec<Block>>,
    pub jump_table_kind: JumpTableKind,
    /// Each constant as IR text, such as `double 1.0`, with its alignment.
    pub pool: PrimaryMap<PoolEntry, (String, u32)>,
}

named_enum! {
    /// How the entries of a function's jump tables are encoded.
    #[derive(Default)]
    pub enum JumpTableKind {
        #[default]
        BlockAddress = "block-address",
        /// The block's address less the table's.
        LabelDifference32 = "label-difference32",
        LabelDifference64 = "label-difference64",
        GpRelative32 = "gp-rel32-block-address",
        GpRelative64 = "gp-rel64-block-address",
        Inline = "inline",
        Custom32 = "custom32",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackObject {
    pub kind: StackKind,
    pub bytes: u64,
    pub align: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackKind {
    /// A local variable, which callees may reach.
    Local,
    /// Made by a register allocator, and seen by nothing outside the function.
    Spill,
    /// An argument that the caller left at `offset` from its stack pointer.
    Fixed { offset: i64, immutable: bool },
}
