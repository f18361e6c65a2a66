//! Every modelled operation, with its sizes and forms. [`super::family`] explains the notation.

use super::family::{Family, Size};
use super::{Info, Op};
use crate::Traits;

const INTEGERS: &[Size] =
    &[("8", "gr8", "gr8"), ("16", "gr16", "gr16"), ("32", "gr32", "gr32"), ("64", "gr64", "gr64")];
const BYTE: &[Size] = INTEGERS.split_at(1).0;
const WORDS: &[Size] = INTEGERS.split_at(1).1;
const LONG: &[Size] = &[INTEGERS[2]];
const QUAD: &[Size] = &[INTEGERS[3]];
const LONG_QUAD: &[Size] = INTEGERS.split_at(2).1;
const FLOATS: &[Size] = &[("SS", "fr32", "fr32"), ("SD", "fr64", "fr64")];
const VECTOR: &[Size] = &[("", "vr128", "vr128")];
const PACKED: &[Size] = &[("PS", "vr128", "vr128"), ("PD", "vr128", "vr128")];

/// One size that the name does not show.
macro_rules! from {
    ($source:literal to $result:literal) => {
        &[("", $result, $source)]
    };
}

const BINARY: &str = "rr:=tr rm:=tm mr:Mr ri:=ti mi:Mi ri8:=tb mi8:Mb";
const TIED: &str = "rr:=tr rm:=tm";
const UNTIED: &str = "rr:=r rm:=m";
const MOVES: &str = "rr:=r mr:wr";
const SHIFT: &str = "ri:=tn r1:=t1 rCL:=tC mi:Mn m1:M1 mCL:MC";

const REMAT: Traits = Traits::REMATERIALIZABLE;
const CHEAP: Traits = REMAT.union(Traits::CHEAP);

pub(super) fn build() -> Vec<Info> {
    let groups = [named(), control(), moves(), arithmetic(), bits(), vectors(), floats()];
    groups.into_iter().flatten().flat_map(Family::opcodes).collect()
}

fn op(name: &'static str, op: Op, sizes: &'static [Size], forms: &'static str) -> Family {
    Family::new(name, op, sizes, forms)
}

fn call(name: &'static str, sizes: &'static [Size], forms: &'static str) -> Family {
    op(name, Op::Call, sizes, forms).reads("rsp ssp").is(Traits::CALL)
}

/// The opcodes that [`super::Opcode`] has constants for.
fn named() -> Vec<Family> {
    let frame = |name, form| {
        op(name, Op::CallFrame, QUAD, form)
            .implicit("rsp eflags ssp", "rsp ssp")
            .is(Traits::SIDE_EFFECTS | Traits::MARKER | Traits::CALL_FRAME)
    };
    vec![
        op("RET", Op::Return, QUAD, ":n").is(Traits::RETURNS),
        call("CALL64pcrel32", QUAD, ":s"),
        frame("ADJCALLSTACKDOWN64", ":nnn"),
        frame("ADJCALLSTACKUP64", ":nn"),
        op("JMP_1", Op::Jump, QUAD, ":l").is(Traits::JUMPS),
        op("JCC_1", Op::JumpIf, QUAD, ":lc")
            .reads("eflags")
            .is(Traits::BRANCH | Traits::TERMINATOR),
        op("NOOP", Op::Nop, QUAD, ":"),
        op("MOV32ri", Op::Move, LONG, ":=i").is(CHEAP),
    ]
}

fn control() -> Vec<Family> {
    vec![
        call("CALL64*", QUAD, "r:r m:m"),
        call("TCRETURN*64", from!("gr64_tc" to "gr64"), "di:sn ri:rn mi:mn").is(Traits::RETURNS),
        op("JMP64*", Op::JumpIndirect, QUAD, "r:r m:m").is(Traits::JUMPS),
        op("TRAP", Op::Trap, QUAD, ":").is(Traits::SIDE_EFFECTS),
        op("SETCC*", Op::SetCc, BYTE, "r:=c m:wc").reads("eflags"),
        op("CMOV#*", Op::Cmov, WORDS, "rr:=trc rm:=tmc").reads("eflags"),
    ]
}

