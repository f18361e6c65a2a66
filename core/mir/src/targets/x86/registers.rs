//! The registers of x86-64, under LLVM's names. Those of APX and AVX-512 are not modelled.

use std::sync::LazyLock;

use crate::targets::{ClassDesc, MaskDesc, RegisterFile, SubRegDesc};
use crate::{Function, PhysReg, Reg, RegClass, RegMask, RegOperand, SubReg};

// The roots come first: the general registers in the order of their encoding, then `xmm`.
pub const RAX: PhysReg = PhysReg(0);
pub const RCX: PhysReg = PhysReg(1);
pub const RDX: PhysReg = PhysReg(2);
pub const RBX: PhysReg = PhysReg(3);
pub const RSP: PhysReg = PhysReg(4);
pub const RBP: PhysReg = PhysReg(5);
pub const RSI: PhysReg = PhysReg(6);
pub const RDI: PhysReg = PhysReg(7);
pub const XMM0: PhysReg = PhysReg(16);
pub const EFLAGS: PhysReg = PhysReg(32);
pub const SSP: PhysReg = PhysReg(33);
pub const RIP: PhysReg = PhysReg(34);
pub const MXCSR: PhysReg = PhysReg(35);

pub const SUB_8BIT: SubReg = SubReg(0);
pub const SUB_8BIT_HI: SubReg = SubReg(1);
pub const SUB_16BIT: SubReg = SubReg(2);
pub const SUB_32BIT: SubReg = SubReg(3);

pub const CSR_64: RegMask = RegMask(0);
pub const CSR_NOREGS: RegMask = RegMask(1);

pub(in crate::targets) static REGISTERS: LazyLock<RegisterFile> = LazyLock::new(|| {
    let mut file = RegisterFile::default();
    add_registers(&mut file);
    add_classes(&mut file);
    add_masks(&mut file);
    file.stack_pointer = Some(RSP);
    file.arguments = [file.list("rdi rsi rdx rcx r8 r9"), xmm(0..8)];
    file
});

/// The class with this name, which must exist. This searches, so keep the answer.
pub fn class(name: &str) -> RegClass {
    REGISTERS.find_class(name).expect("not a class of x86-64")
}

/// The width of a register operand, and whether it is in a general register.
#[inline]
pub fn shape(function: &Function, operand: RegOperand) -> Option<(u32, bool)> {
    let file = &*REGISTERS;
    let (bits, member) = match operand.reg {
        Reg::Physical(reg) => (file.regs[reg].bits, reg),
        _ => {
            let class = &file.classes[function.vreg(operand.vreg()?).class?];
            (class.bits, class.members[0])
        }
    };
    Some((operand.sub.map_or(bits, |sub| file.sub_regs[sub].bits), file.regs[member].root < XMM0))
}

fn xmm(numbers: std::ops::Range<u16>) -> Vec<PhysReg> {
    numbers.map(|number| PhysReg(XMM0.0 + number)).collect()
}

fn add_registers(file: &mut RegisterFile) {
    let legacy = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].map(|name| {
        let low = format!("{}l", name.trim_end_matches('x'));
        [format!("r{name}"), format!("e{name}"), name.to_owned(), low]
    });
    let numbered = (8..16).map(|number| ["", "d", "w", "b"].map(|size| format!("r{number}{size}")));
    let general: Vec<_> = legacy.into_iter().chain(numbered).collect();

    for [name, ..] in &general {
        file.add_root(name, 64, name == "rsp");
    }
    for number in 0..16 {
        file.add_root(&format!("xmm{number}"), 128, false);
    }
    file.add_root("eflags", 32, false);
    for (name, bits) in [("ssp", 64), ("rip", 64), ("mxcsr", 32), ("fpcw", 16), ("fpsw", 16)] {
        file.add_root(name, bits, true);
    }
    file.add_root("df", 1, false);
    for (root, [_, parts @ ..]) in (0..).map(PhysReg).zip(&general) {
        for (name, bits) in parts.iter().zip([32, 16, 8]) {
            file.add_part(name, root, 0, bits);
        }
    }
    for (name, root) in [("ah", RAX), ("ch", RCX), ("dh", RDX), ("bh", RBX)] {
        file.add_part(name, root, 8, 8);
    }
    file.add_part("eip", RIP, 0, 32);
    file.add_part("ip", RIP, 0, 16);

    let indexes = [
        ("sub_8bit", 1, 0, 8),
        ("sub_8bit_hi", 2, 8, 8),
        ("sub_16bit", 4, 0, 16),
        ("sub_32bit", 6, 0, 32),
    ];
    for (name, number, offset, bits) in indexes {
        file.sub_regs.push(SubRegDesc { name, number, offset, bits });
    }
}

