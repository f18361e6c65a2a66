//! The operations of SSE2 on lanes. Scalar code has them too, for conversions, wide comparisons and
//! the probes of hash tables.

use super::family::{Family, Form, Role::*, family, on, single};
use super::table::{TIED, TIED_WITH_BYTE, UNTIED, VECTOR};
use super::{Op, Packed, Packed::*};
use crate::{IntPredicate, Opcode as Generic};

/// What stands for `{size}` in a name, and the width of a lane.
type Lanes = (&'static str, u8);

const B: Lanes = ("B", 8);
const W: Lanes = ("W", 16);
const D: Lanes = ("D", 32);
const Q: Lanes = ("Q", 64);
const FLOATS: [Lanes; 2] = [("PS", 32), ("PD", 64)];

const BY_IMMEDIATE: &[Form] = &[("ri", &[Def, Tied, UnsignedByte])];
const SHUFFLE: &[Form] = &[("ri", &[Def, Reg, UnsignedByte]), ("mi", &[Def, Load, UnsignedByte])];

pub(super) fn families() -> Vec<Family> {
    [arithmetic(), rearrangements(), single_lanes()].into_iter().flatten().collect()
}

fn on_lanes(name: &'static str, op: Packed, (suffix, bits): Lanes, forms: &[Form]) -> Family {
    family(name, Op::Packed(op, bits), &[on("vr128").named(suffix)], forms).aligned()
}

fn arithmetic() -> Vec<Family> {
    let commutative: [(_, _, &[Lanes]); _] = [
        ("PADD{size}{form}", Each(Generic::Add), &[B, W, D, Q]),
        ("PADDS{size}{form}", Each(Generic::SAddSat), &[B, W]),
        ("PADDUS{size}{form}", Each(Generic::UAddSat), &[B, W]),
        ("PMULL{size}{form}", Each(Generic::Mul), &[W]),
        ("PMULH{size}{form}", Each(Generic::SMulH), &[W]),
        ("PMULHU{size}{form}", Each(Generic::UMulH), &[W]),
        ("PMULUD{size}{form}", WideMul, &[Q]),
        ("PAVG{size}{form}", Each(Generic::UAvgCeil), &[B, W]),
        ("PMINU{size}{form}", Each(Generic::UMin), &[B]),
        ("PMAXU{size}{form}", Each(Generic::UMax), &[B]),
        ("PMINS{size}{form}", Each(Generic::SMin), &[W]),
        ("PMAXS{size}{form}", Each(Generic::SMax), &[W]),
        ("PCMPEQ{size}{form}", Compare(IntPredicate::Eq), &[B, W, D]),
    ];
    let ordered: [(_, _, &[Lanes]); _] = [
        ("PSUB{size}{form}", Each(Generic::Sub), &[B, W, D, Q]),
        ("PSUBS{size}{form}", Each(Generic::SSubSat), &[B, W]),
        ("PSUBUS{size}{form}", Each(Generic::USubSat), &[B, W]),
        ("PCMPGT{size}{form}", Compare(IntPredicate::Sgt), &[B, W, D]),
    ];
    let shifts: [(_, _, &[Lanes]); _] = [
        ("PSLL{size}{form}", ShiftLeft, &[W, D, Q]),
        ("PSRL{size}{form}", ShiftRight, &[W, D, Q]),
        ("PSRA{size}{form}", ShiftRightSigned, &[W, D]),
    ];
    let floats = [
        ("ADD{size}{form}", Generic::FAdd),
        ("SUB{size}{form}", Generic::FSub),
        ("MUL{size}{form}", Generic::FMul),
        ("DIV{size}{form}", Generic::FDiv),
    ];
    let mut all = Vec::new();
    for (name, op, widths) in commutative {
        all.extend(widths.iter().map(|&lanes| on_lanes(name, op, lanes, TIED).commutes()));
    }
    for (name, op, widths) in ordered {
        all.extend(widths.iter().map(|&lanes| on_lanes(name, op, lanes, TIED)));
    }
    for (name, op, widths) in shifts {
        let forms = [TIED, BY_IMMEDIATE].concat();
        all.extend(widths.iter().map(|&lanes| on_lanes(name, op, lanes, &forms)));
    }
    for (name, opcode) in floats {
        all.extend(FLOATS.map(|lanes| on_lanes(name, Each(opcode), lanes, TIED).reads("mxcsr")));
    }
    all
}

fn rearrangements() -> Vec<Family> {
    let mut all = vec![
        on_lanes("PSLLDQ{form}", BytesLeft, B, BY_IMMEDIATE),
        on_lanes("PSRLDQ{form}", BytesRight, B, BY_IMMEDIATE),
        on_lanes("UNPCKLPS{form}", InterleaveLow, D, TIED),
        on_lanes("UNPCKHPS{form}", InterleaveHigh, D, TIED),
        on_lanes("PACKSSWB{form}", NarrowSigned, W, TIED),
        on_lanes("PACKSSDW{form}", NarrowSigned, D, TIED),
        on_lanes("PACKUSWB{form}", NarrowUnsigned, W, TIED),
        on_lanes("PSHUFLW{form}", ShuffleLow, W, SHUFFLE),
        on_lanes("PSHUFHW{form}", ShuffleHigh, W, SHUFFLE),
        on_lanes("SHUFPS{form}", ShuffleBoth, D, TIED_WITH_BYTE),
    ];
    for lanes in [("BW", 8), ("WD", 16), ("DQ", 32)] {
        all.push(on_lanes("PUNPCKL{size}{form}", InterleaveLow, lanes, TIED));
        all.push(on_lanes("PUNPCKH{size}{form}", InterleaveHigh, lanes, TIED));
    }
    all
}

fn single_lanes() -> Vec<Family> {
    let to_long = [on("vr128").to("gr32")];
    let half = ["PS", "PD"].map(|name| on("vr128").to("fr64").named(name));
    let extract = |name| single(name, Op::Packed(Extract, 16), &to_long, &[Def, Reg, UnsignedByte]);
    let insert = |name, class, source: &'static [_]| {
        single(name, Op::Packed(Insert, 16), &[on(class).to("vr128")], source)
    };
    let truncate = |name, bits| {
        let sizes = [to_long[0], on("vr128").to("gr64").named("64")];
        single(name, Op::Packed(LowestToInt, bits), &sizes, &[Def, Reg]).reads("mxcsr")
    };
    let (from_register, from_memory) =
        (&[Def, Tied, Reg, UnsignedByte], &[Def, Tied, Load, UnsignedByte]);
    vec![
        single("PMOVMSKBrr", Op::Packed(Signs, 8), &to_long, &[Def, Reg]),
        single("MOVMSKPSrr", Op::Packed(Signs, 32), &to_long, &[Def, Reg]),
        single("MOVMSKPDrr", Op::Packed(Signs, 64), &to_long, &[Def, Reg]),
        extract("PEXTRWrr").until(19),
        extract("PEXTRWrri").since(20),
        insert("PINSRWrr", "gr32", from_register).until(19),
        insert("PINSRWrm", "gr16", from_memory).until(19),
        insert("PINSRWrri", "gr32", from_register).since(20),
        insert("PINSRWrmi", "gr16", from_memory).since(20),
        single("MOVSSrr", Op::Packed(MergeLow, 32), VECTOR, &[Def, Tied, Reg]),
        family("MOVZPQILo2PQI{form}", Op::Packed(Lowest, 64), VECTOR, &UNTIED[..1]),
        single("MOVL{size}mr", Op::Packed(Lowest, 64), &half, &[Store, Reg]),
        single("MOVH{size}mr", Op::Packed(Highest, 64), &half, &[Store, Reg]),
        truncate("CVTTSS2SI{size}rr_Int", 32),
        truncate("CVTTSD2SI{size}rr_Int", 64),
    ]
}
