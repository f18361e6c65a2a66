//! The few types, opcodes and features that one function is made of.

use mirdiff_mir::targets::wasm::{Opcode, ValType};
use smallvec::SmallVec;

use super::catalogue::families;
use crate::{Choose, Emphasis, Recipe, Source};

pub(super) struct Swarm {
    /// Whether the code is past register allocation, where `COPY` has become `COPY_I32`.
    pub has_typed_copies: bool,
    /// Never empty.
    pub types: SmallVec<[ValType; 2]>,
    /// Each gives one of `types`.
    pub opcodes: SmallVec<[Opcode; 8]>,
    /// How many results in 8 overwrite a variable.
    pub overwrites: usize,
    /// How many loads and stores in 8 are volatile.
    pub volatile: usize,
    /// How many calls in 8 have several results.
    pub several_results: usize,
    /// Weights of kinds of statement, beside 12 for arithmetic.
    pub copies: u8,
    pub undefined: u8,
    pub accesses: u8,
    pub whole_memory: u8,
    pub globals: u8,
    pub calls: u8,
    pub asm: u8,
    pub debug_values: u8,
    pub control: u8,
}

impl Swarm {
    pub fn draw(recipe: Recipe, source: &mut Source<'_>) -> Self {
        use ValType::*;
        let (release, for_order) = (recipe.dialect.release, recipe.emphasis == Emphasis::Order);
        let types = (0..source.range(1, 2))
            .map(|_| source.weighted(&[(9, I32), (4, I64), (1, F32), (1, F64), (1, V128)]));
        let types: SmallVec<[_; 2]> = types.collect();
        let opcodes = (0..source.range(1, 6)).map(|_| {
            let ty = source.pick(&types);
            source.pick(&families(ty).arithmetic)
        });
        let opcodes = opcodes.filter(|opcode| opcode.is_in_release(release)).collect();
        let calls = source.pick(&[0, 0, 3, 10]);
        Self {
            has_typed_copies: for_order,
            types,
            opcodes,
            overwrites: source.pick(if for_order { &[0, 1, 3, 5] } else { &[1, 2, 3, 5] }),
            volatile: source.pick(&[0, 0, 2, 6]),
            several_results: source.pick(&[0, 0, 3, 7]),
            copies: source.pick(if for_order { &[0, 0, 1, 4] } else { &[6, 10, 16, 24] }),
            undefined: source.pick(&[0, 0, 0, 0, 0, 2]),
            accesses: source.pick(&[0, 2, 4, 8]),
            whole_memory: source.pick(&[0, 0, 0, 0, 0, 2]),
            globals: source.pick(if calls == 0 { &[0, 0, 0, 4] } else { &[0, 0, 4, 10] }),
            calls,
            asm: source.pick(&[0, 0, 0, 0, 0, 0, 0, 3]),
            debug_values: source.pick(&[0, 0, 0, 0, 0, 0, 0, 8]),
            control: source.pick(if for_order { &[0, 0, 2, 5] } else { &[0, 3, 5, 8] }),
        }
    }
}
