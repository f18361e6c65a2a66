//! All that a run depends on.

use crate::Label;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    /// One for each of [`crate::Program::params`]. Any that are missing are zero.
    pub args: Vec<u128>,
    /// Decides the content of memory, the results of calls, and junk.
    pub seed: u64,
    /// What the function is to read, whatever the seed says. Of two for one place, the later counts.
    pub reads: Vec<Read>,
}

impl Input {
    /// With this bit in the seed, volatile memory changes between two loads of it in a row.
    pub const RESTLESS: u64 = 1 << 24;
}

/// A value that comes from outside the function while it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    pub from: Supplier,
    /// At most 8.
    pub bytes: u8,
    pub value: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Supplier {
    /// Memory that the function has not written, after so many calls that overwrite all memory.
    Memory { address: u64, after_calls: u64 },
    /// The low bytes of a call's result.
    Call { call: CallName, label: Label },
}

/// Names a call in a way that holds on both sides of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallName {
    /// Counting from 1, among the calls that may write.
    Nth(u64),
    /// Any call of the function at this address, which never writes, and so may be moved or repeated.
    Any(u64),
}
