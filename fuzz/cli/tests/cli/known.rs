//! A new bug does not pass for a known one, and a known one does not pass for new.

use std::collections::BTreeSet;

use crate::sandbox::Sandbox;

crate::tests!(
    ["llc-22"];
    edits_are_told_apart, crashes_are_told_apart, one_command_with_two_meanings, a_patched_llc,
    assertions_and_builds, other_passes, the_corpus_is_known, a_long_message,
);

const COMPARISON: &str = "\
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $w0
    %0:_(s32) = COPY $w0
    %1:_(s32) = G_CONSTANT i32 7
    %2:_(s32) = G_ADD %0, %1
    %3:_(s1) = G_ICMP intpred(slt), %2, %0
    %4:_(s32) = G_SELECT %3, %0, %2
    $w0 = COPY %4
    RET_ReallyLR implicit $w0
";

fn signature(sandbox: &Sandbox, options: &str) -> String {
    let ran = sandbox.run(1, &format!("mirdiff check f.mir --json {options}"));
    ran.findings("signature").remove(0)
}

fn edits_are_told_apart(sandbox: &Sandbox) {
    sandbox.write("f.mir", COMPARISON);
    for (edit, ending) in [
        ("s/slt/ult/", "icmp-slt-to-ult"),
        ("s/slt/sgt/", "icmp-slt-to-sgt"),
        ("s/i32 7/i32 8/", "constant-one-more"),
        ("s/= G_ADD/= nuw G_ADD/", "add-gains-nuw"),
        ("s/G_ADD/G_SUB/", "add-to-sub"),
    ] {
        let signature = signature(sandbox, &format!("--pass combiner --command \"sed '{edit}'\""));
        assert!(signature.ends_with(ending), "{edit}: {signature}");
    }
}

fn crashes_are_told_apart(sandbox: &Sandbox) {
    sandbox.write("f.mir", COMPARISON);
    let mut signatures = BTreeSet::new();
    for (opcode, said) in
        [("G_ADD", ""), ("G_SELECT", ""), ("G_ADD", "no sum"), ("G_ADD", "no carry")]
    {
        sandbox.script(
            "pass",
            &format!(
                "t=$(cat); case $t in *{opcode}*) echo {said} >&2; exit 1;; esac; echo \"$t\""
            ),
        );
        assert!(
            signatures.insert(signature(sandbox, "--pass combiner --command ./pass")),
            "{signatures:?}"
        );
    }
}

/// Nothing but running it shows that the program has changed.
fn one_command_with_two_meanings(sandbox: &Sandbox) {
    let fuzz =
        "mirdiff fuzz coalescer --command 'mirdiff opt /dev/stdin --pass coalescer --fault $FAULT'";
    sandbox.run(1, &format!("FAULT=lanes-empty-phi {fuzz} --cases 60 --corpus first"));
    sandbox.run(0, &format!("FAULT=lanes-empty-phi {fuzz} --cases 60 --known first"));
    sandbox.run(1, &format!("FAULT=commute-overlap {fuzz} --cases 8000 --known first --fail-fast"));
}

fn a_patched_llc(sandbox: &Sandbox) {
    sandbox.fetch("corpus");
    sandbox.script(
        "patched",
        r#"llc-22 "$@" | sed -E 's/(%[0-9]+)\.sub_8bit_hi(:[a-z0-9_]+ = )/\1.sub_8bit\2/'"#,
    );
    let ran =
        sandbox.run(1, "mirdiff fuzz coalescer --llc ./patched --cases 400 --known corpus --json");
    assert!(ran.findings("kind").contains(&"wrong-value".into()));
    sandbox.run(1, "mirdiff corpus merge findings -o merged --known corpus --llc ./patched");
    sandbox.run(1, "mirdiff corpus merge findings -o merged --known corpus");
}

fn assertions_and_builds(sandbox: &Sandbox) {
    sandbox.write("f.mir", crate::sandbox::FUNCTION.replace("nuw G_MUL %2, %3", "G_ADD %2, %3"));
    let failing = |caller: &str| {
        let script = format!(
            r#"case $1 in --version) exec llc-22 "$@";; esac
t=$(cat)
case $t in *G_ADD*) printf '%s\n' 'llc: /a/B.h:1: int llvm::B::c(): Assertion `d && "Not so!"'"' failed." \
  "1. Running pass 'P' on function '@f'" '0 libc.so.6 0x1 __assert_fail + 6' '1 llc 0x2 llvm::{caller}(int) + 9' >&2
  exit 134;; esac
printf '%s\n' "$t" | llc-22 "$@""#
        );
        sandbox.script("llc", &script);
        signature(sandbox, "--pass combiner --llc ./llc --no-reduce")
    };
    assert_ne!(failing("join"), failing("split"));

    // Rule numbers are not shared by builds that only say the same.
    sandbox.fetch("fuzz/harness/tests/llvm-cases/load-or-overlap.mir");
    sandbox.run(0, "mv load-or-overlap.mir f.mir");
    let of_build = |comment: &str| {
        sandbox.script("llc", &format!("# {comment}\nexec llc-22 \"$@\""));
        signature(sandbox, "--pass combiner --llc ./llc")
    };
    assert_eq!(of_build("one"), of_build("one"));
    assert_ne!(of_build("one"), of_build("two"));
}

fn other_passes(sandbox: &Sandbox) {
    sandbox.fetch("fuzz/harness/tests/llvm-cases/commute-before-partial-redef.mir");
    sandbox.run(0, "mv commute-before-partial-redef.mir f.mir");
    let usual = signature(sandbox, "--pass coalescer --llc llc-22");
    let longer = signature(
        sandbox,
        "--pass coalescer --llc llc-22 --llc-pass register-coalescer,machine-cp",
    );
    assert!(!usual.contains("machine-cp") && longer.contains("machine-cp"), "{usual} {longer}");
}

/// Each file of the corpus has the format and the signature of the first release.
fn the_corpus_is_known(sandbox: &Sandbox) {
    sandbox.fetch("corpus");
    sandbox.run(0, "mirdiff corpus merge corpus -o copy --known corpus");
    sandbox.run(0, "mkdir again && for file in corpus/*llc22*; do mirdiff reduce $file -o again/${file#*/} || exit; done");
    let ran = sandbox.run(0, "mirdiff corpus merge again -o merged --known corpus --json");
    assert!(ran.findings("known").len() > 40);
}

/// A file has only the start of it, and that must not make the bug new in the next build.
fn a_long_message(sandbox: &Sandbox) {
    sandbox.write("f.mir", COMPARISON);
    let said = "no sum ".repeat(80);
    let script =
        format!("t=$(cat); case $t in *G_ADD*) echo {said} >&2; exit 1;; esac; echo \"$t\"");
    sandbox.script("pass", &script);
    sandbox.run(1, "mirdiff check f.mir --pass combiner --command ./pass --corpus known");
    sandbox.script("pass", &format!("# Another build.\n{script}"));
    let ran = sandbox.run(
        0,
        "mirdiff fuzz combiner --target aarch64 --command ./pass --cases 20 --known known --json",
    );
    assert!(ran.json()["mismatches"].as_u64() > Some(0));
}
