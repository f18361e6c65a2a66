//! A subject that misbehaves gives the right kind of finding, and the run goes on.

use crate::sandbox::{FUNCTION, Sandbox};

crate::tests!([]; a_faithful_command, the_example, a_crash, garbage, a_dropped_function, a_flood, a_loop);

/// Fuzzes a command that copies its input, but does `mischief` to any with a `G_SMAX`.
fn kinds(sandbox: &Sandbox, mischief: &str) -> Vec<String> {
    sandbox.write(
        "pass",
        format!(
            "text=$(cat)\ncase $text in *G_SMAX*) {mischief} ;; *) printf '%s\\n' \"$text\" ;; esac"
        ),
    );
    let ran = sandbox.run(1, "mirdiff fuzz combiner --command 'sh pass' --cases 150 --json");
    assert_eq!(ran.json()["functions"], 150);
    assert!(ran.json()["mismatches"].as_u64().unwrap() < 30);
    assert!(sandbox.read(&ran.findings("file")[0]).contains("G_SMAX"));
    ran.findings("kind")
}

fn a_faithful_command(sandbox: &Sandbox) {
    for pass in ["combiner", "coalescer", "stackifier"] {
        let json =
            sandbox.run(0, &format!("mirdiff fuzz {pass} --command cat --cases 600 --json")).json();
        assert_eq!(
            (&json["functions"], &json["changed"], &json["unsupported"]),
            (&600.into(), &0.into(), &0.into())
        );
    }
}

fn the_example(sandbox: &Sandbox) {
    let pass = mirdiff_test_support::in_repository("fuzz/harness/examples/sed-pass");
    let ran = sandbox.run(
        1,
        &format!("mirdiff fuzz combiner --command \"'{}'\" --cases 20 --json", pass.display()),
    );
    assert!(ran.findings("file").iter().all(|file| sandbox.read(file).contains("G_SEXT ")));
}

fn a_crash(sandbox: &Sandbox) {
    assert_eq!(kinds(sandbox, "kill -SEGV $$"), ["crash"]);
}

fn garbage(sandbox: &Sandbox) {
    assert_eq!(kinds(sandbox, "echo garbage"), ["invalid-output"]);
}

fn a_dropped_function(sandbox: &Sandbox) {
    assert_eq!(
        kinds(sandbox, "printf '%s\\n' \"$text\" | sed 's/^name: /name: other/'"),
        ["invalid-output"]
    );
}

fn a_flood(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION);
    let ran =
        sandbox.run(1, "mirdiff check f.mir --pass combiner --command yes --no-reduce --json");
    assert_eq!(ran.says("the output does not end").findings("kind"), ["invalid-output"]);
}

fn a_loop(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION);
    let ran = sandbox.run(1, "mirdiff check f.mir --pass combiner --command 'while :; do :; done' --timeout 1s --no-reduce --json");
    assert_eq!(ran.findings("kind"), ["hang"]);
}
