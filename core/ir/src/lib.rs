//! Reads textual LLVM IR into generic machine functions, which then stand for the IR when it is
//! compared with what a back end made of it.
//!
//! [`Module::parse`] cuts a file into its top-level entities and declares the symbols.
//! [`Module::translate`] reads one function in a single pass, with no tree in between.
//!
//! ```
//! use mirdiff_ir::Module;
//! use mirdiff_mir::Target;
//!
//! let text = "define i32 @twice(i32 %x) {\n  %y = shl nsw i32 %x, 1\n  ret i32 %y\n}";
//! let module = Module::parse(text, Some(Target::X86_64))?;
//! let function = module.translate(module.find("twice").unwrap())?;
//! assert!(function.to_string().contains("nsw G_SHL"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attributes;
mod builder;
mod convention;
mod header;
mod leaves;
mod module;
mod promises;
mod scanner;
mod source;
mod stop;
mod targets;
mod texts;
mod transfer;
mod translate;

pub use mirdiff_mir::text::ir::MAX_NESTING;
pub use mirdiff_mir::text::{Obstacle, ParseError, Unsupported};
pub use module::{Definition, Module};
pub use source::{Entity, blanked, entities};
