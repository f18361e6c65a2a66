//! A lowered function: a flat list of primitives, and the tables that they refer to.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use mirdiff_mir::text::Unsupported;
use mirdiff_mir::{Block, Context, Function, Inst, PhysReg, RegMask, RegisterFile, Ty, VReg};

use crate::bulk::Bulk;
use crate::calls::{Call, Opaque};
use crate::frames::{Frames, Local};
use crate::layout::Layout;
use crate::lower::{Builder, Exits, Promises, Side};
use crate::primitives::{Place, Slot};
use crate::{Label, targets};

/// One PHI input, for one slot.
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
    pub(crate) pointer_bits: u32,
    pub(crate) code: Builder,
    /// For each instruction, in order: its operations.
    pub(crate) inst_ops: Vec<(Range<u32>, Inst)>,
    pub(crate) block_starts: SecondaryMap<Block, u32>,
    pub(crate) block_capacity: usize,
    pub(crate) phi_moves: Vec<PhiMove>,
    pub(crate) targets: Vec<Block>,
    pub(crate) calls: Vec<Call>,
    pub(crate) bulks: Vec<Bulk>,
    pub(crate) opaques: Vec<Opaque>,
    /// The operands of calls and returns.
    pub(crate) labelled: Vec<(Label, Place)>,
    /// For each mask, the bits of each slot that a call overwrites.
    pub(crate) clobbers: SecondaryMap<RegMask, Vec<(Slot, u64)>>,
    pub(crate) layout: Layout,
    /// Of the original, in new code too.
    pub(crate) exits: Exits,
    pub(crate) promises: Promises,
    /// Whether a false `invariant` ends a run.
    pub(crate) checks_invariants: bool,
    /// Whether no pointer is `noalias`.
    pub(crate) may_alias: bool,
    /// The stack pointer, if the function names it.
    pub(crate) stack_pointer: Option<(PhysReg, Place)>,
    /// The registers that must end as they start, the stack pointer among them, with their values.
    pub(crate) saved_registers: Vec<(PhysReg, Place, u128)>,
    /// Whether a call needs an aligned stack pointer.
    pub(crate) aligns_calls: bool,
    pub(crate) registers: Option<&'static RegisterFile>,
    /// Those of the original, in new code too.
    pub(crate) frames: Frames,
    pub(crate) locals: Vec<Local>,
    /// Where frames are matched: the registers that the original's calls and returns name.
    pub(crate) named_registers: Vec<PhysReg>,

    pub(crate) params: Vec<Param>,
    /// Parallel to `params`.
    pub(crate) param_places: Vec<Place>,
    /// For each virtual register, where its lanes start in `lanes`.
    pub(crate) first_lanes: SecondaryMap<VReg, Option<u32>>,
    pub(crate) lanes: Vec<Place>,
    /// The root registers that the function uses.
    pub(crate) roots: Vec<(PhysReg, Place)>,
}

impl Program {
    /// Decodes the function that a pass starts from. It must have passed the verifier.
    pub fn original(function: &Function) -> Result<Self, Unsupported> {
        Self::original_for(function, function)
    }

    /// As [`Self::original`], to compare with `after`, whose stack objects may be other ones or elsewhere.
    /// Before each run of that, its machine must [follow](crate::Machine::follow) the original's.
    pub fn original_for(function: &Function, after: &Function) -> Result<Self, Unsupported> {
        targets::lower(function, Side::Original(Frames::between(function, after)), false)
    }

    /// As [`Self::original_for`] any function. Its own frame must not have been laid out.
    pub fn original_apart(function: &Function) -> Result<Self, Unsupported> {
        targets::lower(function, Side::Original(Frames::Matched), false)
    }

    /// This original, whose source is `function`, as new code with other choices than its own of what a back
    /// end is free to choose, such as the addresses of locals. A run that differs from one of these shows nothing.
    pub fn variants(&self, function: &Function) -> Vec<Self> {
        let sides = match self.frames {
            Frames::Matched => &[Side::New(self), Side::Stacked(self)][..],
            _ if self.layout.has_routines() => &[Side::New(self)],
            _ => &[],
        };
        sides.iter().filter_map(|&side| targets::lower(function, side, false).ok()).collect()
    }

    /// Decodes what a pass made of `original`. It takes the same inputs, and has the same objects.
    pub fn transformed(function: &Function, original: &Self) -> Result<Self, Unsupported> {
        targets::lower(function, Side::New(original), false)
    }

    /// As either of those, for a trace that reads physical registers. Otherwise a value that the next
    /// few instructions use up, such as a flag, need never be in its register.
    pub fn watched(function: &Function, original: Option<&Self>) -> Result<Self, Unsupported> {
        let own = || Side::Original(Frames::between(function, function));
        targets::lower(function, original.map_or_else(own, Side::New), true)
    }

    /// The arguments, in the order of the calling convention.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    /// The steps that a run through every block once would take.
    pub fn size(&self) -> u64 {
        self.code.ops.len() as u64
    }

    /// Those of `phis`, a block's PHI moves, that are for the edge from `block`.
    #[inline]
    pub(crate) fn phi_moves_from(&self, phis: &Range<u32>, block: Option<Block>) -> &[PhiMove] {
        let moves = &self.phi_moves[phis.start as usize..phis.end as usize];
        let moves = &moves[moves.partition_point(|phi| Some(phi.from) < block)..];
        &moves[..moves.iter().take_while(|phi| Some(phi.from) == block).count()]
    }

    /// A symbolic name for `address` where it has one, else the number.
    pub fn describe_address(&self, context: &Context, address: u64) -> String {
        self.layout.describe(context, address)
    }
}
