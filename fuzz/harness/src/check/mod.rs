//! Decides whether a subject got a function right, and says in what way it did not.

pub mod cause;
pub mod changed;
pub mod checker;
pub mod describe;
pub(crate) mod effort;
mod focus;
pub mod live;
pub mod mismatch;
pub mod oracle;
pub mod stride;
pub mod tally;
