//! Reads what `llc` printed when it failed.

use cpp_demangle::{DemangleOptions, Symbol};

use crate::subject::Output;
use crate::{Cause, Clue, Kind};

/// The name of the function that `llc` was working on.
pub(super) fn culprit(stderr: &str) -> Option<&str> {
    let running = || stderr.rsplit_once("' on function '@")?.1.split('\'').next();
    running().or_else(|| after(stderr, "- function:"))
}

/// The rest of the first line that has `marker`.
fn after<'a>(stderr: &'a str, marker: &str) -> Option<&'a str> {
    Some(stderr.split_once(marker)?.1.lines().next()?.trim_matches([' ', '*']))
}

/// The first rule that LLVM's verifier found broken.
pub(super) fn complaint(stderr: &str) -> Option<&str> {
    after(stderr, "*** Bad machine code:")
}

/// Whether LLVM's verifier has a complaint, other than the one that it also has of harmless input.
pub(super) fn faults_liveness(stderr: &str) -> bool {
    stderr.lines().any(|line| {
        line.contains("*** Bad machine code") && !line.contains("Multiple connected components")
    })
}

/// Whether this is what a program that is built on LLVM prints when it crashes.
pub(crate) fn is_llvm_crash(stderr: &str) -> bool {
    stderr.contains("Stack dump:") && stderr.contains("Running pass")
}

/// What an assertion, an `llvm_unreachable` or a fatal error says, in words that hold for any build.
fn last_words(stderr: &str) -> Option<String> {
    const UNREACHABLE: &str = "UNREACHABLE executed";
    if let Some(assertion) = after(stderr, "Assertion `") {
        let condition = assertion.trim_end_matches("' failed.");
        let message = condition.rsplit('"').nth(1).filter(|message| !message.is_empty());
        return Some(message.unwrap_or(condition).to_owned());
    }
    if let Some((earlier, place)) = stderr.split_once(UNREACHABLE) {
        let path = place.lines().next().unwrap_or_default();
        let file = path.rsplit(['/', '\\', ' ']).next()?.split(':').next()?;
        let message = earlier.lines().next_back().unwrap_or_default().trim();
        return Some(format!("{message} (unreachable in {file})").trim().to_owned());
    }
    after(stderr, "LLVM ERROR:").map(String::from)
}

pub(crate) fn diagnose(stderr: &str) -> Output {
    let complaint = complaint(stderr);
    let fatal = after(stderr, "LLVM ERROR:");
    // The parser verifies its input, before any pass runs. A failure without a word is a crash.
    let refusal = complaint.or(after(stderr, "error:")).or(fatal);
    if let Some(reason) = refusal
        && !stderr.contains("Running pass")
    {
        return Output::Rejected(reason.into());
    }
    if let Some(complaint) = complaint {
        let inst = after(stderr, "- instruction:").unwrap_or_default();
        return Output::failed(Kind::InvalidOutput, complaint, inst);
    }
    if fatal == Some("out of memory") || stderr.contains("std::bad_alloc") {
        return Output::failed(Kind::Hang, "the memory limit ran out", "");
    }
    let frames = stderr.lines().filter_map(frame_name);
    let frames: Vec<_> = frames.filter(|name| !is_crash_handler(name)).take(3).collect();
    // Many places assert the same thing, often through one inline function.
    let frame = frames.iter().find(|frame| !is_asserting(stderr, frame));
    let cause = match (last_words(stderr), frame) {
        (Some(words), Some(frame)) => Cause::Words(format!("{words} in {frame}")),
        (Some(words), None) => Cause::Words(words),
        (None, Some(frame)) => Cause::Silent(Clue::Frame(frame.clone())),
        (None, None) => Cause::Silent(Clue::None),
    };
    Output::failed(Kind::Crash, cause, frames.join(" < "))
}

/// The function in a line such as `3  libLLVM.so 0x00007f12 llvm::Foo::bar(int) + 56`, or as
/// older releases have it, `libLLVM.so(_ZN4llvm3Foo3barEi+0x38)[0x7f12]`.
fn frame_name(line: &str) -> Option<String> {
    let name = match line.find("(_ZN") {
        Some(at) => demangle(line[at + 1..].split(['+', ')']).next()?)?,
        None => {
            let mut words = line.split_whitespace();
            words.next()?.parse::<u32>().ok()?;
            let address = words.nth(1).filter(|address| address.starts_with("0x"))?;
            line.split_once(address)?.1.split(['(', '+']).next()?.trim().to_owned()
        }
    };
    Some(name.trim_start_matches("llvm::").to_owned()).filter(|name| !name.is_empty())
}

/// The name of a function, as far as the arguments of any template.
fn demangle(symbol: &str) -> Option<String> {
    let options = DemangleOptions::new().no_params().no_return_type();
    let name = Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()?;
    name.split('<').next().map(String::from)
}

fn is_crash_handler(frame: &str) -> bool {
    const HANDLERS: [&str; 8] = [
        "abort",
        "gsignal",
        "raise",
        "pthread_kill",
        "report_fatal_error",
        "llvm_unreachable_internal",
        "SignalHandler",
        "PrintStackTraceSignalHandler",
    ];
    frame.starts_with("sys::") || frame.starts_with("__") || HANDLERS.contains(&frame)
}

/// Whether `frame` is that of a function in a header which holds the failed assertion. It has a frame
/// in some builds only, and its caller is what tells one bug from another.
fn is_asserting(stderr: &str, frame: &str) -> bool {
    let place = stderr.lines().find_map(|line| Some(line.split_once("Assertion `")?.0));
    place.is_some_and(|place| place.contains(".h:") && place.contains(&format!("{frame}(")))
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
        let template = "Running pass\nlib.so(_ZN4llvm3Foo3getIiEEbT_+0x8)[0x2]";
        assert_eq!(cause(template), "crash: a crash in Foo::get");
    }

    #[test]
    fn an_assertion_is_named_by_its_words_and_its_caller() {
        let failed = "llc: /a/Operand.h:3: int llvm::Operand::reg() const: \
                      Assertion `isReg() && \"No register!\"' failed.\n\
                      0 libc.so.6 0x1 __assert_fail + 66\n\
                      1 llc 0x2 llvm::Operand::reg() const + 1\n2 llc 0x3 llvm::Pass::join(int) + 9";
        assert_eq!(cause(failed), "crash: No register! in Pass::join");
    }

    #[test]
    fn an_unreachable_is_the_same_in_any_tree() {
        for place in ["/a/lib/Pass.cpp:10", "/home/b/llvm/lib/Pass.cpp:12"] {
            let failed = format!("No lane\nUNREACHABLE executed at {place}!\n");
            assert_eq!(cause(&failed), "crash: No lane (unreachable in Pass.cpp)");
        }
    }
}
