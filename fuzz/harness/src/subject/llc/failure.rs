//! Reads what `llc` printed when it failed.

use crate::subject::Output;
use crate::{Kind, Mismatch};

/// The name of the function that `llc` was working on.
pub(super) fn culprit(stderr: &str) -> Option<&str> {
    let running = || stderr.rsplit_once("' on function '@")?.1.split('\'').next();
    running().or_else(|| after(stderr, "- function:"))
}

/// The rest of the first line that has `marker`.
fn after<'a>(stderr: &'a str, marker: &str) -> Option<&'a str> {
    Some(stderr.split_once(marker)?.1.lines().next()?.trim_matches([' ', '*']))
}

/// Whether LLVM's verifier has a complaint, other than the one that it also has of harmless input.
pub(super) fn faults_liveness(stderr: &str) -> bool {
    stderr.lines().any(|line| {
        line.contains("*** Bad machine code") && !line.contains("Multiple connected components")
    })
}

pub(super) fn diagnose(stderr: &str) -> Output {
    let complaint = after(stderr, "*** Bad machine code:");
    let fatal = after(stderr, "LLVM ERROR:");
    // The parser verifies its input, before any pass runs. A failure without a word is a crash.
    let refusal = complaint.or(after(stderr, "error:")).or(fatal);
    if let Some(reason) = refusal.filter(|_| !stderr.contains("Running pass")) {
        return Output::Rejected(reason.into());
    }
    if let Some(complaint) = complaint {
        return Output::failed(
            Kind::InvalidOutput,
            complaint,
            after(stderr, "- instruction:").unwrap_or_default(),
        );
    }
    if fatal == Some("out of memory") || stderr.contains("std::bad_alloc") {
        return Output::failed(Kind::Hang, "the memory limit ran out", "");
    }
    let frames: Vec<_> = stderr
        .lines()
        .filter_map(frame_name)
        .filter(|name| !is_crash_handler(name))
        .take(3)
        .collect();
    let said = after(stderr, "Assertion `").or(after(stderr, "UNREACHABLE executed at")).or(fatal);
    let place = frames.first().map(|frame| format!(" in {frame}")).unwrap_or_default();
    let cause = said.map_or_else(|| format!("{}{place}", Mismatch::SILENT_CRASH), String::from);
    Output::failed(Kind::Crash, cause, frames.join(" < "))
}

/// The function in a line such as `3  libLLVM.so 0x00007f12 llvm::Foo::bar(int) + 56`, or as
/// older releases have it, `libLLVM.so(_ZN4llvm3Foo3barEi+0x38)[0x7f12]`.
fn frame_name(line: &str) -> Option<String> {
    let name = match line.split_once("(_ZN") {
        Some((_, mangled)) => mangled_path(mangled.trim_start_matches('K')).join("::"),
        None => {
            let mut words = line.split_whitespace();
            words.next()?.parse::<u32>().ok()?;
            let address = words.nth(1).filter(|address| address.starts_with("0x"))?;
            line.split_once(address)?.1.split(['(', '+']).next()?.trim().to_owned()
        }
    };
    Some(name.trim_start_matches("llvm::").to_owned()).filter(|name| !name.is_empty())
}

/// The names at the start of a mangled symbol, each of which follows its length.
fn mangled_path(mut mangled: &str) -> Vec<&str> {
    let next = || {
        let (length, rest) = mangled.split_at(mangled.find(|c: char| !c.is_ascii_digit())?);
        let name;
        (name, mangled) = rest.split_at_checked(length.parse().ok()?)?;
        Some(name)
    };
    std::iter::from_fn(next).collect()
}

fn is_crash_handler(frame: &str) -> bool {
    frame.starts_with("sys::")
        || ["abort", "gsignal", "raise", "pthread_kill", "report_fatal_error"].contains(&frame)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(stderr: &str) -> String {
        match diagnose(stderr) {
            Output::Failed(mismatch) => format!("{}: {}", mismatch.kind, mismatch.cause),
            Output::Rejected(reason) => format!("rejected: {reason}"),
            _ => unreachable!(),
        }
    }

    #[test]
    fn a_refusal_is_told_from_a_crash() {
        assert_eq!(
            cause("error: <stdin>:9:1: expected ')'"),
            "rejected: <stdin>:9:1: expected ')'"
        );
        assert_eq!(cause("free(): invalid pointer"), "crash: a crash");
        let released = "1. Running pass 'Function Pass Manager' on module 'm'.\n2. Releasing pass 'P'\n\
                        lib.so(_ZN4llvm3sys5TraceEv+0x31)[0x1]\nlib.so(_ZNK4llvm3Foo3barEi+0x38)[0x2]";
        assert_eq!(cause(released), "crash: a crash in Foo::bar");
    }
}
