//! Opcodes and their descriptions.

mod shape;
mod table;

use std::fmt;

pub use shape::Shape;
pub use table::Opcode;

use crate::{Operand, PhysReg, RegClass, Target};

/// Everything about an opcode but what it computes.
#[derive(Clone, Copy, Debug)]
pub struct Desc {
    pub name: &'static str,
    /// The explicit results, which come first.
    pub defs: &'static [OperandKind],
    /// The kind of any number of further results.
    pub more_defs: Option<OperandKind>,
    /// The explicit inputs.
    pub uses: &'static [OperandKind],
    /// A pattern that further inputs repeat. Empty if there are none.
    pub more_uses: &'static [OperandKind],
    pub implicit_defs: &'static [PhysReg],
    pub implicit_uses: &'static [PhysReg],
    /// Pairs of operand indexes, def then use, that name one register outside SSA form.
    pub ties: &'static [(u8, u8)],
    /// The indexes of two inputs that can be exchanged with no other change.
    pub commutes: Option<(u8, u8)>,
    pub traits: Traits,
    /// The flags that change what this opcode computes.
    pub flags: InstFlags,
    /// How the types of a generic instruction's operands relate.
    pub shape: Option<Shape>,
}

impl Desc {
    /// An opcode with no operands and no effects, to be filled in with `..`.
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            defs: &[],
            more_defs: None,
            uses: &[],
            more_uses: &[],
            implicit_defs: &[],
            implicit_uses: &[],
            ties: &[],
            commutes: None,
            traits: Traits::empty(),
            flags: InstFlags::empty(),
            shape: None,
        }
    }

    /// The kind of explicit operand `index` in an instruction with `defs` explicit results.
    pub fn operand_kind(&self, defs: usize, index: usize) -> Option<OperandKind> {
        let Some(input) = index.checked_sub(defs) else {
            return self.defs.get(index).copied().or(self.more_defs);
        };
        match input.checked_sub(self.uses.len()) {
            None => Some(self.uses[input]),
            Some(extra) => Some(self.more_uses[extra.checked_rem(self.more_uses.len())?]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// A generic virtual register. Operands with one number have one type.
    Typed(u8),
    /// A register of this class.
    Class(RegClass),
    /// The base or index of an address: a register of this class, `$noreg` or a stack slot.
    Address(RegClass),
    AnyReg,
    Imm,
    /// An immediate, or a symbol, block address, pool entry, jump table or stack slot that stands for one.
    ImmOrAddress,
    Int,
    Float,
    Block,
    /// A block, or in structured code the depth of a construct.
    Label,
    Stack,
    Symbol,
    BlockAddress,
    JumpTable,
    Pool,
    IntPredicate,
    FloatPredicate,
    ShuffleMask,
    Any,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        const LOADS = 1 << 0;
        const STORES = 1 << 1;
        /// Has an effect that no other trait describes.
        const SIDE_EFFECTS = 1 << 2;
        const CALL = 1 << 3;
        const RETURN = 1 << 4;
        const BRANCH = 1 << 5;
        const TERMINATOR = 1 << 6;
        /// Control never reaches the next instruction.
        const BARRIER = 1 << 7;
        /// Carries debug information, and must not change the code around it.
        const DEBUG = 1 << 8;
        /// Executes as nothing.
        const MARKER = 1 << 9;
        const PHI = 1 << 10;
        /// May be repeated elsewhere, given the same inputs.
        const REMATERIALIZABLE = 1 << 11;
        /// No dearer than a copy.
        const CHEAP = 1 << 12;
        /// Has undefined behaviour on some inputs, though it touches no memory.
        const TRAPS = 1 << 13;
        /// Opens or closes the frame of a call, until frames are laid out.
        const CALL_FRAME = 1 << 14;

        /// What keeps an instruction whose results are unused.
        const EFFECTS = Self::STORES.bits() | Self::SIDE_EFFECTS.bits() | Self::CALL.bits()
            | Self::TERMINATOR.bits();
        const JUMPS = Self::BRANCH.bits() | Self::TERMINATOR.bits() | Self::BARRIER.bits();
        const RETURNS = Self::RETURN.bits() | Self::TERMINATOR.bits() | Self::BARRIER.bits();
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct InstFlags: u32 {
        const FRAME_SETUP = 1 << 0;
        const FRAME_DESTROY = 1 << 1;
        const NNAN = 1 << 2;
        const NINF = 1 << 3;
        const NSZ = 1 << 4;
        const ARCP = 1 << 5;
        const CONTRACT = 1 << 6;
        const AFN = 1 << 7;
        const REASSOC = 1 << 8;
        const NUW = 1 << 9;
        const NSW = 1 << 10;
        const EXACT = 1 << 11;
        const NO_FP_EXCEPT = 1 << 12;
        const NO_MERGE = 1 << 13;
        const UNPREDICTABLE = 1 << 14;
        const NO_CONVERGENT = 1 << 15;
        const NNEG = 1 << 16;
        const DISJOINT = 1 << 17;
        const NUSW = 1 << 18;
        const SAMESIGN = 1 << 19;
        const INBOUNDS = 1 << 20;
        /// Marks a copy that the register allocator made to split a live range.
        const LR_SPLIT = 1 << 21;
        /// The instruction is in one bundle with that before it.
        const BUNDLED = 1 << 22;

        const NO_WRAP = Self::NUW.bits() | Self::NSW.bits();
        const IN_RANGE = Self::NUW.bits() | Self::NUSW.bits() | Self::INBOUNDS.bits();
        /// The flags that let a float result differ by any amount.
        const INEXACT = Self::ARCP.bits() | Self::CONTRACT.bits() | Self::AFN.bits()
            | Self::REASSOC.bits();
        const FAST_MATH = Self::NNAN.bits() | Self::NINF.bits() | Self::NSZ.bits()
            | Self::INEXACT.bits();
        /// The flags that can make a result poison.
        const POISON = Self::NO_WRAP.bits() | Self::IN_RANGE.bits() | Self::EXACT.bits()
            | Self::NNEG.bits() | Self::DISJOINT.bits() | Self::SAMESIGN.bits()
            | Self::NNAN.bits() | Self::NINF.bits();
    }
}

impl InstFlags {
    /// Each flag with its keyword, in the order that LLVM prints them.
    pub const KEYWORDS: [(Self, &str); 22] = [
        (Self::FRAME_SETUP, "frame-setup"),
        (Self::FRAME_DESTROY, "frame-destroy"),
        (Self::NNAN, "nnan"),
        (Self::NINF, "ninf"),
        (Self::NSZ, "nsz"),
        (Self::ARCP, "arcp"),
        (Self::CONTRACT, "contract"),
        (Self::AFN, "afn"),
        (Self::REASSOC, "reassoc"),
        (Self::NUW, "nuw"),
        (Self::NSW, "nsw"),
        (Self::EXACT, "exact"),
        (Self::NO_FP_EXCEPT, "nofpexcept"),
        (Self::NO_MERGE, "nomerge"),
        (Self::UNPREDICTABLE, "unpredictable"),
        (Self::NO_CONVERGENT, "noconvergent"),
        (Self::NNEG, "nneg"),
        (Self::DISJOINT, "disjoint"),
        (Self::NUSW, "nusw"),
        (Self::SAMESIGN, "samesign"),
        (Self::INBOUNDS, "inbounds"),
        (Self::LR_SPLIT, "lr-split"),
    ];
}

impl Opcode {
    pub fn name(self) -> &'static str {
        self.desc().name
    }

    /// Whether the opcode has any of `traits`.
    #[inline]
    pub fn is(self, traits: Traits) -> bool {
        self.desc().traits.intersects(traits)
    }

    /// Whether this is one of the typed `G_` opcodes.
    #[inline]
    pub fn is_generic(self) -> bool {
        self.desc().shape.is_some()
    }

    pub fn is_inline_asm(self) -> bool {
        matches!(self, Self::InlineAsm | Self::InlineAsmBr)
    }

    /// The name of the operation, whatever its width or form: `ADD` for `G_ADD` and for `ADD32ri`.
    pub fn family(self) -> &'static str {
        let own = || self.hooks().map_or(self.name(), |own| own.family());
        self.name().strip_prefix("G_").unwrap_or_else(own)
    }

    /// For an opcode that makes a constant and clobbers other registers in passing: one that
    /// clobbers nothing, and the input that gives the same constant.
    pub fn without_side_defs(self) -> Option<(Self, Operand)> {
        self.hooks()?.without_side_defs()
    }

    /// Every opcode that a function for `target` may hold.
    pub fn all(target: Target) -> impl Iterator<Item = Self> {
        Self::SHARED.iter().copied().chain(target.own_opcodes())
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
