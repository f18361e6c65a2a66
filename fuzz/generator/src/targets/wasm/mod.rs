//! wasm32, and its selected code that is not in SSA form.
//!
//! A function is a list of statements over a pool of variables. Inputs are mostly values that
//! nothing has read yet, so defs form trees; but they are taken in any order, so that on its way to
//! its use a def has stores, calls, other reads and new values of its own inputs to cross. Results
//! often overwrite a variable, in branches and loops too, which gives registers several defs.

mod asm;
mod boundary;
mod catalogue;
mod control;
mod convention;
mod copies;
mod instructions;
mod memory;
mod swarm;
mod variables;

use std::rc::Rc;

use catalogue::Catalogue;
use mirdiff_mir::targets::wasm::ValType;
use mirdiff_mir::{Function, Stage};
use smallvec::SmallVec;
use swarm::Swarm;
use variables::{Kind, Variable};

use super::{Generator, Hooks};
use crate::builder::Code;
use crate::convention::Convention;
use crate::{Choose, Recipe, Source};

pub(super) struct Wasm;

impl Hooks for Wasm {
    fn convention(&self) -> Convention {
        convention::new()
    }

    fn has_typed_scalars(&self) -> bool {
        true
    }

    fn selected(&self, stage: Stage, is_native: bool) -> Option<Generator> {
        (stage == Stage::NonSsa && !is_native).then_some(generate)
    }
}

type Builder<'a> = crate::builder::Builder<'a, Selected>;
type Statement = fn(&mut Builder<'_>, ValType);

struct Selected {
    catalogue: Rc<Catalogue>,
    result_types: SmallVec<[ValType; 2]>,
    /// How deep the current instruction is in the inputs of others.
    depth: u32,
    /// The position in the scope of the latest input.
    last_input: usize,
}

fn generate(recipe: Recipe, mut source: Source<'_>, _: bool) -> Function {
    let (swarm, catalogue) = (Swarm::draw(recipe, &mut source), Catalogue::get());
    let (statements, results) = (source.range(3, 14), source.pick(&[1, 1, 1, 1, 1, 0, 2]));
    let result_types = (0..results).map(|_| source.pick(&swarm.types)).collect();
    let world = catalogue.world.clone();
    let code = Selected { catalogue, result_types, depth: 0, last_input: 0 };
    let mut b = Builder::new(recipe, source, world, swarm, code);
    b.take_arguments();
    b.statements(statements);
    b.leave(0);
    b.finish()
}

impl Code for Selected {
    type Swarm = Swarm;
    type Variable = Variable;

    fn statement(b: &mut Builder<'_>) {
        let statements: [(u8, Statement); _] = [
            (12, |b, ty| _ = b.compute(ty)),
            (2, |b, ty| _ = b.any_constant(ty)),
            (b.swarm.copies, |b, ty| b.copy(ty)),
            (b.swarm.undefined, |b, ty| b.undefined(ty)),
            (b.swarm.accesses, |b, ty| _ = b.load(ty)),
            (b.swarm.accesses, |b, ty| b.store(ty)),
            (b.swarm.whole_memory, |b, _| b.whole_memory()),
            (b.swarm.globals, |b, ty| b.global(ty)),
            (b.swarm.calls, |b, ty| b.call(ty)),
            (b.swarm.asm, |b, ty| b.inline_asm(ty)),
            (b.swarm.debug_values, |b, ty| b.debug_value(ty)),
            (b.control_weight(b.swarm.control), |b, _| b.control_statement()),
        ];
        let (statement, ty) = (b.source.weighted(&statements), b.source.pick(&b.swarm.types));
        statement(b, ty);
    }
}