/// The general classes, larger ones first. [`roots`] reads the members from each name. Those that
/// end the list are what releases before 18 call some of the others.
const GENERAL_CLASSES: &str = "
    gr8 gr8_norex2 gr8_norex gr8_abcd_h gr8_abcd_l gr16 gr16_norex2 gr16_norex gr16_abcd
    gr32 gr32_nosp gr32_norex2 gr32_norex2_nosp gr32_norex gr32_norex_nosp gr32_abcd gr32_tc
    gr32_abcd_and_gr32_tc gr32_ad gr32_argref gr32_bpsp gr32_bsi gr32_cb gr32_dc gr32_dibp gr32_sidi
    gr32_abcd_and_gr32_bsi gr32_ad_and_gr32_argref gr32_argref_and_gr32_cb gr32_bpsp_and_gr32_dibp
    gr32_bpsp_and_gr32_tc gr32_bsi_and_gr32_sidi gr32_dibp_and_gr32_sidi
    gr64 gr64_with_sub_8bit gr64_nosp gr64_norex2 gr64_with_sub_16bit_in_gr16_norex2
    gr64_norex2_nosp gr64pltsafe gr64_tc gr64_norex gr64_tcw64 gr64_tc_with_sub_8bit
    gr64_norex2_nosp_and_gr64_tc gr64_tcw64_with_sub_8bit gr64_tc_and_gr64_tcw64
    gr64_with_sub_16bit_in_gr16_norex gr64pltsafe_and_gr64_tc gr64_norex2_nosp_and_gr64_tcw64
    gr64_norex_nosp gr64_norex_and_gr64_tc gr64_tcw64_and_gr64_tc_with_sub_8bit
    gr64_tc_and_gr64_norex2_nosp_and_gr64_tcw64 gr64_tc_and_gr64_with_sub_16bit_in_gr16_norex
    gr64pltsafe_and_gr64_tcw64 gr64_norex_and_gr64pltsafe_and_gr64_tc gr64_norex_and_gr64_tcw64
    gr64_abcd gr64_with_sub_32bit_in_gr32_tc gr64_with_sub_32bit_in_gr32_abcd_and_gr32_tc gr64_ad
    gr64_argref gr64_with_sub_32bit_in_gr32_argref gr64_with_sub_32bit_in_gr32_bpsp
    gr64_with_sub_32bit_in_gr32_bsi gr64_with_sub_32bit_in_gr32_cb gr64_with_sub_32bit_in_gr32_dibp
    gr64_with_sub_32bit_in_gr32_sidi gr64_a gr64_argref_and_gr64_tc
    gr64_with_sub_32bit_in_gr32_abcd_and_gr32_bsi gr64_with_sub_32bit_in_gr32_ad_and_gr32_argref
    gr64_with_sub_32bit_in_gr32_argref_and_gr32_cb gr64_with_sub_32bit_in_gr32_bpsp_and_gr32_dibp
    gr64_with_sub_32bit_in_gr32_bpsp_and_gr32_tc gr64_with_sub_32bit_in_gr32_bsi_and_gr32_sidi
    gr64_with_sub_32bit_in_gr32_dibp_and_gr32_sidi
    gr64_nosp_and_gr64_tc gr64_nosp_and_gr64_tcw64 gr64_tc_and_gr64_nosp_and_gr64_tcw64
    gr64_norex_nosp_and_gr64_tc gr32_ad_and_gr32_dc gr32_cb_and_gr32_dc
    gr64_with_sub_32bit_in_gr32_dc gr64_with_sub_32bit_in_gr32_ad_and_gr32_dc
    gr64_with_sub_32bit_in_gr32_cb_and_gr32_dc";

