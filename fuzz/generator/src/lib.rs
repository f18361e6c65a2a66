//! Turns bytes into a well-formed function, and into inputs for it.
//!
//! Any bytes give a valid function, and running out of them gives a small one. Each choice takes
//! the next byte or so, so a small change in the bytes makes a small change in the function.
//!
//! `builder` has the statement loop and the scope, and `flow` the branches and loops. Generic code
//! (`generic`) and each target's selected code (`targets`) supply the instructions, through hooks.

mod builder;
pub mod convention;
mod dialect;
mod flow;
mod generic;
mod inputs;
mod named_input;
mod numbers;
mod recipe;
mod source;
mod targets;
mod world;

pub use dialect::Dialect;
pub use inputs::InputChooser;
pub use named_input::NamedInput;
pub use recipe::{Emphasis, Recipe};
pub use source::{Choose, Source, seeded_bytes};