fn moves() -> Vec<Family> {
    const FROM_BYTE: &[Size] =
        &[("16", "gr16", "gr8"), ("32", "gr32", "gr8"), ("64", "gr64", "gr8")];
    const FROM_WORD: &[Size] = &[("32", "gr32", "gr16"), ("64", "gr64", "gr16")];
    const NO_REX: &[Size] = from!("gr8_norex" to "gr8_norex");
    const FROM_NO_REX: &[Size] = from!("gr8_norex" to "gr32_norex");
    let widen = |name, op, size: usize, defs, result, input| Family {
        fixed: Some((result, input)),
        ..Family::new(name, op, &INTEGERS[size..=size], ":").implicit(defs, input)
    };
    vec![
        op("MOV#*", Op::Move, INTEGERS, "rr:=r mr:wr mi:wi"),
        op("MOV#rm", Op::Move, INTEGERS, ":=m").is(REMAT),
        op("MOV#ri", Op::Move, &INTEGERS[..2], ":=i").is(CHEAP),
        op("MOV64*", Op::Move, QUAD, "ri:=i").is(CHEAP),
        op("MOV64ri", Op::Move, QUAD, ":=q").is(REMAT),
        op("MOV32ri64", Op::Move, from!("gr32" to "gr64"), ":=q").is(CHEAP),
        op("MOV32r0", Op::Move, LONG, ":=0").sets_flags().is(CHEAP),
        op("MOV32*", Op::Move, LONG, "r1:=1 r_1:=-").sets_flags().is(REMAT),
        op("MOV8*_NOREX", Op::Move, NO_REX, MOVES),
        op("MOV8rm_NOREX", Op::Move, NO_REX, ":=m").is(REMAT),
        op("MOVZX#*8", Op::Move, FROM_BYTE, UNTIED),
        op("MOVZX#*16", Op::Move, FROM_WORD, UNTIED),
        op("MOVZX32*8_NOREX", Op::Move, FROM_NO_REX, UNTIED),
        op("MOVSX#*8", Op::SignExtend, FROM_BYTE, UNTIED),
        op("MOVSX#*16", Op::SignExtend, FROM_WORD, UNTIED),
        op("MOVSX64*32", Op::SignExtend, from!("gr32" to "gr64"), UNTIED),
        op("MOVSX32*8_NOREX", Op::SignExtend, FROM_NO_REX, UNTIED),
        widen("CBW", Op::SignExtend, 1, "a", "a", "al"),
        widen("CWDE", Op::SignExtend, 2, "a", "a", "ax"),
        widen("CDQE", Op::SignExtend, 3, "a", "a", "eax"),
        widen("CWD", Op::SignFill, 1, "a d", "d", "a"),
        widen("CDQ", Op::SignFill, 2, "a d", "d", "a"),
        widen("CQO", Op::SignFill, 3, "a d", "d", "a"),
        op("LEA64r", Op::Lea, QUAD, ":=a").is(REMAT),
        op("LEA64_32r", Op::Lea, LONG, ":=a"),
        op("XCHG#*", Op::Xchg, INTEGERS, "rr:==tt"),
    ]
}

fn arithmetic() -> Vec<Family> {
    let binary = |name, operation| op(name, operation, INTEGERS, BINARY).sets_flags();
    let unary = |name, operation| op(name, operation, INTEGERS, "r:=t m:M");
    let wide = |name, operation, sizes, defs, uses| {
        op(name, operation, sizes, "r:r m:m").implicit(defs, uses)
    };
    let traps = Traits::SIDE_EFFECTS | Traits::TRAPS;
    vec![
        binary("ADD#*", Op::Add).commutes(),
        binary("ADC#*", Op::Adc).commutes().reads("eflags"),
        binary("SUB#*", Op::Sub),
        binary("SBB#*", Op::Sbb).reads("eflags"),
        binary("AND#*", Op::And).commutes(),
        binary("OR#*", Op::Or).commutes(),
        binary("XOR#*", Op::Xor).commutes(),
        op("ADD#*_DB", Op::DisjointAdd, INTEGERS, "rr:=tr ri:=ti").sets_flags().commutes(),
        op("ADD#*_DB", Op::DisjointAdd, WORDS, "ri8:=tb").sets_flags().until(16),
        op("CMP#*", Op::Sub, INTEGERS, "rr:rr rm:rm mr:mr ri:ri mi:mi ri8:rb mi8:mb").sets_flags(),
        op("TEST#*", Op::And, INTEGERS, "rr:rr mr:mr ri:ri mi:mi").sets_flags().commutes(),
        unary("INC#*", Op::Inc).sets_flags(),
        unary("DEC#*", Op::Dec).sets_flags(),
        unary("NEG#*", Op::Neg).sets_flags(),
        unary("NOT#*", Op::Not),
        op("XADD#*", Op::Xadd, INTEGERS, "rr:==tt").sets_flags(),
        op("SETB_C#r", Op::CarryMask, LONG_QUAD, ":=").sets_flags().reads("eflags"),
        op("IMUL#*", Op::Imul, WORDS, TIED).sets_flags().commutes(),
        op("IMUL#*", Op::Imul, WORDS, "rri:=ri rmi:=mi rri8:=rb rmi8:=mb").sets_flags(),
        wide("MUL#*", Op::WideMul, BYTE, "al eflags ax", "a"),
        wide("MUL#*", Op::WideMul, WORDS, "a d eflags", "a"),
        wide("IMUL#*", Op::WideImul, BYTE, "al eflags ax", "a"),
        wide("IMUL#*", Op::WideImul, WORDS, "a d eflags", "a"),
        wide("DIV#*", Op::Div, BYTE, "al ah eflags", "ax").is(traps),
        wide("DIV#*", Op::Div, WORDS, "a d eflags", "a d").is(traps),
        wide("IDIV#*", Op::Idiv, BYTE, "al ah eflags", "ax").is(traps),
        wide("IDIV#*", Op::Idiv, WORDS, "a d eflags", "a d").is(traps),
    ]
}

