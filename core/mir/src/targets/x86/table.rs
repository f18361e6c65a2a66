//! The modelled operations, with their sizes and forms. [`packed`] and [`runtime`] have the rest.

use super::family::{Family, Form, Role::*, Size, family, on, single};
use super::{Info, Op, packed, runtime};
use crate::Traits;

pub(super) const BYTE: &[Size] = &[on("gr8").named("8")];
pub(super) const WORD: &[Size] = &[on("gr16").named("16")];
pub(super) const LONG: &[Size] = &[on("gr32").named("32")];
pub(super) const QUAD: &[Size] = &[on("gr64").named("64")];
pub(super) const INTEGERS: &[Size] = &[BYTE[0], WORD[0], LONG[0], QUAD[0]];
pub(super) const ABOVE_BYTE: &[Size] = &[WORD[0], LONG[0], QUAD[0]];
const LONG_QUAD: &[Size] = &[LONG[0], QUAD[0]];
pub(super) const FLOATS: &[Size] = &[on("fr32").named("SS"), on("fr64").named("SD")];
pub(super) const VECTOR: &[Size] = &[on("vr128")];
pub(super) const PACKED: &[Size] = &[on("vr128").named("PS"), on("vr128").named("PD")];

pub(super) const TIED: &[Form] = &[("rr", &[Def, Tied, Reg]), ("rm", &[Def, Tied, Load])];
pub(super) const UNTIED: &[Form] = &[("rr", &[Def, Reg]), ("rm", &[Def, Load])];
const COPY_OR_STORE: &[Form] = &[("rr", &[Def, Reg]), ("mr", &[Store, Reg])];
const ONE_INPUT: &[Form] = &[("r", &[Reg]), ("m", &[Load])];
pub(super) const TIED_WITH_BYTE: &[Form] =
    &[("rri", &[Def, Tied, Reg, UnsignedByte]), ("rmi", &[Def, Tied, Load, UnsignedByte])];

const REMAT: Traits = Traits::REMATERIALIZABLE;
const CHEAP: Traits = REMAT.union(Traits::CHEAP);

pub(super) fn build() -> Vec<Info> {
    let groups = [control(), moves(), arithmetic(), double_width(), bits(), vectors(), floats()];
    let families =
        groups.into_iter().flatten().chain(packed::families()).chain(runtime::families());
    let mut rows = Vec::new();
    for family in families {
        rows.extend(family.opcodes());
    }
    rows
}

fn control() -> Vec<Family> {
    const TAIL_CALL: &[Form] = &[
        ("di", &[FullImm, UnsignedByte]),
        ("ri", &[Reg, UnsignedByte]),
        ("mi", &[Load, UnsignedByte]),
    ];
    const SET: &[Form] = &[("r", &[Def, Condition]), ("m", &[Store, Condition])];
    const SELECT: &[Form] =
        &[("rr", &[Def, Tied, Reg, Condition]), ("rm", &[Def, Tied, Load, Condition])];
    let call =
        |name, sizes, forms| family(name, Op::Call, sizes, forms).reads("rsp ssp").is(Traits::CALL);
    let frame = |name, op, form| {
        let traits = Traits::SIDE_EFFECTS | Traits::MARKER | Traits::CALL_FRAME;
        single(name, op, QUAD, form).writes("rsp eflags ssp").reads("rsp ssp").is(traits)
    };
    let branches = Traits::BRANCH | Traits::TERMINATOR;
    vec![
        single("RET", Op::Return, QUAD, &[UnsignedByte]).is(Traits::RETURNS),
        call("CALL64pcrel32", QUAD, &[("", &[FullImm])]),
        call("CALL64{form}", QUAD, ONE_INPUT),
        call("TCRETURN{form}64", const { &[on("gr64_tc").to("gr64")] }, TAIL_CALL)
            .is(Traits::RETURNS),
        frame("ADJCALLSTACKDOWN64", Op::OpenCallFrame, &[UnsignedByte; 3]),
        frame("ADJCALLSTACKUP64", Op::CloseCallFrame, &[UnsignedByte; 2]),
        single("JMP_1", Op::Jump, QUAD, &[Block]).is(Traits::JUMPS),
        single("JCC_1", Op::JumpIf, QUAD, &[Block, Condition]).reads("eflags").is(branches),
        family("JMP64{form}", Op::JumpIndirect, QUAD, ONE_INPUT).is(Traits::JUMPS),
        single("NOOP", Op::Nop, QUAD, &[]),
        single("TRAP", Op::Trap, QUAD, &[]).is(Traits::SIDE_EFFECTS),
        family("SETCC{form}", Op::SetCc, BYTE, SET).reads("eflags"),
        family("CMOV{size}{form}", Op::Cmov, ABOVE_BYTE, SELECT).reads("eflags"),
    ]
}

