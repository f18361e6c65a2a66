//! The faults that can be planted. Each is in a rule that every target has.

use mirdiff_mir::InstFlags;

use super::Combiner;

crate::faults! {
    UndefAndIsUndef = "undef-and-is-undef" in "undef-to-zero": "makes `x & undef` and `x * undef` undefined",
    StoreUndefVolatile = "store-undef-volatile" in "store-undef": "deletes a volatile or atomic store",
    FoldAshrAsLshr = "fold-ashr-as-lshr" in "int-const-fold": "shifts zeros into a negative constant",
    ZeroMinusX = "zero-minus-x" in "right-identity-zero": "takes `0 - x` for `x`",
    SelectLookAlikes = "select-look-alikes" in "select-same": "equates arms that differ in flags or in what they load",
    MulToShlNsw = "mul-to-shl-nsw" in "mul-to-shl": "keeps `nsw` when the factor is the sign bit",
    MulNegOneNuw = "mul-neg-one-nuw" in "mul-neg-one": "keeps `nuw`",
    AddOfNegFlags = "add-of-neg-flags" in "add-of-neg": "puts the flags of the sum on the difference",
    UremAnyShift = "urem-any-shift" in "urem-pow2": "takes any left shift for a power of two",
    DivRemDividends = "div-rem-dividends" in "div-rem-fuse": "does not compare the dividends",
    AndMaybeOnes = "and-maybe-ones" in "redundant-and": "takes an unknown bit of the mask for a 1",
    VectorTrueIsOne = "vector-true-is-one" in "icmp-known-bits": "uses the scalar value of true for a vector",
    NotWithAnyMask = "not-with-any-mask" in "not-of-compares": "takes any constant for true",
    NotForgetsNan = "not-forgets-nan" in "not-of-compares": "does not exchange ordered and unordered",
    HoistUnequalHands = "hoist-unequal-hands" in "hoist-logic": "does not compare the amounts or masks",
    HoistKeepsDisjoint = "hoist-keeps-disjoint" in "hoist-logic": "keeps `disjoint`",
    ShiftChainOverflow = "shift-chain-overflow" in "shift-chain": "lets the total reach the width",
    ShiftChainFlags = "shift-chain-flags" in "shift-chain": "keeps a flag that only the outer shift had",
    ShiftedLogicSaturating = "shifted-logic-saturating" in "shift-of-shifted-logic": "distributes a saturating shift",
    ShlOfExtLosesBit = "shl-of-ext-loses-bit" in "shl-of-ext": "asks for one leading zero too few",
    ShlOfExtNsw = "shl-of-ext-nsw" in "shl-of-ext": "keeps `nsw` on the narrow shift",
    SextInregUnequalShifts = "sext-inreg-unequal-shifts" in "shl-ashr-to-sext-inreg": "does not compare the amounts",
    SignBitsOffByOne = "sign-bits-off-by-one" in "redundant-sext-inreg": "asks for one sign bit too few",
    RotateMasksAmount = "rotate-masks-amount" in "rotate-mod-width": "takes the width for a power of two",
    WideAshrFill = "wide-ashr-fill" in "wide-shift-to-halves": "does not fill the high half with the sign",
    ZextOfTruncLosesBit = "zext-of-trunc-loses-bit" in "zext-of-trunc": "does not check the lowest bit that is cut off",
    ExtOfAnyExt = "ext-of-any-ext" in "ext-of-ext": "joins any two extensions",
    TruncOfExtKind = "trunc-of-ext-kind" in "trunc-of-ext": "forgets the kind of the extension",
    TruncOfShlAmount = "trunc-of-shl-amount" in "trunc-of-shl": "does not check the amount against the narrow width",
    TruncOfShlFlags = "trunc-of-shl-flags" in "trunc-of-shl": "keeps the flags of the wide shift",
    PhiExtKind = "phi-ext-kind" in "ext-through-phi": "always zero-extends the inputs",
    UnmergeConstOrder = "unmerge-const-order" in "unmerge-const": "lists the highest piece first",
    UnmergeOfWideZext = "unmerge-of-wide-zext" in "unmerge-of-zext": "does not check that the first piece holds the value",
    PointerThroughNarrowInt = "pointer-through-narrow-int" in "inttoptr-of-ptrtoint": "does not check the width of the integer",
    WideIntThroughPointer = "wide-int-through-pointer" in "ptrtoint-of-inttoptr": "does not check the width of the pointer",
    ConstPointerSigned = "const-pointer-signed" in "const-ptr-add": "sign-extends the address",
    PtrAddChainFlags = "ptr-add-chain-flags" in "ptr-add-chain": "keeps the flags of the outer step",
    ReassocPtrFlags = "reassoc-ptr-flags" in "reassoc-ptr-const-out": "keeps the flags on the partial sum",
    FnegOfZero = "fneg-of-zero" in "fp-unary-fold": "negates +0 to +0",
    FabsOfFneg = "fabs-of-fneg" in "fabs-of-fabs": "takes a negation for an absolute value",
    ShuffleOfOneUndef = "shuffle-of-one-undef" in "shuffle-of-undefs": "checks only the first input",
    ConcatMixedSources = "concat-mixed-sources" in "shuffle-to-concat": "lets one piece of the mask take both sources",
    InsertChainFirstWins = "insert-chain-first-wins" in "insert-chain-to-build": "keeps the first write to a lane",
    BrElideSameTest = "br-elide-same-test" in "br-elide": "does not invert the comparison",
    ExtendingLoadKind = "extending-load-kind" in "extending-load": "turns a sign-extending load into a zero-extending one",
    SextloadOfOtherSize = "sextload-of-other-size" in "sext-inreg-of-sextload": "does not compare the sizes",
    NarrowsVolatileLoad = "narrows-volatile-load" in "sext-inreg-of-load": "narrows a volatile or atomic load",
    LoadMergeGaps = "load-merge-gaps" in "load-or-merge": "does not check that the loads are adjacent",
    LoadMergeSwapsWords = "load-merge-swaps-words" in "load-or-merge": "reverses wider pieces with a byte swap",
    LoadMergeOverStore = "load-merge-over-store" in "load-or-merge": "moves a load past a store or a call",
    MemsetOverruns = "memset-overruns" in "memset-expand": "lets the last piece reach past the end",
    MemsetSignExtends = "memset-sign-extends" in "memset-expand": "sign-extends the byte before repeating it",
    MemcpyAlignment = "memcpy-alignment" in "memcpy-expand": "claims the alignment of the start for every piece",
    MemmoveInterleaved = "memmove-interleaved" in "memmove-expand": "stores each piece before it loads the next",
}

impl Combiner<'_, '_> {
    /// No flags, as is right, unless `fault` keeps them.
    pub(super) fn flags_if_planted(&self, fault: Fault, flags: InstFlags) -> InstFlags {
        if self.planted(fault) { flags } else { InstFlags::empty() }
    }
}
