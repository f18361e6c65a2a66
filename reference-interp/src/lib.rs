//! The reference interpreter: what every instruction means.
//!
//! A function is decoded once into a [`Program`], which a [`Machine`] runs on many inputs without
//! allocating. The original function runs with a mask of the bits that may be undefined, erring
//! towards undefined. A transformed function runs with concrete junk in their place. Any
//! [`Difference`] between the two is therefore a real execution that the original does not allow.
//!
//! This crate shares no arithmetic with the passes: an oracle that shares a bug can't see it.

mod calls;
mod decode;
mod exits;
mod generic;
mod hash;
mod layout;
mod machine;
mod memory;
mod outcome;
mod program;
mod refinement;
mod value;
mod wasm;
mod x86;

pub use machine::{Input, Machine, Went};
pub use outcome::{Chunk, Event, EventKind, Halt, Label, Outcome, Ub};
pub use program::{Param, Program};
pub use refinement::{Difference, Site};
pub use value::Value;
