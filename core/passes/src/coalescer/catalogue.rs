//! The coalescer's rules, and the faults that can be planted in it.

use crate::machine::Lapse;
use crate::{faults, rules};

rules! {
    CopyPair = "copy-pair",
    DeadCopy = "dead-copy",
    UndefCopy = "undef-copy",
    IdentityCopy = "identity-copy",
    ValueLanes = "value-lanes",
    JoinValues = "join-values",
    JoinSameDef = "join-same-def",
    JoinKeep = "join-keep",
    JoinPhi = "join-phi",
    JoinEraseImplicitDef = "join-erase-implicit-def",
    JoinEraseCopy = "join-erase-copy",
    JoinEraseIdentical = "join-erase-identical",
    JoinReplaceUndefLanes = "join-replace-undef-lanes",
    JoinReplaceUnreadLanes = "join-replace-unread-lanes",
    JoinImpossible = "join-impossible",
    ImplicitDefScope = "implicit-def-scope",
    SubregJoin = "subreg-join",
    SubregToRegJoin = "subreg-to-reg-join",
    BackCopy = "back-copy",
    CommuteDef = "commute-def",
    RematTrivial = "remat-trivial",
    RematSideDefs = "remat-side-defs",
    RematToPhys = "remat-to-phys",
    PhysJoinRead = "phys-join-read",
    PhysJoinWrite = "phys-join-write",
    Cleanup = "coalesce-cleanup",
}

faults! {
    DeadEffects = "dead-copy-deletes-effects" in "dead-copy":
        "deletes an instruction with effects once its result is unread",
    DeadSideDef = "dead-copy-deletes-flags" in "dead-copy":
        "deletes an instruction whose physical results are still read",
    UndefPartial = "undef-copy-partial" in "undef-copy":
        "takes an undefined copy into one part to make the whole register undefined",
    IdentityParts = "identity-copy-other-part" in "identity-copy":
        "deletes a copy from one part of a register to another",
    LanesForgetPrevious = "lanes-forget-previous" in "value-lanes":
        "takes only the written lanes of a partial def to be valid",
    LanesEmptyPhi = "lanes-empty-phi" in "value-lanes":
        "takes a PHI value to have no valid lanes",
    SameDefOverlap = "same-def-overlap" in "join-same-def":
        "merges two results of one instruction that share lanes",
    KeepEarlyClobber = "keep-early-clobber" in "join-keep":
        "lets an early-clobber result share a register with an input",
    EraseShiftedCopy = "erase-shifted-copy" in "join-erase-copy":
        "erases a copy between the pair whose parts do not line up",
    IdenticalByName = "identical-by-name" in "join-erase-identical":
        "compares origins as registers, not as values",
    ReplaceKeepsUndef = "replace-keeps-undef" in "join-replace-undef-lanes":
        "leaves `undef` on a def that must now preserve other lanes",
    UnreadEscape = "unread-lanes-escape" in "join-replace-unread-lanes":
        "overwrites lanes that are live out of the block",
    UnreadCleansAll = "unread-lanes-cleans-all" in "join-replace-unread-lanes":
        "takes any later partial def to rewrite every overwritten lane",
    JoinKeepsClass = "join-keeps-class" in "subreg-join":
        "does not narrow the class of the merged register",
    BackCopyOverwritten = "back-copy-overwritten" in "back-copy":
        "extends a value of the register other than the one that was copied",
    CommutePartialDef = "commute-partial-def" in "commute-def":
        "commutes an instruction that writes only a part of its register",
    CommutePartialRedef = "commute-before-partial-redef" in "commute-def":
        "renames a value that a later partial def builds on",
    CommuteOverlap = "commute-overlap" in "commute-def":
        "moves a value into a register that is written again while it is live",
    CommuteIntoPhi = "commute-into-phi" in "commute-def":
        "renames a value that feeds a PHI value",
    RematPartialDef = "remat-partial-def" in "remat-trivial":
        "repeats an instruction that makes only a part of the value",
    RematMutableLoad = "remat-mutable-load" in "remat-trivial":
        "repeats a load from memory that can change",
    RematOverFlags = "remat-over-flags" in "remat-side-defs":
        "repeats an instruction that clobbers live flags",
    RematOverLiveBytes = "remat-over-live-bytes" in "remat-to-phys":
        "widens a write to a physical register whose other parts are live",
    PhysReadChanged = "phys-read-changed" in "phys-join-read":
        "reads a reserved register after it has changed",
    PhysWriteEarly = "phys-write-early" in "phys-join-write":
        "moves a write to a reserved register above a read of it",
    CleanupKeepsKills = "cleanup-keeps-kills" in "coalesce-cleanup":
        "leaves `killed` on a register whose range has grown",
}

/// The faults whose conditions lie in the code that is shared with the splitter.
pub(super) const LAPSES: [(Fault, Lapse); 6] = [
    (Fault::DeadEffects, Lapse::DeletesEffects),
    (Fault::DeadSideDef, Lapse::DeletesLiveSideDef),
    (Fault::RematPartialDef, Lapse::RepeatsPartialDef),
    (Fault::RematMutableLoad, Lapse::RepeatsMutableLoad),
    (Fault::RematOverFlags, Lapse::RepeatsOverSideDef),
    (Fault::CleanupKeepsKills, Lapse::KeepsKills),
];
