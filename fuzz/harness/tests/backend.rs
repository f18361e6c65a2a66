//! A pass written in Rust that misbehaves gives the right kind of finding.

use std::time::Duration;

use mirdiff_generator::Emphasis;
use mirdiff_harness::campaign::{Budget, Campaign, Lane, Summary};
use mirdiff_harness::subject::{Backend, Command, InProcess, Limits};
use mirdiff_harness::{Corpus, Function, Kind, Pass, Role, Target};
use mirdiff_mir::{Opcode, Stage};

/// Leaves functions alone, but for those with a `G_SMAX`.
struct Allergic(fn());

impl Backend for Allergic {
    const NAME: &str = "allergic";
    const PASS: Pass = Pass::Combiner;

    fn run(&self, function: &mut Function) {
        if function.all_insts().any(|inst| function.opcode(inst) == Opcode::SMax) {
            self.0();
        }
    }
}

fn fuzz(reaction: fn()) -> Summary {
    let (mut subject, corpus) = (InProcess::new(Allergic(reaction)), tempfile::tempdir().unwrap());
    subject.time_limit = Duration::from_secs(2);
    let lane = Lane { subject: Box::new(subject), target: Target::AArch64 };
    let campaign = Campaign::new(vec![lane], Budget::Cases(500), Corpus::new(corpus.path()));
    let summary = Campaign { jobs: 1, ..campaign }.run(&()).unwrap();
    assert_eq!(summary.reports.len(), 1);
    let (path, _) = summary.reports[0].saved.as_ref().unwrap();
    assert!(std::fs::read_to_string(path).unwrap().contains("G_SMAX"));
    summary
}

#[test]
fn a_panic_is_reduced_and_the_run_goes_on() {
    let summary = fuzz(|| panic!("no maxima"));
    let finding = &summary.reports[0].finding;
    assert_eq!((finding.kind(), summary.tally.functions), (Kind::Crash, 500));
    assert!(finding.instructions() <= 5 && summary.error.is_none(), "{finding}");
}

#[test]
fn an_endless_loop_is_saved_and_ends_the_run() {
    let summary = fuzz(|| {
        loop {
            std::thread::park();
        }
    });
    assert_eq!(summary.reports[0].finding.kind(), Kind::Hang);
    assert!(summary.error.is_some());
}

#[test]
fn a_subject_needs_no_built_in_pass_of_its_kind() {
    let role = Role::new("sinking", Stage::NonSsa, Emphasis::Pressure);
    let command = "sed 's/= ADD32rr/= SUB32rr/'".into();
    let subject = Box::new(Command { role, command, limits: Limits::default() });
    let corpus = tempfile::tempdir().unwrap();
    let lanes = vec![Lane { subject, target: Target::X86_64 }];
    let campaign = Campaign::new(lanes, Budget::Cases(500), Corpus::new(corpus.path()));
    let summary = Campaign { jobs: 1, fail_fast: true, ..campaign }.run(&()).unwrap();
    let signature = &summary.reports[0].finding.signature;
    assert!(signature.starts_with("sinking-command-x86-64-wrong-code"), "{signature}");
}
