//! Which rules and opcodes the runs exercised, and which they never did.

use mirdiff_harness::{Pass, Tally};
use mirdiff_mir::{Opcode, Target, Traits};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Group {
    title: String,
    exercised: Vec<(&'static str, u64)>,
    never: Vec<&'static str>,
}

pub(super) fn groups(tally: &Tally) -> Vec<Group> {
    let group = |title,
                 names: Vec<&'static str>,
                 counts: &std::collections::BTreeMap<String, u64>| {
        let counted = names.into_iter().map(|name| (name, counts.get(name).copied().unwrap_or(0)));
        let (exercised, never): (Vec<_>, Vec<_>) = counted.partition(|&(_, count)| count > 0);
        Group { title, exercised, never: never.into_iter().map(|(name, _)| name).collect() }
    };
    let names = |opcodes: &[Opcode]| {
        opcodes
            .iter()
            .filter(|opcode| !opcode.is(Traits::MARKER))
            .map(|opcode| opcode.name())
            .collect()
    };
    let rules = Pass::ALL.iter().map(|pass| {
        group(format!("Rules of the built-in {pass}"), pass.rules().to_vec(), &tally.rules)
    });
    let shared = group("Generic and shared opcodes".into(), names(Opcode::SHARED), &tally.opcodes);
    let own = Target::ALL.iter().map(|target| {
        group(format!("Opcodes of {target}"), names(&target.own_opcodes()), &tally.opcodes)
    });
    rules.chain([shared]).chain(own).collect()
}
