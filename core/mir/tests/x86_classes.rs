//! The class algebra of x86-64, against answers that `llc` prints.

use mirdiff_mir::Target;
use mirdiff_mir::targets::x86::{self, SUB_8BIT, SUB_8BIT_HI, SUB_16BIT, SUB_32BIT, class};

#[test]
fn common_subclasses() {
    let registers = Target::X86_64.registers();
    for (a, b, common) in [
        ("gr64", "gr64_nosp", Some("gr64_nosp")),
        ("gr64_nosp", "gr64_tc", Some("gr64_norex2_nosp_and_gr64_tc")),
        ("gr32_nosp", "gr32_norex2", Some("gr32_norex2_nosp")),
        ("gr32_nosp", "gr32_norex", Some("gr32_norex_nosp")),
        ("fr32", "vr128", Some("vr128")),
        ("gr8_abcd_l", "gr8_abcd_h", None),
        ("gr32", "gr64", None),
    ] {
        assert_eq!(registers.common_subclass(class(a), class(b)), common.map(class), "{a} {b}");
    }
}

#[test]
fn classes_and_their_parts() {
    let registers = Target::X86_64.registers();
    for (outer, sub, inner, matching) in [
        ("gr64", SUB_32BIT, "gr32", Some("gr64_with_sub_8bit")),
        ("gr64", SUB_32BIT, "gr32_nosp", Some("gr64_nosp")),
        ("gr64", SUB_8BIT, "gr8_norex", Some("gr64_abcd")),
        ("gr32", SUB_8BIT_HI, "gr8", Some("gr32_abcd")),
        ("gr32", SUB_8BIT_HI, "gr8_abcd_l", None),
        ("gr16", SUB_16BIT, "gr16", None),
    ] {
        let found = registers.matching_super_class(class(outer), Some(sub), class(inner));
        assert_eq!(found, matching.map(class), "{outer} {inner}");
    }
    assert_eq!(registers.subclass_with(class("gr64"), Some(SUB_32BIT)), Some(class("gr64")));
    assert_eq!(
        registers.sub_reg_class(class("gr64_abcd"), Some(SUB_8BIT)),
        Some(class("gr8_abcd_l"))
    );
    assert_eq!(registers.widest_class(class("gr32_abcd")), class("gr32"));
    assert_eq!(registers.compose(Some(SUB_32BIT), Some(SUB_8BIT_HI)), Some(SUB_8BIT_HI));
}

#[test]
fn constants_name_their_opcodes() {
    use x86::Opcode as O;
    let named = [
        O::RET,
        O::CALL,
        O::CALL_FRAME_SETUP,
        O::CALL_FRAME_DESTROY,
        O::JMP,
        O::JCC,
        O::NOOP,
        O::MOV32RI,
    ];
    let names = "RET CALL64pcrel32 ADJCALLSTACKDOWN64 ADJCALLSTACKUP64 JMP_1 JCC_1 NOOP MOV32ri";
    assert_eq!(named.map(|opcode| opcode.desc().name).join(" "), names);
}
