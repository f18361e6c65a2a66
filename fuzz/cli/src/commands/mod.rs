//! One module for each command. The doc comments on their options are the `--help` text.

pub mod check;
pub mod corpus;
pub mod diff;
pub mod export;
pub mod fuzz;
pub mod generate;
pub mod list;
pub mod opt;
pub mod reduce;
pub mod report;
pub mod repro;
pub mod run;
