//! Instruction operands. All are small and `Copy`, so that a function clones as a few flat arrays.

use std::fmt;

use cranelift_entity::entity_impl;

use crate::{
    Block, JumpTable, PhysReg, PoolEntry, RegMask, StackSlot, SubReg, Symbol, Text, VReg,
    named_enum,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(RegOperand),
    Imm(i64),
    /// A typed integer, such as `i32 7`.
    Int(Int),
    /// The bit pattern of a `half`, `float` or `double`.
    Float(Int),
    Block(Block),
    Stack(StackSlot),
    Symbol(SymbolOperand),
    BlockAddress(BlockAddress),
    JumpTable(JumpTable),
    Pool {
        entry: PoolEntry,
        offset: i64,
    },
    IntPredicate(IntPredicate),
    FloatPredicate(FloatPredicate),
    RegMask(RegMask),
    SubRegIndex(SubReg),
    ShuffleMask(Mask),
    /// Metadata, a CFI directive, a label or an intrinsic's name.
    Text(Text),
}

/// A shuffle mask, held by the function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mask(u32);
entity_impl!(Mask, "mask");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolOperand {
    pub symbol: Symbol,
    pub offset: i64,
    /// The list inside `target-flags(...)`, which chooses a relocation.
    pub target_flags: Option<Text>,
}

/// `blockaddress(@f, %ir-block.loop) + 4`
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockAddress {
    pub function: Symbol,
    /// As in `%ir-block.loop`. In that function, [`crate::BlockData::address`] has the same text.
    pub block: Text,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reg {
    /// `$noreg`.
    None,
    Virtual(VReg),
    Physical(PhysReg),
}

impl From<VReg> for Reg {
    fn from(reg: VReg) -> Self {
        Self::Virtual(reg)
    }
}

impl From<PhysReg> for Reg {
    fn from(reg: PhysReg) -> Self {
        Self::Physical(reg)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct RegFlags: u16 {
        const DEF = 1 << 0;
        const IMPLICIT = 1 << 1;
        const INTERNAL = 1 << 2;
        const DEAD = 1 << 3;
        const KILLED = 1 << 4;
        const UNDEF = 1 << 5;
        const EARLY_CLOBBER = 1 << 6;
        const RENAMABLE = 1 << 7;
        const DEBUG = 1 << 8;
    }
}

impl RegFlags {
    /// The flags that have a keyword of their own, in the order that LLVM prints them.
    pub(crate) const KEYWORDS: [(Self, &str); 7] = [
        (Self::INTERNAL, "internal"),
        (Self::DEAD, "dead"),
        (Self::KILLED, "killed"),
        (Self::UNDEF, "undef"),
        (Self::EARLY_CLOBBER, "early-clobber"),
        (Self::RENAMABLE, "renamable"),
        (Self::DEBUG, "debug-use"),
    ];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegOperand {
    pub reg: Reg,
    pub sub: Option<SubReg>,
    pub flags: RegFlags,
    /// On a use, the def named by `(tied-def N)`. The opcode's own ties are not repeated here.
    pub tied_def: Option<u8>,
}

impl RegOperand {
    pub fn new(reg: impl Into<Reg>, flags: RegFlags) -> Self {
        Self { reg: reg.into(), sub: None, flags, tied_def: None }
    }

    pub fn is_def(self) -> bool {
        self.flags.contains(RegFlags::DEF)
    }

    pub fn is_implicit(self) -> bool {
        self.flags.contains(RegFlags::IMPLICIT)
    }

    pub fn is_undef(self) -> bool {
        self.flags.contains(RegFlags::UNDEF)
    }

    /// Whether the register's old value matters: to a use, or to a def that keeps other lanes.
    pub fn reads(self) -> bool {
        !self.is_undef() && (!self.is_def() || self.sub.is_some())
    }

    pub fn vreg(self) -> Option<VReg> {
        match self.reg {
            Reg::Virtual(reg) => Some(reg),
            Reg::None | Reg::Physical(_) => None,
        }
    }

    pub fn phys(self) -> Option<PhysReg> {
        match self.reg {
            Reg::Physical(reg) => Some(reg),
            Reg::None | Reg::Virtual(_) => None,
        }
    }
}

impl Operand {
    pub fn def(reg: impl Into<Reg>) -> Self {
        Self::Reg(RegOperand::new(reg, RegFlags::DEF))
    }

    pub fn read(reg: impl Into<Reg>) -> Self {
        Self::Reg(RegOperand::new(reg, RegFlags::empty()))
    }

    pub fn implicit_def(reg: impl Into<Reg>) -> Self {
        Self::Reg(RegOperand::new(reg, RegFlags::DEF | RegFlags::IMPLICIT))
    }

    pub fn implicit_read(reg: impl Into<Reg>) -> Self {
        Self::Reg(RegOperand::new(reg, RegFlags::IMPLICIT))
    }

    pub fn symbol(symbol: Symbol) -> Self {
        Self::Symbol(SymbolOperand { symbol, offset: 0, target_flags: None })
    }

    pub fn as_reg(&self) -> Option<RegOperand> {
        if let Self::Reg(reg) = *self { Some(reg) } else { None }
    }

    pub fn as_vreg(&self) -> Option<VReg> {
        self.as_reg()?.vreg()
    }

    pub fn as_imm(&self) -> Option<i64> {
        if let Self::Imm(value) = *self { Some(value) } else { None }
    }

    pub fn as_block(&self) -> Option<Block> {
        if let Self::Block(block) = *self { Some(block) } else { None }
    }

    pub fn is_def(&self) -> bool {
        self.as_reg().is_some_and(RegOperand::is_def)
    }

    pub fn is_implicit(&self) -> bool {
        self.as_reg().is_some_and(RegOperand::is_implicit)
    }
}

/// A bit pattern of 1 to 128 bits. It has no arithmetic: the interpreter and the passes each bring
/// their own, so that neither can hide a bug in the other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Int {
    // Halves, because a `u128` would double the alignment of every operand.
    low: u64,
    high: u64,
    bits: u8,
}

impl Int {
    /// The low `bits` of `value`.
    pub fn new(bits: u32, value: u128) -> Self {
        debug_assert!((1..=128).contains(&bits));
        let value = value & (u128::MAX >> (128 - bits));
        Self { low: value as u64, high: (value >> 64) as u64, bits: bits as u8 }
    }

    pub fn bits(self) -> u32 {
        self.bits.into()
    }

    pub fn unsigned(self) -> u128 {
        u128::from(self.high) << 64 | u128::from(self.low)
    }

    pub fn signed(self) -> i128 {
        let unused = 128 - self.bits();
        (self.unsigned() << unused) as i128 >> unused
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "i{} {}", self.bits, self.signed())
    }
}

named_enum! {
    pub enum IntPredicate {
        Eq = "eq", Ne = "ne",
        Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

named_enum! {
    /// As a number, each predicate is the set of outcomes that it accepts: 1 for equal, 2 for
    /// greater, 4 for less and 8 for unordered.
    pub enum FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge",
        Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge",
        Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}