fn bits() -> Vec<Family> {
    let shift = |name, operation| op(name, operation, INTEGERS, SHIFT).sets_flags();
    let word = |name, operation, forms| op(name, operation, WORDS, forms).sets_flags();
    let double = "rri8:=trn rrCL:=trC mri8:Mrn mrCL:MrC";
    let change = "rr:=tr ri8:=tn mi8:Mn";
    vec![
        shift("SHL#*", Op::Shl),
        shift("SHR#*", Op::Shr),
        shift("SAR#*", Op::Sar),
        shift("ROL#*", Op::Rol),
        shift("ROR#*", Op::Ror),
        shift("RCL#*", Op::Rcl).reads("eflags"),
        shift("RCR#*", Op::Rcr).reads("eflags"),
        word("SHLD#*", Op::Shld, double),
        word("SHRD#*", Op::Shrd, double),
        word("BT#*", Op::Bt, "rr:rr ri8:rn mi8:mn"),
        word("BTS#*", Op::Bts, change),
        word("BTR#*", Op::Btr, change),
        word("BTC#*", Op::Btc, change),
        word("BSF#*", Op::Bsf, UNTIED).until(19),
        word("BSR#*", Op::Bsr, UNTIED).until(19),
        word("BSF#*", Op::Bsf, TIED).since(20),
        word("BSR#*", Op::Bsr, TIED).since(20),
        word("TZCNT#*", Op::Tzcnt, UNTIED),
        word("LZCNT#*", Op::Lzcnt, UNTIED),
        word("POPCNT#*", Op::Popcnt, UNTIED),
        op("BSWAP#r", Op::Bswap, LONG_QUAD, ":=t"),
    ]
}

