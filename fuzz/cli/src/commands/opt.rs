use std::path::PathBuf;

use mirdiff_harness::subject::{BuiltIn, Mode, Output};
use mirdiff_harness::{Case, Error, Pass, Result, SourceFile, Subject, Target};
use mirdiff_mir::text;
use mirdiff_passes::Options;

use crate::{Status, args, output};

/// Print what a built-in pass makes of a file
#[derive(clap::Args)]
pub struct Opt {
    /// A MIR file, or /dev/stdin
    file: PathBuf,
    #[arg(long, value_parser = args::pass())]
    pass: Pass,
    /// [default: what the file's triple or registers show]
    #[arg(long, value_parser = args::target())]
    target: Option<Target>,
    /// Plant this fault
    #[arg(long, value_name = "NAME", default_value = "none")]
    fault: String,
    /// Switch off a rule
    #[arg(long, value_name = "RULE")]
    disable_rule: Vec<String>,
    /// The pass's choices, as `key=value` words [default: a finding's own]
    #[arg(long, value_name = "WORDS")]
    options: Option<Options>,
}

impl Opt {
    pub fn run(self) -> Result<Status> {
        let file = SourceFile::read(&self.file)?;
        let subject =
            BuiltIn::new(self.pass).with_fault(&self.fault)?.without_rules(&self.disable_rule)?;
        let saved = file.header().find(|&(_, key, _)| key == "options");
        let saved = saved
            .map(|(line, _, words)| words.parse().map_err(|message| file.error(line, message)))
            .transpose()?;
        let options = self.options.or(saved).unwrap_or_default();

        let mut outputs = Vec::new();
        for function in file.functions(self.target)? {
            let function = function.map_err(|cause| file.unsupported(&cause))?;
            args::require_target(self.pass, function.target())?;
            let case = Case { options: options.clone(), ..Case::new(function) };
            let failed = |reason| {
                Error::Setup(format!(
                    "the {} fails on `{}`: {reason}",
                    self.pass, case.function.name
                ))
            };
            outputs.push(match subject.transform(&[&case], Mode::default(), &mut [])?.remove(0) {
                Output::Function(function) => *function,
                Output::Unsupported(cause) => return Err(file.unsupported(&cause)),
                Output::Failed(mismatch) => {
                    return Err(failed(format!("{} {}", mismatch.cause, mismatch.detail)));
                }
                Output::Rejected(reason) => return Err(failed(reason)),
            });
        }
        output::print(text::print(&outputs));
        Ok(Status::Clean)
    }
}
