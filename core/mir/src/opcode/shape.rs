//! Families of generic opcodes that take the same operands.

use super::{Desc, OperandKind, Traits};

/// The operands of a generic opcode, and the rule for their types, which the verifier enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Undef,
    Constant,
    FloatConstant,
    FrameIndex,
    GlobalValue,
    BlockAddress,
    ConstantPool,
    JumpTable,
    Phi,
    /// Any type to itself.
    Identity,
    /// The same, after the name of an intrinsic.
    Intrinsic,
    Unary,
    Binary,
    /// A value and an amount of any width.
    Shift,
    Funnel,
    /// A value, the lowest bit of a field and its width.
    BitField,
    /// A count of bits, in any width.
    Count,
    DivRem,
    /// A result and an overflow flag.
    Overflow,
    /// As `Overflow`, with a carry in.
    Carry,
    /// Two values and the number of fraction bits.
    FixedPoint,
    /// A value and a number of bits below its width.
    InReg,
    AssertAlign,
    Extend,
    Truncate,
    Compare,
    ThreeWay,
    Select,
    PtrAdd,
    PtrToInt,
    IntToPtr,
    Bitcast,
    FloatUnary,
    FloatBinary,
    FloatTernary,
    /// A float and another of any width, whose sign is taken.
    CopySign,
    /// A float and an integer exponent.
    FloatScale,
    FloatCompare,
    FloatClass,
    FloatExtend,
    FloatTruncate,
    FloatToInt,
    IntToFloat,
    Merge,
    Unmerge,
    Extract,
    Insert,
    BuildVector,
    BuildVectorTrunc,
    Concat,
    ExtractLane,
    InsertLane,
    ExtractSubvector,
    InsertSubvector,
    Shuffle,
    Compress,
    Reduce,
    FloatReduce,
    /// A start value and a vector, combined in lane order.
    OrderedReduce,
    Load,
    ExtendingLoad,
    Store,
    FloatExtendingLoad,
    FloatTruncatingStore,
    /// The value and the updated address, from a base, an offset and 1 for pre-indexing.
    IndexedLoad,
    IndexedExtendingLoad,
    IndexedStore,
    ReadModifyWrite,
    CompareExchange,
    CompareExchangeWithSuccess,
    Fence,
    Prefetch,
    MemCopy,
    MemCopyInline,
    MemSet,
    MemSetInline,
    MemZero,
    /// An address, from a size and an alignment. The size is a multiple of the stack's alignment,
    /// and an alignment of 1 or less asks for no more than that.
    StackAlloc,
    StackSave,
    StackRestore,
    /// Fills the `va_list` at an address.
    VaStart,
    /// Keeps code from moving into the labels around a call that may throw.
    InvokeStart,
    Branch,
    IndirectBranch,
    CondBranch,
    TableBranch,
    Trap,
}

