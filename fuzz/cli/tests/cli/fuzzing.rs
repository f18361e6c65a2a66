//! `mirdiff fuzz`, and what it leaves behind.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::sandbox::{Ran, Sandbox};

crate::tests!([]; a_finding_can_be_reproduced, jobs_change_nothing, shards_add_up, known_findings_pass, crash_files, a_full_disk_loses_nothing, interruption);

const FAULTY: &str = "mirdiff fuzz --fault zero-minus-x --cases 3000 --json";

fn counts(ran: &Ran) -> Vec<Value> {
    let json = ran.json();
    ["functions", "instructions", "changed", "conclusive", "mismatches", "rules", "opcodes"]
        .map(|key| json[key].clone())
        .into()
}

fn a_finding_can_be_reproduced(sandbox: &Sandbox) {
    let ran = sandbox.run(1, &format!("{FAULTY} --corpus \"a 'b'\""));
    ran.says("before:").says("after:").says("inputs:").says("expected:").says("actual:");
    let command = ran.stderr.lines().find_map(|line| line.strip_prefix("repro:")).unwrap();
    sandbox.run(1, command);
    sandbox.run(0, &format!("{command} --fault none"));
    sandbox.run(1, "mirdiff repro \"a 'b'\"");
}

fn jobs_change_nothing(sandbox: &Sandbox) {
    let [one, three] =
        [1, 3].map(|jobs| sandbox.run(1, &format!("{FAULTY} --jobs {jobs} --corpus {jobs}")));
    assert_eq!(counts(&one), counts(&three));
    assert_eq!(one.findings("signature"), three.findings("signature"));
    sandbox.run(0, "diff -r -x runs 1 3");
}

fn shards_add_up(sandbox: &Sandbox) {
    let whole = sandbox.run(1, &format!("{FAULTY} --corpus whole"));
    sandbox
        .run(0, &format!("for i in 1 2 3; do {FAULTY} --shard $i/3 --corpus part$i; done; true"));
    let merged = sandbox.run(0, "mirdiff corpus merge part1 part2 part3 part1 -o merged --json");
    assert_eq!(counts(&whole), counts(&merged));
    assert_eq!(whole.findings("signature"), merged.findings("signature"));
    sandbox.run(1, "mirdiff repro merged");
    sandbox.run(0, "mirdiff corpus merge merged -o again --known whole");
    sandbox.run(1, "mkdir none && mirdiff corpus merge merged -o again --known none");
}

fn known_findings_pass(sandbox: &Sandbox) {
    sandbox.run(1, &format!("{FAULTY} --corpus known"));
    sandbox.run(0, &format!("{FAULTY} --corpus tonight --known known")).says("no new findings");
    sandbox
        .run(1, "mirdiff fuzz --fault fold-ashr-as-lshr --cases 20000 --fail-fast --known known");
}

fn crash_files(sandbox: &Sandbox) {
    use mirdiff_harness::subject::BuiltIn;
    use mirdiff_harness::{Checker, Effort, Pass, libfuzzer};
    let subject = BuiltIn::new(Pass::Combiner).with_fault("zero-minus-x").unwrap();
    let mut checker = Checker::new(&subject, Effort::FUZZ);
    let mut state = 1_u64;
    let mut byte = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    };
    let mut inputs = (0..100_000).map(|_| (0..200).map(|_| byte()).collect::<Vec<_>>());
    let fails = |bytes: &Vec<u8>| {
        checker
            .check(&libfuzzer::case_from_bytes(Pass::Combiner, bytes))
            .unwrap()
            .mismatch()
            .is_some()
    };
    sandbox.write("combiner/crash-1", inputs.find(fails).unwrap());
    sandbox.run(1, "mirdiff repro combiner/crash-1 --fault zero-minus-x");
    sandbox.run(0, "mirdiff repro combiner/crash-1");
    sandbox
        .run(0, "mirdiff reduce combiner/crash-1 --fault zero-minus-x")
        .says("# fault: zero-minus-x");
}

fn a_full_disk_loses_nothing(sandbox: &Sandbox) {
    sandbox.write("file", "");
    sandbox
        .run(2, &format!("{FAULTY} --corpus file/corpus"))
        .says("not saved: file/corpus")
        .says("# mirdiff-finding: 1");
    sandbox
        .run(2, &format!("trap '' XFSZ; ulimit -f 0; {FAULTY} --corpus full"))
        .says("not saved: full/")
        .says("# mirdiff-finding: 1");
    sandbox.run(0, "test -z \"$(find full -type f)\"");
}

fn interruption(sandbox: &Sandbox) {
    let mut command = sandbox.command("exec mirdiff fuzz --fault zero-minus-x --time 1h");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.starts_with("repro:")).unwrap();
    sandbox.run(0, &format!("kill -INT {}", child.id()));
    assert!(lines.filter(|line| line.starts_with("checked ")).count() == 1, "no summary");
    assert_eq!(child.wait().unwrap().code(), Some(1));
    sandbox.run(1, "mirdiff repro corpus");
}