fn moves() -> Vec<Family> {
    const MOVE: &[Form] = &[("rr", &[Def, Reg]), ("mr", &[Store, Reg]), ("mi", &[Store, Imm])];
    let from_byte = [("gr16", "16"), ("gr32", "32"), ("gr64", "64")]
        .map(|(class, name)| on("gr8").to(class).named(name));
    let from_word = [on("gr16").to("gr32").named("32"), on("gr16").to("gr64").named("64")];
    let (from_long, from_no_rex) = ([on("gr32").to("gr64")], [on("gr8_norex").to("gr32_norex")]);
    vec![
        family("MOV{size}{form}", Op::Move, INTEGERS, MOVE),
        single("MOV{size}rm", Op::Move, INTEGERS, &[Def, Load]).is(REMAT),
        family("MOV{size}{form}", Op::Move, INTEGERS, &[("ri", &[Def, Imm])]).is(CHEAP),
        single("MOV64ri", Op::Move, QUAD, &[Def, FullImm]).is(REMAT),
        single("MOV32ri64", Op::Move, &from_long, &[Def, FullImm]).is(CHEAP),
        single("MOV32r0", Op::Move, LONG, &[Def, Constant(0)]).sets_flags().is(CHEAP),
        single("MOV32r1", Op::Move, LONG, &[Def, Constant(1)]).sets_flags().is(REMAT),
        single("MOV32r_1", Op::Move, LONG, &[Def, Constant(-1)]).sets_flags().is(REMAT),
        family("MOV8{form}_NOREX", Op::Move, &[on("gr8_norex")], COPY_OR_STORE),
        single("MOV8rm_NOREX", Op::Move, &[on("gr8_norex")], &[Def, Load]).is(REMAT),
        family("MOVZX{size}{form}8", Op::Move, &from_byte, UNTIED),
        family("MOVZX{size}{form}16", Op::Move, &from_word, UNTIED),
        family("MOVZX32{form}8_NOREX", Op::Move, &from_no_rex, UNTIED),
        family("MOVSX{size}{form}8", Op::SignExtend, &from_byte, UNTIED),
        family("MOVSX{size}{form}16", Op::SignExtend, &from_word, UNTIED),
        family("MOVSX64{form}32", Op::SignExtend, &from_long, UNTIED),
        family("MOVSX32{form}8_NOREX", Op::SignExtend, &from_no_rex, UNTIED),
        single("CBW", Op::SignExtend, WORD, &[]).between("al", "ax"),
        single("CWDE", Op::SignExtend, LONG, &[]).between("ax", "eax"),
        single("CDQE", Op::SignExtend, QUAD, &[]).between("eax", "rax"),
        single("CWD", Op::SignFill, WORD, &[]).between("ax", "dx").writes("ax dx"),
        single("CDQ", Op::SignFill, LONG, &[]).between("eax", "edx").writes("eax edx"),
        single("CQO", Op::SignFill, QUAD, &[]).between("rax", "rdx").writes("rax rdx"),
        single("LEA64r", Op::Lea, QUAD, &[Def, Address]).is(REMAT),
        single("LEA64_32r", Op::Lea, LONG, &[Def, Address]),
        single("XCHG{size}rr", Op::Xchg, INTEGERS, &[Def, Def, Tied, Tied]),
    ]
}

