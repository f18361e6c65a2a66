//! Wasm's types and operations. Each name is the part of LLVM's opcode that stands for it.

use cranelift_entity::EntityRef;

use crate::{FloatPredicate, Function, Int, IntPredicate, Operand, RegClass, VReg, named_enum};

named_enum! {
    /// Each is also a register class.
    pub enum ValType { I32 = "i32", I64 = "i64", F32 = "f32", F64 = "f64", V128 = "v128" }
}

impl ValType {
    pub const fn class(self) -> RegClass {
        RegClass(self as u8)
    }

    pub fn of_class(class: RegClass) -> Self {
        Self::ALL[class.index()]
    }

    /// The type of a register that has a class.
    pub fn of_vreg(function: &Function, reg: VReg) -> Option<Self> {
        function.vreg(reg).class.map(Self::of_class)
    }

    /// The type of an operand that is a value. A stack slot or a physical register is an address.
    pub fn of_operand(function: &Function, operand: &Operand) -> Option<Self> {
        match operand {
            Operand::Stack(_) => Some(Self::I32),
            Operand::Reg(reg) if reg.phys().is_some() => Some(Self::I32),
            _ => Self::of_vreg(function, operand.as_vreg()?),
        }
    }

    pub const fn bits(self) -> u32 {
        match self {
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
            Self::V128 => 128,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The operand that spells the low bits of `bits` as a scalar of this type.
    pub fn literal(self, bits: u128) -> Operand {
        let value = Int::new(self.bits(), bits);
        if self.is_float() { Operand::Float(value) } else { Operand::Imm(value.signed() as i64) }
    }
}

named_enum! {
    /// A way to cut a `v128` into lanes.
    pub enum Lanes {
        I8x16 = "I8x16", I16x8 = "I16x8", I32x4 = "I32x4", I64x2 = "I64x2",
        F32x4 = "F32x4", F64x2 = "F64x2",
    }
}

impl Lanes {
    pub const fn lane_bits(self) -> u32 {
        match self {
            Self::I8x16 => 8,
            Self::I16x8 => 16,
            _ => self.lane_ty().bits(),
        }
    }

    pub const fn count(self) -> u32 {
        128 / self.lane_bits()
    }

    /// The type of a lane outside the vector.
    pub const fn lane_ty(self) -> ValType {
        match self {
            Self::I8x16 | Self::I16x8 | Self::I32x4 => ValType::I32,
            Self::I64x2 => ValType::I64,
            Self::F32x4 => ValType::F32,
            Self::F64x2 => ValType::F64,
        }
    }
}

named_enum! {
    pub enum IntUnary { Clz = "CLZ", Ctz = "CTZ", Popcnt = "POPCNT" }
}

named_enum! {
    pub enum IntBinary {
        Add = "ADD", Sub = "SUB", Mul = "MUL",
        DivS = "DIV_S", DivU = "DIV_U", RemS = "REM_S", RemU = "REM_U",
        And = "AND", Or = "OR", Xor = "XOR",
        Shl = "SHL", ShrS = "SHR_S", ShrU = "SHR_U", Rotl = "ROTL", Rotr = "ROTR",
    }
}

named_enum! {
    pub enum FloatUnary {
        Abs = "ABS", Neg = "NEG", Sqrt = "SQRT",
        Ceil = "CEIL", Floor = "FLOOR", Trunc = "TRUNC", Nearest = "NEAREST",
    }
}

named_enum! {
    pub enum FloatBinary {
        Add = "ADD", Sub = "SUB", Mul = "MUL", Div = "DIV",
        Min = "MIN", Max = "MAX", CopySign = "COPYSIGN",
    }
}

named_enum! {
    pub enum Conversion {
        Wrap = "WRAP", ExtendS = "EXTEND_S", ExtendU = "EXTEND_U",
        Extend8 = "EXTEND8_S", Extend16 = "EXTEND16_S", Extend32 = "EXTEND32_S",
        TruncS = "TRUNC_S", TruncU = "TRUNC_U",
        TruncSatS = "TRUNC_S_SAT", TruncSatU = "TRUNC_U_SAT",
        ConvertS = "CONVERT_S", ConvertU = "CONVERT_U",
        Demote = "DEMOTE", Promote = "PROMOTE", Reinterpret = "REINTERPRET",
    }
}

named_enum! {
    /// Arithmetic on 128 bits, each value a low and a high `i64`.
    pub enum WideOp { Add = "ADD128", Sub = "SUB128", MulS = "MUL_WIDE_S", MulU = "MUL_WIDE_U" }
}

/// An operation, apart from the type that it works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Yields the parameter with this number.
    Argument,
    Const,
    VectorConst(Lanes),
    Copy,
    /// Two copies of the input: the first for the stack, the second for a local.
    Tee,
    /// The first input if the third is not zero, else the second.
    Select,
    Drop,
    LocalGet,
    LocalSet,
    LocalTee,
    GlobalGet,
    GlobalSet,

    IntUnary(IntUnary),
    IntBinary(IntBinary),
    Eqz,
    IntCompare(IntPredicate),
    FloatUnary(FloatUnary),
    FloatBinary(FloatBinary),
    FloatCompare(FloatPredicate),
    /// With the type of the input.
    Convert(Conversion, ValType),
    /// A truncation of a float of this type that gives the least integer where the plain one traps.
    GuardedTrunc {
        signed: bool,
        from: ValType,
    },
    Wide(WideOp),

    Splat(Lanes),
    ExtractLane {
        lanes: Lanes,
        signed: bool,
    },
    ReplaceLane(Lanes),
    LaneWise(IntBinary, Lanes),

    /// Takes an alignment hint, an offset and an address.
    Load {
        bytes: u8,
        signed: bool,
    },
    Store {
        bytes: u8,
    },
    MemoryCopy,
    MemoryFill,
    MemorySize,
    MemoryGrow,

    Br,
    BrIf,
    BrUnless,
    /// An index, its targets, and last the default.
    BrTable,
    Unreachable,
    Return,
    Call,
    /// A type, a table, the arguments, and last the callee.
    CallIndirect,
    /// Selection makes two instructions of a call: this with the callee and the arguments, and the
    /// next with the results.
    CallParams,
    CallResults,
    /// These open a construct. A branch to a block goes to its end, and one to a loop to its start.
    Block,
    Loop,
    EndBlock,
    EndLoop,
    EndFunction,
    /// Does nothing: `NOP`, and the markers around a call before frames are laid out.
    Nop,
}
