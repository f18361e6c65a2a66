//! A thin model of AArch64: what generic code needs to take arguments, call and return.

use std::sync::LazyLock;

use super::{ClassDesc, MaskDesc, PhysReg, RegMask, RegisterFile};
use crate::OperandKind::{self, Any, Imm, ImmOrAddress, Typed};
use crate::{Desc, Traits};

pub const SP: PhysReg = PhysReg(0);
pub const LR: PhysReg = PhysReg(1);
pub const CSR_AAPCS: RegMask = RegMask(0);

pub(super) static REGISTERS: LazyLock<RegisterFile> = LazyLock::new(|| {
    let mut file = RegisterFile::default();
    file.stack_pointer = Some(file.add_root("sp", 64, true));
    file.add_root("lr", 64, false);
    file.add_root("fp", 64, true);
    file.add_root("nzcv", 4, false);
    let mut general = file.list("lr fp");
    for number in 0..29 {
        let root = file.add_root(&format!("x{number}"), 64, false);
        file.add_part(&format!("w{number}"), root, 0, 32);
        general.push(root);
    }
    for number in 0..32 {
        let root = file.add_root(&format!("q{number}"), 128, false);
        for (letter, bits) in [('d', 64), ('s', 32), ('h', 16), ('b', 8)] {
            file.add_part(&format!("{letter}{number}"), root, 0, bits);
        }
    }
    file.arguments = [file.list("x0 x1 x2 x3 x4 x5 x6 x7"), file.list("q0 q1 q2 q3 q4 q5 q6 q7")];

    // Before selection, only the targets of indirect calls have a class.
    for name in ["gpr64", "gpr64noip", "tcgpr64"] {
        file.classes.push(ClassDesc { name, bits: 64, members: general.clone() });
    }
    let saved = "sp lr fp x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 d8 d9 d10 d11 d12 d13 d14 d15";
    file.masks.push(MaskDesc { name: "csr_aarch64_aapcs", preserved: file.list(saved) });
    let preserved = [file.list(saved), file.list("x0")].concat();
    file.masks.push(MaskDesc { name: "csr_aarch64_aapcs_thisreturn", preserved });
    file
});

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