fn arithmetic() -> Vec<Family> {
    #[rustfmt::skip]
    const BINARY: &[Form] = &[
        ("rr", &[Def, Tied, Reg]), ("rm", &[Def, Tied, Load]), ("mr", &[Update, Reg]),
        ("ri", &[Def, Tied, Imm]), ("mi", &[Update, Imm]),
        ("ri8", &[Def, Tied, SignedByte]), ("mi8", &[Update, SignedByte]),
    ];
    #[rustfmt::skip]
    const COMPARE: &[Form] = &[
        ("rr", &[Reg, Reg]), ("rm", &[Reg, Load]), ("mr", &[Load, Reg]), ("ri", &[Reg, Imm]),
        ("mi", &[Load, Imm]), ("ri8", &[Reg, SignedByte]), ("mi8", &[Load, SignedByte]),
    ];
    const TEST: &[Form] =
        &[("rr", &[Reg, Reg]), ("mr", &[Load, Reg]), ("ri", &[Reg, Imm]), ("mi", &[Load, Imm])];
    #[rustfmt::skip]
    const BY_IMMEDIATE: &[Form] = &[
        ("rri", &[Def, Reg, Imm]), ("rmi", &[Def, Load, Imm]),
        ("rri8", &[Def, Reg, SignedByte]), ("rmi8", &[Def, Load, SignedByte]),
    ];
    const DISJOINT: &[Form] = &[("rr", &[Def, Tied, Reg]), ("ri", &[Def, Tied, Imm])];
    let binary = |name, op| family(name, op, INTEGERS, BINARY).sets_flags();
    let unary = |name, op| family(name, op, INTEGERS, &[("r", &[Def, Tied]), ("m", &[Update])]);
    vec![
        binary("ADD{size}{form}", Op::Add).commutes(),
        binary("ADC{size}{form}", Op::Adc).commutes().reads("eflags"),
        binary("SUB{size}{form}", Op::Sub),
        binary("SBB{size}{form}", Op::Sbb).reads("eflags"),
        binary("AND{size}{form}", Op::And).commutes(),
        binary("OR{size}{form}", Op::Or).commutes(),
        binary("XOR{size}{form}", Op::Xor).commutes(),
        family("ADD{size}{form}_DB", Op::DisjointAdd, INTEGERS, DISJOINT).sets_flags().commutes(),
        single("ADD{size}ri8_DB", Op::DisjointAdd, ABOVE_BYTE, &[Def, Tied, SignedByte])
            .sets_flags()
            .until(16),
        family("CMP{size}{form}", Op::Sub, INTEGERS, COMPARE).sets_flags(),
        family("TEST{size}{form}", Op::And, INTEGERS, TEST).sets_flags().commutes(),
        unary("INC{size}{form}", Op::Inc).sets_flags(),
        unary("DEC{size}{form}", Op::Dec).sets_flags(),
        unary("NEG{size}{form}", Op::Neg).sets_flags(),
        unary("NOT{size}{form}", Op::Not),
        single("XADD{size}rr", Op::Xadd, INTEGERS, &[Def, Def, Tied, Tied]).sets_flags(),
        single("SETB_C{size}r", Op::CarryMask, LONG_QUAD, &[Def]).sets_flags().reads("eflags"),
        family("IMUL{size}{form}", Op::Imul, ABOVE_BYTE, TIED).sets_flags().commutes(),
        family("IMUL{size}{form}", Op::Imul, ABOVE_BYTE, BY_IMMEDIATE).sets_flags(),
    ]
}

