use std::path::PathBuf;

use mirdiff_harness::{Collection, Result, report, write_atomically};

use crate::{Status, output};

/// Write one self-contained HTML page on the findings and runs in some folders
#[derive(clap::Args)]
pub struct Report {
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Where to write the page
    #[arg(short, long, value_name = "OUT", default_value = "report.html")]
    output: PathBuf,
    /// Also write JUnit XML, with a failure for each new finding
    #[arg(long, value_name = "OUT")]
    junit: Option<PathBuf>,
    /// A folder of findings that don't count as new
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
}

impl Report {
    pub fn run(self) -> Result<Status> {
        let mut collection = Collection::read(&self.folders)?;
        collection.set_known(&self.known)?;
        write_atomically(&self.output, &report::html(&collection))?;
        self.junit.map(|path| write_atomically(&path, &report::junit(&collection))).transpose()?;
        output::note(format_args!("wrote {}", self.output.display()));
        Ok(Status::Clean)
    }
}
