//! The rules, by topic, and the tables that find them by opcode.
//!
//! For one opcode, rules are tried in the order of [`TOPICS`] and then of their own file, so
//! those that leave the least code come first.

mod arithmetic;
mod block_memory;
mod branches;
mod casts;
mod floats;
mod identities;
mod indexing;
mod load_merge;
mod loads;
mod logic;
mod merges;
mod pointers;
mod shifts;
mod undef;
mod vectors;

use std::sync::LazyLock;

use mirdiff_mir::Opcode;

use super::Combiner;
use crate::RuleId;
use crate::node::Node;

const TOPICS: &[&[Rule]] = &[
    undef::RULES,
    identities::RULES,
    arithmetic::RULES,
    loads::RULES,
    load_merge::RULES,
    logic::RULES,
    shifts::RULES,
    casts::RULES,
    merges::RULES,
    pointers::RULES,
    floats::RULES,
    vectors::RULES,
    branches::RULES,
    block_memory::RULES,
    indexing::RULES,
];

/// What every topic needs.
mod prelude {
    pub(super) use mirdiff_mir::{InstFlags, Opcode, Opcode::*, Operand, Position, Ty, VReg};

    pub(super) use super::Rule;
    pub(super) use crate::analysis::known_bits::known_bits;
    pub(super) use crate::bits::*;
    pub(super) use crate::combiner::{Combiner, Fault, WINDOW, require};
    pub(super) use crate::node::{Lanes, Matchers, Node};

    pub(super) const EXTENSIONS: &[Opcode] = &[AnyExt, SExt, ZExt];
    pub(super) const LOGIC: &[Opcode] = &[And, Or, Xor];
    pub(super) const SHIFTS: &[Opcode] = &[Shl, LShr, AShr];
    pub(super) const ALL_SHIFTS: &[Opcode] = &[Shl, LShr, AShr, SShlSat, UShlSat];
    pub(super) const LOADS: &[Opcode] = &[Load, SExtLoad, ZExtLoad];
    pub(super) const ACCESSES: &[Opcode] = &[Load, SExtLoad, ZExtLoad, Store];
}

/// Rewrites the code around a root instruction, or gives `None` and leaves the old code alone.
type Apply = fn(&mut Combiner<'_, '_>, &Node) -> Option<()>;

struct Rule {
    name: &'static str,
    /// The opcodes that the root may have.
    roots: &'static [Opcode],
    late: bool,
    apply: Apply,
}

impl Rule {
    const fn new(name: &'static str, roots: &'static [Opcode], apply: Apply) -> Self {
        Self { name, roots, late: false, apply }
    }

    /// A rule whose output the others can't see through. It waits until they are done.
    const fn late(name: &'static str, roots: &'static [Opcode], apply: Apply) -> Self {
        Self { name, roots, late: true, apply }
    }
}

pub(super) type Entry = (RuleId, Apply);

/// Rules by the opcode of their root.
pub(super) struct Dispatch(Vec<Vec<Entry>>);

impl Dispatch {
    fn new(wanted: fn(&Rule) -> bool) -> Self {
        let of = |opcode| {
            let rules = all_rules().enumerate();
            let rules = rules.filter(|(_, rule)| wanted(rule) && rule.roots.contains(opcode));
            rules.map(|(index, rule)| (RuleId::new(index), rule.apply)).collect()
        };
        Self(Opcode::SHARED.iter().map(of).collect())
    }

    #[inline]
    pub fn of(&self, opcode: Opcode) -> &[Entry] {
        opcode.shared_index().map_or(&[], |index| &self.0[index])
    }
}

pub(super) struct Catalogue {
    pub names: Vec<&'static str>,
    pub early: Dispatch,
    pub all: Dispatch,
}

impl Catalogue {
    #[inline]
    pub fn has_late_rule(&self, opcode: Opcode) -> bool {
        self.all.of(opcode).len() > self.early.of(opcode).len()
    }
}

pub(super) static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| Catalogue {
    names: all_rules().map(|rule| rule.name).collect(),
    early: Dispatch::new(|rule| !rule.late),
    all: Dispatch::new(|_| true),
});

fn all_rules() -> impl Iterator<Item = &'static Rule> {
    TOPICS.iter().copied().flatten()
}
