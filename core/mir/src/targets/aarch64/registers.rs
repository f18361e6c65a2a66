//! The registers of AArch64, under LLVM's names.

use std::sync::LazyLock;

use crate::targets::{ClassDesc, MaskDesc, constants::row};
use crate::{PhysReg, RegMask, RegisterFile};

/// The roots that have no number, each with its width and whether it is reserved.
const NAMED: &[(&str, (u32, bool))] =
    &[("sp", (64, true)), ("lr", (64, false)), ("fp", (64, true)), ("nzcv", (4, false))];
pub const SP: PhysReg = PhysReg(row(NAMED, "sp") as u16);
pub const LR: PhysReg = PhysReg(row(NAMED, "lr") as u16);

const CALLEE_SAVED: &str =
    "sp lr fp x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 d8 d9 d10 d11 d12 d13 d14 d15";
/// Each mask, with what it preserves besides those.
const MASKS: &[(&str, &str)] = &[("csr_aarch64_aapcs", ""), ("csr_aarch64_aapcs_thisreturn", "x0")];
pub const CSR_AAPCS: RegMask = RegMask(row(MASKS, "csr_aarch64_aapcs") as u8);

pub(super) static REGISTERS: LazyLock<RegisterFile> = LazyLock::new(|| {
    let mut file = RegisterFile::default();
    for &(name, (bits, reserved)) in NAMED {
        file.add_root(name, bits, reserved);
    }
    file.banks = ["gpr", "fpr", "cc"].into_iter().collect();
    file.stack_pointer = Some(SP);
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
    file.results = [file.list("x0 x1"), file.list("q0 q1")];
    file.arguments = [file.list("x0 x1 x2 x3 x4 x5 x6 x7"), file.list("q0 q1 q2 q3 q4 q5 q6 q7")];

    // Before selection, only the targets of indirect calls have a class.
    for name in ["gpr64", "gpr64noip", "tcgpr64"] {
        file.classes.push(ClassDesc { name, bits: 64, members: general.clone() });
    }
    for &(name, more) in MASKS {
        let preserved = [file.list(CALLEE_SAVED), file.list(more)].concat();
        file.masks.push(MaskDesc { name, preserved });
    }
    file
});
