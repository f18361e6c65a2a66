//! The opcodes that all targets share: LLVM's pseudo-instructions and its generic instructions.

use super::{Desc, InstFlags, OperandKind, OperandKind::*, Shape, Traits};
use crate::targets::{self, hooks::OpcodeHooks, with_own_opcodes};

/// A generic row gives the variant, LLVM's name and the [`Shape`]. Then come, if it has any, the
/// [`InstFlags`] that it allows, in brackets, and the methods of [`Desc`] below that apply to it.
macro_rules! opcodes {
    (
        own { $($own:ident($target:ident),)* }
        pseudo { $($pseudo:ident = $desc:expr,)* }
        generic {
            $($generic:ident = $name:literal: $shape:ident $([$flags:ident])? $($property:ident)*,)*
        }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Opcode {
            $($pseudo,)*
            $($generic,)*
            $($own(targets::$target::Opcode),)*
        }

        $(impl From<targets::$target::Opcode> for Opcode {
            fn from(opcode: targets::$target::Opcode) -> Self {
                Self::$own(opcode)
            }
        })*

        impl Opcode {
            /// The opcodes that belong to no one target.
            pub const SHARED: &'static [Self] = &[$(Self::$pseudo,)* $(Self::$generic,)*];

            /// The position in [`Self::SHARED`], for tables by opcode.
            #[inline]
            pub fn shared_index(self) -> Option<usize> {
                enum Row { $($pseudo,)* $($generic,)* }
                match self {
                    $(Self::$pseudo => Some(Row::$pseudo as usize),)*
                    $(Self::$generic => Some(Row::$generic as usize),)*
                    $(Self::$own(_) => None,)*
                }
            }

            /// The hooks of an opcode that belongs to one target.
            #[inline]
            pub(crate) fn hooks(&self) -> Option<&dyn OpcodeHooks> {
                match self {
                    $(Self::$own(opcode) => Some(opcode),)*
                    _ => None,
                }
            }

            #[inline(always)]
            pub fn desc(self) -> &'static Desc {
                // A table: a `match` over every opcode compiles to an indirect jump.
                static SHARED: [Desc; Opcode::SHARED.len()] = [
                    $($desc,)*
                    $(Shape::$shape.desc($name)$(.allows(InstFlags::$flags))?$(.$property())*,)*
                ];
                match self {
                    $(Self::$own(opcode) => opcode.desc(),)*
                    shared => &SHARED[shared.shared_index().expect("the others are above")],
                }
            }
        }
    };
}

impl Desc {
    const fn allows(self, flags: InstFlags) -> Self {
        Self { flags, ..self }
    }

    /// The first two inputs can be exchanged.
    const fn commutes(self) -> Self {
        let first = self.defs.len() as u8;
        Self { commutes: Some((first, first + 1)), ..self }
    }

    const fn traps(self) -> Self {
        Self { traits: self.traits.union(Traits::TRAPS), ..self }
    }
}

const fn defines(name: &'static str, uses: &'static [OperandKind], traits: Traits) -> Desc {
    Desc { defs: &[AnyReg], uses, traits, ..Desc::new(name) }
}

const fn free_form(name: &'static str, traits: Traits) -> Desc {
    Desc { more_uses: &[Any], traits, ..Desc::new(name) }
}

const DEBUG: Traits = Traits::DEBUG.union(Traits::MARKER);
const PINNED: Traits = Traits::SIDE_EFFECTS.union(Traits::MARKER);

