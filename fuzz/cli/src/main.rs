//! The `mirdiff` command.

mod args;
mod commands;
mod output;
mod results;

use std::process::ExitCode;

use clap::Parser;
use commands::*;
use mirdiff_harness::interrupt;

/// A differential fuzzer for compiler back-end passes.
///
/// Exits with 0 if it checked and found nothing, 1 if there are findings, and 2 on bad usage, bad
/// input, a missing tool, or if nothing could be checked.
#[derive(Parser)]
#[command(version)]
enum Cli {
    Fuzz(fuzz::Fuzz),
    Repro(repro::Repro),
    Reduce(reduce::Reduce),
    Check(check::Check),
    Diff(check::Diff),
    Run(run::Run),
    Opt(opt::Opt),
    Gen(generate::Gen),
    List(list::List),
}

/// How a command ended, short of an error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Clean = 0,
    Findings = 1,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    // A second signal is not kept waiting. Without the handler, the first one ends us, safely too.
    let _ = ctrlc::set_handler(|| match interrupt::check() {
        Ok(()) => interrupt::request(),
        Err(_) => std::process::exit(130),
    });
    let status = match cli {
        Cli::Fuzz(command) => command.run(),
        Cli::Repro(command) => command.run(),
        Cli::Reduce(command) => command.run(),
        Cli::Check(command) => command.run(),
        Cli::Diff(command) => command.run(),
        Cli::Run(command) => command.run(),
        Cli::Opt(command) => command.run(),
        Cli::Gen(command) => command.run(),
        Cli::List(command) => command.run(),
    };
    match status {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) => {
            output::note(format_args!("error: {error}"));
            ExitCode::from(2)
        }
    }
}
