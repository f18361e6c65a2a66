//! x86-64, and its selected code that is not in SSA form.
//!
//! Statements read and overwrite a pool of variables, whole or in part, through many copies. Each
//! variable knows the lanes that surely hold defined values. A value that nothing reads is stored
//! before it is forgotten.

mod asm;
mod boundary;
mod catalogue;
mod control;
mod convention;
mod copies;
mod flags;
mod instructions;
mod memory;
mod physical;
mod swarm;
mod variables;

use mirdiff_mir::{Function, StackSlot, Stage, VReg};
use smallvec::SmallVec;
use swarm::Swarm;

use super::{Generator, Hooks};
use crate::builder::Code;
use crate::convention::Convention;
use crate::flow::Variable;
use crate::world::World;
use crate::{Choose, Recipe, Source};

pub(super) struct X86;

impl Hooks for X86 {
    fn convention(&self) -> Convention {
        convention::new()
    }

    fn has_typed_scalars(&self) -> bool {
        false
    }

    fn selected(&self, stage: Stage, _: bool) -> Option<Generator> {
        (stage == Stage::NonSsa).then_some(generate)
    }
}

type Builder<'a> = crate::builder::Builder<'a, Selected>;

#[derive(Default)]
struct Selected {
    flags: Option<flags::FlagsDef>,
    /// Set while the flags wait for their reader.
    keeps_flags: bool,
    /// The last few whole copies, as destination and source.
    copies: SmallVec<[(VReg, VReg); 4]>,
    /// Defined at the entry and never changed.
    pointer: Option<(VReg, memory::Buffer)>,

    /// The pointer and the counter of loops, which no statement may overwrite.
    pinned: SmallVec<[VReg; 2]>,
    stack_slot: Option<StackSlot>,
}

fn generate(recipe: Recipe, mut source: Source<'_>, is_native: bool) -> Function {
    let swarm = Swarm::draw(recipe, &mut source, is_native);
    let mut b = Builder::new(recipe, source, World::of(recipe.target), swarm, Selected::default());
    b.take_arguments();
    b.fill_graph();
    b.finish()
}

impl Code for Selected {
    type Swarm = Swarm;
    type Variable = Variable;

    fn statement(b: &mut Builder<'_>) {
        b.retire_surplus();
        b.source.weighted(&b.swarm.statements)(b);
    }
}