fn double_width() -> Vec<Family> {
    let products =
        [("MUL{size}{form}", Op::WideMul), ("IMUL{size}{form}", Op::WideImul)].map(|(name, op)| {
            [
                family(name, op, BYTE, ONE_INPUT).reads("al").writes("al eflags ax"),
                family(name, op, WORD, ONE_INPUT).reads("ax").writes("ax dx eflags"),
                family(name, op, LONG, ONE_INPUT).reads("eax").writes("eax edx eflags"),
                family(name, op, QUAD, ONE_INPUT).reads("rax").writes("rax rdx eflags"),
            ]
        });
    let traps = Traits::SIDE_EFFECTS | Traits::TRAPS;
    let quotients =
        [("DIV{size}{form}", Op::Div), ("IDIV{size}{form}", Op::Idiv)].map(|(name, op)| {
            [
                family(name, op, BYTE, ONE_INPUT).reads("ax").writes("al ah eflags").is(traps),
                family(name, op, WORD, ONE_INPUT).reads("ax dx").writes("ax dx eflags").is(traps),
                family(name, op, LONG, ONE_INPUT)
                    .reads("eax edx")
                    .writes("eax edx eflags")
                    .is(traps),
                family(name, op, QUAD, ONE_INPUT)
                    .reads("rax rdx")
                    .writes("rax rdx eflags")
                    .is(traps),
            ]
        });
    products.into_iter().chain(quotients).flatten().collect()
}

fn bits() -> Vec<Family> {
    #[rustfmt::skip]
    const SHIFT: &[Form] = &[
        ("ri", &[Def, Tied, UnsignedByte]), ("r1", &[Def, Tied, Constant(1)]),
        ("rCL", &[Def, Tied, Cl]),
        ("mi", &[Update, UnsignedByte]), ("m1", &[Update, Constant(1)]), ("mCL", &[Update, Cl]),
    ];
    #[rustfmt::skip]
    const DOUBLE_SHIFT: &[Form] = &[
        ("rri8", &[Def, Tied, Reg, UnsignedByte]), ("rrCL", &[Def, Tied, Reg, Cl]),
        ("mri8", &[Update, Reg, UnsignedByte]), ("mrCL", &[Update, Reg, Cl]),
    ];
    const TEST_BIT: &[Form] =
        &[("rr", &[Reg, Reg]), ("ri8", &[Reg, UnsignedByte]), ("mi8", &[Load, UnsignedByte])];
    #[rustfmt::skip]
    const CHANGE_BIT: &[Form] = &[
        ("rr", &[Def, Tied, Reg]), ("ri8", &[Def, Tied, UnsignedByte]),
        ("mi8", &[Update, UnsignedByte]),
    ];
    let shift = |name, op| family(name, op, INTEGERS, SHIFT).sets_flags();
    let above_byte = |name, op, forms| family(name, op, ABOVE_BYTE, forms).sets_flags();
    vec![
        shift("SHL{size}{form}", Op::Shl),
        shift("SHR{size}{form}", Op::Shr),
        shift("SAR{size}{form}", Op::Sar),
        shift("ROL{size}{form}", Op::Rol),
        shift("ROR{size}{form}", Op::Ror),
        shift("RCL{size}{form}", Op::Rcl).reads("eflags"),
        shift("RCR{size}{form}", Op::Rcr).reads("eflags"),
        above_byte("SHLD{size}{form}", Op::Shld, DOUBLE_SHIFT),
        above_byte("SHRD{size}{form}", Op::Shrd, DOUBLE_SHIFT),
        above_byte("BT{size}{form}", Op::Bt, TEST_BIT),
        above_byte("BTS{size}{form}", Op::Bts, CHANGE_BIT),
        above_byte("BTR{size}{form}", Op::Btr, CHANGE_BIT),
        above_byte("BTC{size}{form}", Op::Btc, CHANGE_BIT),
        above_byte("BSF{size}{form}", Op::Bsf, UNTIED).until(19),
        above_byte("BSR{size}{form}", Op::Bsr, UNTIED).until(19),
        above_byte("BSF{size}{form}", Op::Bsf, TIED).since(20),
        above_byte("BSR{size}{form}", Op::Bsr, TIED).since(20),
        above_byte("TZCNT{size}{form}", Op::Tzcnt, UNTIED),
        above_byte("LZCNT{size}{form}", Op::Lzcnt, UNTIED),
        above_byte("POPCNT{size}{form}", Op::Popcnt, UNTIED),
        single("BSWAP{size}r", Op::Bswap, LONG_QUAD, &[Def, Tied]),
    ]
}

