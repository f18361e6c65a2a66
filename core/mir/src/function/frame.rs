//! The data that a function owns: stack objects, jump tables and pool constants.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Block, PhysReg, Text, named_enum};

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
    /// The object that holds the stack protector's guard.
    pub protector: Option<StackSlot>,
    /// Whether frame lowering has run. Code then reaches objects through the stack pointer or the
    /// frame pointer, and only memory operands and debug values still name them.
    pub is_laid_out: bool,
    /// How far the prologue moves the stack pointer, its pushes included. Objects in a red zone
    /// lie beyond that.
    pub stack_size: u64,
    pub jump_tables: PrimaryMap<JumpTable, Vec<Block>>,
    pub jump_table_kind: JumpTableKind,
    /// Each constant as IR text, such as `double 1.0`, with its alignment.
    pub pool: PrimaryMap<PoolEntry, (String, u32)>,
}

impl Frame {
    /// Where an object is, if that is settled: for a fixed one always, and for any other once the
    /// frame is laid out. It counts from the caller's stack pointer just before the call, so from
    /// above any return address. A frame that is realigned has its own objects lower than this.
    pub fn offset(&self, slot: StackSlot) -> Option<i64> {
        let object = &self.stack[slot];
        match object.kind {
            StackKind::Fixed { offset, .. } => Some(offset),
            _ if self.is_laid_out && !object.is_variable_sized => Some(object.laid_out_at),
            _ => None,
        }
    }

    /// The number under which an object is printed: that of the file, unless some object has none.
    pub fn number(&self, slot: StackSlot) -> u32 {
        // Objects are only ever added at the end.
        let all_have_one = self.stack.last().is_some_and(|(_, last)| last.number.is_some());
        match self.stack[slot].number {
            Some(number) if all_have_one => number,
            _ => slot.as_u32(),
        }
    }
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
    /// Its `id` in the file. LLVM leaves a gap for an object that it removes, so within one run of
    /// `llc`, an object that is not fixed has one number at every stage.
    pub number: Option<u32>,
    /// The name of its `alloca`, without the `%`.
    pub name: Option<Text>,
    /// It stands for a dynamic `alloca`, and has no bytes or address of its own.
    pub is_variable_sized: bool,
    /// Whether a pointer of the IR may lead to it, though it is fixed, as to a `byval` argument.
    pub is_aliased: bool,
    pub saved: Option<SavedRegister>,
    /// See [`Frame::offset`].
    pub laid_out_at: i64,
}

impl StackObject {
    pub fn new(kind: StackKind, bytes: u64, align: u32) -> Self {
        Self {
            kind,
            bytes,
            align,
            number: None,
            name: None,
            is_variable_sized: false,
            is_aliased: false,
            saved: None,
            laid_out_at: 0,
        }
    }

    pub fn is_fixed(&self) -> bool {
        matches!(self.kind, StackKind::Fixed { .. })
    }
}

/// The callee-saved register that the prologue puts in a stack object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SavedRegister {
    pub reg: PhysReg,
    pub is_restored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackKind {
    /// A local variable, which callees may reach.
    Local,
    /// Made by a register allocator, and seen by nothing outside the function.
    Spill,
    /// At `offset` from the caller's stack pointer: an argument, or below it a pushed register.
    Fixed { offset: i64, immutable: bool },
}
