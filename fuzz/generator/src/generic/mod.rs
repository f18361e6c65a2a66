//! Generates typed SSA code, for the combiner.
//!
//! Uniformly random code fires almost no rewrite. So each function draws a [`Swarm`] of a few
//! opcodes and types, mixes single instructions with idioms that rules look for, and ends by
//! showing every value that nothing else used.

mod boundary;
mod builder;
mod control;
mod idioms;
mod instructions;
mod kinds;
mod memory;
mod swarm;
mod values;

use builder::Builder;
use mirdiff_mir::text::Syntax;
use mirdiff_mir::{Function, Target};
use swarm::Swarm;

use crate::Recipe;
use crate::source::{Choose, Source};

#[derive(Clone, Copy)]
enum Statement {
    Idiom,
    Instruction,
    Twin,
    Access,
    Call,
    Control,
}

pub(crate) fn generate(recipe: Recipe, mut source: Source<'_>) -> Function {
    let swarm = Swarm::draw(recipe, &mut source);
    let statements = source.range(3, 12);
    let mut builder = Builder::new(recipe, source, swarm);
    builder.statements(statements);
    builder.leave();
    // x86-64 keeps to `s32`.
    if recipe.dialect.syntax.contains(Syntax::TYPED_SCALARS) && recipe.target != Target::X86_64 {
        kinds::assign(&mut builder.function);
    }
    builder.function
}

impl Builder<'_> {
    fn statements(&mut self, count: u32) {
        for _ in 0..count {
            if self.source.is_empty() {
                break;
            }
            // Nesting is shallow, because every level multiplies the steps of a run.
            let control = if self.depth < 2 { self.swarm.control } else { 0 };
            let weights = [
                (10, Statement::Idiom),
                (8, Statement::Instruction),
                (1, Statement::Twin),
                (self.swarm.accesses, Statement::Access),
                (self.swarm.calls, Statement::Call),
                (control, Statement::Control),
            ];
            match self.source.weighted(&weights) {
                Statement::Idiom => self.idiom(),
                Statement::Instruction => self.instruction(),
                Statement::Twin => self.twin(),
                Statement::Access => self.access(),
                Statement::Call => self.call(),
                Statement::Control => self.control(),
            }
        }
    }
}
