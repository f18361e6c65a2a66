//! A machine function.
//!
//! Instructions, operands and memory operands live in flat arenas, so a clone is a few `memcpy`s.
//! Each block links its instructions, and each virtual register links its defs and its uses, so
//! every edit takes constant time. A removed entity keeps its index, which is never reused;
//! [`Function::compacted`] drops the gaps.

mod blocks;
mod compact;
mod frame;
mod inline_asm;
mod insts;
mod queries;
mod rewrites;
mod unwinding;
mod vregs;

use std::fmt;
use std::sync::Arc;

pub use blocks::{Block, BlockData, Edge};
use cranelift_entity::PrimaryMap;
pub use frame::{
    Frame, JumpTable, JumpTableKind, PoolEntry, SavedRegister, StackKind, StackObject, StackSlot,
};
pub(crate) use inline_asm::AsmWord;
pub use inline_asm::{AsmGroup, AsmKind};
pub use insts::{Inst, Position};
pub use vregs::{Assignment, OperandRef, VReg, VRegData};

use crate::targets::Signature;
use crate::text::Syntax;
use crate::{Context, Mask, MemOperand, Operand, PhysReg, RegisterFile, Stage, Target};

bitflags::bitflags! {
    /// The flags in a function's header that LLVM can't work out for itself.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Properties: u8 {
        const LEGALIZED = 1 << 0;
        const REG_BANK_SELECTED = 1 << 1;
        const SELECTED = 1 << 2;
        const TRACKS_LIVENESS = 1 << 3;
    }
}

impl Properties {
    pub(crate) const KEYS: [(Self, &str); 4] = [
        (Self::LEGALIZED, "legalized"),
        (Self::REG_BANK_SELECTED, "regBankSelected"),
        (Self::SELECTED, "selected"),
        (Self::TRACKS_LIVENESS, "tracksRegLiveness"),
    ];
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub context: Arc<Context>,
    /// An edit that adds what the stage rules out must lower it.
    pub stage: Stage,
    pub properties: Properties,
    /// The function's own `liveins` list. The entry block has another.
    pub live_ins: Vec<(PhysReg, Option<VReg>)>,
    /// What the file says of the state of the register allocator.
    pub assignments: Vec<Assignment>,
    pub frame: Frame,
    /// As the file declares it, on a target that types its functions.
    /// [`Signature::of`] also asks the instructions.
    pub signature: Signature,
    /// Top-level YAML entries that only LLVM reads, each whole: key, value and final newline.
    /// [`Self::frame_info`] gives what is known of one of them.
    pub other_entries: Vec<String>,

    layout: Vec<Block>,
    blocks: PrimaryMap<Block, blocks::BlockNode>,
    insts: PrimaryMap<Inst, insts::InstNode>,
    vregs: PrimaryMap<VReg, vregs::VRegNode>,
    operands: Vec<Operand>,
    /// Parallel to `operands`.
    links: Vec<vregs::Link>,
    mem_operands: Vec<MemOperand>,
    masks: PrimaryMap<Mask, Vec<i32>>,
    inst_count: usize,
}

impl Function {
    /// A function with no blocks.
    pub fn new(name: impl Into<String>, context: Arc<Context>) -> Self {
        // Room for a typical generated function, which then never reallocates.
        const INSTS: usize = 96;
        Self {
            name: name.into(),
            context,
            stage: Stage::Generic,
            properties: Properties::TRACKS_LIVENESS,
            live_ins: Vec::new(),
            assignments: Vec::new(),
            frame: Frame::default(),
            signature: Signature::default(),
            other_entries: Vec::new(),
            layout: Vec::new(),
            blocks: PrimaryMap::new(),
            insts: PrimaryMap::with_capacity(INSTS),
            vregs: PrimaryMap::with_capacity(INSTS),
            operands: Vec::with_capacity(3 * INSTS),
            links: Vec::with_capacity(3 * INSTS),
            mem_operands: Vec::new(),
            masks: PrimaryMap::new(),
            inst_count: 0,
        }
    }

    #[inline]
    pub fn target(&self) -> Target {
        self.context.target
    }

    #[inline]
    pub fn registers(&self) -> &'static RegisterFile {
        self.target().registers()
    }

    /// Makes the function print in `syntax`.
    pub fn set_syntax(&mut self, syntax: Syntax) {
        if self.context.syntax != syntax {
            Arc::make_mut(&mut self.context).syntax = syntax;
        }
    }

    /// Stores a shuffle mask, in which -1 stands for an undefined lane.
    pub fn add_mask(&mut self, lanes: Vec<i32>) -> Mask {
        self.masks.push(lanes)
    }

    pub fn mask(&self, mask: Mask) -> &[i32] {
        &self.masks[mask]
    }
}

/// The function's body as MIR. [`crate::text::print`] makes a whole file.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::print_body(self))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
