//! The commands on real releases of LLVM.

use mirdiff_test_support::RELEASES;

use crate::sandbox::{FUNCTION, Sandbox};

crate::tests!(
    ["llc-13", "llc-14", "llc-16", "llc-19", "llc-22", "FileCheck-22"];
    every_release_accepts_its_dialect, fuzzing_finds_a_miscompile, other_combiners, one_cause_under_several_rules,
    a_table_of_releases, export, code_of_the_wrong_stage, verbose,
);

fn every_release_accepts_its_dialect(sandbox: &Sandbox) {
    let profiles = [
        ("combiner", "aarch64"),
        ("combiner", "x86-64"),
        ("coalescer", "x86-64"),
        ("splitter", "x86-64"),
        ("stackifier", "wasm32"),
    ];
    for (release, (pass, target)) in
        RELEASES.into_iter().flat_map(|release| profiles.map(|profile| (release, profile)))
    {
        let features = if target == "wasm32" { "-mattr=+multivalue,+simd128" } else { "" };
        let generate =
            format!("mirdiff gen --pass {pass} --target {target} --release {release} --cases 500");
        sandbox.run(0, &format!("{generate} | llc-{release} -x=mir -run-pass=none -verify-machineinstrs {features} -o /dev/null"));
    }
}

fn fuzzing_finds_a_miscompile(sandbox: &Sandbox) {
    let ran = sandbox.run(1, "mirdiff fuzz combiner --llc llc-22 --cases 100 --json");
    assert_eq!((&ran.json()["functions"], &ran.json()["rejected"]), (&100.into(), &0.into()));
    assert!(ran.findings("rule").iter().any(|rule| rule.starts_with("rule-")));
    assert_eq!(
        sandbox.run(1, "mirdiff repro corpus --json").findings("signature").len(),
        ran.findings("signature").len()
    );
    sandbox.run(0, "mirdiff fuzz combiner --llc llc-22 --cases 100 --corpus again --known corpus");
}

fn other_combiners(sandbox: &Sandbox) {
    for options in ["--llc-pass aarch64-postlegalizer-combiner", "--target x86-64"] {
        let run = format!("mirdiff fuzz combiner --llc llc-22 {options} --cases 60 --json || true");
        let json = sandbox.run(0, &run).json();
        assert!(json["changed"].as_u64() >= Some(20), "{options}: {}", json["changed"]);
        assert_eq!((&json["rejected"], &json["unsupported"]), (&0.into(), &0.into()), "{options}");
    }
}

fn one_cause_under_several_rules(sandbox: &Sandbox) {
    let signatures = [0, 4].map(|rule| {
        let name = format!("fuzz/harness/tests/llvm-cases/flags-kept-by-rule-{rule}.mir");
        let file = mirdiff_test_support::in_repository(&name);
        let ran = sandbox.run(
            1,
            &format!("mirdiff check '{}' --pass combiner --llc llc-22 --json", file.display()),
        );
        assert_eq!(ran.findings("rule"), [format!("rule-{rule}")]);
        ran.findings("signature")
    });
    assert_eq!(signatures[0], signatures[1]);
}

fn a_table_of_releases(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION);
    sandbox.run(0, "mirdiff reduce f.mir --pass combiner --llc llc-22 -o small.mir");
    sandbox
        .run(1, "mirdiff repro small.mir --llc llc-13 --llc llc-22")
        .says("llc 13: passes")
        .says("llc 22: new-poison");
    // The file's own RUN line works.
    sandbox
        .run(0, "$(sed -n 's/^# RUN: llc/llc-22/p' small.mir | sed s/%s/small.mir/)")
        .says("nuw G_SUB");
}

fn export(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION);
    sandbox.run(0, "mirdiff reduce f.mir --pass combiner --llc llc-22 -o bug.mir && mirdiff export bug.mir -o out");
    let report = sandbox.read("out/bug.md");
    assert!(
        report.contains("It appeared after 13.")
            && report.contains("actual:")
            && report.contains("llc -run-pass="),
        "{report}"
    );
    let lit = |release| {
        format!(
            "sh -c \"$(sed -n 's/^# RUN: llc/llc-{release}/p' out/bug.test.mir | sed 's,%s,out/bug.test.mir,g; s/FileCheck/&-22/')\""
        )
    };
    sandbox.run(0, &lit(13));
    sandbox.run(1, &lit(22)).says("excluded string found");
}

fn code_of_the_wrong_stage(sandbox: &Sandbox) {
    sandbox.write("generic.mir", FUNCTION);
    sandbox.write(
        "ssa.mir",
        "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $edi\n    %0:gr32 = COPY $edi\n    \
         %1:gr32 = NOT32r %0\n    $eax = COPY %1\n    RET 0, implicit $eax\n",
    );
    let check = |status, options: &str| {
        sandbox.run(status, &format!("mirdiff check --llc llc-22 {options}"))
    };
    check(2, "generic.mir --pass combiner --llc-pass aarch64-postlegalizer-combiner")
        .says("takes no generic code, only legal");
    check(2, "ssa.mir --pass coalescer").says("takes no ssa code, only non-ssa");
    // A pass with no row is taken at the user's word.
    check(0, "ssa.mir --pass coalescer --llc-pass machine-cse");
}

fn verbose(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION);
    let reduce = "reduce f.mir --pass combiner --llc llc-22";
    let [quiet, verbose] =
        ["", "-v"].map(|flag| sandbox.run(0, &format!("mirdiff {flag} {reduce}")));
    assert_eq!((quiet.stderr.lines().count(), &quiet.stdout), (1, &verbose.stdout));
    verbose
        .says("blame: right with the rules below")
        .says("is at fault")
        .says("reduce: a round took");

    sandbox.write("known/bug.mir", &quiet.stdout);
    sandbox.run(0, "mkdir new && grep -v -e signature -e inputs known/bug.mir > new/bug.mir");
    let ran = sandbox.run(0, "mirdiff corpus merge new -o out --known known --json --verbose");
    ran.says("known: known/bug.mir still fails as it records").says("repeats known/bug.mir");
    assert_eq!(ran.findings("known"), ["true"]);
}
