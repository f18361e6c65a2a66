//! A run on LLVM whose findings are known, beside `llc` alone, both on one core.

use mirdiff_harness::subject::{Llc, Origin};
use mirdiff_harness::{Checker, Effort, Pass, Profile, Rules, Subject, Verdict};
use mirdiff_mir::{Stage, text};

use crate::heading;
use crate::programs::{LLC, Scratch, llc};

const SEED: u64 = 1;
const SECONDS: u32 = 30;

/// The size of the run's first batch, and the time that `llc` takes for it. The functions that stop
/// `llc` are left out, or it would never get through.
fn bare(subject: &Llc, scratch: &Scratch) -> (usize, f64) {
    let role = subject.role();
    let profile = Profile::new(role, Llc::default_target(role, &Default::default()));
    let cases: Vec<_> =
        (0..subject.batch_size() as u64).map(|number| profile.case(SEED, number)).collect();
    let mut checker = Checker::new(subject, Effort::FUZZ);
    checker.hasty = true;
    let verdicts = checker.check_all(&cases.iter().collect::<Vec<_>>(), Rules::All).unwrap();
    let gets_through = |verdict: &Verdict| match verdict {
        Verdict::Differs(mismatch) => mismatch.after.is_some(),
        other => !matches!(other, Verdict::Rejected(_)),
    };
    let names: Vec<_> = (0..cases.len()).map(|index| format!("f.{index}")).collect();
    let kept = names.iter().zip(&cases).zip(&verdicts).filter(|(_, verdict)| gets_through(verdict));
    let batch: Vec<_> = kept.map(|((name, case), _)| (name.as_str(), &case.function)).collect();
    scratch.write("batch.mir", &text::print_named(&batch, text::Syntax::empty()));

    let Origin::Llc { passes, args, .. } = subject.origin() else { unreachable!() };
    let verify = if subject.stage() == Stage::Generic { "-verify-machineinstrs" } else { "" };
    let command = format!(
        "taskset -c 0 {LLC} -run-pass={passes} {} {verify} -simplify-mir batch.mir -o - >/dev/null",
        args.join(" ")
    );
    (batch.len(), crate::median((0..3).map(|_| scratch.expect(0, &command).seconds).collect()))
}

pub fn measure() {
    heading(&["Pass", "Functions a second", "Bare `llc`", "Share"]);
    for &pass in Pass::ALL {
        let scratch = Scratch::new();
        let batches = llc(pass).variants().into_iter().map(|variant| bare(&variant, &scratch));
        let (functions, seconds) =
            batches.fold((0, 0.0), |sum, batch| (sum.0 + batch.0, sum.1 + batch.1));
        let options =
            format!("--llc {LLC} --known \"$ROOT/corpus\" --seed {SEED} --time {SECONDS}");
        let run = scratch.record(&format!("taskset -c 0 mirdiff fuzz {pass} {options}"));
        let (own, bare) = (run.tally.functions as f64 / run.seconds, functions as f64 / seconds);
        println!("| {pass} | {own:.0} | {bare:.0} | {:.0}% |", 100.0 * own / bare);
    }
}
