//! The reducer of IR, with `llc` as the judge.

use std::convert::Infallible;
use std::io::Write;
use std::process::{Command, ExitCode, Stdio};

use mirdiff_reducer::ir::{instruction_count, isolate, reduce};
use mirdiff_test_support::{run, test};

const PROGRAMS: [(&str, &str); 2] =
    [("llc-22", include_str!("programs/opaque.ll")), ("llc-14", include_str!("programs/typed.ll"))];

/// Panics if `llc` has any complaint.
fn assembly(llc: &str, module: &str) -> String {
    let mut command = Command::new(llc);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(module.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaint.is_empty(), "{complaint}\n{module}");
    String::from_utf8(output.stdout).unwrap()
}

/// Without operands, since labels are numbered by their place in the module.
fn mnemonics(assembly: &str) -> Vec<&str> {
    let lines = assembly.lines().skip_while(|line| !line.starts_with("work:"));
    let lines = lines.take_while(|line| !line.starts_with(".Lfunc_end"));
    let words = lines.filter_map(|line| line.strip_prefix('\t')?.split('\t').next());
    words.filter(|word| !word.starts_with('.')).collect()
}

fn isolation_keeps_the_code(llc: &str, module: &str) {
    let (whole, alone) = (assembly(llc, module), assembly(llc, &isolate(module, "work").unwrap()));
    assert!(mnemonics(&whole).contains(&"idivl"), "{whole}");
    assert_eq!(mnemonics(&whole), mnemonics(&alone));
}

fn every_candidate_is_valid(llc: &str, module: &str) {
    let mut text = module.to_owned();
    let Ok(()) = reduce::<Infallible>(&mut text, "work", &mut |candidate| {
        Ok(mnemonics(&assembly(llc, candidate)).contains(&"idivl"))
    });
    assert_eq!(instruction_count(&text, "work"), 2, "{text}");
}

fn main() -> ExitCode {
    let mut tests = Vec::new();
    for (llc, module) in PROGRAMS {
        let isolation = move || isolation_keeps_the_code(llc, module);
        tests.push(test(format!("isolation_keeps_the_code {llc}"), &[llc], isolation));
        let reduction = move || every_candidate_is_valid(llc, module);
        tests.push(test(format!("every_candidate_is_valid {llc}"), &[llc], reduction));
    }
    run(tests)
}
