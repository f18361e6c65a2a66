use std::path::PathBuf;

use mirdiff_harness::{Collection, Result};

use crate::args::SubjectArgs;
use crate::output::Format;
use crate::{Status, summary};

/// Work on folders of findings
#[derive(clap::Subcommand)]
pub enum Corpus {
    /// Join the findings and statistics of several folders, with the smallest file for each cause on top
    Merge {
        #[arg(value_name = "DIR", required = true)]
        folders: Vec<PathBuf>,
        /// The folder to merge into
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        /// Exit with 1 if there is a finding that is not in this folder
        #[arg(long, value_name = "DIR")]
        known: Vec<PathBuf>,
        #[command(flatten)]
        format: Format,
        #[command(flatten)]
        subject: SubjectArgs,
    },
}

impl Corpus {
    pub fn run(self) -> Result<Status> {
        let Self::Merge { folders, output, known, format, subject } = self;
        let mut collection = Collection::read(&folders)?;
        crate::known::mark(&mut collection, &known, &subject)?;
        collection.save_into(&mirdiff_harness::Corpus::new(output))?;
        let record = collection.record();
        summary::print(&record, format);
        let has_news = !known.is_empty() && record.findings.iter().any(|finding| !finding.known);
        Ok(if has_news { Status::Findings } else { Status::Clean })
    }
}
