//! Generates selected wasm32 code that is not in SSA form, for the stackifier, the coalescer and
//! the splitter.
//!
//! A function is a list of statements over a pool of variables. Inputs are mostly values that
//! nothing has read yet, so defs form trees; but they are taken in any order, so that on its way to
//! its use a def has stores, calls, other reads and new values of its own inputs to cross. Results
//! often overwrite a variable, in branches and loops too, which gives registers several defs.

mod builder;
mod control;
mod effects;
mod instructions;
mod swarm;
mod symbols;

use builder::{Builder, Kind};
use mirdiff_mir::Function;
use swarm::Swarm;

use crate::Recipe;
use crate::source::{Choose, Source};

#[derive(Clone, Copy)]
enum Statement {
    Compute,
    Constant,
    Copy,
    Undefined,
    Load,
    Store,
    WholeMemory,
    Global,
    Call,
    Asm,
    DebugValue,
    Control,
}

pub(crate) fn generate(recipe: Recipe, mut source: Source<'_>) -> Function {
    let swarm = Swarm::draw(recipe, &mut source);
    let statements = source.range(3, 14);
    let mut builder = Builder::new(source, swarm);
    builder.statements(statements);
    builder.leave(0);
    builder.function
}

impl Builder<'_> {
    fn statements(&mut self, count: u32) {
        for _ in 0..count {
            if self.source.is_empty() {
                break;
            }
            let swarm = &self.swarm;
            let weights = [
                (12, Statement::Compute),
                (2, Statement::Constant),
                (swarm.copies, Statement::Copy),
                (swarm.undefined, Statement::Undefined),
                (swarm.accesses, Statement::Load),
                (swarm.accesses, Statement::Store),
                (swarm.whole_memory, Statement::WholeMemory),
                (swarm.globals, Statement::Global),
                (swarm.calls, Statement::Call),
                (swarm.asm, Statement::Asm),
                (swarm.debug_values, Statement::DebugValue),
                // Nesting is shallow, because every level multiplies the steps of a run.
                (if self.nesting < 2 { swarm.control } else { 0 }, Statement::Control),
            ];
            let statement = self.source.weighted(&weights);
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: Statement) {
        let ty = self.source.pick(&self.swarm.types);
        match statement {
            Statement::Compute => _ = self.compute(ty),
            Statement::Constant => _ = self.any_constant(ty),
            Statement::Copy => self.copy(ty),
            Statement::Undefined => self.undefined(ty),
            Statement::Load => _ = self.load(ty),
            Statement::Store => self.store(ty),
            Statement::WholeMemory => self.whole_memory(),
            Statement::Global => self.global(ty),
            Statement::Call => self.call(ty),
            Statement::Asm => self.inline_asm(ty),
            Statement::DebugValue => self.debug_value(Kind::Data(ty)),
            Statement::Control => self.control(),
        }
    }
}
