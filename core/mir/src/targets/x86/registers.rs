//! The registers of x86-64, under LLVM's names. Those of APX and AVX-512 are not modelled.

use std::ops::Range;
use std::sync::LazyLock;

use self::Root::{General, Reserved, Status, Vector};
use crate::targets::{ClassDesc, MaskDesc, RegisterFile, SubRegDesc, constants::row};
use crate::{Function, PhysReg, Reg, RegClass, RegMask, RegOperand, SubReg};

#[derive(Clone, Copy)]
enum Root {
    /// With the names of its low 32, 16 and 8 bits.
    General(&'static str),
    Vector,
    /// These two have a width.
    Status(u32),
    Reserved(u32),
}

#[rustfmt::skip]
const ROOTS: &[(&str, Root)] = &[
    ("rax", General("eax ax al")), ("rcx", General("ecx cx cl")), ("rdx", General("edx dx dl")),
    ("rbx", General("ebx bx bl")), ("rsp", General("esp sp spl")), ("rbp", General("ebp bp bpl")),
    ("rsi", General("esi si sil")), ("rdi", General("edi di dil")),
    ("r8", General("r8d r8w r8b")), ("r9", General("r9d r9w r9b")),
    ("r10", General("r10d r10w r10b")), ("r11", General("r11d r11w r11b")),
    ("r12", General("r12d r12w r12b")), ("r13", General("r13d r13w r13b")),
    ("r14", General("r14d r14w r14b")), ("r15", General("r15d r15w r15b")),
    ("xmm0", Vector), ("xmm1", Vector), ("xmm2", Vector), ("xmm3", Vector), ("xmm4", Vector),
    ("xmm5", Vector), ("xmm6", Vector), ("xmm7", Vector), ("xmm8", Vector), ("xmm9", Vector),
    ("xmm10", Vector), ("xmm11", Vector), ("xmm12", Vector), ("xmm13", Vector), ("xmm14", Vector),
    ("xmm15", Vector),
    ("eflags", Status(32)), ("ssp", Reserved(64)), ("rip", Reserved(64)), ("mxcsr", Reserved(32)),
    ("fpcw", Reserved(16)), ("fpsw", Reserved(16)), ("df", Status(1)),
];

const fn root(name: &str) -> PhysReg {
    PhysReg(row(ROOTS, name) as u16)
}

pub const RAX: PhysReg = root("rax");
pub const RCX: PhysReg = root("rcx");
pub const RDX: PhysReg = root("rdx");
pub const RBX: PhysReg = root("rbx");
pub const RSP: PhysReg = root("rsp");
pub const RBP: PhysReg = root("rbp");
pub const RSI: PhysReg = root("rsi");
pub const RDI: PhysReg = root("rdi");
pub const XMM0: PhysReg = root("xmm0");
pub const EFLAGS: PhysReg = root("eflags");
pub const SSP: PhysReg = root("ssp");
pub const RIP: PhysReg = root("rip");
pub const MXCSR: PhysReg = root("mxcsr");

/// Each with LLVM's number for it, and the bits that it names.
const SUB_REGS: &[(&str, (u8, Range<u32>))] = &[
    ("sub_8bit", (1, 0..8)),
    ("sub_8bit_hi", (2, 8..16)),
    ("sub_16bit", (4, 0..16)),
    ("sub_32bit", (6, 0..32)),
];
pub const SUB_8BIT: SubReg = SubReg(row(SUB_REGS, "sub_8bit") as u8);
pub const SUB_8BIT_HI: SubReg = SubReg(row(SUB_REGS, "sub_8bit_hi") as u8);
pub const SUB_16BIT: SubReg = SubReg(row(SUB_REGS, "sub_16bit") as u8);
pub const SUB_32BIT: SubReg = SubReg(row(SUB_REGS, "sub_32bit") as u8);

/// Each with the general registers that it preserves, and the numbers of the `xmm` registers.
const MASKS: &[(&str, (&str, Range<u32>))] = &[
    ("csr_64", ("rbx rbp r12 r13 r14 r15", 0..0)),
    ("csr_noregs", ("", 0..0)),
    ("csr_win64", ("rbx rbp r12 r13 r14 r15 rsi rdi", 6..16)),
    ("csr_64_rt_mostregs", ("rbx rbp r12 r13 r14 r15 rax rcx rdx rsi rdi r8 r9 r10", 0..0)),
    ("csr_64_rt_allregs", ("rbx rbp r12 r13 r14 r15 rax rcx rdx rsi rdi r8 r9 r10", 0..16)),
    ("csr_64_mostregs", ("rbx rbp r12 r13 r14 r15 rcx rdx rsi rdi r8 r9 r10 r11", 0..16)),
    ("csr_64_allregs", ("rbx rbp r12 r13 r14 r15 rax rcx rdx rsi rdi r8 r9 r10 r11", 0..16)),
];
pub const CSR_64: RegMask = RegMask(row(MASKS, "csr_64") as u8);
pub const CSR_NOREGS: RegMask = RegMask(row(MASKS, "csr_noregs") as u8);

pub(super) static REGISTERS: LazyLock<RegisterFile> = LazyLock::new(|| {
    let mut file = RegisterFile::default();
    add_registers(&mut file);
    add_classes(&mut file);
    for (name, (general, vectors)) in MASKS {
        let preserved = [file.list(general), xmm(vectors.clone())].concat();
        file.masks.push(MaskDesc { name, preserved });
    }
    file.banks = ["gpr", "vecr", "psr"].into_iter().collect();
    file.stack_pointer = Some(RSP);
    file.results = [file.list("rax rdx"), xmm(0..2)];
    file.return_address_bytes = 8;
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
    let is_general =
        matches!(ROOTS.get(usize::from(file.regs[member].root.0)), Some((_, General(_))));
    Some((operand.sub.map_or(bits, |sub| file.sub_regs[sub].bits), is_general))
}

fn xmm(numbers: Range<u32>) -> Vec<PhysReg> {
    numbers.map(|number| root(&format!("xmm{number}"))).collect()
}

/// The roots come first, so that each has its index in [`ROOTS`].
fn add_registers(file: &mut RegisterFile) {
    for &(name, kind) in ROOTS {
        match kind {
            General(_) => file.add_root(name, 64, name == "rsp"),
            Vector => file.add_root(name, 128, false),
            Status(bits) => file.add_root(name, bits, false),
            Reserved(bits) => file.add_root(name, bits, true),
        };
    }
    for &(name, kind) in ROOTS {
        let General(parts) = kind else { continue };
        for (part, bits) in parts.split(' ').zip([32, 16, 8]) {
            file.add_part(part, root(name), 0, bits);
        }
    }
    for (name, root) in [("ah", RAX), ("ch", RCX), ("dh", RDX), ("bh", RBX)] {
        file.add_part(name, root, 8, 8);
    }
    file.add_part("eip", RIP, 0, 32);
    file.add_part("ip", RIP, 0, 16);
    file.add_root("fs", 16, true);
    file.add_root("gs", 16, true);
    add_clobbered_names(file);
    for &(name, (number, Range { start, end })) in SUB_REGS {
        file.sub_regs.push(SubRegDesc { name, number, offset: start, bits: end - start });
    }
}

/// Registers that modelled code names only in lists of what is live or lost, so they need no value:
/// those of x87 and MMX, and the parts of general registers that no instruction can name.
fn add_clobbered_names(file: &mut RegisterFile) {
    for name in "hax hcx hdx hbx hsp hbp hsi hdi hip sph bph sih dih".split(' ') {
        file.add_root(name, 0, true);
    }
    for number in 0..8 {
        let high = number + 8;
        for name in [
            format!("r{high}bh"),
            format!("r{high}wh"),
            format!("fp{number}"),
            format!("st{number}"),
            format!("mm{number}"),
        ] {
            file.add_root(&name, 0, true);
        }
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
    let legacy = set("rax rcx rdx rbx rsp rbp rsi rdi");
    let mut allowed = legacy | set("r8 r9 r10 r11 r12 r13 r14 r15 rip") | APX;
    let mut narrow = false;
    for word in name.split('_') {
        narrow = if word.starts_with("gr") { word != "gr64" } else { narrow };
        allowed &= match word {
            "gr8" | "gr16" | "gr32" | "8bit" => !set("rip"),
            "nosp" => !set("rsp rip"),
            "norex2" => !APX,
            "norex" => legacy | set("rip"),
            "abcd" => set("rax rbx rcx rdx"),
            "tc" if narrow => set("rax rcx rdx rsp"),
            "tc" => set("rax rcx rdx rsi rdi r8 r9 r11 rsp rip"),
            "tcw64" => set("rax rcx rdx r8 r9 r10 r11 rsp rip"),
            "gr64pltsafe" => !APX & !set("r10 r11 rsp rip"),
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
            reg.bits == bits
                && reg.root <= RIP
                && roots >> reg.root.0 & 1 != 0
                && offsets.contains(&reg.offset)
        });
        let members = members.map(|(reg, _)| reg).collect();
        let class = file.classes.push(ClassDesc { name, bits, members });
        if roots & APX != 0 {
            file.extended.push(class);
        }
    }
    for (name, bits) in [("fr32", 32), ("fr64", 64), ("vr128", 128), ("fr16", 16)] {
        file.classes.push(ClassDesc { name, bits, members: xmm(0..16) });
    }
    // GlobalISel gives an undefined 32-bit value the largest class that fits. Its two wider members
    // are reserved.
    let members = file.classes[file.find_class("gr32").expect("added above")].members.clone();
    let class = file.classes.push(ClassDesc { name: "low32_addr_access_rbp", bits: 32, members });
    file.extended.push(class);
    file.classes.push(ClassDesc { name: "segment_reg", bits: 16, members: file.list("fs gs") });
}
