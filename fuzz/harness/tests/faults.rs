//! Each pass survives a short run, and each planted fault is found, blamed, reduced and saved.

use std::process::ExitCode;

use mirdiff_harness::campaign::{Budget, Campaign, Lane, Summary};
use mirdiff_harness::subject::BuiltIn;
use mirdiff_harness::{Checker, Corpus, Effort, Finding, Pass, Rule, SourceFile};
use mirdiff_passes::FaultInfo;
use mirdiff_test_support::{run, test};

fn fuzz(pass: Pass, fault: &str, cases: u64, corpus: &std::path::Path) -> Summary {
    let lane =
        |&target| Lane { subject: Box::new(BuiltIn::new(pass).with_fault(fault).unwrap()), target };
    let campaign = Campaign::new(
        pass.targets().iter().map(lane).collect(),
        Budget::Cases(cases),
        Corpus::new(corpus),
    );
    let summary = Campaign { jobs: 1, fail_fast: true, ..campaign }.run(&()).unwrap();
    assert!(summary.error.is_none(), "{:?}", summary.error);
    summary
}

fn finds_nothing(pass: Pass) {
    let Summary { tally, reports, .. } =
        fuzz(pass, "none", 10_000, tempfile::tempdir().unwrap().path());
    assert!(reports.is_empty(), "{}", reports[0].finding);
    assert_eq!((tally.functions, tally.unsupported), (10_000, 0));
    assert!(
        tally.changed >= 7_000 && tally.conclusive >= 9_500,
        "{} changed, {} conclusive",
        tally.changed,
        tally.conclusive
    );
}

fn is_caught(pass: Pass, fault: &FaultInfo) {
    let corpus = tempfile::tempdir().unwrap();
    let summary = fuzz(pass, fault.name, 1_000_000, corpus.path());
    let smallest = summary
        .reports
        .iter()
        .min_by_key(|report| report.finding.instructions())
        .expect("no finding");
    let saved =
        Finding::read(&SourceFile::read(&smallest.saved.as_ref().unwrap().0).unwrap()).unwrap();
    let most = match pass {
        Pass::Combiner | Pass::Stackifier => 15,
        Pass::Coalescer | Pass::Splitter => 20,
    };
    assert!(saved.instructions() <= most, "{}", smallest.finding);
    // In the other passes a rule is often a part of some larger step, which takes the blame.
    if pass == Pass::Combiner && pass.find_rule(fault.rule).is_some() {
        assert_eq!(
            saved.suspect.rule,
            Some(Rule::Named(fault.rule.into())),
            "{}",
            smallest.finding
        );
    }
    for (fault, should_fail) in [(fault.name, true), ("none", false)] {
        let subject = BuiltIn::new(pass).with_fault(fault).unwrap();
        let verdict = Checker::new(&subject, Effort::CLOSE).check(&saved.suspect.case).unwrap();
        assert_eq!(
            verdict.mismatch().is_some(),
            should_fail,
            "with the fault {fault}:\n{}",
            smallest.finding
        );
    }
}

fn main() -> ExitCode {
    run(Pass::ALL.iter().flat_map(|&pass| {
        let faults = pass.faults().iter().map(move |fault| {
            test(format!("{pass}::{}", fault.name), &[], move || is_caught(pass, fault))
        });
        faults.chain([test(format!("{pass}::no-fault"), &[], move || finds_nothing(pass))])
    }))
}
