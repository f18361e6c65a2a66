//! Replays `corpus/`, and the cases beside this file that were written by hand.
//!
//! The built-in pass must get every one right, and wrong again with the fault that it names. The
//! releases of LLVM in its `wrong-on` line must get it wrong, and those in `right-on` right.

use std::path::Path;
use std::process::ExitCode;

use mirdiff_harness::subject::{BuiltIn, Llc, LlcSetup, Origin};
use mirdiff_harness::{Checker, Effort, Finding, SourceFile, Subject, Verdict, finding_files};
use mirdiff_test_support::{Trial, in_repository, run, test};

fn assert_verdict(finding: &Finding, subject: &dyn Subject, should_fail: bool) {
    let verdict = Checker::new(subject, Effort::THOROUGH).check(&finding.suspect.case).unwrap();
    match verdict {
        Verdict::Differs(_) if should_fail => {}
        // What crashes LLVM may be undefined on every input.
        Verdict::Agrees { compared }
            if !should_fail && (compared > 0 || !finding.kind().has_witness()) => {}
        other => panic!("should {}, but: {other:#?}", if should_fail { "fail" } else { "pass" }),
    }
}

fn releases(finding: &Finding, key: &str) -> Vec<u32> {
    finding
        .note(key)
        .unwrap_or_default()
        .split_whitespace()
        .map(|release| release.parse().unwrap())
        .collect()
}

fn tests_of(path: &Path) -> Vec<Trial> {
    let finding = Finding::read(&SourceFile::read(path).unwrap()).unwrap();
    let name = path.file_stem().unwrap().to_string_lossy();
    let (pass, saved) = (finding.role.built_in.unwrap(), finding.clone());
    let mut tests = vec![test(format!("{name}::built-in"), &[], move || {
        assert_verdict(&saved, &BuiltIn::new(pass), false);
        if let Origin::BuiltIn { fault: Some(fault) } = &saved.origin {
            assert_verdict(&saved, &BuiltIn::new(pass).with_fault(fault).unwrap(), true);
        }
    })];

    let (mut wrong_on, right_on) = (releases(&finding, "wrong-on"), releases(&finding, "right-on"));
    let is_unlisted = |release: &u32| !wrong_on.contains(release) && !right_on.contains(release);
    wrong_on.extend(finding.origin.release().filter(is_unlisted));
    let right_on = right_on.into_iter().map(|release| (release, false));
    for (release, should_fail) in
        wrong_on.into_iter().map(|release| (release, true)).chain(right_on)
    {
        let (program, finding) = (format!("llc-{release}"), finding.clone());
        tests.push(test(format!("{name}::{program}"), &[&program.clone()], move || {
            let mut setup = LlcSetup { program, ..LlcSetup::default() };
            if let Origin::Llc { passes, args, .. } = &finding.origin {
                setup.adopt(passes, args).unwrap();
            }
            assert_verdict(
                &finding,
                &Llc::new(&setup, pass, finding.target()).unwrap(),
                should_fail,
            );
        }));
    }
    tests
}

fn main() -> ExitCode {
    let folders = ["corpus", "fuzz/harness/tests/llvm-cases"].map(in_repository);
    run(folders
        .iter()
        .flat_map(|folder| finding_files(folder).unwrap())
        .flat_map(|path| tests_of(&path)))
}