fn vectors() -> Vec<Family> {
    const LOW_LANE: &[Size] = &[("SS", "vr128", "fr32"), ("SD", "vr128", "fr64")];
    const HALF: &[Size] = &[("PS", "vr128", "fr64"), ("PD", "vr128", "fr64")];
    let tied = |name, operation, sizes| op(name, operation, sizes, TIED).aligned();
    let mut families = vec![
        op("V_SET0", Op::Move, VECTOR, ":=0").is(CHEAP),
        op("V_SETALLONES", Op::Move, VECTOR, ":=-").is(CHEAP),
        op("FsFLD0#", Op::Move, FLOATS, ":=0").is(CHEAP),
        op("MOV#rm", Op::Move, LOW_LANE, ":=m").is(REMAT),
        op("MOV#rm_alt", Op::Move, FLOATS, ":=m").is(REMAT),
        op("MOV#mr", Op::Move, FLOATS, ":wr"),
        op("MOVDI2SSrr", Op::Move, from!("gr32" to "fr32"), ":=r"),
        op("MOVSS2DIrr", Op::Move, from!("fr32" to "gr32"), ":=r"),
        op("MOV64toSDrr", Op::Move, from!("gr64" to "fr64"), ":=r"),
        op("MOVSDto64rr", Op::Move, from!("fr64" to "gr64"), ":=r"),
        op("MOVDI2PDI*", Op::Move, from!("gr32" to "vr128"), UNTIED),
        op("MOVPDI2DI*", Op::Move, from!("vr128" to "gr32"), MOVES),
        op("MOV64toPQI*", Op::Move, from!("gr64" to "vr128"), UNTIED),
        op("MOVPQIto64*", Op::Move, from!("vr128" to "gr64"), MOVES),
        op("MOVQI2PQIrm", Op::Move, from!("gr64" to "vr128"), ":=m"),
        op("MOVPQI2QImr", Op::Move, from!("vr128" to "gr64"), ":wr"),
        op("MOVL#rm", Op::MergeLow, HALF, ":=tm"),
        op("MOVSDrr", Op::MergeLow, VECTOR, ":=tr"),
        op("MOVH#rm", Op::Halves, HALF, ":=tm0"),
        op("MOVLHPSrr", Op::Halves, VECTOR, ":=tr0"),
        op("MOVHLPSrr", Op::HighToLow, VECTOR, ":=tr"),
        op(
            "#*",
            Op::Halves,
            &[("UNPCKLPD", "vr128", "vr128"), ("PUNPCKLQDQ", "vr128", "vr128")],
            "rr:=tr0 rm:=tm0",
        )
        .aligned(),
        op(
            "#*",
            Op::Halves,
            &[("UNPCKHPD", "vr128", "vr128"), ("PUNPCKHQDQ", "vr128", "vr128")],
            "rr:=tr3 rm:=tm3",
        )
        .aligned(),
        op("SHUFPD*", Op::Halves, VECTOR, "rri:=trn rmi:=tmn").aligned(),
        op("PSHUFD*", Op::ShuffleWords, VECTOR, "ri:=rn mi:=mn").aligned(),
        tied("AND#*", Op::And, PACKED).commutes(),
        tied("OR#*", Op::Or, PACKED).commutes(),
        tied("XOR#*", Op::Xor, PACKED).commutes(),
        tied("ANDN#*", Op::AndNot, PACKED),
        tied("PAND*", Op::And, VECTOR).commutes(),
        tied("POR*", Op::Or, VECTOR).commutes(),
        tied("PXOR*", Op::Xor, VECTOR).commutes(),
        tied("PANDN*", Op::AndNot, VECTOR),
    ];
    let whole = [
        op("MOVA#*", Op::Move, PACKED, MOVES).aligned(),
        op("MOVU#*", Op::Move, PACKED, MOVES),
        op("MOVDQA*", Op::Move, VECTOR, MOVES).aligned(),
        op("MOVDQU*", Op::Move, VECTOR, MOVES),
    ];
    families.extend(
        whole.into_iter().flat_map(|moves| [moves, Family { forms: "rm:=m", ..moves }.is(REMAT)]),
    );
    families
}

fn floats() -> Vec<Family> {
    const FROM_LONG: &[Size] = &[("SS", "fr32", "gr32"), ("SD", "fr64", "gr32")];
    const FROM_QUAD: &[Size] = &[("SS", "fr32", "gr64"), ("SD", "fr64", "gr64")];
    const TO_LONG: &[Size] = &[("SS", "gr32", "fr32"), ("SD", "gr32", "fr64")];
    const TO_QUAD: &[Size] = &[("SS", "gr64", "fr32"), ("SD", "gr64", "fr64")];
    const RESIZE: &[Size] = &[("SS2SD", "fr64", "fr32"), ("SD2SS", "fr32", "fr64")];
    let float = |name, operation, sizes, forms| op(name, operation, sizes, forms).reads("mxcsr");
    let binary = |name, operation| float(name, operation, FLOATS, TIED);
    vec![
        binary("ADD#*", Op::FloatAdd).commutes(),
        binary("SUB#*", Op::FloatSub),
        binary("MUL#*", Op::FloatMul).commutes(),
        binary("DIV#*", Op::FloatDiv),
        binary("MIN#*", Op::FloatMin),
        binary("MAX#*", Op::FloatMax),
        binary("MINC#*", Op::LooseMin).commutes(),
        binary("MAXC#*", Op::LooseMax).commutes(),
        float("SQRT#*", Op::FloatSqrt, FLOATS, "r:=r m:=m"),
        float("UCOMI#*", Op::FloatCompare, FLOATS, "rr:rr rm:rm").sets_flags(),
        float("COMI#*", Op::FloatCompare, FLOATS, "rr:rr rm:rm").sets_flags(),
        float("CMP#*", Op::FloatMask, FLOATS, "rr:=trn rm:=tmn").until(18),
        float("CMP#*", Op::FloatMask, FLOATS, "rri:=trn rmi:=tmn").since(19),
        float("CVTSI2#*", Op::IntToFloat, &FROM_LONG[..1], UNTIED),
        // Every 32-bit integer is a double, so the rounding mode has no say.
        op("CVTSI2#*", Op::IntToFloat, &FROM_LONG[1..], UNTIED),
        float("CVTSI642#*", Op::IntToFloat, FROM_QUAD, UNTIED),
        float("CVTT#2SI*", Op::FloatToInt, TO_LONG, UNTIED),
        float("CVTT#2SI64*", Op::FloatToInt, TO_QUAD, UNTIED),
        float("CVT#*", Op::FloatResize, RESIZE, UNTIED),
    ]
}
