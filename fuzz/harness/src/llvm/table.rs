//! LLVM's passes, a row for each. A pass with no row still runs, with nothing known of it.

use mirdiff_mir::Target::{AArch64, Wasm32, X86_64};
use mirdiff_mir::{Function, Stage, Target};

use crate::Role;

pub(super) struct Row {
    /// As `-run-pass` takes it.
    pub name: &'static str,
    /// The names that it had, oldest first, each with the last release that has it.
    pub old_names: &'static [(u32, &'static str)],
    /// What signatures call it.
    pub label: &'static str,
    pub targets: &'static [Target],
    /// The earliest stage of code that it takes, and the stage that it brings such code to.
    pub input: Stage,
    pub output: Stage,
    /// The role for which it is the usual pass. The first such row has the role's usual target.
    pub role: Option<Role>,
    /// What brings generated code to `input`.
    pub before: Option<Extra>,
    /// The passes that follow it in the role's usual list.
    pub then: &'static [&'static str],
    /// What else to fuzz it with.
    pub variants: &'static [Extra],
    /// Whether LLVM's verifier can be trusted after it. Once that has live intervals, it rejects a
    /// register whose values are not all connected, though it accepted the same in the input, and
    /// intervals that are stale to no harm.
    pub trusts_verifier: bool,
    /// The `X` of the option `-X-disable-rule`, if it has rules to blame.
    pub rule_owner: Option<&'static str>,
    /// Restores what the text of its output does not show.
    pub restore: Option<fn(&mut Function)>,
    /// Whether a finding may name it. It must then read and write no file, and load no code.
    pub in_findings: bool,
}

/// Further passes, and further options.
pub(super) struct Extra {
    pub passes: &'static [&'static str],
    pub args: &'static [&'static str],
}

const fn args(args: &'static [&'static str]) -> Extra {
    Extra { passes: &[], args }
}

/// A pass that leaves code at the stage at which it takes it.
const fn row(name: &'static str, targets: &'static [Target], stage: Stage) -> Row {
    Row {
        name,
        old_names: &[],
        label: name,
        targets,
        input: stage,
        output: stage,
        role: None,
        before: None,
        then: &[],
        variants: &[],
        trusts_verifier: false,
        rule_owner: None,
        restore: None,
        in_findings: true,
    }
}

/// The legalizer passes over a function that it can't handle, rather than stop.
const LEGALIZE: Extra = Extra { passes: &["legalizer"], args: &["-global-isel-abort=0"] };

pub(super) static TABLE: &[Row] = &[
    Row {
        role: Some(Role::COMBINER),
        variants: &[args(&["-mattr=+dotprod"])],
        trusts_verifier: true,
        rule_owner: Some("aarch64prelegalizercombiner"),
        ..row("aarch64-prelegalizer-combiner", &[AArch64], Stage::Generic)
    },
    Row {
        role: Some(Role::COMBINER),
        trusts_verifier: true,
        rule_owner: Some("x86prelegalizercombiner"),
        ..row("x86-prelegalizer-combiner", &[X86_64], Stage::Generic)
    },
    Row {
        output: Stage::Legal,
        in_findings: false,
        ..row("legalizer", &[AArch64, X86_64], Stage::Generic)
    },
    Row {
        label: "postlegalizer",
        before: Some(LEGALIZE),
        variants: &[args(&["-force-legal-indexing=true", "-mattr=+fullfp16"])],
        trusts_verifier: true,
        rule_owner: Some("aarch64postlegalizercombiner"),
        ..row("aarch64-postlegalizer-combiner", &[AArch64], Stage::Legal)
    },
    Row {
        before: Some(LEGALIZE),
        in_findings: false,
        ..row("aarch64-postlegalizer-lowering", &[AArch64], Stage::Legal)
    },
    Row {
        old_names: &[(16, "simple-register-coalescing")],
        role: Some(Role::COALESCER),
        variants: &[
            args(&["-join-globalcopies=false"]),
            args(&["-terminal-rule=true"]),
            args(&["-join-splitedges=true", "-terminal-rule=false"]),
        ],
        ..row("register-coalescer", &[X86_64, Wasm32], Stage::NonSsa)
    },
    Row {
        role: Some(Role::SPLITTER),
        variants: &[
            Extra { passes: &["virtregrewriter"], args: &[] },
            args(&["-stress-regalloc=4"]),
            args(&["-stress-regalloc=5", "-split-spill-mode=default"]),
            Extra {
                passes: &["virtregrewriter"],
                args: &["-stress-regalloc=6", "-split-spill-mode=size"],
            },
        ],
        ..row("greedy", &[X86_64], Stage::NonSsa)
    },
    Row { output: Stage::Allocated, ..row("virtregrewriter", &[X86_64], Stage::NonSsa) },
    Row {
        role: Some(Role::STACKIFIER),
        // Printed MIR doesn't say what is stackified until the locals are explicit.
        then: &["wasm-explicit-locals"],
        ..row("wasm-reg-stackify", &[Wasm32], Stage::NonSsa)
    },
    Row {
        // A function that needs no local shows nothing of having been through it.
        restore: Some(mirdiff_mir::targets::wasm::stackify_all),
        ..row("wasm-explicit-locals", &[Wasm32], Stage::NonSsa)
    },
];

/// Passes with no row that have had two names.
pub(super) static RENAMED: &[[&str; 2]] = &[
    ["x86-avoid-SFB", "x86-avoid-sfb"],
    ["x86-codegen", "x86-fp-stackifier"],
    ["x86-evex-to-vex-compress", "x86-compress-evex"],
    ["x86-fixup-LEAs", "x86-fixup-leas"],
    ["x86-kcfi", "kcfi"],
    ["x86-optimize-LEAs", "x86-optimize-leas"],
    ["x86-pseudo", "x86-expand-pseudo"],
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::PassList;

    #[test]
    fn generated_code_can_reach_every_usual_pass() {
        for row in TABLE {
            let made = row.before.as_ref().and_then(|before| PassList::of(before.passes).last());
            let reached = made.map(|made| made.output).or(row.role.map(|role| role.stage));
            assert!(reached.is_none_or(|stage| stage >= row.input), "{}", row.name);
            let mut lists = row.variants.iter().map(|variant| variant.passes).chain([row.then]);
            let own = PassList::of(&[row.name]);
            let is_named = lists.all(|more| own.followed_by(more).may_be_in_findings());
            assert!(is_named || row.role.is_none(), "a finding can't name {}", row.name);
        }
    }

    #[test]
    fn a_list_takes_what_its_earlier_passes_do_not_provide() {
        let input = |names| PassList::parse(names).strictest().map(|row| row.input);
        let (before, after) = ("aarch64-prelegalizer-combiner", "aarch64-postlegalizer-combiner");
        let lists = [format!("{before},{after}"), format!("{before},legalizer,{after}")];
        assert_eq!(
            [input(&lists[0]), input(&lists[1])],
            [Some(Stage::Legal), Some(Stage::Generic)]
        );
        assert_eq!(input("phi-node-elimination,register-coalescer"), None);
    }
}
