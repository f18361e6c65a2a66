use std::path::PathBuf;
use std::time::Instant;

use mirdiff_harness::record::{Entry, Record};
use mirdiff_harness::subject::Given;
use mirdiff_harness::{Cause, Kind, Result, SourceFile, Target, Triage};
use mirdiff_mir::text::{self, Obstacle};

use crate::checking::{check_cases, supported_cases};
use crate::output::{self, Format};
use crate::summary::{self, Standard};
use crate::{Status, args};

/// Check that each function of AFTER refines the one of the same name in BEFORE
#[derive(clap::Args)]
pub struct Diff {
    before: PathBuf,
    after: PathBuf,
    /// [default: what the first file's triple or registers show]
    #[arg(long, value_parser = args::target())]
    target: Option<Target>,
    #[command(flatten)]
    standard: Standard,
    #[command(flatten)]
    format: Format,
}

impl Diff {
    pub fn run(self) -> Result<Status> {
        let (start, mut record) = (Instant::now(), Record::default());
        let (before, after) = (SourceFile::read(&self.before)?, SourceFile::read(&self.after)?);
        let originals = before.functions(self.target)?;
        let target =
            originals.iter().flatten().next().map(|function| function.target()).or(self.target);
        // Not verified here: an invalid function after the pass is a finding.
        let module = text::parse(&after.text, target)
            .map_err(|error| after.error(error.line, error.message))?;
        let mut outputs = module.functions;
        for broken in outputs.iter().filter_map(|output| output.as_ref().err()) {
            if broken.obstacle == Obstacle::Syntax {
                output::note(after.unsupported(broken));
            }
        }
        // A lone function may have been renamed.
        let is_pair = (originals.len(), outputs.len()) == (1, 1);
        match (&originals[..], &mut outputs[..]) {
            ([Ok(only)], [Ok(output)]) => output.name.clone_from(&only.name),
            ([Ok(only)], [Err(output)]) => output.function.clone_from(&only.name),
            _ => {}
        }
        let subject = Given::new(outputs);
        let entry = |kind: Kind, function: &str| Entry {
            kind: kind.to_string(),
            pass: "diff".into(),
            reach: "mir".into(),
            signature: format!("{kind}-{function}"),
            file: Some(self.after.display().to_string()),
            function: function.into(),
            seconds: start.elapsed().as_secs_f64(),
            ..Entry::default()
        };

        // It takes no model of a function to see that it is gone.
        for unread in originals.iter().filter_map(|original| original.as_ref().err()) {
            if !is_pair && !subject.has(&unread.function) {
                let (kind, name) = (Kind::InvalidOutput, unread.function.escape_debug());
                self.format.say(format_args!("{kind} in `{name}`: {}\n", Cause::Missing));
                record.add(entry(kind, &unread.function));
            }
        }
        let cases = supported_cases(&before, originals, &mut record.tally);
        for suspect in check_cases(&before, &cases, &subject, &mut record.tally)? {
            let finding = Triage::new(&subject).finding(suspect);
            self.format.say(&finding);
            let entry = entry(finding.kind(), &finding.suspect.case.function.name);
            record.add(Entry { instructions: finding.instructions(), ..entry });
        }
        record.seconds = start.elapsed().as_secs_f64();
        summary::finish(&record, self.format, self.standard)
    }
}