/// Stands for the registers that APX adds, in a set of roots.
const APX: u64 = 1 << 63;

/// The roots of a class's members, one bit each. A name is a width and a list of conditions.
fn roots(file: &RegisterFile, name: &str) -> u64 {
    let set = |names| file.list(names).iter().map(|reg| 1 << reg.0).sum::<u64>();
    let mut allowed = 0xffff | APX | set("rip");
    let mut narrow = false;
    for word in name.split('_') {
        narrow = if word.starts_with("gr") { word != "gr64" } else { narrow };
        allowed &= match word {
            "gr8" | "gr16" | "gr32" | "8bit" => !set("rip"),
            "nosp" => !set("rsp rip"),
            "norex2" => !APX,
            "norex" => 0xff | set("rip"),
            "abcd" => set("rax rbx rcx rdx"),
            "tc" if narrow => set("rax rcx rdx rsp"),
            "tc" => set("rax rcx rdx rsi rdi r8 r9 r11 rsp rip"),
            "tcw64" => set("rax rcx rdx r8 r9 r10 r11 rsp rip"),
            "gr64pltsafe" => 0xffff & !set("r10 r11 rsp"),
            "argref" if !narrow => set("r10 r11"),
            "argref" | "dc" => set("rcx rdx"),
            "a" => set("rax"),
            "ad" => set("rax rdx"),
            "cb" => set("rcx rbx"),
            "bsi" => set("rbx rsi"),
            "sidi" => set("rsi rdi"),
            "dibp" => set("rdi rbp"),
            "bpsp" => set("rbp rsp"),
            _ => u64::MAX,
        };
    }
    allowed
}

fn add_classes(file: &mut RegisterFile) {
    for name in GENERAL_CLASSES.split_whitespace() {
        let mut digits = name[2..].split(|letter: char| !letter.is_ascii_digit());
        let bits = digits.next().and_then(|digits| digits.parse().ok()).expect("a width");
        // Without a REX prefix, the encodings of `sil` and its kin name the high bytes.
        let roots = roots(file, if name == "gr8_norex" { "gr8_abcd" } else { name });
        let offsets: &[u32] = match name {
            "gr8_abcd_h" => &[8],
            "gr8_abcd_l" => &[0],
            _ => &[0, 8],
        };
        let members = file.regs.iter().filter(|(_, reg)| {
            reg.bits == bits && roots >> reg.root.0 & 1 != 0 && offsets.contains(&reg.offset)
        });
        let members = members.map(|(reg, _)| reg).collect();
        let class = file.classes.push(ClassDesc { name, bits, members });
        file.extended.extend((roots & APX != 0).then_some(class));
    }
    for (name, bits) in [("fr32", 32), ("fr64", 64), ("vr128", 128)] {
        file.classes.push(ClassDesc { name, bits, members: xmm(0..16) });
    }
}

fn add_masks(file: &mut RegisterFile) {
    let saved = "rbx rbp r12 r13 r14 r15";
    let masks = [
        ("csr_64", [saved, ""], 0..0),
        ("csr_noregs", ["", ""], 0..0),
        ("csr_win64", [saved, "rsi rdi"], 6..16),
        ("csr_64_rt_mostregs", [saved, "rax rcx rdx rsi rdi r8 r9 r10"], 0..0),
        ("csr_64_rt_allregs", [saved, "rax rcx rdx rsi rdi r8 r9 r10"], 0..16),
        ("csr_64_mostregs", [saved, "rcx rdx rsi rdi r8 r9 r10 r11"], 0..16),
        ("csr_64_allregs", [saved, "rax rcx rdx rsi rdi r8 r9 r10 r11"], 0..16),
    ];
    for (name, general, vectors) in masks {
        let preserved = [file.list(&general.join(" ")), xmm(vectors)].concat();
        file.masks.push(MaskDesc { name, preserved });
    }
}
