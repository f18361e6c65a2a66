//! Tests a [`Subject`]: generate, verify, run, transform, verify, run, compare, reduce, save.

pub mod campaign;
mod case;
mod changed;
mod checker;
mod collection;
mod corpus;
mod error;
pub mod export;
pub mod files;
mod finding;
pub mod interrupt;
mod known;
pub mod libfuzzer;
mod live;
mod mismatch;
mod oracle;
pub mod record;
mod reduce;
#[cfg(feature = "report")]
pub mod report;
mod signature;
mod source_file;
mod stride;
pub mod subject;
mod tally;
mod triage;

pub use case::{Case, Profile};
pub use checker::Checker;
pub use collection::{Collection, Saved};
pub use corpus::{Corpus, finding_files};
pub use error::{Error, Result};
pub use finding::Finding;
pub use known::Known;
pub use mirdiff_mir::{Function, Target};
pub use mirdiff_passes::Pass;
pub use mismatch::{Kind, Mismatch, Witness, describe_event, describe_halt};
pub use oracle::{Effort, Oracle, Verdict};
pub use source_file::SourceFile;
pub use subject::Subject;
pub use tally::{Tally, gist};
pub use triage::{Filed, Suspect, Triage, repro_command};
