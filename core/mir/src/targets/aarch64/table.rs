//! The opcodes of AArch64 that generic code holds.

use super::{LR, SP};
use crate::OperandKind::{self, Any, Imm, ImmOrAddress, Typed};
use crate::{Desc, Traits};

const fn call(name: &'static str) -> Desc {
    let (uses, traits) = (&[Any], Traits::CALL);
    Desc { uses, traits, implicit_defs: &[LR], implicit_uses: &[SP], ..Desc::new(name) }
}

const fn tail_call(name: &'static str) -> Desc {
    let traits = Traits::CALL.union(Traits::RETURNS);
    Desc { uses: &[Any, Imm], traits, implicit_defs: &[], ..call(name) }
}

const fn call_frame(name: &'static str) -> Desc {
    let traits = Traits::SIDE_EFFECTS.union(Traits::MARKER).union(Traits::CALL_FRAME);
    Desc { uses: &[Imm, Imm], traits, implicit_defs: &[SP], ..call(name) }
}

const fn computes(name: &'static str, uses: &'static [OperandKind]) -> Desc {
    Desc { defs: &[Typed(0)], uses, ..Desc::new(name) }
}

macro_rules! opcodes {
    ($($variant:ident = $desc:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Opcode { $($variant,)* }

        impl Opcode {
            pub fn all() -> impl Iterator<Item = Self> {
                [$(Self::$variant,)*].into_iter()
            }

            #[inline]
            pub fn desc(self) -> &'static Desc {
                static DESCS: &[Desc] = &[$($desc,)*];
                &DESCS[self as usize]
            }
        }
    };
}

opcodes! {
    Return = Desc { traits: Traits::RETURNS, ..Desc::new("RET_ReallyLR") },
    Call = call("BL"),
    CallIndirect = call("BLR"),
    TailCall = tail_call("TCRETURNdi"),
    TailCallIndirect = tail_call("TCRETURNri"),
    CallFrameSetup = call_frame("ADJCALLSTACKDOWN"),
    CallFrameDestroy = call_frame("ADJCALLSTACKUP"),
    // What LLVM's legalizer and combiners put into generic code.
    Page = computes("ADRP", &[ImmOrAddress]),
    AddPageOffset = computes("G_ADD_LOW", &[Typed(0), ImmOrAddress]),
    SAddAcross = computes("G_SADDLV", &[Typed(1)]),
    UAddAcross = computes("G_UADDLV", &[Typed(1)]),
    SAddPairs = computes("G_SADDLP", &[Typed(1)]),
    UAddPairs = computes("G_UADDLP", &[Typed(1)]),
    SMulLong = computes("G_SMULL", &[Typed(1), Typed(1)]),
    UMulLong = computes("G_UMULL", &[Typed(1), Typed(1)]),
    SDot = computes("G_SDOT", &[Typed(0), Typed(1), Typed(1)]),
    UDot = computes("G_UDOT", &[Typed(0), Typed(1), Typed(1)]),
    BitSelect = computes("G_BSP", &[Typed(0), Typed(0), Typed(0)]),
}
