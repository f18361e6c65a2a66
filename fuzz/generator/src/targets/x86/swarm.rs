//! The settings of one function. Each leaves out most features, so that the rest meet often.

use mirdiff_mir::targets::x86::{Opcode, Place};
use mirdiff_mir::{OperandKind, RegClass};
use smallvec::SmallVec;

use super::Builder;
use super::catalogue::{CATALOGUE, is_vector};
use crate::flow::GraphSwarm;
use crate::{Choose, Emphasis, Recipe, Source};

type Statement = fn(&mut Builder<'_>);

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
    /// allocator often hangs on one, so they are rare under pressure.
    pub has_identities: bool,
    pub graph: GraphSwarm,
    /// That an input goes through a copy.
    pub detours: u8,
    /// That a result overwrites a variable.
    pub reuse: u8,
    /// That an operand is part of a wider register.
    pub parts: u8,
    /// That an operand is `undef`, or names lanes that may be undefined.
    pub undefined: u8,
}

impl Swarm {
    pub fn draw(recipe: Recipe, source: &mut Source<'_>, is_native: bool) -> Self {
        let is_crowded = recipe.emphasis == Emphasis::Pressure;
        let widths = [(); 3].map(|()| source.pick(&[32, 64, 32, 64, 8, 16]));
        let has_vectors = source.one_in(if is_native { 3 } else { 6 });
        let mut maybe = |one_in, weight| if source.one_in(one_in) { weight } else { 0 };
        let unless_native = |weight| if is_native { 0 } else { weight };
        let statements: [(u8, Statement); _] = [
            (if is_native { 24 } else { 8 }, |b| b.any_instruction()),
            (1 + maybe(2, 4), |b| b.commutable()),
            (1 + maybe(2, 3), |b| b.any_constant()),
            (if is_crowded { 2 } else { 4 } + maybe(2, 8), |b| b.any_copy()),
            (maybe(2, 4), |b| b.copy_again()),
            (maybe(3, 3), |b| b.widen()),
            (maybe(3, 2), |b| b.undefined()),
            (1 + maybe(3, 3), |b| b.store_any()),
            (maybe(4, 3), |b| b.round_trip()),
            (unless_native(maybe(10, 3)), |b| b.stack_pointer()),
            (maybe(if is_crowded { 2 } else { 6 }, 2), |b| b.call()),
            (if is_crowded { 2 + maybe(2, 4) } else { maybe(12, 2) }, |b| b.clobber()),
            (unless_native(maybe(6, 3)), |b| b.inline_asm(&[])),
        ];
        let is_tight = source.one_in(if is_crowded { 2 } else { 5 });
        let classes = CATALOGUE.general.each_ref().map(|classes| {
            if is_tight {
                return classes[1];
            }
            if source.one_in(2) { classes[0] } else { source.pick(classes) }
        });
        let has_identities = !is_native && (!is_crowded || source.one_in(64));
        // The MIR of release 13 can't mark the targets.
        let has_asm_goto = source.one_in(4) && !is_native && recipe.dialect.release > 13;
        let blocks = if is_crowded { [1, 2, 3, 4, 5, 6, 8, 10] } else { [1, 1, 2, 3, 4, 4, 5, 7] };
        let (blocks, loops) = (source.pick(&blocks), source.pick(&[0, 3, 6, 12]));
        let pool_size = source.pick(if is_crowded { &[3, 5, 8, 18] } else { &[2, 3, 4, 7] });
        let mut swarm = Self {
            is_native,
            statements,
            opcodes: SmallVec::new(),
            widths,
            classes,
            has_vectors,
            has_identities,
            has_asm_goto,
            detours: source.pick(if is_crowded { &[0, 0, 1, 3] } else { &[0, 1, 3, 6] }),
            reuse: source.pick(&[1, 4, 8, 12]),
            parts: source.pick(&[0, 2, 5, 9]),
            undefined: source.pick(&[0, 0, 1, 2]),
            graph: GraphSwarm {
                blocks,
                loops,
                pool_size,
                pressure: source.pick(if is_crowded { &[4, 8, 16, 16] } else { &[0, 3, 8, 14] }),
                marks_kills: source.one_in(2),
                length: 2 + source.range(4, if is_crowded { 20 } else { 14 }) / blocks as u32,
            },
        };
        for _ in 0..source.range(2, 6) {
            let is_sse = has_vectors && source.one_in(2);
            let groups =
                if is_sse { &CATALOGUE.vector_operations } else { &CATALOGUE.general_operations };
            let group = &groups[source.below(groups.len())];
            swarm.opcodes.push(swarm.draw_opcode(recipe, source, group));
        }
        swarm
    }

    /// An opcode `among` these that the release has, and if possible one that suits this function.
    pub fn draw_opcode(&self, recipe: Recipe, source: &mut Source<'_>, among: &[Opcode]) -> Opcode {
        let exists = |opcode: &Opcode| {
            let (first, last) = opcode.info().releases;
            (first..=last).contains(&recipe.dialect.release)
        };
        let suits = |opcode: &Opcode| {
            let info = opcode.info();
            let gives_vector =
                matches!(info.desc.defs, &[OperandKind::Class(class)] if is_vector(class));
            let is_in_memory =
                info.inputs.iter().any(|input| matches!(input.place, Place::Memory(_)));
            !is_in_memory
                && if gives_vector { self.has_vectors } else { self.widths.contains(&info.bits) }
        };
        let mut drawn = None;
        for _ in 0..if self.is_native { 1 } else { 3 } {
            let (before, after) = among.split_at(source.below(among.len()));
            drawn = after.iter().chain(before).copied().find(exists);
            if drawn.as_ref().is_some_and(suits) {
                break;
            }
        }
        drawn.expect("every release has some opcode for each operation")
    }
}
