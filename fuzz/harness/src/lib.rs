//! Tests a [`Subject`]: generate, verify, run, transform, verify, run, compare, reduce, save.

mod check;
mod engine;
mod error;
pub mod interrupt;
mod llvm;
pub mod pipeline;
mod store;
pub mod subject;
mod targets;
mod triage;

pub use check::cause::{Cause, Clue};
pub use check::checker::Checker;
pub use check::describe::{describe_event, describe_halt};
pub use check::effort::Effort;
pub use check::mismatch::{Kind, Mismatch, Witness};
pub use check::oracle::{Oracle, Verdict};
pub use check::tally::{Tally, gist};
pub use engine::profile::Profile;
pub use engine::{campaign, libfuzzer};
pub use error::{Error, Result};
pub use mirdiff_mir::{Function, Target};
pub use mirdiff_passes::Pass;
pub use mirdiff_reducer::Case;
pub use store::collection::{Collection, Saved};
pub use store::corpus::{Corpus, finding_files};
pub use store::finding::{Finding, one_line};
pub use store::source_file::{SourceFile, key_and_value};
pub use store::{files, record};
pub use subject::{Role, Rule, Rules, Subject};
pub use triage::known::Known;
pub use triage::{Filed, Suspect, Triage, repro_command};
