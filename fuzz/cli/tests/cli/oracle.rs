//! What `diff` makes of rewrites that are known to be wrong, or right.

use std::path::Path;

use crate::sandbox::Sandbox;

crate::tests!([]; wrong_rewrites_are_reported, right_rewrites_pass, a_witness_holds_what_was_read);

/// Runs `diff` on each pair of files in a folder of cases.
fn diff_each(sandbox: &Sandbox, folder: &str, status: i32) {
    sandbox.fetch(&format!("fuzz/cli/tests/cases/{folder}"));
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(folder);
    let mut pairs = 0;
    for entry in cases.read_dir().unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        if let Some(name) = file.strip_suffix(".before.mir") {
            let (before, after) =
                (format!("{folder}/{file}"), format!("{folder}/{name}.after.mir"));
            sandbox.run(status, &format!("mirdiff diff {before} {after}"));
            sandbox.run(0, &format!("mirdiff diff {before} {before} --min-conclusive 0"));
            pairs += 1;
        }
    }
    assert!(pairs > 0);
}

fn wrong_rewrites_are_reported(sandbox: &Sandbox) {
    diff_each(sandbox, "wrong", 1);
}

fn right_rewrites_pass(sandbox: &Sandbox) {
    diff_each(sandbox, "right", 0);
}

fn a_witness_holds_what_was_read(sandbox: &Sandbox) {
    sandbox.fetch("fuzz/cli/tests/cases/wrong");
    sandbox.script("pass", "sed 's/intpred(slt)/intpred(sle)/; s/intpred(ult)/intpred(ule)/'");
    for name in ["compare-loaded", "compare-call-result"] {
        let check = format!("check wrong/{name}.before.mir --pass combiner --command ./pass");
        sandbox.run(1, &format!("mirdiff {check} --no-reduce --corpus {name}"));
        sandbox.run(0, &format!("grep -q '^# reads: ' {name}/*.mir"));
        sandbox.run(1, &format!("mirdiff repro {name} --command ./pass"));
    }
}
