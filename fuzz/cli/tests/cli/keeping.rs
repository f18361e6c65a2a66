//! Nothing that a user or an earlier run wrote is replaced, unless it is the named output.

use crate::sandbox::{FUNCTION, SLOPPY, Sandbox};

crate::tests!([]; a_run_only_adds, known_is_only_read, merging, reports_spare_their_inputs, reducing_in_place,
    many_inputs, check_prints_what_it_cannot_save);

const FAULTY: &str = "mirdiff fuzz --fault zero-minus-x --cases 3000 --json";

fn a_run_only_adds(sandbox: &Sandbox) {
    let file = sandbox.run(1, FAULTY).findings("file").remove(0);
    // The same case is not saved twice.
    assert_eq!(sandbox.run(1, FAULTY).findings("file")[0], file);
    let larger =
        sandbox.read(&file).replace("  bb.0:\n", "  bb.0:\n  bb.1:\n    G_BR %bb.2\n  bb.2:\n");
    for earlier in [format!("# note: mine\n{larger}"), "not a finding".into()] {
        sandbox.write(&file, &earlier);
        let second = sandbox.run(1, FAULTY).findings("file").remove(0);
        assert_eq!(sandbox.read(&file), earlier);
        sandbox.run(1, &format!("mirdiff repro {second}"));
    }
}

fn known_is_only_read(sandbox: &Sandbox) {
    sandbox.run(1, &format!("{FAULTY}; cp -r corpus copy; exit 1"));
    sandbox.run(0, &format!("{FAULTY} --known corpus"));
    let other =
        "mirdiff fuzz --fault fold-ashr-as-lshr --cases 20000 --fail-fast --known ./corpus/";
    sandbox.run(1, other).says("saved:    findings/");
    sandbox.run(0, "diff -r corpus copy");
}

fn merging(sandbox: &Sandbox) {
    let finding = |note: &str, constant: &str| {
        format!(
            "# pass: combiner\n# signature: same\n# note: {note}\n{}",
            FUNCTION.replace("i32 3", constant)
        )
    };
    sandbox.write("a/bug.mir", finding("first", "i32 1"));
    sandbox.write("b/bug.mir", finding("second", "i32 2"));
    sandbox.write("b/plain.mir", format!("# pass: combiner\n{FUNCTION}"));
    sandbox.write("a/plain.mir", format!("# pass: combiner\n# note: unsigned\n{FUNCTION}"));
    sandbox.write("out/bug.mir", finding("mine", "i32 4"));
    for _ in 0..2 {
        sandbox.run(0, "mirdiff corpus merge a b -o out");
        assert_eq!(sandbox.read("out/bug.mir"), finding("mine", "i32 4"));
        assert_eq!(sandbox.run(0, "find out -name '*.mir' | wc -l").stdout.trim(), "5");
        sandbox.run(0, "grep -rh note: out").says("first").says("second").says("unsigned");
    }
}

fn reports_spare_their_inputs(sandbox: &Sandbox) {
    let text = format!("# pass: combiner\n# signature: a\u{1}b\n# note: \u{1b}[2J\n{FUNCTION}");
    sandbox.write("found/bug.mir", &text);
    sandbox.write("found/bug.test.mir", format!("# RUN: llc %s\n{FUNCTION}"));
    for option in ["-o", "--junit"] {
        sandbox
            .run(2, &format!("mirdiff report found {option} found/../found/bug.mir"))
            .says("is an input");
    }
    assert_eq!(sandbox.read("found/bug.mir"), text);
    sandbox.write("report.html", "mine");
    sandbox.run(2, "mirdiff report found").says("name the output with -o");
    sandbox.run(0, "mirdiff report found -o report.html --junit tests.xml && mirdiff report found");
    assert!(!sandbox.read("tests.xml").contains(|c: char| c.is_control() && c != '\n'));
    sandbox.run(0, "mirdiff repro found");
}

fn reducing_in_place(sandbox: &Sandbox) {
    let body = FUNCTION.replace("nuw ", "").replace("i32 3", "i32 3 ; any count will do");
    sandbox.write("f.mir", format!("# Seen on Tuesday.\n# kind: odd\n{body}# The end.\n"));
    sandbox.run(0, "chmod 640 f.mir");
    let reduce = format!("mirdiff reduce f.mir --pass combiner -o f.mir {SLOPPY}");
    sandbox.run(0, &reduce);
    let once = sandbox.read("f.mir");
    for comment in ["# Seen on Tuesday.", "kind: odd", "; any count will do", "# The end."] {
        assert!(once.contains(comment), "{once}");
    }
    sandbox.run(0, &reduce);
    assert_eq!(sandbox.read("f.mir"), once);
    sandbox.run(0, "stat -c %a f.mir").says("640");
}

/// The line of inputs is longer than any message may be.
fn many_inputs(sandbox: &Sandbox) {
    let mut body = String::new();
    for index in 0..100 {
        body += &format!("    %{index}:i64 = ARGUMENT_i64 {index}, implicit $arguments\n");
    }
    body += "    %100:i64 = ADD_I64 %98, %99, implicit-def $arguments\n";
    body += "    RETURN %100, implicit-def $arguments\n";
    sandbox.write("f.mir", format!("name: f\nbody: |\n  bb.0:\n{body}"));
    let subject = "--command 'sed s/ADD_I64/SUB_I64/'";
    let check = format!("mirdiff check f.mir --pass stackifier {subject} --no-reduce --corpus out");
    let file = sandbox.run(1, &format!("{check} --json")).findings("file").remove(0);
    let text = sandbox.read(&file);
    assert!(text.contains(" #99=") && text.contains(" seed="), "{text}");
    sandbox.run(1, &format!("mirdiff repro {file} {subject}"));
}

fn check_prints_what_it_cannot_save(sandbox: &Sandbox) {
    let function = FUNCTION.replace("nuw ", "");
    sandbox.write("f.mir", format!("{function}{}", function.replace("name: f", "name: g")));
    sandbox.write("taken", "a file, not a folder");
    let ran =
        sandbox.run(2, &format!("mirdiff check f.mir --pass combiner {SLOPPY} --corpus taken"));
    assert_eq!(ran.stdout.matches("# mirdiff-finding: 1").count(), 2, "{}", ran.stdout);
}
