//! What each release of LLVM understands.

use mirdiff_mir::text::Syntax;
use mirdiff_mir::{InstFlags, Opcode};

/// The MIR of one major release. Features count from the first tested release (13, 14, 16, 19 or
/// 22) that has them, so the releases between get a little less than they could take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dialect {
    pub release: u32,
    pub syntax: Syntax,
}

impl Dialect {
    /// The latest release that mirdiff is tested on.
    pub const LATEST: Self = Self::of(22);

    /// The opcodes of [`Syntax::NEW_OPCODES`].
    pub const NEW_OPCODES: [Opcode; 7] = {
        use Opcode::*;
        [Ctls, ClMul, FpExtLoad, FpTruncStore, MemSetInline, AtomicFMaximumNum, AtomicFMinimumNum]
    };

    pub const fn of(release: u32) -> Self {
        Self { release, syntax: Syntax::of_release(release) }
    }

    pub fn has(self, opcode: Opcode) -> bool {
        use Opcode::*;
        if Self::NEW_OPCODES.contains(&opcode) {
            return self.syntax.contains(Syntax::NEW_OPCODES);
        }
        let since = match opcode {
            LRound | LlRound => 14,
            // 14 has `G_ASSERT_ALIGN`, but takes the logarithm.
            AssertAlign | IsFpClass | AtomicUIncWrap | AtomicUDecWrap | AtomicFMax | AtomicFMin => {
                16
            }
            ConstantPool | FoldBarrier | SCmp | UCmp | FExp10 | FTan | FAsin | FAcos | FAtan
            | FSinh | FCosh | FTanh | FLdexp | LlRint | Compress | ReduceFMinimum
            | ReduceFMaximum | Prefetch | Trap => 19,
            // 19 has these, but its verifier wants the piece to have the type of the whole.
            ExtractSubvector | InsertSubvector => 22,
            AbdS | AbdU | SAvgFloor | UAvgFloor | SAvgCeil | UAvgCeil | TruncSSatS | TruncSSatU
            | TruncUSatU | FAtan2 | FMinimumNum | FMaximumNum | FpToSiSat | FpToUiSat
            | AtomicUSubCond | AtomicUSubSat | AtomicFMaximum | AtomicFMinimum => 22,
            _ => 0,
        };
        self.release >= since
    }

    /// The flags that mean something on `opcode` in this release.
    pub fn flags(self, opcode: Opcode) -> InstFlags {
        let known = match (self.release, opcode) {
            (22.., _) => InstFlags::all(),
            (19.., _) => !(InstFlags::SAMESIGN | InstFlags::INBOUNDS | InstFlags::NUSW),
            (_, Opcode::Trunc | Opcode::PtrAdd) => InstFlags::empty(),
            _ => InstFlags::NO_WRAP | InstFlags::EXACT | InstFlags::FAST_MATH,
        };
        opcode.desc().flags & known
    }
}
