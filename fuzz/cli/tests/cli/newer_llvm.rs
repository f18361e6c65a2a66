//! Releases after 22, of which only a stand-in can be run, and files as `llc` takes them.

use crate::sandbox::{FUNCTION, Sandbox};

crate::tests!(
    ["llc-22", "FileCheck-22"];
    accepted_files, newer_files, a_newer_llc, unreadable_output, a_low_memory_limit, exports_keep_to_themselves,
);

fn accepted_files(sandbox: &Sandbox) {
    sandbox.fetch("fuzz/cli/tests/cases/accepted");
    for pass in ["combiner", "coalescer"] {
        let files = if pass == "combiner" {
            "accepted"
        } else {
            "accepted/f*.mir accepted/quoted-function.mir"
        };
        let json = sandbox
            .run(
                0,
                &format!(
                    "mirdiff check {files} --pass {pass} --llc llc-22 --min-conclusive 0 --json"
                ),
            )
            .json();
        assert_eq!((&json["mismatches"], &json["rejected"]), (&0.into(), &0.into()));
        assert!(pass != "combiner" || json["conclusive"].as_u64() >= Some(9), "{json}");
    }
}

/// They are converted for `llc-22`, which lacks only `G_CTLS`.
fn newer_files(sandbox: &Sandbox) {
    sandbox.fetch("fuzz/cli/tests/cases/llvm-23");
    sandbox.run(0, "for file in llvm-23/*; do mirdiff diff $file $file || exit; done");
    let json = sandbox.run(0, "mirdiff check llvm-23 --pass combiner --llc llc-22 --json").json();
    assert_eq!((&json["conclusive"], &json["rejected"]), (&11.into(), &1.into()));
    sandbox.run(0, "mirdiff check llvm-23/bitcast-kind.mir --pass combiner --command 'tee sent'");
    assert!(sandbox.read("sent").contains("(f32) = G_BITCAST"));
}

/// `llc-22` under a later version, with `sed` scripts on its input and output.
fn stand_in(sandbox: &Sandbox, input: &str, output: &str) {
    let version = "case $1 in --version) echo 'LLVM version 24.0.0git'; exit;; esac";
    let run = format!(
        "out=$(sed -E '{input}' | llc-22 \"$@\") || exit\nprintf '%s\\n' \"$out\" | sed -E '{output}'"
    );
    sandbox.script("trunk", &format!("{version}\n{run}"));
}

/// This one has some of the newer forms, and refuses the older ones for those.
fn a_newer_llc(sandbox: &Sandbox) {
    let input = "s/_ZERO_UNDEF/_GONE/; s/_ZERO_POISON/_ZERO_UNDEF/; s/SUBREG_TO_REG /&0, /";
    let output = r"s/_ZERO_UNDEF/_ZERO_POISON/; s/(SUBREG_TO_REG) 0,/\1/; s/= COPY %/= lr-split COPY %/; s,[0-9]+ /\* ([^*]*) \*/,\1,g";
    stand_in(sandbox, input, output);
    sandbox.fetch("corpus");
    sandbox.fetch("fuzz/cli/tests/cases/llvm-23/zero-poison.mir");
    sandbox.run(0, "mirdiff check zero-poison.mir --pass combiner --llc ./trunk");
    let json = sandbox
        .run(0, "mirdiff fuzz coalescer --llc ./trunk --cases 300 --known corpus --json")
        .json();
    assert_eq!((&json["unsupported"], &json["rejected"]), (&0.into(), &0.into()));
}

fn unreadable_output(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION);
    for output in ["s/= G_ASHR/= G_ASHR <<new>>/", "s/(G_ASHR.*)/\\1, 0/", "s/^name:/[name/"] {
        stand_in(sandbox, "", output);
        sandbox
            .run(2, "mirdiff check f.mir --pass combiner --llc ./trunk")
            .says("1 function unchecked");
    }
    sandbox.run(1, "mirdiff check f.mir --pass combiner --command \"sed 's/= G_ASHR/& <<new>>/'\"");
}

fn a_low_memory_limit(sandbox: &Sandbox) {
    sandbox
        .run(2, "mirdiff fuzz combiner --llc llc-22 --memory-limit 20")
        .says("raise --memory-limit");
}

fn exports_keep_to_themselves(sandbox: &Sandbox) {
    sandbox.write("f.txt", FUNCTION.replace("name: f", "name: 'a{{b[[c]] RUN: false CHECK: d'"));
    sandbox.run(0, "mirdiff reduce f.txt --pass combiner --llc llc-22 -o bug.mir");
    sandbox
        .write("bug.mir", format!("# summary: <img src=x> [a](b) @c\n{}", sandbox.read("bug.mir")));
    sandbox.write("bug.md", "mine");
    sandbox.run(0, "mirdiff export bug.mir --llc llc-22").says("bug-2.md");
    assert_eq!(sandbox.read("bug.md"), "mine");
    assert!(sandbox.read("bug-2.md").contains(r"&lt;img src=x\> \[a\](b) `@`c"));
    assert_eq!(sandbox.read("bug-2.test.mir").matches("RUN:").count(), 1);
    let lit = "llc-22 -run-pass=PASS bug-2.test.mir -o - | FileCheck-22 bug-2.test.mir";
    sandbox.run(0, &lit.replace("PASS", "none"));
    sandbox
        .run(1, &lit.replace("PASS", "aarch64-prelegalizer-combiner"))
        .says("excluded string found");
    sandbox.run(0, "mirdiff report .");
    sandbox.run(1, "mirdiff repro .");
}
