//! The WebAssembly register stackifier.
//!
//! It reorders each block into expression trees, so that a value can travel on the operand stack
//! and needs no local. Roots are taken from the bottom up. The inputs of each are visited from right
//! to left, depth first, and every def that is accepted goes directly above the tree so far.
//!
//! Two invariants hold after every step. Read from top to bottom, the code computes what it did.
//! And each input that the walk has yet to visit reads the value that its register holds just above
//! the tree, which is where it would be fetched from its local.
//!
//! Defs only ever sink into the tree, so what one would cross is always the end of the instructions
//! that are still in place. [`above::Above`] answers for those in constant amortized time, which
//! makes the pass linear.

mod above;
mod debug;
mod effects;
mod rewrite;
mod strategy;
mod values;
mod walk;

use mirdiff_mir::targets::wasm::{self, Op};
use mirdiff_mir::{Construct, Function, RegFlags, Stage, Target, Traits};

use debug::DebugValues;

use crate::{Definition, PassError, Run, faults, rules};

pub(crate) const DEFINITION: Definition =
    Definition { targets: &[Target::Wasm32], rules: || RULES, faults: FAULTS, run };

rules! {
    TreeWalk = "tree-walk",
    ReachingDef = "reaching-def",
    ArgumentPinned = "argument-pinned",
    InlineAsmOpaque = "inline-asm-opaque",
    EffectClasses = "effect-classes",
    CallEffects = "call-effects",
    TrapMovable = "trap-movable",
    MoveAdjacent = "move-adjacent",
    MoveMemory = "move-memory",
    MoveRegisters = "move-registers",
    MovePendingRead = "move-pending-read",
    SingleUseMove = "single-use-move",
    CheapRemat = "cheap-remat",
    Tee = "tee",
    CommuteRetry = "commute-retry",
    MultiDef = "multi-def",
    ImplicitDefZero = "implicit-def-zero",
    StackOrderMarks = "stack-order-marks",
    DebugValues = "debug-values",
}

faults! {
    MergedDef = "stackify-merged-def" in "reaching-def":
        "takes one of the defs that meet at the start of a block for the only one",
    Argument = "stackify-argument" in "argument-pinned": "puts an argument on the stack",
    AsmTransparent = "stackify-past-asm" in "inline-asm-opaque":
        "does not count inline assembly as an obstacle",
    VolatilePlain = "stackify-volatile-as-plain" in "effect-classes":
        "treats a volatile load as a plain one",
    ReaderPure = "stackify-reader-as-pure" in "call-effects":
        "takes a callee that only reads for one that touches no memory",
    UnwindIgnored = "stackify-ignore-unwind" in "call-effects":
        "forgets that a callee without effects on memory may still unwind",
    ReadPastWrite = "stackify-read-past-write" in "move-memory": "sinks a read past a write",
    WritePastRead = "stackify-write-past-read" in "move-memory": "sinks a write past a read",
    PastStackPointer = "stackify-past-stack-pointer" in "move-memory":
        "sinks a call past a change of the stack pointer",
    InputRedefined = "stackify-past-input-def" in "move-registers":
        "sinks a def past a new value of one of its inputs",
    PendingRead = "stackify-pending-read" in "move-pending-read":
        "tees a value that an operand to the left has yet to fetch",
    LiveOut = "stackify-live-out" in "single-use-move":
        "takes a value for dead after its one read, though it flows on into a merge",
    NoRename = "stackify-without-rename" in "single-use-move":
        "stackifies a register that has other defs",
    RematWithInput = "stackify-remat-copy" in "cheap-remat":
        "repeats a cheap instruction that has an input",
    RematDeletesLive = "stackify-remat-deletes-live" in "cheap-remat":
        "deletes a constant that still flows into a merge",
    TeeCrossesRead = "stackify-tee-past-read" in "tee": "sinks a def past another read of its value",
    CommuteAny = "stackify-commute-any" in "commute-retry":
        "exchanges the inputs of an instruction that does not commute",
    SecondResultPending = "stackify-second-result-pending" in "multi-def":
        "lets an operand to the left fetch a second result before it is computed",
    SecondResultRead = "stackify-second-result-read" in "multi-def":
        "sinks an instruction past a read of its second result",
    SecondResultRedefined = "stackify-second-result-redefined" in "multi-def":
        "sinks an instruction past a new value for its second result",
    UndefinedPush = "stackify-implicit-def" in "implicit-def-zero":
        "leaves an IMPLICIT_DEF, which pushes nothing, on the stack",
    DebugUse = "stackify-debug-use" in "debug-values": "counts a DBG_VALUE as a read",
}

fn run(function: &mut Function, run: &mut Run<'_>) -> Result<(), PassError> {
    check_suitable(function)?;
    drop_kill_flags(function);
    let is_debug = |&inst: &_| function.opcode(inst).is(Traits::DEBUG);
    let debug_insts: Vec<_> = function.all_insts().filter(is_debug).collect();
    if debug_insts.is_empty() {
        walk::stackify(function, run, &mut DebugValues::default());
        return Ok(());
    }

    let mut plain = function.clone();
    debug_insts.into_iter().for_each(|inst| plain.remove(inst));
    walk::stackify(&mut plain, &mut run.clone(), &mut DebugValues::default());
    let mut debug = DebugValues::new(function);
    walk::stackify(function, run, &mut debug);
    if !function.has_same_code(&plain) {
        return Err(PassError::BrokenPromise("debug values change the code"));
    } else if !debug.are_in_order(function) {
        return Err(PassError::BrokenPromise("a debug value overrides a later one"));
    }
    Ok(())
}

fn check_suitable(function: &mut Function) -> Result<(), PassError> {
    let unsuitable = |cause| Err(PassError::Unsuitable(cause));
    if function.target() != Target::Wasm32 {
        return unsuitable("the stackifier needs a stack machine");
    }
    match function.advance_to(Stage::NonSsa) {
        // Only inline assembly has ties, and it stays as it is.
        Ok(()) | Err(Construct::LooseTie) => {}
        Err(Construct::Phi) => return unsuitable("the stackifier needs code without PHIs"),
        Err(_) => {
            return unsuitable("the stackifier needs selected code, without generic registers");
        }
    }
    if function.vregs().any(|reg| function.vreg(reg).stackified) {
        return unsuitable("the function is stackified already");
    }
    let mut ops = function.all_insts().filter_map(|inst| wasm::op(function, inst));
    if ops.any(|op| matches!(op, Op::LocalGet | Op::LocalSet | Op::LocalTee)) {
        return unsuitable("the function has explicit locals already");
    }
    Ok(())
}

/// A read that was the last may not stay so.
fn drop_kill_flags(function: &mut Function) {
    let killed = function.all_insts().flat_map(|inst| {
        let operands = function.reg_operands(inst);
        operands.filter(|(_, reg)| reg.flags.contains(RegFlags::KILLED)).map(move |at| (inst, at.0))
    });
    for (inst, index) in killed.collect::<Vec<_>>() {
        function.edit_reg(inst, index, |reg| reg.flags.remove(RegFlags::KILLED));
    }
}