with_own_opcodes!(opcodes! {
    pseudo {
        Copy = defines("COPY", &[AnyReg], Traits::CHEAP),
        MachinePhi = Desc { more_uses: &[AnyReg, Block], ..defines("PHI", &[], Traits::PHI) },
        ImplicitDef = defines("IMPLICIT_DEF", &[], Traits::CHEAP.union(Traits::REMATERIALIZABLE)),
        Kill = Desc { more_defs: Some(AnyReg), ..free_form("KILL", Traits::empty()) },
        // Releases after 22 leave out the immediate, which the parser then adds.
        SubregToReg = defines("SUBREG_TO_REG", &[Imm, AnyReg, Any], Traits::empty()),
        InsertSubreg = Desc { ties: &[(0, 1)], ..defines("INSERT_SUBREG", &[AnyReg, AnyReg, Any], Traits::empty()) },
        RegSequence = Desc { more_uses: &[AnyReg, Any], ..defines("REG_SEQUENCE", &[], Traits::empty()) },
        // Its operands only sum up those of the instructions that follow it.
        Bundle = free_form("BUNDLE", PINNED),
        // Keeps the compiler from moving accesses across it, and emits no code.
        MemBarrier = free_form("MEMBARRIER", Traits::SIDE_EFFECTS),
        InlineAsm = free_form("INLINEASM", Traits::SIDE_EFFECTS),
        InlineAsmBr = free_form("INLINEASM_BR", Traits::SIDE_EFFECTS.union(Traits::BRANCH)),
        DbgValue = free_form("DBG_VALUE", DEBUG),
        DbgValueList = free_form("DBG_VALUE_LIST", DEBUG),
        DbgInstrRef = free_form("DBG_INSTR_REF", DEBUG),
        DbgPhi = free_form("DBG_PHI", DEBUG),
        DbgLabel = free_form("DBG_LABEL", DEBUG),
        CfiInstruction = free_form("CFI_INSTRUCTION", PINNED),
        EhLabel = free_form("EH_LABEL", PINNED),
        AnnotationLabel = free_form("ANNOTATION_LABEL", PINNED),
        JumpTableDebugInfo = free_form("JUMP_TABLE_DEBUG_INFO", PINNED),
        FakeUse = free_form("FAKE_USE", PINNED),
        LifetimeStart = free_form("LIFETIME_START", PINNED),
        LifetimeEnd = free_form("LIFETIME_END", PINNED),
    }
    generic {
        Undef = "G_IMPLICIT_DEF": Undef,
        Constant = "G_CONSTANT": Constant,
        FConstant = "G_FCONSTANT": FloatConstant,
        FrameIndex = "G_FRAME_INDEX": FrameIndex,
        // There is one thread, so this is also the address of a thread-local variable.
        GlobalValue = "G_GLOBAL_VALUE": GlobalValue,
        // The one intrinsic that has a model. It gives its input back.
        ThreadLocalAddress = "G_INTRINSIC": Intrinsic,
        BlockAddr = "G_BLOCK_ADDR": BlockAddress,
        ConstantPool = "G_CONSTANT_POOL": ConstantPool,
        JumpTable = "G_JUMP_TABLE": JumpTable,
        Phi = "G_PHI": Phi,
        Freeze = "G_FREEZE": Identity,
        FoldBarrier = "G_CONSTANT_FOLD_BARRIER": Identity,
        AssertZext = "G_ASSERT_ZEXT": InReg traps,
        AssertSext = "G_ASSERT_SEXT": InReg traps,
        AssertAlign = "G_ASSERT_ALIGN": AssertAlign traps,

        Add = "G_ADD": Binary [NO_WRAP] commutes,
        Sub = "G_SUB": Binary [NO_WRAP],
        Mul = "G_MUL": Binary [NO_WRAP] commutes,
        ClMul = "G_CLMUL": Binary commutes,
        SDiv = "G_SDIV": Binary [EXACT] traps,
        UDiv = "G_UDIV": Binary [EXACT] traps,
        SRem = "G_SREM": Binary traps,
        URem = "G_UREM": Binary traps,
        SDivRem = "G_SDIVREM": DivRem traps,
        UDivRem = "G_UDIVREM": DivRem traps,
        And = "G_AND": Binary commutes,
        Or = "G_OR": Binary [DISJOINT] commutes,
        Xor = "G_XOR": Binary commutes,
        SMin = "G_SMIN": Binary commutes,
        SMax = "G_SMAX": Binary commutes,
        UMin = "G_UMIN": Binary commutes,
        UMax = "G_UMAX": Binary commutes,
        SMulH = "G_SMULH": Binary commutes,
        UMulH = "G_UMULH": Binary commutes,
        AbdS = "G_ABDS": Binary commutes,
        AbdU = "G_ABDU": Binary commutes,
        SAvgFloor = "G_SAVGFLOOR": Binary commutes,
        UAvgFloor = "G_UAVGFLOOR": Binary commutes,
        SAvgCeil = "G_SAVGCEIL": Binary commutes,
        UAvgCeil = "G_UAVGCEIL": Binary commutes,
        SAddSat = "G_SADDSAT": Binary commutes,
        UAddSat = "G_UADDSAT": Binary commutes,
        SSubSat = "G_SSUBSAT": Binary,
        USubSat = "G_USUBSAT": Binary,
        SAddO = "G_SADDO": Overflow commutes,
        UAddO = "G_UADDO": Overflow commutes,
        SSubO = "G_SSUBO": Overflow,
        USubO = "G_USUBO": Overflow,
        SMulO = "G_SMULO": Overflow commutes,
        UMulO = "G_UMULO": Overflow commutes,
        SAddE = "G_SADDE": Carry commutes,
        UAddE = "G_UADDE": Carry commutes,
        SSubE = "G_SSUBE": Carry,
        USubE = "G_USUBE": Carry,
        SMulFix = "G_SMULFIX": FixedPoint commutes,
        UMulFix = "G_UMULFIX": FixedPoint commutes,
        SMulFixSat = "G_SMULFIXSAT": FixedPoint commutes,
        UMulFixSat = "G_UMULFIXSAT": FixedPoint commutes,
        Abs = "G_ABS": Unary,

        Shl = "G_SHL": Shift [NO_WRAP],
        LShr = "G_LSHR": Shift [EXACT],
        AShr = "G_ASHR": Shift [EXACT],
        SShlSat = "G_SSHLSAT": Shift,
        UShlSat = "G_USHLSAT": Shift,
        RotL = "G_ROTL": Shift,
        RotR = "G_ROTR": Shift,
        FShl = "G_FSHL": Funnel,
        FShr = "G_FSHR": Funnel,
        Sbfx = "G_SBFX": BitField,
        Ubfx = "G_UBFX": BitField,
        Bswap = "G_BSWAP": Unary,
        BitReverse = "G_BITREVERSE": Unary,
        Ctlz = "G_CTLZ": Count,
        Cttz = "G_CTTZ": Count,
        CtlzZeroUndef = "G_CTLZ_ZERO_UNDEF": Count,
        CttzZeroUndef = "G_CTTZ_ZERO_UNDEF": Count,
        Ctls = "G_CTLS": Count,
        Ctpop = "G_CTPOP": Count,

        AnyExt = "G_ANYEXT": Extend,
        SExt = "G_SEXT": Extend,
        ZExt = "G_ZEXT": Extend [NNEG],
        SExtInReg = "G_SEXT_INREG": InReg,
        Trunc = "G_TRUNC": Truncate [NO_WRAP],
        TruncSSatS = "G_TRUNC_SSAT_S": Truncate,
        TruncSSatU = "G_TRUNC_SSAT_U": Truncate,
        TruncUSatU = "G_TRUNC_USAT_U": Truncate,
        Bitcast = "G_BITCAST": Bitcast,
        PtrToInt = "G_PTRTOINT": PtrToInt,
        IntToPtr = "G_INTTOPTR": IntToPtr,
        PtrAdd = "G_PTR_ADD": PtrAdd [IN_RANGE],
        PtrMask = "G_PTRMASK": PtrAdd,

        ICmp = "G_ICMP": Compare [SAMESIGN],
        SCmp = "G_SCMP": ThreeWay,
        UCmp = "G_UCMP": ThreeWay,
        Select = "G_SELECT": Select,

        FAdd = "G_FADD": FloatBinary [FAST_MATH] commutes,
        FSub = "G_FSUB": FloatBinary [FAST_MATH],
        FMul = "G_FMUL": FloatBinary [FAST_MATH] commutes,
        FDiv = "G_FDIV": FloatBinary [FAST_MATH],
        FRem = "G_FREM": FloatBinary [FAST_MATH],
        FPow = "G_FPOW": FloatBinary [FAST_MATH],
        FAtan2 = "G_FATAN2": FloatBinary [FAST_MATH],
        FMinNum = "G_FMINNUM": FloatBinary [FAST_MATH] commutes,
        FMaxNum = "G_FMAXNUM": FloatBinary [FAST_MATH] commutes,
        FMinNumIeee = "G_FMINNUM_IEEE": FloatBinary [FAST_MATH] commutes,
        FMaxNumIeee = "G_FMAXNUM_IEEE": FloatBinary [FAST_MATH] commutes,
        FMinimum = "G_FMINIMUM": FloatBinary [FAST_MATH] commutes,
        FMaximum = "G_FMAXIMUM": FloatBinary [FAST_MATH] commutes,
        FMinimumNum = "G_FMINIMUMNUM": FloatBinary [FAST_MATH] commutes,
        FMaximumNum = "G_FMAXIMUMNUM": FloatBinary [FAST_MATH] commutes,
        Fma = "G_FMA": FloatTernary [FAST_MATH] commutes,
        FMad = "G_FMAD": FloatTernary [FAST_MATH] commutes,
        FNeg = "G_FNEG": FloatUnary [FAST_MATH],
        FAbs = "G_FABS": FloatUnary [FAST_MATH],
        FCopySign = "G_FCOPYSIGN": CopySign [FAST_MATH],
        FCanonicalize = "G_FCANONICALIZE": FloatUnary [FAST_MATH],
        FSqrt = "G_FSQRT": FloatUnary [FAST_MATH],
        FCeil = "G_FCEIL": FloatUnary [FAST_MATH],
        FFloor = "G_FFLOOR": FloatUnary [FAST_MATH],
        FRint = "G_FRINT": FloatUnary [FAST_MATH],
        FNearbyInt = "G_FNEARBYINT": FloatUnary [FAST_MATH],
        FTrunc = "G_INTRINSIC_TRUNC": FloatUnary [FAST_MATH],
        FRound = "G_INTRINSIC_ROUND": FloatUnary [FAST_MATH],
        FRoundEven = "G_INTRINSIC_ROUNDEVEN": FloatUnary [FAST_MATH],
        FExp = "G_FEXP": FloatUnary [FAST_MATH],
        FExp2 = "G_FEXP2": FloatUnary [FAST_MATH],
        FExp10 = "G_FEXP10": FloatUnary [FAST_MATH],
        FLog = "G_FLOG": FloatUnary [FAST_MATH],
        FLog2 = "G_FLOG2": FloatUnary [FAST_MATH],
        FLog10 = "G_FLOG10": FloatUnary [FAST_MATH],
        FSin = "G_FSIN": FloatUnary [FAST_MATH],
        FCos = "G_FCOS": FloatUnary [FAST_MATH],
        FTan = "G_FTAN": FloatUnary [FAST_MATH],
        FAsin = "G_FASIN": FloatUnary [FAST_MATH],
        FAcos = "G_FACOS": FloatUnary [FAST_MATH],
        FAtan = "G_FATAN": FloatUnary [FAST_MATH],
        FSinh = "G_FSINH": FloatUnary [FAST_MATH],
        FCosh = "G_FCOSH": FloatUnary [FAST_MATH],
        FTanh = "G_FTANH": FloatUnary [FAST_MATH],
        FPowI = "G_FPOWI": FloatScale [FAST_MATH],
        FLdexp = "G_FLDEXP": FloatScale [FAST_MATH],
        FCmp = "G_FCMP": FloatCompare [FAST_MATH],
        IsFpClass = "G_IS_FPCLASS": FloatClass,
        FpExt = "G_FPEXT": FloatExtend [FAST_MATH],
        FpTrunc = "G_FPTRUNC": FloatTruncate [FAST_MATH],
        FpToSi = "G_FPTOSI": FloatToInt,
        FpToUi = "G_FPTOUI": FloatToInt,
        FpToSiSat = "G_FPTOSI_SAT": FloatToInt,
        FpToUiSat = "G_FPTOUI_SAT": FloatToInt,
        LRound = "G_LROUND": FloatToInt,
        LlRound = "G_LLROUND": FloatToInt,
        LRint = "G_INTRINSIC_LRINT": FloatToInt,
        LlRint = "G_INTRINSIC_LLRINT": FloatToInt,
        SiToFp = "G_SITOFP": IntToFloat,
        UiToFp = "G_UITOFP": IntToFloat [NNEG],

        Merge = "G_MERGE_VALUES": Merge,
        Unmerge = "G_UNMERGE_VALUES": Unmerge,
        Extract = "G_EXTRACT": Extract,
        Insert = "G_INSERT": Insert,
        BuildVector = "G_BUILD_VECTOR": BuildVector,
        BuildVectorTrunc = "G_BUILD_VECTOR_TRUNC": BuildVectorTrunc,
        Concat = "G_CONCAT_VECTORS": Concat,
        ExtractLane = "G_EXTRACT_VECTOR_ELT": ExtractLane,
        InsertLane = "G_INSERT_VECTOR_ELT": InsertLane,
        ExtractSubvector = "G_EXTRACT_SUBVECTOR": ExtractSubvector,
        InsertSubvector = "G_INSERT_SUBVECTOR": InsertSubvector,
        Shuffle = "G_SHUFFLE_VECTOR": Shuffle,
        Compress = "G_VECTOR_COMPRESS": Compress,
        ReduceAdd = "G_VECREDUCE_ADD": Reduce,
        ReduceMul = "G_VECREDUCE_MUL": Reduce,
        ReduceAnd = "G_VECREDUCE_AND": Reduce,
        ReduceOr = "G_VECREDUCE_OR": Reduce,
        ReduceXor = "G_VECREDUCE_XOR": Reduce,
        ReduceSMin = "G_VECREDUCE_SMIN": Reduce,
        ReduceSMax = "G_VECREDUCE_SMAX": Reduce,
        ReduceUMin = "G_VECREDUCE_UMIN": Reduce,
        ReduceUMax = "G_VECREDUCE_UMAX": Reduce,
        ReduceFAdd = "G_VECREDUCE_FADD": FloatReduce [FAST_MATH],
        ReduceFMul = "G_VECREDUCE_FMUL": FloatReduce [FAST_MATH],
        ReduceFMin = "G_VECREDUCE_FMIN": FloatReduce [FAST_MATH],
        ReduceFMax = "G_VECREDUCE_FMAX": FloatReduce [FAST_MATH],
        ReduceFMinimum = "G_VECREDUCE_FMINIMUM": FloatReduce [FAST_MATH],
        ReduceFMaximum = "G_VECREDUCE_FMAXIMUM": FloatReduce [FAST_MATH],
        ReduceSeqFAdd = "G_VECREDUCE_SEQ_FADD": OrderedReduce [FAST_MATH],
        ReduceSeqFMul = "G_VECREDUCE_SEQ_FMUL": OrderedReduce [FAST_MATH],

        Load = "G_LOAD": Load,
        SExtLoad = "G_SEXTLOAD": ExtendingLoad,
        ZExtLoad = "G_ZEXTLOAD": ExtendingLoad,
        Store = "G_STORE": Store,
        FpExtLoad = "G_FPEXTLOAD": FloatExtendingLoad,
        FpTruncStore = "G_FPTRUNCSTORE": FloatTruncatingStore,
        IndexedLoad = "G_INDEXED_LOAD": IndexedLoad,
        IndexedSExtLoad = "G_INDEXED_SEXTLOAD": IndexedExtendingLoad,
        IndexedZExtLoad = "G_INDEXED_ZEXTLOAD": IndexedExtendingLoad,
        IndexedStore = "G_INDEXED_STORE": IndexedStore,
        AtomicXchg = "G_ATOMICRMW_XCHG": ReadModifyWrite,
        AtomicAdd = "G_ATOMICRMW_ADD": ReadModifyWrite,
        AtomicSub = "G_ATOMICRMW_SUB": ReadModifyWrite,
        AtomicAnd = "G_ATOMICRMW_AND": ReadModifyWrite,
        AtomicNand = "G_ATOMICRMW_NAND": ReadModifyWrite,
        AtomicOr = "G_ATOMICRMW_OR": ReadModifyWrite,
        AtomicXor = "G_ATOMICRMW_XOR": ReadModifyWrite,
        AtomicMax = "G_ATOMICRMW_MAX": ReadModifyWrite,
        AtomicMin = "G_ATOMICRMW_MIN": ReadModifyWrite,
        AtomicUMax = "G_ATOMICRMW_UMAX": ReadModifyWrite,
        AtomicUMin = "G_ATOMICRMW_UMIN": ReadModifyWrite,
        AtomicUIncWrap = "G_ATOMICRMW_UINC_WRAP": ReadModifyWrite,
        AtomicUDecWrap = "G_ATOMICRMW_UDEC_WRAP": ReadModifyWrite,
        AtomicUSubCond = "G_ATOMICRMW_USUB_COND": ReadModifyWrite,
        AtomicUSubSat = "G_ATOMICRMW_USUB_SAT": ReadModifyWrite,
        AtomicFAdd = "G_ATOMICRMW_FADD": ReadModifyWrite,
        AtomicFSub = "G_ATOMICRMW_FSUB": ReadModifyWrite,
        AtomicFMax = "G_ATOMICRMW_FMAX": ReadModifyWrite,
        AtomicFMin = "G_ATOMICRMW_FMIN": ReadModifyWrite,
        AtomicFMaximum = "G_ATOMICRMW_FMAXIMUM": ReadModifyWrite,
        AtomicFMinimum = "G_ATOMICRMW_FMINIMUM": ReadModifyWrite,
        AtomicFMaximumNum = "G_ATOMICRMW_FMAXIMUMNUM": ReadModifyWrite,
        AtomicFMinimumNum = "G_ATOMICRMW_FMINIMUMNUM": ReadModifyWrite,
        CmpXchg = "G_ATOMIC_CMPXCHG": CompareExchange,
        CmpXchgWithSuccess = "G_ATOMIC_CMPXCHG_WITH_SUCCESS": CompareExchangeWithSuccess,
        Fence = "G_FENCE": Fence,
        Prefetch = "G_PREFETCH": Prefetch,
        MemCpy = "G_MEMCPY": MemCopy,
        MemCpyInline = "G_MEMCPY_INLINE": MemCopyInline,
        MemMove = "G_MEMMOVE": MemCopy,
        MemSet = "G_MEMSET": MemSet,
        MemSetInline = "G_MEMSET_INLINE": MemSetInline,
        BZero = "G_BZERO": MemZero,

        DynStackAlloc = "G_DYN_STACKALLOC": StackAlloc,
        StackSave = "G_STACKSAVE": StackSave,
        StackRestore = "G_STACKRESTORE": StackRestore,
        // MIR does not say where the unnamed arguments are, so this has no model. Stores that fill
        // the list by the calling convention do.
        VaStart = "G_VASTART": VaStart,

        InvokeRegionStart = "G_INVOKE_REGION_START": InvokeStart,
        Br = "G_BR": Branch,
        BrIndirect = "G_BRINDIRECT": IndirectBranch,
        BrCond = "G_BRCOND": CondBranch,
        BrJt = "G_BRJT": TableBranch,
        Trap = "G_TRAP": Trap,
    }
});
