//! Reads what `llc` printed when it failed.

use crate::Kind;
use crate::subject::Output;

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
    // The parser verifies its input, before any pass runs.
    if !stderr.contains("' on function '@") {
        let reason = complaint.or(after(stderr, "error:")).or(fatal).or(stderr.lines().next());
        return Output::Rejected(reason.unwrap_or("no reason given").into());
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
    let cause =
        said.map(String::from).or(frames.first().map(|frame| format!("a crash in {frame}")));
    Output::failed(Kind::Crash, cause.unwrap_or("a crash".into()), frames.join(" < "))
}

/// The function in a line such as `3  libLLVM.so 0x00007f12 llvm::Foo::bar(int) + 56`.
fn frame_name(line: &str) -> Option<&str> {
    let mut words = line.split_whitespace();
    words.next()?.parse::<u32>().ok()?;
    let address = words.nth(1).filter(|address| address.starts_with("0x"))?;
    let name = line.split_once(address)?.1.split(['(', '+']).next()?.trim();
    Some(name.trim_start_matches("llvm::")).filter(|name| !name.is_empty())
}

fn is_crash_handler(frame: &str) -> bool {
    frame.starts_with("sys::")
        || ["abort", "gsignal", "raise", "pthread_kill", "report_fatal_error"].contains(&frame)
}
