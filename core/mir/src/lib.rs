//! Machine functions as LLVM's MIR describes them, with their text form and a verifier.
//!
//! Every opcode is described once, by a [`Desc`]. The parser, the verifier, the generator and the
//! passes all read that description. What an instruction computes is the interpreter's business.

mod cfg;
mod context;
mod dominators;
mod function;
mod ir_facts;
mod memory;
mod named;
mod opcode;
mod operand;
mod stage;
pub mod targets;
pub mod text;
mod ty;
mod verify;

pub use cfg::Cfg;
pub use context::{Callee, CalleeMemory, Context, Rights, Symbol, SymbolData, SymbolKind, Text};
pub use dominators::Dominators;
use function::AsmWord;
pub use function::{
    AsmGroup, AsmKind, Assignment, Block, BlockData, Edge, Frame, Function, Inst, JumpTable,
    JumpTableKind, OperandRef, PoolEntry, Position, Properties, SavedRegister, StackKind,
    StackObject, StackSlot, VReg, VRegData,
};
pub use memory::{AccessFlags, MemOperand, Ordering, Pointee};
pub use opcode::{Desc, InstFlags, Opcode, OperandKind, Shape, Traits};
pub use operand::{
    BlockAddress, FloatPredicate, Int, IntPredicate, Mask, Operand, Reg, RegFlags, RegOperand,
    SymbolOperand,
};
pub use stage::{Construct, Stage};
pub use targets::{LaneMask, PhysReg, RegBank, RegClass, RegMask, RegisterFile, SubReg, Target};
pub use text::FrameInfo;
pub use ty::{ScalarKind, Ty};
pub use verify::{VerifyError, has_known_operands, verify};
