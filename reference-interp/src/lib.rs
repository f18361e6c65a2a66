//! The reference interpreter: what every instruction means.
//!
//! A function is lowered once to a [`Program`] of primitives, which a [`Machine`] runs on many inputs without
//! allocating. The original function runs with a mask of the bits that may be undefined, erring
//! towards undefined. A transformed function runs with concrete junk in their place. Any
//! [`Difference`] between the two is therefore a real execution that the original does not allow.
//!
//! This crate shares no arithmetic with the passes: an oracle that shares a bug can't see it.

mod access;
mod aliasing;
mod bulk;
mod calls;
mod footprint;
mod frames;
mod generic;
mod hash;
mod input;
mod layout;
mod lower;
mod machine;
mod memory;
mod outcome;
mod primitives;
mod program;
mod refinement;
mod routines;
mod search;
mod targets;
mod value;

pub use input::{CallName, Input, Read, Supplier};
pub use machine::{Machine, Went};
pub use outcome::{Chunk, Event, EventKind, Halt, Label, Outcome, Ub};
pub use program::{Param, Program};
pub use refinement::{Difference, Site};
pub use search::Search;
pub use value::Value;
