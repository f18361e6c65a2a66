use std::path::PathBuf;

use mirdiff_harness::files::{is_same_file, write_atomically};
use mirdiff_harness::{Collection, Error, Result};

use crate::args::SubjectArgs;
use crate::{Status, known, output};

/// Write one self-contained HTML page on the findings and runs in some folders
#[derive(clap::Args)]
pub struct Report {
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Where to write the page [default: report.html]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Also write JUnit XML, with a failure for each new finding
    #[arg(long, value_name = "OUT")]
    junit: Option<PathBuf>,
    /// A folder of findings that don't count as new
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Report {
    pub fn run(self) -> Result<Status> {
        let mut collection = Collection::read(&self.folders)?;
        let mut inputs = known::mark(&mut collection, &self.known, &self.subject)?;
        inputs.extend_from_slice(&collection.paths);
        let page = self.output.clone().map_or_else(default_output, Ok)?;
        for output in [Some(&page), self.junit.as_ref()].into_iter().flatten() {
            if inputs.iter().any(|input| is_same_file(input, output)) {
                let output = output.display();
                return Err(Error::Setup(format!(
                    "{output} is an input of the report; name another output"
                )));
            }
        }
        if self.junit.as_ref() == Some(&page) {
            return Err(Error::Setup("the page and the JUnit file need two names".into()));
        }
        write_atomically(&page, &mirdiff_report::html(&collection))?;
        self.junit
            .map(|path| write_atomically(&path, &mirdiff_report::junit(&collection)))
            .transpose()?;
        for file in &collection.ir_findings {
            output::note(format_args!(
                "{}: a finding in IR is not shown in the report",
                file.path.display()
            ));
        }
        output::note(format_args!("wrote {}", page.display()));
        Ok(Status::Clean)
    }
}

/// The user has not named it, so it may replace only an earlier page.
fn default_output() -> Result<PathBuf> {
    let path = PathBuf::from("report.html");
    if path.exists()
        && !std::fs::read_to_string(&path).is_ok_and(|text| mirdiff_report::is_page(&text))
    {
        return Err(Error::Setup(
            "report.html is not a page of mirdiff's; name the output with -o".into(),
        ));
    }
    Ok(path)
}
