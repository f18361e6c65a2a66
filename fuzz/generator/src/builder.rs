//! The function under construction, its scope, and the statement loop.

use std::ops::RangeInclusive;

use mirdiff_mir::{
    Block, Desc, Function, Inst, Opcode, Operand, RegisterFile, Symbol, SymbolOperand,
};
use smallvec::SmallVec;

use crate::world::World;
use crate::{Choose, Recipe, Source};

/// A kind of code: generic code, or the selected code of one target. The type that implements it
/// holds whatever state only that code needs.
pub(crate) trait Code: Sized {
    /// The few opcodes, types and features that one function is made of.
    type Swarm;
    /// A register in scope, with what is known of its value.
    type Variable: Copy;

    /// Draws a statement and appends it.
    fn statement(b: &mut Builder<'_, Self>);
}

pub(crate) struct Builder<'a, C: Code> {
    pub source: Source<'a>,
    pub recipe: Recipe,
    pub swarm: C::Swarm,
    pub code: C,
    pub world: World,
    pub registers: &'static RegisterFile,
    pub function: Function,
    /// Where instructions go.
    pub block: Block,
    /// The variables that have a def on every path to the end of `block`, oldest first.
    pub scope: Vec<C::Variable>,
    /// How many branches and loops enclose `block`.
    pub nesting: u32,
    /// How much of `@out` is taken.
    out_bytes: u32,
}

impl<'a, C: Code> Builder<'a, C> {
    pub fn new(recipe: Recipe, source: Source<'a>, world: World, swarm: C::Swarm, code: C) -> Self {
        let mut function = Function::new("f", world.context.clone());
        Self {
            source,
            recipe,
            swarm,
            code,
            world,
            registers: function.registers(),
            block: function.add_block(),
            function,
            scope: Vec::with_capacity(64),
            nesting: 0,
            out_bytes: 0,
        }
    }

    pub fn finish(mut self) -> Function {
        self.function.stage = self.recipe.stage;
        self.function.set_syntax(self.recipe.dialect.syntax);
        self.function
    }

    /// Appends `count` statements, or fewer if the bytes run out.
    pub fn statements(&mut self, count: u32) {
        for _ in 0..count {
            if self.source.is_empty() {
                break;
            }
            C::statement(self);
        }
    }

    pub fn some_statements(&mut self, counts: RangeInclusive<u32>) {
        let count = self.source.range(*counts.start(), *counts.end());
        self.statements(count);
    }

    /// Appends an instruction with exactly these operands.
    pub fn append(&mut self, opcode: Opcode, operands: &[Operand]) -> Inst {
        self.function.append(self.block, opcode, operands)
    }

    /// The address of the next free `bytes` of `@out`. When it is full, it is filled again.
    pub fn next_out(&mut self, bytes: u32, align: u32) -> Operand {
        let mut offset = self.out_bytes.next_multiple_of(align);
        if offset + bytes > World::OUT_BYTES {
            offset = 0;
        }
        self.out_bytes = offset + bytes;
        symbol_at(self.world.out, offset.into())
    }
}

pub(crate) fn symbol_at(symbol: Symbol, offset: i64) -> Operand {
    Operand::Symbol(SymbolOperand { symbol, offset, target_flags: None })
}

/// Inserts the implicit operands that `desc` demands, before any that are already there.
pub(crate) fn add_implicit(operands: &mut SmallVec<[Operand; 16]>, desc: &Desc) {
    let explicit = operands.iter().take_while(|operand| !operand.is_implicit()).count();
    let defs = desc.implicit_defs.iter().map(|&reg| Operand::implicit_def(reg));
    let uses = desc.implicit_uses.iter().map(|&reg| Operand::implicit_read(reg));
    operands.insert_many(explicit, defs.chain(uses));
}