fn vectors() -> Vec<Family> {
    const LOW_HALVES: &[Form] =
        &[("rr", &[Def, Tied, Reg, Constant(0)]), ("rm", &[Def, Tied, Load, Constant(0)])];
    const HIGH_HALVES: &[Form] =
        &[("rr", &[Def, Tied, Reg, Constant(3)]), ("rm", &[Def, Tied, Load, Constant(3)])];
    const SHUFFLE: &[Form] =
        &[("ri", &[Def, Reg, UnsignedByte]), ("mi", &[Def, Load, UnsignedByte])];
    let low_lane = [on("fr32").to("vr128").named("SS"), on("fr64").to("vr128").named("SD")];
    let half = ["PS", "PD"].map(|name| on("fr64").to("vr128").named(name));
    let tied = |name, op, sizes| family(name, op, sizes, TIED).aligned();
    vec![
        single("V_SET0", Op::Move, VECTOR, &[Def, Constant(0)]).is(CHEAP),
        single("V_SETALLONES", Op::Move, VECTOR, &[Def, Constant(-1)]).is(CHEAP),
        single("FsFLD0{size}", Op::Move, FLOATS, &[Def, Constant(0)]).is(CHEAP),
        single("MOV{size}rm", Op::Move, &low_lane, &[Def, Load]).is(REMAT),
        single("MOV{size}rm_alt", Op::Move, FLOATS, &[Def, Load]).is(REMAT),
        single("MOV{size}mr", Op::Move, FLOATS, &[Store, Reg]),
        single("MOVDI2SSrr", Op::Move, &[on("gr32").to("fr32")], &[Def, Reg]),
        single("MOVSS2DIrr", Op::Move, &[on("fr32").to("gr32")], &[Def, Reg]),
        single("MOV64toSDrr", Op::Move, &[on("gr64").to("fr64")], &[Def, Reg]),
        single("MOVSDto64rr", Op::Move, &[on("fr64").to("gr64")], &[Def, Reg]),
        family("MOVDI2PDI{form}", Op::Move, &[on("gr32").to("vr128")], UNTIED),
        family("MOVPDI2DI{form}", Op::Move, &[on("vr128").to("gr32")], COPY_OR_STORE),
        family("MOV64toPQI{form}", Op::Move, &[on("gr64").to("vr128")], UNTIED),
        family("MOVPQIto64{form}", Op::Move, &[on("vr128").to("gr64")], COPY_OR_STORE),
        single("MOVQI2PQIrm", Op::Move, &[on("gr64").to("vr128")], &[Def, Load]),
        single("MOVPQI2QImr", Op::Move, &[on("vr128").to("gr64")], &[Store, Reg]),
        single("MOVL{size}rm", Op::MergeLow, &half, &[Def, Tied, Load]),
        single("MOVSDrr", Op::MergeLow, VECTOR, &[Def, Tied, Reg]),
        single("MOVH{size}rm", Op::Halves, &half, &[Def, Tied, Load, Constant(0)]),
        single("MOVLHPSrr", Op::Halves, VECTOR, &[Def, Tied, Reg, Constant(0)]),
        single("MOVHLPSrr", Op::HighToLow, VECTOR, &[Def, Tied, Reg]),
        family("UNPCKLPD{form}", Op::Halves, VECTOR, LOW_HALVES).aligned(),
        family("PUNPCKLQDQ{form}", Op::Halves, VECTOR, LOW_HALVES).aligned(),
        family("UNPCKHPD{form}", Op::Halves, VECTOR, HIGH_HALVES).aligned(),
        family("PUNPCKHQDQ{form}", Op::Halves, VECTOR, HIGH_HALVES).aligned(),
        family("SHUFPD{form}", Op::Halves, VECTOR, TIED_WITH_BYTE).aligned(),
        family("PSHUFD{form}", Op::ShuffleWords, VECTOR, SHUFFLE).aligned(),
        tied("AND{size}{form}", Op::And, PACKED).commutes(),
        tied("OR{size}{form}", Op::Or, PACKED).commutes(),
        tied("XOR{size}{form}", Op::Xor, PACKED).commutes(),
        tied("ANDN{size}{form}", Op::AndNot, PACKED),
        tied("PAND{form}", Op::And, VECTOR).commutes(),
        tied("POR{form}", Op::Or, VECTOR).commutes(),
        tied("PXOR{form}", Op::Xor, VECTOR).commutes(),
        tied("PANDN{form}", Op::AndNot, VECTOR),
        family("MOVA{size}{form}", Op::Move, PACKED, COPY_OR_STORE).aligned(),
        single("MOVA{size}rm", Op::Move, PACKED, &[Def, Load]).aligned().is(REMAT),
        family("MOVU{size}{form}", Op::Move, PACKED, COPY_OR_STORE),
        single("MOVU{size}rm", Op::Move, PACKED, &[Def, Load]).is(REMAT),
        family("MOVDQA{form}", Op::Move, VECTOR, COPY_OR_STORE).aligned(),
        single("MOVDQArm", Op::Move, VECTOR, &[Def, Load]).aligned().is(REMAT),
        family("MOVDQU{form}", Op::Move, VECTOR, COPY_OR_STORE),
        single("MOVDQUrm", Op::Move, VECTOR, &[Def, Load]).is(REMAT),
    ]
}

