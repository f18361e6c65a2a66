//! Generates typed SSA code, for any target.
//!
//! Uniformly random code fires almost no rewrite. So each function draws a [`Swarm`] of a few
//! opcodes and types, mixes single instructions with idioms that rules look for, and ends by
//! returning or storing every value that nothing else reads.

mod boundary;
mod control;
mod emit;
mod idioms;
mod instructions;
mod kinds;
mod memory;
mod swarm;
mod values;

use cranelift_entity::EntitySet;
use mirdiff_mir::text::Syntax;
use mirdiff_mir::{Function, VReg};
use smallvec::SmallVec;
use swarm::Swarm;

use crate::builder::Code;
use crate::world::World;
use crate::{Choose, Recipe, Source, targets};

type Builder<'a> = crate::builder::Builder<'a, Generic>;

#[derive(Default)]
struct Generic {
    /// The values that may well be undefined or poison, and so are unfit to branch on.
    maybe_undefined: EntitySet<VReg>,
    /// The integer constants so far, to draw related ones from.
    constants: SmallVec<[u128; 16]>,
    /// These are always in reach, and so are not listed in the scope.
    arguments: boundary::Arguments,
    bases: SmallVec<[memory::Address; 4]>,
    returns_early: bool,
}

pub(crate) fn generate(recipe: Recipe, mut source: Source<'_>) -> Function {
    let swarm = Swarm::draw(recipe, &mut source);
    let mut b = Builder::new(recipe, source, World::of(recipe.target), swarm, Generic::default());
    b.some_statements(3..=12);
    b.leave();
    if recipe.dialect.syntax.contains(Syntax::TYPED_SCALARS)
        && targets::hooks(recipe.target).has_typed_scalars()
    {
        kinds::assign(&mut b.function);
    }
    b.finish()
}

impl Code for Generic {
    type Swarm = Swarm;
    type Variable = VReg;

    fn statement(b: &mut Builder<'_>) {
        let statements: [(u8, fn(&mut _)); _] = [
            (10, Builder::idiom),
            (8, Builder::instruction),
            (1, Builder::twin),
            (b.swarm.accesses, Builder::access),
            (b.swarm.calls, Builder::call),
            (b.control_weight(b.swarm.control), Builder::control),
        ];
        b.source.weighted(&statements)(b);
    }
}
