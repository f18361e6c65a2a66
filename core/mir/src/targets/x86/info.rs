//! What an opcode does, and where its inputs and its result are.

use crate::{Desc, PhysReg};

/// What an opcode does, whatever its width and wherever its operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Op {
    /// Copies the input, truncated or extended with zeros.
    Move,
    SignExtend,
    /// Fills the result with the input's sign.
    SignFill,
    Lea,
    Add, Adc, Sub, Sbb, And, Or, Xor,
    /// An addition of values that are known to share no set bit.
    DisjointAdd,
    Inc, Dec, Neg, Not,
    Shl, Shr, Sar, Rol, Ror, Rcl, Rcr, Shld, Shrd,
    /// A signed product, truncated.
    Imul,
    /// These work on a value of twice the width, in `rdx` and `rax`.
    WideMul, WideImul, Div, Idiv,
    SetCc, Cmov,
    /// All ones if the carry flag is set, else zero.
    CarryMask,
    Bt, Bts, Btr, Btc, Bsf, Bsr, Tzcnt, Lzcnt, Popcnt, Bswap,
    /// These have two results: the second is the first input.
    Xchg, Xadd,
    AndNot,
    /// Replaces the low lane of the first input by that of the second.
    MergeLow,
    /// One half of each input. Bit 0 of the third input picks the first's, and bit 1 the second's.
    Halves,
    /// The high half of the second input, below that of the first.
    HighToLow,
    ShuffleWords,
    FloatAdd, FloatSub, FloatMul, FloatDiv, FloatMin, FloatMax, FloatSqrt,
    /// As `FloatMin` and `FloatMax`, where NaNs and the sign of zero are known not to matter.
    LooseMin, LooseMax,
    FloatCompare, FloatMask, IntToFloat, FloatToInt, FloatResize,
    /// As `FloatToInt`, to the nearest integer.
    FloatRoundToInt,
    /// On each lane of this many bits.
    Packed(Packed, u8),
    /// Gives what memory held, and adds the first input to that memory.
    FetchAdd,
    /// Stores the second input if memory equals the accumulator, which receives what memory held.
    CompareExchange,
    Fence,
    Push, Pop, Leave,
    /// These repeat `rcx` times: from `rsi` to `rdi`, and from the accumulator to `rdi`.
    CopyString, FillString,
    /// Leaves in `rax` the address of a thread-local variable, or of those of the whole module.
    ThreadAddress,
    /// Stores the vector registers that may hold unnamed arguments, unless `al` is zero.
    SaveVectors,
    Nop, Trap, Jump, JumpIf, JumpIndirect, Call, Return,
    /// A tail call that is made if a condition holds.
    CallIf,
    OpenCallFrame, CloseCallFrame,
}

/// An operation on the lanes of `xmm` registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Packed {
    /// What this generic opcode does.
    Each(crate::Opcode),
    /// All ones in each lane where the comparison holds.
    Compare(crate::IntPredicate),
    /// The whole product of the low halves of the lanes.
    WideMul,
    /// All lanes move by one count, and any count past the width moves every bit out.
    ShiftLeft, ShiftRight, ShiftRightSigned,
    /// The whole register moves by a count of bytes.
    BytesLeft, BytesRight,
    /// The lanes of one half of each input, in turn.
    InterleaveLow, InterleaveHigh,
    /// The signed lanes of both inputs, each saturated to half its width.
    NarrowSigned, NarrowUnsigned,
    /// Shuffles one half, and keeps the other.
    ShuffleLow, ShuffleHigh,
    /// Two lanes of the first input, below two of the second.
    ShuffleBoth,
    /// A bit for the sign of each lane.
    Signs,
    Extract, Insert,
    /// The lowest lane of the second input, below the others of the first.
    MergeLow,
    /// One lane, extended with zeros.
    Lowest, Highest,
    /// As [`Op::FloatToInt`], of the lowest lane.
    LowestToInt,
}

/// Where a value is. A number is the index of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(u8),
    /// At the address that five operands give: base, scale, index, displacement and segment.
    Memory(u8),
    /// That address itself.
    Address(u8),
    Imm(u8, ImmKind),
    Block(u8),
    Fixed(PhysReg),
    Constant(i8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImmKind {
    /// A value that fits this many bits, signed.
    Value(u8),
    /// A count, a bit number or a lane pattern: an unsigned byte.
    Byte,
    Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub place: Place,
    pub bits: u32,
}

#[derive(Debug)]
pub struct Info {
    pub desc: Desc,
    pub op: Op,
    /// The width of the operation.
    pub bits: u32,
    /// Comparisons have none: they are a `Sub` or an `And` that only sets flags.
    pub result: Option<Slot>,
    pub inputs: Vec<Slot>,
    pub reads_flags: bool,
    pub writes_flags: bool,
    /// The alignment below which the memory access faults.
    pub align: u32,
    /// Whether it only works where LLVM puts it: at one stage, or with a frame or a relocation that
    /// is made for it. Such an opcode is not generated.
    pub needs_context: bool,
    /// The oldest and newest release of LLVM that spell the opcode this way.
    pub releases: (u32, u32),
}