fn floats() -> Vec<Family> {
    const COMPARE: &[Form] = &[("rr", &[Reg, Reg]), ("rm", &[Reg, Load])];
    const OLD_MASK: &[Form] =
        &[("rr", &[Def, Tied, Reg, UnsignedByte]), ("rm", &[Def, Tied, Load, UnsignedByte])];
    let float = |name, op, sizes: &[_], forms| family(name, op, sizes, forms).reads("mxcsr");
    let binary = |name, op| float(name, op, FLOATS, TIED);
    let truncate = |name, class| {
        float(name, Op::FloatToInt, &[FLOATS[0].to(class), FLOATS[1].to(class)], UNTIED)
    };
    let round = |name, class| {
        float(name, Op::FloatRoundToInt, &[FLOATS[0].to(class), FLOATS[1].to(class)], UNTIED)
    };
    vec![
        binary("ADD{size}{form}", Op::FloatAdd).commutes(),
        binary("SUB{size}{form}", Op::FloatSub),
        binary("MUL{size}{form}", Op::FloatMul).commutes(),
        binary("DIV{size}{form}", Op::FloatDiv),
        binary("MIN{size}{form}", Op::FloatMin),
        binary("MAX{size}{form}", Op::FloatMax),
        binary("MINC{size}{form}", Op::LooseMin).commutes(),
        binary("MAXC{size}{form}", Op::LooseMax).commutes(),
        float(
            "SQRT{size}{form}",
            Op::FloatSqrt,
            FLOATS,
            &[("r", &[Def, Reg]), ("m", &[Def, Load])],
        ),
        float("UCOMI{size}{form}", Op::FloatCompare, FLOATS, COMPARE).sets_flags(),
        float("COMI{size}{form}", Op::FloatCompare, FLOATS, COMPARE).sets_flags(),
        float("CMP{size}{form}", Op::FloatMask, FLOATS, OLD_MASK).until(18),
        float("CMP{size}{form}", Op::FloatMask, FLOATS, TIED_WITH_BYTE).since(19),
        float("CVTSI2SS{form}", Op::IntToFloat, &[on("gr32").to("fr32")], UNTIED),
        // Every 32-bit integer is a double, so the rounding mode has no say.
        family("CVTSI2SD{form}", Op::IntToFloat, &[on("gr32").to("fr64")], UNTIED),
        float("CVTSI642SS{form}", Op::IntToFloat, &[on("gr64").to("fr32")], UNTIED),
        float("CVTSI642SD{form}", Op::IntToFloat, &[on("gr64").to("fr64")], UNTIED),
        truncate("CVTT{size}2SI{form}", "gr32"),
        truncate("CVTT{size}2SI64{form}", "gr64"),
        round("CVT{size}2SI{form}", "gr32"),
        round("CVT{size}2SI64{form}", "gr64"),
        float("CVTSS2SD{form}", Op::FloatResize, &[on("fr32").to("fr64")], UNTIED),
        float("CVTSD2SS{form}", Op::FloatResize, &[on("fr64").to("fr32")], UNTIED),
    ]
}
