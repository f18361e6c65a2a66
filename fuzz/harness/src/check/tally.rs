//! What a run did, in numbers.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::Verdict;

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
    /// The functions that are not conclusive, by cause.
    pub unchecked: BTreeMap<String, u64>,
    /// The functions of IR that were checked only from their first machine code on, by what kept them
    /// from being read.
    pub unread: BTreeMap<String, u64>,
    /// Functions that the subject got wrong, for new reasons or known ones.
    pub mismatches: u64,
    /// Those of them that a timed run left unreduced, as they look like a finding that it has.
    pub unreduced: u64,
    /// The blocks of the functions that were run, and how many of them a compared run entered.
    pub blocks: u64,
    pub blocks_reached: u64,
    /// How often each rule of a built-in pass applied.
    pub rules: BTreeMap<String, u64>,
    /// How many instructions of each opcode the conclusive functions had.
    pub opcodes: BTreeMap<String, u64>,
}

impl Tally {
    /// Counts a function. `why_inconclusive` is the cause if it agrees in no runs.
    pub fn count(&mut self, verdict: &Verdict, why_inconclusive: &str) {
        self.functions += 1;
        let cause = match verdict {
            Verdict::Agrees { compared: 0 } => why_inconclusive.to_owned(),
            Verdict::Agrees { .. } => return self.conclusive += 1,
            Verdict::Differs(_) => {
                self.mismatches += 1;
                return self.conclusive += 1;
            }
            Verdict::Unsupported(unsupported) => {
                self.unsupported += 1;
                gist(&unsupported.cause)
            }
            Verdict::Rejected(reason) => {
                self.rejected += 1;
                format!("rejected by the subject: {}", gist(reason))
            }
        };
        *self.unchecked.entry(cause).or_default() += 1;
    }
}

/// A cause without the place where it was met.
pub fn gist(cause: &str) -> String {
    const MOST_CHARS: usize = 200;
    let mut cause = cause;
    for place in [", in `", " at `"] {
        cause = cause.split(place).next().unwrap_or(cause);
    }
    if let Some(located) = cause.strip_prefix("<stdin>:") {
        cause = located.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == ' ');
    }
    cause.chars().filter(|c| !c.is_control()).take(MOST_CHARS).collect()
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
        self.unreduced += other.unreduced;
        self.blocks += other.blocks;
        self.blocks_reached += other.blocks_reached;
        for (own, other) in [
            (&mut self.unchecked, &other.unchecked),
            (&mut self.unread, &other.unread),
            (&mut self.rules, &other.rules),
            (&mut self.opcodes, &other.opcodes),
        ] {
            for (name, count) in other {
                *own.entry(name.clone()).or_default() += count;
            }
        }
    }
}
