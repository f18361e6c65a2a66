//! The `mirdiff` command.

mod args;
mod case_file;
mod checking;
mod commands;
mod known;
mod output;
mod programs;
mod summary;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{CommandFactory, Parser};
use commands::*;
use mirdiff_harness::{Error, interrupt};

/// Each function that is checked takes a few hundred small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A differential fuzzer for compiler back-end passes.
///
/// Exits with 0 if it checked and found nothing, 1 if there are findings, and 2 on bad usage, bad
/// input, a missing tool, or if too little could be checked.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// Describe blame, reduction and the matching of known findings, on standard error
    #[arg(short, long, global = true, help_heading = "Global options")]
    verbose: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Fuzz(fuzz::Fuzz),
    Repro(repro::Repro),
    Reduce(reduce::Reduce),
    Check(check::Check),
    Diff(diff::Diff),
    Run(run::Run),
    Opt(opt::Opt),
    Gen(generate::Gen),
    Report(report::Report),
    Export(export::Export),
    #[command(subcommand)]
    Corpus(corpus::Corpus),
    List(list::List),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

/// How a command ended, short of an error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Clean = 0,
    Findings = 1,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    if cli.verbose {
        output::show_log();
    }
    // A later signal is not kept waiting, but `timeout` sends two at once. Without the handler, the
    // first one ends us, safely too.
    let mut first = None;
    let _ = ctrlc::set_handler(move || {
        interrupt::request();
        if first.get_or_insert_with(Instant::now).elapsed() > Duration::from_millis(200) {
            std::process::exit(130);
        }
    });
    let status = match cli.command {
        Command::Fuzz(command) => command.run(),
        Command::Repro(command) => command.run(),
        Command::Reduce(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Diff(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Opt(command) => command.run(),
        Command::Gen(command) => command.run(),
        Command::Report(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Corpus(command) => command.run(),
        Command::List(command) => command.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mirdiff", &mut script);
            output::print(String::from_utf8_lossy(&script));
            Ok(Status::Clean)
        }
    };
    match status {
        Ok(status) => ExitCode::from(status as u8),
        Err(Error::Interrupted) if output::is_closed() => ExitCode::from(2),
        Err(error) => {
            output::note(format_args!("error: {error}"));
            ExitCode::from(2)
        }
    }
}
