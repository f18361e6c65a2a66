//! The opcodes for what surrounds a function's arithmetic: its frame, its exits and other threads.
//! Pseudo-instructions that last only a few passes are here too.

use super::Op;
use super::family::{Family, Form, Role::*, family, on, single};
use super::table::{ABOVE_BYTE, BYTE, INTEGERS, LONG, QUAD, VECTOR, WORD};
use crate::Traits;

pub(super) fn families() -> Vec<Family> {
    let in_context = [exits(), stack(), strings(), pseudos()].into_iter().flatten();
    atomics().into_iter().chain(in_context.map(Family::in_context)).collect()
}

/// There is one thread, so a lock changes nothing. The memory operand gives the ordering.
fn atomics() -> Vec<Family> {
    const UPDATE: &[Form] =
        &[("mr", &[Update, Reg]), ("mi", &[Update, Imm]), ("mi8", &[Update, SignedByte])];
    let update = |name, op| family(name, op, INTEGERS, UPDATE).sets_flags();
    let step = |name, op| single(name, op, INTEGERS, &[Update]).sets_flags();
    let bit =
        |name, op| single(name, op, ABOVE_BYTE, &[Update, UnsignedByte]).sets_flags().since(15);
    let exchange = |size, reads, writes| {
        single("LCMPXCHG{size}", Op::CompareExchange, size, &[Update, Reg])
            .reads(reads)
            .writes(writes)
    };
    vec![
        update("LOCK_ADD{size}{form}", Op::Add),
        update("LOCK_SUB{size}{form}", Op::Sub),
        update("LOCK_AND{size}{form}", Op::And),
        update("LOCK_OR{size}{form}", Op::Or),
        update("LOCK_XOR{size}{form}", Op::Xor),
        step("LOCK_INC{size}m", Op::Inc),
        step("LOCK_DEC{size}m", Op::Dec),
        bit("LOCK_BTS{size}m", Op::Bts),
        bit("LOCK_BTR{size}m", Op::Btr),
        bit("LOCK_BTC{size}m", Op::Btc),
        single("XCHG{size}rm", Op::Xchg, INTEGERS, &[Def, Tied, Update]),
        single("LXADD{size}", Op::FetchAdd, INTEGERS, &[Def, Tied, Update]).sets_flags(),
        exchange(BYTE, "al", "al eflags"),
        exchange(WORD, "ax", "ax eflags"),
        exchange(LONG, "eax", "eax eflags"),
        exchange(QUAD, "rax", "rax eflags"),
    ]
}

fn exits() -> Vec<Family> {
    const TAIL_JUMP: &[Form] = &[("d", &[FullImm]), ("r", &[Reg]), ("m", &[Load])];
    let leaves = Traits::CALL | Traits::RETURN | Traits::TERMINATOR;
    let conditional = |name, form| {
        single(name, Op::CallIf, QUAD, form).reads("rsp eflags ssp").is(leaves | Traits::BRANCH)
    };
    let jump = |name, forms| {
        family(name, Op::Call, QUAD, forms).reads("rsp ssp").is(leaves | Traits::BARRIER)
    };
    vec![
        single("RETQ", Op::Return, QUAD, &[]).is(Traits::RETURNS).until(13),
        single("RET64", Op::Return, QUAD, &[]).is(Traits::RETURNS).since(14),
        jump("TAILJMP{form}64", TAIL_JUMP),
        jump("TAILJMP{form}64_REX", &TAIL_JUMP[1..]),
        conditional("TCRETURNdi64cc", &[FullImm, UnsignedByte, Condition]),
        conditional("TAILJMPd64_CC", &[FullImm, Condition]),
    ]
}

fn stack() -> Vec<Family> {
    let moves =
        |name, op, form, traits| single(name, op, QUAD, form).reads("rsp").writes("rsp").is(traits);
    vec![
        moves("PUSH64r", Op::Push, &[Reg], Traits::STORES),
        moves("PUSH64rmm", Op::Push, &[Load], Traits::STORES),
        moves("PUSH64i32", Op::Push, &[Imm], Traits::STORES),
        moves("PUSH64i8", Op::Push, &[SignedByte], Traits::STORES),
        moves("POP64r", Op::Pop, &[Def], Traits::LOADS),
        single("LEAVE64", Op::Leave, QUAD, &[])
            .reads("rbp rsp")
            .writes("rbp rsp")
            .is(Traits::LOADS),
        single("VASTART_SAVE_XMM_REGS", Op::SaveVectors, &[on("gr8")], &[Reg, Address, Imm])
            .is(Traits::STORES),
    ]
}

fn strings() -> Vec<Family> {
    let widths = [
        ("B", "gr8", "al rcx rdi"),
        ("W", "gr16", "ax rcx rdi"),
        ("D", "gr32", "eax rcx rdi"),
        ("Q", "gr64", "rax rcx rdi"),
    ];
    let mut all = Vec::new();
    for (name, class, fill_inputs) in widths {
        let size = [on(class).named(name)];
        let copy = single("REP_MOVS{size}_64", Op::CopyString, &size, &[]);
        all.push(
            copy.reads("rcx rdi rsi").writes("rcx rdi rsi").is(Traits::LOADS | Traits::STORES),
        );
        let fill = single("REP_STOS{size}_64", Op::FillString, &size, &[]);
        all.push(fill.reads(fill_inputs).writes("rcx rdi").is(Traits::STORES));
    }
    all
}

fn pseudos() -> Vec<Family> {
    let selected = [
        on("gr8").named("GR8"),
        on("gr16").named("GR16"),
        on("gr32").named("GR32"),
        on("fr32").named("FR32"),
        on("fr64").named("FR64"),
        on("vr128").named("VR128"),
    ];
    let hints = ["T0", "T1", "T2", "NTA", "W"].map(|name| on("gr8").named(name));
    let effects = Traits::SIDE_EFFECTS;
    vec![
        single("CMOV_{size}", Op::Cmov, &selected, &[Def, Reg, Reg, Condition]).reads("eflags"),
        single("MOV{size}ImmSExti8", Op::Move, &[LONG[0], QUAD[0]], &[Def, SignedByte]),
        single("FsFLD0F128", Op::Move, VECTOR, &[Def, Constant(0)]),
        single("TLS_addr64", Op::ThreadAddress, QUAD, &[Address]).is(effects),
        single("TLS_base_addr64", Op::ThreadAddress, QUAD, &[Address]).is(effects),
        single("MFENCE", Op::Fence, QUAD, &[]).is(effects),
        // It adds nothing to a word of the stack, for the sake of the lock.
        single("OR32mi8Locked", Op::Fence, LONG, &[Address, SignedByte]).sets_flags().is(effects),
        // What releases before 16 have for `MEMBARRIER`.
        single("Int_MemBarrier", Op::Fence, QUAD, &[]).is(effects).until(15),
        single("PREFETCH{size}", Op::Nop, &hints, &[Address]).is(effects | Traits::MARKER),
        single("ENDBR64", Op::Nop, QUAD, &[]).is(effects),
        single("PAUSE", Op::Nop, QUAD, &[]).is(effects),
    ]
}
