//! The options of `llc` that change what a pass does.

/// The options that a finding may name. None reads or writes a file, or loads code.
const OPTIONS: [&str; 19] = [
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-code-model",
    "-fast-isel",
    "-frame-pointer",
    "-global-isel",
    "-global-isel-abort",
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
