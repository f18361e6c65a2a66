//! What is on disk: MIR files, findings, and the records of runs.

pub mod collection;
pub mod corpus;
pub mod files;
pub mod finding;
pub mod record;
pub mod source_file;
