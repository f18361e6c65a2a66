//! The x86-64 model: the integer instruction set, SSE moves and scalar floats.
//!
//! [`table`] lists each operation once, with its widths and forms, and [`family`] multiplies them
//! out. Every resulting opcode has an [`Info`]: the operation, and where its inputs and its result
//! are. The interpreter and the generator work from that, and know no opcode by name.

mod family;
mod registers;
mod table;

use std::fmt;
use std::sync::LazyLock;

pub use registers::*;

use crate::{Desc, Operand, PhysReg};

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

static TABLE: LazyLock<Vec<Info>> = LazyLock::new(table::build);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode(u16);

/// The table starts with these, in this order.
impl Opcode {
    pub const RET: Self = Self(0);
    pub const CALL: Self = Self(1);
    pub const CALL_FRAME_SETUP: Self = Self(2);
    pub const CALL_FRAME_DESTROY: Self = Self(3);
    pub const JMP: Self = Self(4);
    pub const JCC: Self = Self(5);
    pub const NOOP: Self = Self(6);
    pub const MOV32RI: Self = Self(7);
}

impl Opcode {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.len() as u16).map(Self)
    }

    /// The opcode with this name, which must exist. This hashes, so keep the answer.
    pub fn named(name: &str) -> Self {
        match crate::Target::X86_64.find_opcode(name) {
            Some(crate::Opcode::X86(opcode)) => opcode,
            _ => panic!("{name} is not an opcode of x86-64"),
        }
    }

    #[inline]
    pub fn info(self) -> &'static Info {
        &TABLE[usize::from(self.0)]
    }

    #[inline]
    pub fn desc(self) -> &'static Desc {
        &self.info().desc
    }

    /// Bit scans gained a tied input under the same name, so only the operands tell which is meant.
    pub(crate) fn variant_for(self, operands: &[Operand]) -> Self {
        if !matches!(self.info().op, Op::Bsf | Op::Bsr) {
            return self;
        }
        let inputs = operands.iter().filter(|op| !op.is_def() && !op.is_implicit()).count();
        let fits = |desc: &Desc| desc.name == self.desc().name && desc.uses.len() == inputs;
        Self::all().find(|opcode| fits(opcode.desc())).unwrap_or(self)
    }

    /// The opcode and last immediate that give the same result with inputs 1 and 2 exchanged, where
    /// the exchange needs such a change.
    pub(crate) fn mirrored(self, operands: &[Operand]) -> Option<(Self, i64)> {
        let Info { op, bits, inputs, .. } = self.info();
        let [_, Slot { place: Place::Reg(2), .. }, Slot { place: Place::Imm(3, _), .. }] =
            inputs[..]
        else {
            return None;
        };
        let immediate = operands[3].as_imm()?;
        let opposite = match op {
            // Conditions come in pairs that differ in their lowest bit.
            Op::Cmov => return Some((self, immediate ^ 1)),
            Op::Shld => Op::Shrd,
            Op::Shrd => Op::Shld,
            _ => return None,
        };
        // The opposite shift sets other flags, and a count of zero has no opposite.
        let mut defs = operands.iter().filter_map(Operand::as_reg).filter(|reg| reg.is_def());
        let flags_read = defs
            .any(|def| def.phys() == Some(EFLAGS) && !def.flags.contains(crate::RegFlags::DEAD));
        if flags_read || !(1..i64::from(*bits)).contains(&immediate) {
            return None;
        }
        let twin =
            Self::all().find(|twin| twin.info().op == opposite && twin.info().inputs == *inputs);
        Some((twin?, i64::from(*bits) - immediate))
    }

    /// For `MOV32r0` and its kin, a move that leaves the flags alone, and its immediate.
    pub(crate) fn without_flags(self) -> Option<(Self, i64)> {
        let info = self.info();
        match info.inputs[..] {
            [Slot { place: Place::Constant(value), .. }] if info.writes_flags => {
                Some((Self::MOV32RI, value.into()))
            }
            _ => None,
        }
    }
}

impl From<Opcode> for crate::Opcode {
    fn from(opcode: Opcode) -> Self {
        Self::X86(opcode)
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.desc().name)
    }
}
