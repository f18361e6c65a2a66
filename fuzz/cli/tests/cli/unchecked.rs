//! A run says what it did not check, and is clean only if that is little.

use std::process::Stdio;

use crate::sandbox::{FUNCTION, SLOPPY, Sandbox};

crate::tests!(
    [];
    most_functions_have_no_model, nothing_is_changed, a_signal, a_closed_pipe, one_function_spoils_no_other,
    functions_without_a_plain_return, folders_and_standard_input, a_stray_child, a_low_memory_limit, a_loop_of_memset,
);

fn most_functions_have_no_model(sandbox: &Sandbox) {
    let fuzz = "mirdiff fuzz combiner --cases 200 --command 'sed s/G_CONSTANT/G_FROB/'";
    let ran = sandbox.run(2, &format!("{fuzz} --json"));
    ran.says("functions went unchecked").says("--min-conclusive");
    let json = ran.json();
    let unchecked = json["unchecked"].as_object().unwrap();
    let total: u64 = unchecked.values().map(|count| count.as_u64().unwrap()).sum();
    assert_eq!(total + json["conclusive"].as_u64().unwrap(), 200);
    assert!(unchecked.keys().any(|cause| cause.contains("`G_FROB`")));
    sandbox.run(0, &format!("{fuzz} --min-conclusive 0")).says("no findings, but");
}

fn nothing_is_changed(sandbox: &Sandbox) {
    sandbox
        .run(0, "mirdiff fuzz coalescer --command cat --cases 50")
        .says("the pass changed no function");
}

fn a_signal(sandbox: &Sandbox) {
    // The second batch asks for the end, so that there are conclusive functions by then.
    sandbox.script("pass", "[ -e once ] && kill -TERM $(cat pid); touch once; cat");
    let fuzz =
        "echo $$ >pid; exec mirdiff fuzz coalescer --command ./pass --time 1h --jobs 1 --json";
    let ran = sandbox.run(2, fuzz);
    assert_eq!(ran.says("no findings, but the run was interrupted").json()["interrupted"], true);
}

fn a_closed_pipe(sandbox: &Sandbox) {
    for name in ["a", "b", "c"] {
        sandbox.write(&format!("found/{name}.mir"), format!("# pass: combiner\n{FUNCTION}"));
    }
    for line in ["mirdiff repro found", "mirdiff gen --pass combiner --cases 1000000"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(line).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{line}");
    }
}

fn one_function_spoils_no_other(sandbox: &Sandbox) {
    let named =
        |name: &str| FUNCTION.replace("nuw ", "").replace("name: f", &format!("name: {name}"));
    let invalid = named("invalid").replace("%0, %1", "%4, %1");
    let broken = named("broken").replace("%0, %1", "%0 %1");
    sandbox.write("f.mir", [invalid, broken, named("good")].concat());
    let ran = sandbox.run(1, &format!("mirdiff check f.mir --pass combiner --json {SLOPPY}"));
    assert_eq!(ran.says("f.mir:9: function `invalid` is not valid").findings("function"), ["good"]);
}

fn functions_without_a_plain_return(sandbox: &Sandbox) {
    sandbox.fetch("fuzz/cli/tests/cases/wrong");
    for name in ["bare-return", "no-return", "function-dropped"] {
        sandbox.run(1, &format!("mirdiff diff wrong/{name}.before.mir wrong/{name}.after.mir"));
        sandbox.run(0, &format!("mirdiff diff wrong/{name}.after.mir wrong/{name}.after.mir"));
    }
}

fn folders_and_standard_input(sandbox: &Sandbox) {
    sandbox.write("tests/a.mir", FUNCTION);
    sandbox.write("tests/deeper/b.mir", FUNCTION);
    let ran = sandbox.run(0, "mirdiff check tests - --pass combiner --jobs 3 --json <tests/a.mir");
    assert_eq!(ran.json()["conclusive"], 3);
    sandbox.write("tests/c.mir", "Dear compiler,");
    let ran = sandbox.run(2, "mirdiff check tests --pass combiner --json");
    assert_eq!(ran.says("tests/c.mir:1:").json()["conclusive"], 2);
}

fn a_stray_child(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION);
    sandbox.script("pass", "setsid sh -c 'echo $$ >stray; exec sleep 600' &\nuntil [ -s stray ]; do sleep 0.01; done; cat");
    sandbox.run(0, "mirdiff check f.mir --pass combiner --command ./pass");
    // Until somebody waits for it, a dead process is there without a command.
    sandbox.run(1, "grep -qs sleep /proc/$(cat stray)/cmdline && exit 0; exit 1");
}

fn a_low_memory_limit(sandbox: &Sandbox) {
    sandbox.write("f.mir", FUNCTION);
    let command = "--command 'mirdiff opt - --pass combiner'";
    let ran =
        sandbox.run(2, &format!("mirdiff check f.mir --pass combiner {command} --memory-limit 5"));
    ran.says("raise --memory-limit");
}

fn a_loop_of_memset(sandbox: &Sandbox) {
    sandbox.write(
        "f.mir",
        "name: f\nbody: |\n  bb.0:\n    %0:_(p0) = COPY $x0\n    %1:_(s8) = G_CONSTANT i8 1\n    \
         %2:_(s64) = G_CONSTANT i64 4096\n  bb.1:\n    successors: %bb.1\n    %3:_(p0) = G_PHI %0, %bb.0, %4, %bb.1\n    \
         G_MEMSET %3, %1, %2, 0 :: (store (s8))\n    %4:_(p0) = G_PTR_ADD %3, %2\n    G_BR %bb.1\n",
    );
    sandbox
        .run(0, "ulimit -v 2000000; mirdiff run f.mir --args 0x100000000 --fuel 1000000000")
        .says("does not end");
}
