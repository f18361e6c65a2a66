//! The splitter's rules, and the faults that can be planted in it.

use crate::machine::Lapse;
use crate::{faults, rules};

rules! {
    // The driver's steps: each splits one register, with the rules below.
    AroundInstructions = "around-instructions",
    AroundBlocks = "around-blocks",
    AroundLoop = "around-loop",
    AroundRegion = "around-region",

    UseSlots = "use-slots",
    BlockSummary = "block-summary",
    LastSplitPoint = "last-split-point",
    OpenInterval = "open-interval",
    EnterBefore = "enter-before",
    EnterAfter = "enter-after",
    EnterAtEnd = "enter-at-end",
    UseSpan = "use-span",
    LeaveBefore = "leave-before",
    LeaveAfter = "leave-after",
    LeaveAtTop = "leave-at-top",
    OverlapSpan = "overlap-span",
    DefByRemat = "def-by-remat",
    DefByCopy = "def-by-copy",
    SimpleMapping = "simple-mapping",
    ComplexMapping = "complex-mapping",
    ForcedRecompute = "forced-recompute",
    PhiExtend = "phi-extend",
    BackcopyDominated = "backcopy-dominated",
    BackcopyHoist = "backcopy-hoist",
    HoistOutOfLoop = "hoist-out-of-loop",
    BackcopyKillFix = "backcopy-kill-fix",
    OperandRewrite = "operand-rewrite",
    RematVictims = "remat-victims",
    SplitComponents = "split-components",
    SingleBlock = "single-block",
    ThroughBlock = "through-block",
    RegInBlock = "reg-in-block",
    RegOutBlock = "reg-out-block",
}

faults! {
    SplitPointAfterJump = "split-point-after-asm-goto" in "last-split-point":
        "puts a copy after inline assembly that may have jumped away",
    LeaveBeforeRedef = "leave-before-redef" in "leave-after":
        "copies back before an instruction that redefines the value",
    OverlapUnforced = "overlap-not-recomputed" in "overlap-span":
        "does not recompute the complement's liveness under an overlap",
    RematOtherInputs = "split-remat-other-inputs" in "def-by-remat":
        "repeats an instruction whose inputs have changed",
    RematOverFlags = "split-remat-over-flags" in "def-by-remat":
        "repeats an instruction that clobbers live flags",
    RematMutableLoad = "split-remat-mutable-load" in "def-by-remat":
        "repeats a load from memory that can change",
    RematPartialDef = "split-remat-partial-def" in "def-by-remat":
        "repeats an instruction that makes only a part of the value",
    CopyMissesLanes = "copy-misses-lanes" in "def-by-copy":
        "copies only some of the live lanes",
    SimpleWithManyDefs = "simple-mapping-many-defs" in "simple-mapping":
        "gives all segments of a value to the first of several defs",
    PhiNotExtended = "phi-not-extended" in "phi-extend":
        "does not keep a recomputed value live into a PHI value",
    BackcopyNotDominated = "backcopy-not-dominated" in "backcopy-dominated":
        "deletes a back-copy that another merely precedes",
    BackcopyUnforced = "backcopy-not-recomputed" in "forced-recompute":
        "does not recompute the complement's liveness after deleting back-copies",
    HoistIntoSibling = "hoist-into-sibling" in "backcopy-hoist":
        "hoists back-copies to a block that dominates only one of them",
    HoistAboveDef = "hoist-above-def" in "hoist-out-of-loop":
        "hoists a back-copy out of the loop that defines its value",
    ReadAtWriteSlot = "rewrite-read-at-write" in "operand-rewrite":
        "gives a read to the interval that owns the write slot",
    VictimEffects = "victim-has-effects" in "remat-victims":
        "deletes an instruction with effects once its result is unread",
    VictimSideDef = "victim-defines-flags" in "remat-victims":
        "deletes an instruction whose physical results are still read",
    ComponentsPartialDef = "components-cut-partial-def" in "split-components":
        "separates a partial def from the value that it builds on",
    ComponentsPhi = "components-cut-phi" in "split-components":
        "separates a PHI value from one of its inputs",
    SingleLeavesLate = "single-block-leaves-late" in "single-block":
        "copies back after a use that is past the last split point",
    ThroughIgnoresGap = "through-without-gap" in "through-block":
        "switches intervals although their interference leaves no gap",
    RegInLastUse = "reg-in-clash-at-last-use" in "reg-in-block":
        "stays in the interval through interference that starts at the last use",
    RegOutFirstUse = "reg-out-clash-at-first-use" in "reg-out-block":
        "enters the interval before interference that ends at the first use",
}

/// The faults whose conditions lie in the code that is shared with the coalescer.
pub(super) const LAPSES: [(Fault, Lapse); 8] = [
    (Fault::RematOtherInputs, Lapse::RepeatsWithOtherInputs),
    (Fault::RematOverFlags, Lapse::RepeatsOverSideDef),
    (Fault::RematMutableLoad, Lapse::RepeatsMutableLoad),
    (Fault::RematPartialDef, Lapse::RepeatsPartialDef),
    (Fault::VictimEffects, Lapse::DeletesEffects),
    (Fault::VictimSideDef, Lapse::DeletesLiveSideDef),
    (Fault::ComponentsPartialDef, Lapse::SeparatesPartialDef),
    (Fault::ComponentsPhi, Lapse::SeparatesPhi),
];
