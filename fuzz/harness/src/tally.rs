//! What a run did, in numbers.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// Functions tried, and their size before the pass.
    pub functions: u64,
    pub instructions: u64,
    /// Functions that the pass changed, beyond renaming, flags of liveness and deleting dead code.
    pub changed: u64,
    /// Functions with at least one run that was really compared.
    pub conclusive: u64,
    /// Functions skipped for something that has no model.
    pub unsupported: u64,
    /// Functions that the subject would not take.
    pub rejected: u64,
    /// Functions that the subject got wrong, for new reasons or known ones.
    pub mismatches: u64,
    /// The blocks of the functions that were run, and how many of them a compared run entered.
    pub blocks: u64,
    pub blocks_reached: u64,
    /// How often each rule of a built-in pass applied.
    pub rules: BTreeMap<String, u64>,
    /// How many instructions of each opcode the conclusive functions had.
    pub opcodes: BTreeMap<String, u64>,
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        self.functions += other.functions;
        self.instructions += other.instructions;
        self.changed += other.changed;
        self.conclusive += other.conclusive;
        self.unsupported += other.unsupported;
        self.rejected += other.rejected;
        self.mismatches += other.mismatches;
        self.blocks += other.blocks;
        self.blocks_reached += other.blocks_reached;
        for (own, other) in [(&mut self.rules, &other.rules), (&mut self.opcodes, &other.opcodes)] {
            for (name, count) in other {
                *own.entry(name.clone()).or_default() += count;
            }
        }
    }
}
