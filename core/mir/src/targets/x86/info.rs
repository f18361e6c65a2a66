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
    Nop, Trap, Jump, JumpIf, JumpIndirect, Call, Return, CallFrame,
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
    /// The oldest and newest release of LLVM that spell the opcode this way.
    pub releases: (u32, u32),
}
