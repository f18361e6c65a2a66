//! The intrinsics that are read, by name.

use mirdiff_mir::Opcode;

#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    /// A generic opcode with the same inputs and results.
    Plain(Opcode),
    /// The second opcode stands for the first if a last argument says that zero gives poison.
    Count(Opcode, Opcode),
    /// One of the `memcpy` family.
    Bulk(Opcode),
    Lifetime(Opcode),
    /// A reduction of floats from a start value, in order or, with `reassoc`, in any.
    FloatReduction {
        ordered: Opcode,
        unordered: Opcode,
        step: Opcode,
    },
    /// An opcode whose last input is an immediate.
    WithImmediate(Opcode),
    /// Gives its first argument.
    Identity,
    /// Has no effect, and any result is undefined.
    Nothing,
    Abs,
    MultiplyAdd,
    Assume,
    IsConstant,
    LoadRelative,
    StartArguments,
    CopyArguments,
    Trap,
}

/// `name` has no `llvm.` before it, and no types after it.
fn named(name: &str) -> Option<Intrinsic> {
    use Intrinsic::*;
    use Opcode as G;
    Some(match name {
        "memcpy" => Bulk(G::MemCpy),
        "memcpy.inline" => Bulk(G::MemCpyInline),
        "memmove" => Bulk(G::MemMove),
        "memset" | "memset.inline" => Bulk(G::MemSet),
        "lifetime.start" => Lifetime(G::LifetimeStart),
        "lifetime.end" => Lifetime(G::LifetimeEnd),
        "ctlz" => Count(G::Ctlz, G::CtlzZeroUndef),
        "cttz" => Count(G::Cttz, G::CttzZeroUndef),
        "abs" => Abs,
        "fmuladd" => MultiplyAdd,
        "assume" => Assume,
        "is.constant" => IsConstant,
        "load.relative" => LoadRelative,
        "va_start" => StartArguments,
        "va_copy" => CopyArguments,
        "trap" => Trap,
        "is.fpclass" => WithImmediate(G::IsFpClass),
        "smul.fix" => WithImmediate(G::SMulFix),
        "umul.fix" => WithImmediate(G::UMulFix),
        "smul.fix.sat" => WithImmediate(G::SMulFixSat),
        "umul.fix.sat" => WithImmediate(G::UMulFixSat),
        "vector.reduce.fadd" => {
            FloatReduction { ordered: G::ReduceSeqFAdd, unordered: G::ReduceFAdd, step: G::FAdd }
        }
        "vector.reduce.fmul" => {
            FloatReduction { ordered: G::ReduceSeqFMul, unordered: G::ReduceFMul, step: G::FMul }
        }
        "expect"
        | "expect.with.probability"
        | "threadlocal.address"
        | "launder.invariant.group"
        | "strip.invariant.group"
        | "ssa.copy"
        | "annotation"
        | "ptr.annotation"
        | "arithmetic.fence" => Identity,
        "va_end" | "prefetch" | "donothing" | "sideeffect" | "var.annotation" | "fake.use"
        | "invariant.start" | "invariant.end" | "pseudoprobe" => Nothing,
        // The back end numbers the types that are caught, and IR does not say how.
        "eh.typeid.for" => Nothing,
        _ => Plain(opcode(name)?),
    })
}

fn opcode(name: &str) -> Option<Opcode> {
    use Opcode::*;
    Some(match name {
        "smin" => SMin,
        "smax" => SMax,
        "umin" => UMin,
        "umax" => UMax,
        "scmp" => SCmp,
        "ucmp" => UCmp,
        "bswap" => Bswap,
        "bitreverse" => BitReverse,
        "ctpop" => Ctpop,
        "clmul" => ClMul,
        "fshl" => FShl,
        "fshr" => FShr,
        "ptrmask" => PtrMask,
        "sadd.sat" => SAddSat,
        "uadd.sat" => UAddSat,
        "ssub.sat" => SSubSat,
        "usub.sat" => USubSat,
        "sshl.sat" => SShlSat,
        "ushl.sat" => UShlSat,
        "sadd.with.overflow" => SAddO,
        "uadd.with.overflow" => UAddO,
        "ssub.with.overflow" => SSubO,
        "usub.with.overflow" => USubO,
        "smul.with.overflow" => SMulO,
        "umul.with.overflow" => UMulO,
        "stacksave" => StackSave,
        "stackrestore" => StackRestore,
        "fabs" => FAbs,
        "copysign" => FCopySign,
        "canonicalize" => FCanonicalize,
        "sqrt" => FSqrt,
        "fma" => Fma,
        "floor" => FFloor,
        "ceil" => FCeil,
        "trunc" => FTrunc,
        "rint" => FRint,
        "nearbyint" => FNearbyInt,
        "round" => FRound,
        "roundeven" => FRoundEven,
        "lround" => LRound,
        "llround" => LlRound,
        "lrint" => LRint,
        "llrint" => LlRint,
        "fptosi.sat" => FpToSiSat,
        "fptoui.sat" => FpToUiSat,
        "minnum" => FMinNum,
        "maxnum" => FMaxNum,
        "minimum" => FMinimum,
        "maximum" => FMaximum,
        "minimumnum" => FMinimumNum,
        "maximumnum" => FMaximumNum,
        "pow" => FPow,
        "powi" => FPowI,
        "ldexp" => FLdexp,
        "exp" => FExp,
        "exp2" => FExp2,
        "exp10" => FExp10,
        "log" => FLog,
        "log2" => FLog2,
        "log10" => FLog10,
        "sin" => FSin,
        "cos" => FCos,
        "tan" => FTan,
        "asin" => FAsin,
        "acos" => FAcos,
        "atan" => FAtan,
        "atan2" => FAtan2,
        "sinh" => FSinh,
        "cosh" => FCosh,
        "tanh" => FTanh,
        "experimental.vector.compress" => Compress,
        "vector.reduce.add" => ReduceAdd,
        "vector.reduce.mul" => ReduceMul,
        "vector.reduce.and" => ReduceAnd,
        "vector.reduce.or" => ReduceOr,
        "vector.reduce.xor" => ReduceXor,
        "vector.reduce.smin" => ReduceSMin,
        "vector.reduce.smax" => ReduceSMax,
        "vector.reduce.umin" => ReduceUMin,
        "vector.reduce.umax" => ReduceUMax,
        "vector.reduce.fmin" => ReduceFMin,
        "vector.reduce.fmax" => ReduceFMax,
        "vector.reduce.fminimum" => ReduceFMinimum,
        "vector.reduce.fmaximum" => ReduceFMaximum,
        _ => return None,
    })
}

/// The name of an intrinsic without the types at its end, and what it is if that is known.
pub(super) fn find(name: &str) -> (&str, Option<Intrinsic>) {
    // As in `i32`, `f64`, `v4i32`, `p0` and `p0s_struct.node`, but not `fshl` or `pow`.
    let starts_type =
        |rest: &str| matches!(rest.as_bytes(), [b'i' | b'f' | b'v' | b'p', b'0'..=b'9', ..]);
    let mut dots = name.match_indices('.').map(|(at, _)| at);
    let base = dots.find(|&at| starts_type(&name[at + 1..])).map_or(name, |at| &name[..at]);
    (base, named(base))
}
