//! The x86-64 model.

use std::sync::LazyLock;

use super::{MaskDesc, PhysReg, RegMask, RegisterFile};
use crate::{Desc, OperandKind::*, Traits};

pub const RSP: PhysReg = PhysReg(0);
pub const SSP: PhysReg = PhysReg(1);
pub const EFLAGS: PhysReg = PhysReg(2);
pub const CSR_64: RegMask = RegMask(0);

pub(super) static REGISTERS: LazyLock<RegisterFile> = LazyLock::new(|| {
    let mut file = RegisterFile::default();
    file.stack_pointer = Some(file.add_root("rsp", 64, true));
    file.add_root("ssp", 64, true);
    file.add_root("eflags", 32, false);
    for name in ["ax", "cx", "dx", "bx", "si", "di", "bp"] {
        let root = file.add_root(&format!("r{name}"), 64, false);
        file.add_part(&format!("e{name}"), root, 0, 32);
    }
    for number in 8..16 {
        let root = file.add_root(&format!("r{number}"), 64, false);
        file.add_part(&format!("r{number}d"), root, 0, 32);
    }
    for number in 0..16 {
        file.add_root(&format!("xmm{number}"), 128, false);
    }
    file.arguments =
        [file.list("rdi rsi rdx rcx r8 r9"), file.list("xmm0 xmm1 xmm2 xmm3 xmm4 xmm5 xmm6 xmm7")];
    file.masks.push(MaskDesc { name: "csr_64", preserved: file.list("rbx rbp r12 r13 r14 r15") });
    file
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Opcode {
    Return,
    Call,
    CallFrameSetup,
    CallFrameDestroy,
}

impl Opcode {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Return, Self::Call, Self::CallFrameSetup, Self::CallFrameDestroy].into_iter()
    }

    pub fn desc(self) -> &'static Desc {
        const fn call(name: &'static str) -> Desc {
            Desc {
                uses: &[Any],
                traits: Traits::CALL,
                implicit_uses: &[RSP, SSP],
                ..Desc::new(name)
            }
        }
        const fn call_frame(name: &'static str) -> Desc {
            let traits = Traits::SIDE_EFFECTS.union(Traits::MARKER);
            let implicit_defs = &[RSP, EFLAGS, SSP];
            Desc { uses: &[], more_uses: &[Imm], traits, implicit_defs, ..call(name) }
        }
        match self {
            Self::Return => {
                const {
                    &Desc {
                        uses: &[Imm],
                        more_uses: &[AnyReg],
                        traits: Traits::RETURNS,
                        ..Desc::new("RET")
                    }
                }
            }
            Self::Call => const { &call("CALL64pcrel32") },
            Self::CallFrameSetup => const { &call_frame("ADJCALLSTACKDOWN64") },
            Self::CallFrameDestroy => const { &call_frame("ADJCALLSTACKUP64") },
        }
    }
}
