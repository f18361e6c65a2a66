//! Any shell command that reads MIR on standard input and prints MIR on standard output.

use super::batch::{self, Filter};
use super::process::{self, Ending, Finished};
use super::{Limits, Mode, Origin, Output, Role, Subject, build_id};
use crate::{Case, Cause, Clue, Error, Kind, Result, llvm};

pub struct Command {
    pub role: Role,
    pub command: String,
    pub limits: Limits,
}

impl Filter for Command {
    fn run(&self, input: &str) -> Result<Finished> {
        let argv = ["sh", "-c", &self.command];
        let finished = process::run(&argv, input, self.limits, None)?;
        let Ending::Exited(status) = finished.ending else { return Ok(finished) };
        // The shell's statuses for a program that it could not start.
        let never_started = matches!(status.code(), Some(126 | 127));
        if never_started || !status.success() && self.limits.memory < Limits::default().memory {
            process::rule_out_memory(&self.command, &argv, input, self.limits)?;
        }
        if never_started {
            let reason = finished.stderr.trim();
            return Err(Error::Setup(format!("cannot run `{}`: {reason}", self.command)));
        }
        Ok(finished)
    }

    fn diagnose(&self, finished: &Finished) -> Output {
        let Ending::Exited(status) = finished.ending else {
            unreachable!("only exits are diagnosed")
        };
        if llvm::is_llvm_crash(&finished.stderr) {
            return llvm::diagnose(&finished.stderr);
        }
        match last_words(&finished.stderr) {
            Some(said) => {
                let cause = format!("{}, with {status}", without_particulars(&said));
                Output::failed(Kind::Crash, cause, said)
            }
            None => {
                Output::failed(Kind::Crash, Cause::Silent(Clue::Status(status.to_string())), "")
            }
        }
    }
}

/// The line in which a program most likely says why it failed. Warnings may come before it, and a
/// stack trace or the shell's own remark after.
fn last_words(stderr: &str) -> Option<String> {
    const SIGNS: [&str; 6] = ["error", "assert", "panicked", "fatal", "exception", "unreachable"];
    const SHELL: [&str; 6] =
        ["Aborted", "Segmentation fault", "Illegal instruction", "Bus error", "Killed", "Trace/"];
    let is_own = |line: &&str| !line.is_empty() && !SHELL.iter().any(|word| line.contains(word));
    let lines: Vec<_> = stderr.lines().map(str::trim).filter(is_own).collect();
    let has_sign = |line: &&str| SIGNS.iter().any(|sign| line.to_lowercase().contains(sign));
    let index = lines.iter().rposition(has_sign).or(lines.len().checked_sub(1))?;
    // A panic in Rust says where on one line, and why on the next.
    match lines.get(index + 1) {
        Some(next) if lines[index].ends_with(':') => Some(format!("{} {next}", lines[index])),
        _ => Some(lines[index].to_owned()),
    }
}

/// A message without what changes from one function or machine to the next: the function's name,
/// folders, and numbers, but for a line number in a source file.
fn without_particulars(message: &str) -> String {
    let mut words = Vec::new();
    for word in message.split_whitespace() {
        let word = word.rsplit('/').next().unwrap_or(word);
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        let is_place = bare.split_once(':').is_some_and(|(file, _)| file.contains('.'));
        let is_name =
            bare == "f" || word.starts_with(['`', '@']) && !bare.contains(char::is_uppercase);
        let is_number = bare
            .trim_start_matches("f.")
            .trim_start_matches("bb.")
            .starts_with(|c: char| c.is_ascii_digit());
        if is_place || !(is_name || is_number) {
            words.push(word);
        }
    }
    words.join(" ")
}

impl Subject for Command {
    fn role(&self) -> Role {
        self.role
    }

    fn origin(&self) -> Origin {
        Origin::External { name: "command".into() }
    }

    fn build(&self) -> Option<String> {
        let words = shlex::split(&self.command).unwrap_or_default();
        let files: Vec<_> = words.iter().filter_map(|word| build_id::file_named(word)).collect();
        Some(build_id::hash(&self.command, &files))
    }

    fn repro_args(&self) -> Vec<String> {
        vec!["--command".into(), self.command.clone()]
    }

    fn batch_size(&self) -> usize {
        256
    }

    fn transform(&self, cases: &[&Case], _: Mode<'_>, _: &mut [u64]) -> Result<Vec<Output>> {
        batch::transform(self, cases)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(stderr: &str) -> Option<String> {
        last_words(stderr).map(|said| without_particulars(&said))
    }

    #[test]
    fn a_cause_is_the_same_for_every_function() {
        assert_eq!(cause("Segmentation fault (core dumped)\n"), None);
        assert_eq!(
            cause("warning: slow\nerror: no class for %12 in `f.3`\nAborted\n").unwrap(),
            "error: no class for in"
        );
        assert_eq!(
            cause("thread 'main' (77) panicked at /home/src/pass.rs:9:5:\nno such lane\nnote: run")
                .unwrap(),
            "thread 'main' panicked at pass.rs:9:5: no such lane"
        );
    }
}
