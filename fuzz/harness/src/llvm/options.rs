//! The names of LLVM's passes, and the options that change what they do.

use mirdiff_mir::Target;
use mirdiff_passes::Pass;

const COALESCER: &str = "register-coalescer";
const COALESCER_UP_TO_16: &str = "simple-register-coalescing";

/// The passes that a finding may name.
const PASSES: [&str; 9] = [
    "aarch64-prelegalizer-combiner",
    "aarch64-postlegalizer-combiner",
    "x86-prelegalizer-combiner",
    COALESCER,
    COALESCER_UP_TO_16,
    "greedy",
    "virtregrewriter",
    "wasm-reg-stackify",
    "wasm-explicit-locals",
];

/// The options that a finding may name. None reads or writes a file, or loads code.
const OPTIONS: [&str; 10] = [
    "-mattr",
    "-mcpu",
    "-stress-regalloc",
    "-split-spill-mode",
    "-join-globalcopies",
    "-join-splitedges",
    "-terminal-rule",
    "-force-legal-indexing",
    "-fp-contract",
    "-relocation-model",
];

pub(super) fn usual_passes(pass: Pass, target: Target) -> Option<&'static str> {
    match (pass, target) {
        (Pass::Combiner, Target::AArch64) => Some("aarch64-prelegalizer-combiner"),
        (Pass::Combiner, Target::X86_64) => Some("x86-prelegalizer-combiner"),
        (Pass::Coalescer, Target::X86_64 | Target::Wasm32) => Some(COALESCER),
        (Pass::Splitter, Target::X86_64) => Some("greedy"),
        // Printed MIR doesn't say what is stackified until the locals are explicit.
        (Pass::Stackifier, Target::Wasm32) => Some("wasm-reg-stackify,wasm-explicit-locals"),
        _ => None,
    }
}

/// What a signature says of a list of passes: nothing of the usual one, nor of what a variant adds.
pub(crate) fn pass_label(pass: Pass, target: Target, passes: &str) -> String {
    let passes = in_release(passes, u32::MAX);
    let usual = usual_passes(pass, target).unwrap_or_default();
    let is_variant = |&(more, _): &(&str, &str)| passes.strip_prefix(usual) == Some(more);
    if passes.is_empty() || passes == usual || variants(usual).iter().any(is_variant) {
        return String::new();
    }
    passes.replace("aarch64-postlegalizer-combiner", "postlegalizer")
}

/// A list of passes, with the names that they have in `release`.
pub(super) fn in_release(passes: &str, release: u32) -> String {
    let coalescer = if release <= 16 { COALESCER_UP_TO_16 } else { COALESCER };
    let names = passes
        .split(',')
        .map(|name| if [COALESCER, COALESCER_UP_TO_16].contains(&name) { coalescer } else { name });
    names.collect::<Vec<_>>().join(",")
}

/// The option that runs LLVM's verifier after `passes`, where its word can be trusted.
///
/// Once it has live intervals, it rejects a register whose values are not all connected, though it
/// accepted the same in the input, and intervals that the stackifier leaves stale to no harm. Our own
/// verifier checks every output in any case.
pub(crate) fn verify_option(passes: &str) -> Option<&'static str> {
    passes.ends_with("-combiner").then_some("-verify-machineinstrs")
}

/// The options that generated code needs.
pub(super) fn usual_args(target: Target, _release: u32) -> impl Iterator<Item = String> {
    crate::targets::hooks(target).llc_args().iter().map(|&arg| arg.to_owned())
}

/// Further passes and further options under which to fuzz a list of passes.
pub(super) fn variants(passes: &str) -> &'static [(&'static str, &'static str)] {
    match passes {
        COALESCER | COALESCER_UP_TO_16 => &[
            ("", "-join-globalcopies=false"),
            ("", "-terminal-rule=true"),
            ("", "-join-splitedges=true -terminal-rule=false"),
        ],
        "aarch64-prelegalizer-combiner" => &[("", "-mattr=+dotprod")],
        "aarch64-postlegalizer-combiner" => &[("", "-force-legal-indexing=true -mattr=+fullfp16")],
        "greedy" => &[
            (",virtregrewriter", ""),
            ("", "-stress-regalloc=4"),
            ("", "-stress-regalloc=5 -split-spill-mode=default"),
            (",virtregrewriter", "-stress-regalloc=6 -split-spill-mode=size"),
        ],
        _ => &[],
    }
}

pub(super) fn is_listed_pass(passes: &str) -> bool {
    passes.split(',').all(|name| PASSES.contains(&name))
}

pub(super) fn is_listed(arg: &str) -> bool {
    let (name, value) = arg.split_once('=').unwrap_or((arg, ""));
    OPTIONS.contains(&name)
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-,._".contains(&byte))
}

/// Whether `args` already set the option that `arg` sets. Features add up, so only a repeat counts.
pub(super) fn sets(args: &[String], arg: &str) -> bool {
    let name =
        |arg: &str| arg.trim_start_matches('-').split('=').next().unwrap_or_default().to_owned();
    args.iter().any(|other| other == arg || name(other) == name(arg) && name(arg) != "mattr")
}
