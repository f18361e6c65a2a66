//! The few opcodes, types and features that one function is made of. With few of each, values meet
//! instructions that can use them, and rare opcodes meet each other.

use std::sync::LazyLock;

use mirdiff_mir::{Opcode, Ty};
use smallvec::SmallVec;

use super::instructions::Family;
use crate::{Choose, Dialect, Recipe, Source};

pub(super) struct Swarm {
    pub opcodes: SmallVec<[Opcode; 12]>,
    /// Never empty.
    pub scalars: SmallVec<[Ty; 3]>,
    /// The number of lanes in this function's vectors, and how many types in 8 are vectors.
    pub lanes: u32,
    pub vector_share: u8,
    pub float_bits: u32,
    /// One in this many instructions gets each flag that it could have. Zero for none.
    pub flag_odds: usize,
    pub has_undef: bool,
    pub has_ordered_accesses: bool,
    /// Weights of kinds of statement, beside 10 for idioms.
    pub accesses: u8,
    pub calls: u8,
    pub control: u8,
}

/// The generic opcodes that compute a value from values, in groups that rules tend to combine.
static TOPICS: LazyLock<[Vec<Opcode>; 4]> = LazyLock::new(|| {
    let mut topics = [const { Vec::new() }; 4];
    for &opcode in Opcode::SHARED {
        let topic = match Family::of(opcode) {
            _ if Dialect::NEW_OPCODES.contains(&opcode) => continue,
            _ if CORE.contains(&opcode) => 0,
            _ if opcode == Opcode::Bitcast => 3,
            Some(Family::Int | Family::Resizing | Family::Pointer | Family::Regrouping) => 1,
            Some(Family::Float) => 2,
            Some(Family::Vector) => 3,
            None => continue,
        };
        topics[topic].push(opcode);
    }
    topics
});

/// The opcodes that most rules are about.
const CORE: [Opcode; 16] = {
    use Opcode::*;
    [
        Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr, AnyExt, SExt, ZExt, SExtInReg, Trunc, ICmp,
        Select,
    ]
};

impl Swarm {
    pub fn draw(recipe: Recipe, source: &mut Source<'_>) -> Self {
        let has_floats = source.one_in(4);
        let vector_share = source.weighted(&[(11, 0), (2, 2), (3, 7)]);
        let topics = [(5, 0), (4, 1), (if has_floats { 8 } else { 0 }, 2), (vector_share, 3)];
        let mut opcodes = SmallVec::new();
        for _ in 0..source.range(2, 10) {
            let topic = &TOPICS[source.weighted(&topics)];
            let opcode = source.pick(topic);
            opcodes.push(if recipe.dialect.has(opcode) { opcode } else { source.pick(&CORE) });
        }
        if recipe.dialect.has(Opcode::Ctls) && source.one_in(12) {
            opcodes.push(source.pick(&[Opcode::Ctls, Opcode::ClMul]));
        }
        let scalars = (0..source.range(1, 3)).map(|_| {
            let bits =
                source.weighted(&[(10, 32), (7, 64), (3, 8), (3, 16), (1, 1), (1, 128), (3, 0)]);
            Ty::scalar(if bits == 0 { source.range(2, 128) } else { bits })
        });
        let scalars = scalars.collect();
        let lanes = source.weighted(&[(12, 2), (12, 4), (4, 3), (2, 8), (1, 0)]);
        Self {
            opcodes,
            scalars,
            lanes: if lanes == 0 { source.range(5, 7) } else { lanes },
            vector_share,
            float_bits: source.weighted(&[(4, 32), (3, 64), (1, 16)]),
            flag_odds: source.pick(&[0, 0, 8, 3]),
            has_undef: source.one_in(5),
            has_ordered_accesses: source.one_in(4),
            accesses: source.pick(&[0, 0, 2, 8]),
            calls: source.pick(&[0, 0, 0, 2]),
            control: source.pick(&[0, 0, 1, 4]),
        }
    }
}
