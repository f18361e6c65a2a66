//! The settings of one function. Each leaves out most features, so that the rest meet often.

use mirdiff_mir::RegClass;
use mirdiff_mir::targets::x86::{Opcode, Place};
use smallvec::SmallVec;

use super::Catalogue;
use crate::source::{Choose, Source};
use crate::{Emphasis, Recipe};

#[derive(Clone, Copy)]
pub(super) enum Statement {
    Instruction,
    Commutable,
    Constant,
    Copy,
    CopyAgain,
    Widen,
    Undefined,
    Show,
    Physical,
    Reserved,
    Call,
    Clobber,
    InlineAsm,
}

/// Chances are in sixteenths.
pub(super) struct Swarm {
    pub is_native: bool,
    pub statements: [(u8, Statement); 13],
    pub opcodes: SmallVec<[Opcode; 8]>,
    /// The widths of general registers, with repeats.
    pub widths: [u32; 3],
    /// The usual class for each width. Copies between equal classes can always be joined.
    pub classes: [RegClass; 4],
    pub has_vectors: bool,
    pub has_asm_goto: bool,
    /// Whether a register may be copied to itself. No such copy survives the coalescer, and LLVM's
    /// allocator often hangs on one, so they are rare in code for the splitter.
    pub has_identities: bool,
    pub blocks: usize,
    pub loops: u8,
    /// Per block, at most.
    pub length: u32,
    /// The number of variables beyond which old ones are forgotten.
    pub pool_size: usize,
    /// That an input goes through a copy.
    pub detours: u8,
    /// That a result overwrites a variable.
    pub reuse: u8,
    /// That an operand is part of a wider register.
    pub parts: u8,
    /// That an operand is `undef`, or names lanes that may be undefined.
    pub vagueness: u8,
    /// That a variable is shown at an exit even though something has read it.
    pub pressure: u8,
    pub marks_kills: bool,
}

impl Swarm {
    pub fn draw(recipe: Recipe, source: &mut Source<'_>, is_native: bool) -> Self {
        use Statement::*;
        let catalogue = Catalogue::get();
        let splits = recipe.emphasis == Emphasis::Pressure;
        let widths = [(); 3].map(|()| source.pick(&[32, 64, 32, 64, 8, 16]));
        let has_vectors = source.one_in(if is_native { 3 } else { 6 });
        let mut maybe = |one_in, weight: u8| weight * u8::from(source.one_in(one_in));
        let virtual_only = u8::from(!is_native);
        let statements = [
            (if is_native { 24 } else { 8 }, Instruction),
            (1 + maybe(2, 4), Commutable),
            (1 + maybe(2, 3), Constant),
            (if splits { 2 } else { 4 } + maybe(2, 8), Copy),
            (maybe(2, 4), CopyAgain),
            (maybe(3, 3), Widen),
            (maybe(3, 2), Undefined),
            (1 + maybe(3, 3), Show),
            (maybe(4, 3), Physical),
            (maybe(10, 3) * virtual_only, Reserved),
            (maybe(if splits { 2 } else { 6 }, 2), Call),
            (if splits { 2 + maybe(2, 4) } else { maybe(12, 2) }, Clobber),
            (maybe(6, 3) * virtual_only, InlineAsm),
        ];
        let is_tight = source.one_in(if splits { 2 } else { 5 });
        let classes = catalogue.general.each_ref().map(|classes| {
            if is_tight {
                classes[1]
            } else if source.one_in(2) {
                classes[0]
            } else {
                source.pick(classes)
            }
        });
        let mut swarm = Self {
            is_native,
            statements,
            opcodes: SmallVec::new(),
            widths,
            classes,
            has_vectors,
            has_identities: !is_native && (!splits || source.one_in(64)),
            // The MIR of release 13 can't mark the targets.
            has_asm_goto: source.one_in(4) && !is_native && recipe.dialect.release > 13,
            blocks: source.pick(if splits {
                &[1, 2, 3, 4, 5, 6, 8, 10]
            } else {
                &[1, 1, 2, 3, 4, 4, 5, 7]
            }),
            loops: source.pick(&[0, 3, 6, 12]),
            length: 0,
            pool_size: source.pick(if splits { &[3, 5, 8, 18] } else { &[2, 3, 4, 7] }),
            detours: source.pick(if splits { &[0, 0, 1, 3] } else { &[0, 1, 3, 6] }),
            reuse: source.pick(&[1, 4, 8, 12]),
            parts: source.pick(&[0, 2, 5, 9]),
            vagueness: source.pick(&[0, 0, 1, 2]),
            pressure: source.pick(if splits { &[4, 8, 16, 16] } else { &[0, 3, 8, 14] }),
            marks_kills: source.one_in(2),
        };
        swarm.length = 2 + source.range(4, if splits { 20 } else { 14 }) / swarm.blocks as u32;
        for _ in 0..source.range(2, 6) {
            let bank = usize::from(has_vectors && source.one_in(2));
            let operations = &catalogue.operations[bank];
            let group = &operations[source.below(operations.len())];
            let opcode = swarm.draw_opcode(recipe, source, group);
            swarm.opcodes.push(opcode);
        }
        swarm
    }

    /// One of `opcodes` that the release has, and if possible one that suits this function.
    pub fn draw_opcode(
        &self,
        recipe: Recipe,
        source: &mut Source<'_>,
        opcodes: &[Opcode],
    ) -> Opcode {
        let exists = |opcode: &Opcode| {
            let (first, last) = opcode.info().releases;
            (first..=last).contains(&recipe.dialect.release)
        };
        let suits = |opcode: &Opcode| {
            let info = opcode.info();
            let is_vector = self.is_vector(*opcode);
            let is_in_memory =
                info.inputs.iter().any(|input| matches!(input.place, Place::Memory(_)));
            (if is_vector { self.has_vectors } else { self.widths.contains(&info.bits) })
                && !is_in_memory
        };
        let mut drawn = None;
        for _ in 0..if self.is_native { 1 } else { 3 } {
            let (before, after) = opcodes.split_at(source.below(opcodes.len()));
            drawn = after.iter().chain(before).copied().find(exists);
            if drawn.as_ref().is_some_and(suits) {
                break;
            }
        }
        drawn.expect("every release has some opcode for each operation")
    }

    fn is_vector(&self, opcode: Opcode) -> bool {
        let vector = Catalogue::get().vector;
        matches!(opcode.desc().defs, [mirdiff_mir::OperandKind::Class(class)] if vector.contains(class))
    }
}