impl Shape {
    /// The description that all opcodes of this shape start from.
    pub(super) const fn desc(self, name: &'static str) -> Desc {
        use OperandKind::*;
        const A: OperandKind = Typed(0);
        const B: OperandKind = Typed(1);
        const C: OperandKind = Typed(2);
        type Kinds = &'static [OperandKind];

        let (defs, uses): (Kinds, Kinds) = match self {
            Self::Undef | Self::Phi => (&[A], &[]),
            Self::Constant => (&[A], &[Int]),
            Self::FloatConstant => (&[A], &[Float]),
            Self::FrameIndex => (&[A], &[Stack]),
            Self::GlobalValue => (&[A], &[Symbol]),
            Self::BlockAddress => (&[A], &[BlockAddress]),
            Self::ConstantPool => (&[A], &[Pool]),
            Self::JumpTable => (&[A], &[JumpTable]),
            Self::Identity | Self::Unary | Self::FloatUnary => (&[A], &[A]),
            Self::Intrinsic => (&[A], &[Any, A]),
            Self::Binary | Self::FloatBinary => (&[A], &[A, A]),
            Self::FloatTernary => (&[A], &[A, A, A]),
            Self::Shift | Self::PtrAdd | Self::CopySign | Self::FloatScale => (&[A], &[A, B]),
            Self::Funnel => (&[A], &[A, A, B]),
            Self::BitField => (&[A], &[A, B, B]),
            Self::DivRem => (&[A, A], &[A, A]),
            Self::Overflow => (&[A, B], &[A, A]),
            Self::Carry => (&[A, B], &[A, A, B]),
            Self::FixedPoint => (&[A], &[A, A, Imm]),
            Self::InReg | Self::AssertAlign => (&[A], &[A, Imm]),
            Self::Count
            | Self::Extend
            | Self::Truncate
            | Self::PtrToInt
            | Self::IntToPtr
            | Self::Bitcast
            | Self::FloatExtend
            | Self::FloatTruncate
            | Self::FloatToInt
            | Self::IntToFloat
            | Self::Unmerge
            | Self::Reduce
            | Self::FloatReduce
            | Self::Load
            | Self::ExtendingLoad
            | Self::FloatExtendingLoad => (&[A], &[B]),
            Self::Compare => (&[A], &[IntPredicate, B, B]),
            Self::FloatCompare => (&[A], &[FloatPredicate, B, B]),
            Self::ThreeWay
            | Self::Merge
            | Self::BuildVector
            | Self::BuildVectorTrunc
            | Self::Concat => (&[A], &[B, B]),
            Self::Select => (&[A], &[B, A, A]),
            Self::FloatClass | Self::Extract | Self::ExtractSubvector => (&[A], &[B, Imm]),
            Self::Insert | Self::InsertSubvector => (&[A], &[A, B, Imm]),
            Self::ExtractLane => (&[A], &[B, C]),
            Self::InsertLane => (&[A], &[A, B, C]),
            Self::Shuffle => (&[A], &[B, B, ShuffleMask]),
            Self::Compress => (&[A], &[A, B, A]),
            Self::OrderedReduce => (&[A], &[A, B]),
            Self::Store | Self::FloatTruncatingStore => (&[], &[A, B]),
            Self::IndexedLoad | Self::IndexedExtendingLoad => (&[A, B], &[B, C, Imm]),
            Self::IndexedStore => (&[A], &[B, A, C, Imm]),
            Self::ReadModifyWrite => (&[A], &[B, A]),
            Self::CompareExchange => (&[A], &[B, A, A]),
            Self::CompareExchangeWithSuccess => (&[A, B], &[C, A, A]),
            Self::Fence => (&[], &[Imm, Imm]),
            Self::Prefetch => (&[], &[A, Imm, Imm, Imm]),
            Self::MemCopy | Self::MemSet => (&[], &[A, B, C, Imm]),
            Self::MemCopyInline | Self::MemSetInline => (&[], &[A, B, C]),
            Self::MemZero => (&[], &[A, B, Imm]),
            Self::Branch => (&[], &[Block]),
            Self::CondBranch => (&[], &[A, Block]),
            Self::TableBranch => (&[], &[A, JumpTable, B]),
            Self::StackAlloc => (&[A], &[B, Imm]),
            Self::StackSave => (&[A], &[]),
            Self::StackRestore | Self::VaStart | Self::IndirectBranch => (&[], &[A]),
            Self::Trap | Self::InvokeStart => (&[], &[]),
        };
        let more_uses: Kinds = match self {
            Self::Phi => &[A, Block],
            Self::Merge | Self::BuildVector | Self::BuildVectorTrunc | Self::Concat => &[B],
            _ => &[],
        };
        let more_defs = if matches!(self, Self::Unmerge) { Some(A) } else { None };
        let (traits, shape) = (self.traits(), Some(self));
        Desc { defs, more_defs, uses, more_uses, traits, shape, ..Desc::new(name) }
    }

    const fn traits(self) -> Traits {
        match self {
            Self::Phi => Traits::PHI,
            Self::Load
            | Self::ExtendingLoad
            | Self::FloatExtendingLoad
            | Self::IndexedLoad
            | Self::IndexedExtendingLoad => Traits::LOADS,
            Self::Store
            | Self::FloatTruncatingStore
            | Self::IndexedStore
            | Self::MemSet
            | Self::MemSetInline
            | Self::MemZero => Traits::STORES,
            Self::ReadModifyWrite
            | Self::CompareExchange
            | Self::CompareExchangeWithSuccess
            | Self::MemCopy
            | Self::MemCopyInline => Traits::LOADS.union(Traits::STORES),
            Self::VaStart => Traits::STORES,
            Self::Fence | Self::Trap | Self::StackAlloc | Self::StackSave | Self::StackRestore => {
                Traits::SIDE_EFFECTS
            }
            Self::Prefetch | Self::InvokeStart => Traits::SIDE_EFFECTS.union(Traits::MARKER),
            Self::Branch | Self::TableBranch | Self::IndirectBranch => Traits::JUMPS,
            Self::CondBranch => Traits::BRANCH.union(Traits::TERMINATOR),
            _ => Traits::empty(),
        }
    }
}
