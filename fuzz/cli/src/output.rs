//! Standard output and standard error. Unlike `println!`, these don't panic on a closed pipe.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use mirdiff_harness::Finding;

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Whether the reader of standard output has gone. Work that stops for that has nothing to explain.
pub fn is_closed() -> bool {
    IS_CLOSED.load(Ordering::Relaxed)
}

/// Prints to standard output, without a newline.
pub fn print(text: impl Display) {
    match io::stdout().lock().write_all(text.to_string().as_bytes()) {
        // Whoever was reading has seen enough, so wind up as on Ctrl-C.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            IS_CLOSED.store(true, Ordering::Relaxed);
            mirdiff_harness::interrupt::request();
        }
        Err(error) => {
            note(format_args!("{text}\nerror: cannot write to standard output: {error}"));
            std::process::exit(2);
        }
        Ok(()) => {}
    }
}

/// Prints a line to standard error.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "mirdiff: {text}");
}

/// What to say of a finding that could not be saved, so that it is not lost.
pub fn unsaved(finding: &Finding, error: &dyn Display) -> String {
    unsaved_text(&finding.to_text(), error)
}

pub fn unsaved_text(text: &str, error: &dyn Display) -> String {
    format!("not saved: {error}\nThe file would have been:\n{text}")
}

/// Makes a [`note`] of each line that the libraries log, from now on.
pub fn show_log() {
    log::set_logger(&Notes).expect("nothing else sets a logger");
    log::set_max_level(log::LevelFilter::Info);
}

struct Notes;

impl log::Log for Notes {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        note(record.args());
    }

    fn flush(&self) {}
}

/// Where text for people goes: standard output, unless that is taken by JSON.
#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print one JSON value, and nothing else, on standard output
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints a line for people.
    pub fn say(self, text: impl Display) {
        if self.json {
            let _ = writeln!(io::stderr(), "{text}");
        } else {
            print(format_args!("{text}\n"));
        }
    }

    /// Prints `value` if JSON was asked for.
    pub fn emit(self, value: &impl serde::Serialize) {
        if self.json {
            print(format_args!(
                "{}\n",
                serde_json::to_string_pretty(value).expect("all keys are strings")
            ));
        }
    }
}
