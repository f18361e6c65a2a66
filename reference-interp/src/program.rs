//! A decoded function: a flat list of operations on numbered slots.

use std::ops::Range;

use cranelift_entity::{SecondaryMap, entity_impl};
use mirdiff_mir::text::Unsupported;
use mirdiff_mir::{Block, Context, Function, Inst, RegMask, Ty};

use crate::calls::Call;
use crate::decode::Decoder;
use crate::exits::Exits;
use crate::layout::Layout;
use crate::{Halt, Label, generic};

/// Holds one [`crate::Value`]: a lane, a virtual register or a root physical register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot(u32);
entity_impl!(Slot, "slot");

impl Slot {
    /// Always zero. Stands for the inputs that an operation doesn't have.
    pub const ZERO: Self = Self(0);
    /// Always undefined, in all 128 bits.
    pub const UNDEFINED: Self = Self(1);

    /// The slot of lane `index`, for a vector that starts here.
    #[inline]
    pub fn lane(self, index: u32) -> Self {
        Self(self.0 + index)
    }
}

/// Some of the bits of a slot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub slot: Slot,
    pub offset: u8,
    pub bits: u8,
}

impl Place {
    pub fn low(slot: Slot, bits: u32) -> Self {
        Self { slot, offset: 0, bits: bits as u8 }
    }

    /// The bits of the slot that it takes up.
    pub fn mask(self) -> u128 {
        crate::value::mask(self.bits.into()) << self.offset
    }
}

pub(crate) enum Op {
    /// Starts each block: pays for its `cost` operations, and takes the edge's PHI inputs.
    Enter {
        block: Block,
        cost: u32,
        phis: Range<u32>,
    },
    Jump(Block),
    /// Jumps if the slot is not zero.
    JumpIf(Slot, Block),
    /// Jumps through `Program::targets[targets]`, or to `default` if the index is past its end.
    JumpTable {
        index: Slot,
        targets: Range<u32>,
        default: Option<Block>,
    },
    /// An index into `Program::calls`.
    Call(u32),
    /// A range of `Program::labelled`.
    Return(Range<u32>),
    Halt(Halt),
    Generic(generic::Op),
    Wasm(crate::wasm::Op),
    X86(crate::x86::Op),
}

/// One PHI input, for one lane.
#[derive(Clone, Copy)]
pub(crate) struct PhiMove {
    pub from: Block,
    pub to: Slot,
    pub source: Place,
}

/// An argument of the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    pub label: Label,
    pub bits: u32,
    /// How generic code first reads it, as a guide to choosing inputs.
    pub ty: Option<Ty>,
}

#[derive(Default)]
pub struct Program {
    pub(crate) is_original: bool,
    pub(crate) pointer_bits: u32,
    pub(crate) ops: Vec<Op>,
    /// For each instruction, in order: its operations.
    pub(crate) inst_ops: Vec<(Range<u32>, Inst)>,
    pub(crate) block_starts: SecondaryMap<Block, u32>,
    pub(crate) block_capacity: usize,
    pub(crate) phi_moves: Vec<PhiMove>,
    pub(crate) targets: Vec<Block>,
    pub(crate) calls: Vec<Call>,
    /// The operands of calls and returns.
    pub(crate) labelled: Vec<(Label, Place)>,
    /// For each mask, the bits of each slot that a call overwrites.
    pub(crate) clobbers: SecondaryMap<RegMask, Vec<(Slot, u128)>>,
    pub(crate) layout: Layout,
    /// Of the original, in new code too.
    pub(crate) exits: Exits,

    pub(crate) slot_count: usize,
    /// The slots that could be read before they are written, with their widths.
    pub(crate) undefined_at_entry: Vec<(Slot, u32)>,
    /// Slots with a fixed first value, such as the stack pointer.
    pub(crate) presets: Vec<(Slot, u128)>,
    pub(crate) params: Vec<Param>,
    /// Parallel to `params`.
    pub(crate) param_places: Vec<Place>,
    /// The first slot of each virtual register, for traces.
    pub(crate) vreg_slots: SecondaryMap<mirdiff_mir::VReg, Option<Slot>>,
    /// The root registers that have a slot, for traces.
    pub(crate) roots: Vec<(mirdiff_mir::PhysReg, Slot)>,
}

impl Program {
    /// Decodes the function that a pass starts from. It must have passed the verifier.
    pub fn original(function: &Function) -> Result<Self, Unsupported> {
        Decoder::decode(function, None)
    }

    /// Decodes what a pass made of `original`. It takes the same inputs, and has the same objects.
    pub fn transformed(function: &Function, original: &Self) -> Result<Self, Unsupported> {
        Decoder::decode(function, Some(original))
    }

    /// The arguments, in the order of the calling convention.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    /// The steps that a run through every block once would take.
    pub fn size(&self) -> u64 {
        self.ops.len() as u64
    }

    /// A symbolic name for `address` where it has one, else the number.
    pub fn describe_address(&self, context: &Context, address: u64) -> String {
        self.layout.describe(context, address)
    }
}
