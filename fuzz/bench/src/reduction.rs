//! Reducing LLVM's wrong code in large functions, beside `llvm-reduce`.

use mirdiff_harness::subject::Llc;
use mirdiff_harness::{Case, Checker, Effort, Pass, Profile, Rules, SourceFile};
use mirdiff_mir::text;

use crate::heading;
use crate::programs::{LLC, Scratch, llc};

const FUNCTIONS: usize = 5;
const SIZES: std::ops::RangeInclusive<usize> = 190..=250;

/// The first generated functions of about 200 instructions that LLVM's combiner gets wrong.
fn miscompiled() -> Vec<Case> {
    let subject = llc(Pass::Combiner);
    let mut checker = Checker::new(&subject, Effort::FUZZ);
    checker.hasty = true;
    let profile =
        Profile::new(Pass::Combiner, Llc::default_target(Pass::Combiner, &Default::default()));
    let cases = (0..).map(|number| profile.case(1, number));
    let mut large = cases.filter(|case| SIZES.contains(&case.function.inst_count()));
    let batches = std::iter::repeat_with(|| {
        let batch: Vec<_> = large.by_ref().take(50).collect();
        let verdicts = checker.check_all(&batch.iter().collect::<Vec<_>>(), Rules::All).unwrap();
        batch.into_iter().zip(verdicts)
    });
    let wrong = batches.flatten().filter(|(_, verdict)| {
        verdict.mismatch().is_some_and(|mismatch| mismatch.kind.has_witness())
    });
    wrong.map(|(case, _)| case).take(FUNCTIONS).collect()
}

pub fn measure() {
    heading(&["Instructions", "`mirdiff reduce`", "Left", "`llvm-reduce`", "Left", "Ratio"]);
    let subject = format!("--pass combiner --llc {LLC}");
    for case in miscompiled() {
        let scratch = Scratch::new();
        scratch.write("in.mir", &text::print([&case.function.compacted()]));
        scratch.write(
            "fails",
            &format!("#!/bin/sh\nmirdiff check --no-reduce {subject} \"$1\"\n[ $? = 1 ]\n"),
        );
        let own = scratch.expect(0, &format!("mirdiff reduce in.mir {subject} -o own.mir")).seconds;
        let peer = scratch
            .expect(0, "chmod +x fails; llvm-reduce-22 -x=mir --test=./fails in.mir -o peer.mir")
            .seconds;
        let [own_left, peer_left] = ["own.mir", "peer.mir"].map(|name| {
            let file = SourceFile::read(&scratch.path().join(name)).unwrap();
            file.function(None, None).unwrap().inst_count()
        });
        let size = case.function.inst_count();
        println!(
            "| {size} | {own:.2} s | {own_left} | {peer:.2} s | {peer_left} | {:.1}x |",
            peer / own
        );
    }
}
