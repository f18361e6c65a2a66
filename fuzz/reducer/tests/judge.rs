//! The reducer needs nothing but a judge.

use mirdiff_mir::{Opcode, text, verify};
use mirdiff_reducer::{Case, Failures, Judge, reduce};

const FUNCTION: &str = "\
name: f
body: |
  bb.0:
    %0:_(s32) = COPY $w0
    %1:_(s32) = G_ADD %0, %0
    %2:_(s32) = G_MUL %1, %0
    G_BR %bb.1
  bb.1:
    %3:_(s32) = G_SMAX %2, %1
    %4:_(s32) = G_XOR %3, %2
    $w0 = COPY %4
    RET_ReallyLR implicit $w0
";

struct Failure(Case);

impl AsRef<Case> for Failure {
    fn as_ref(&self) -> &Case {
        &self.0
    }
}

/// Objects to `G_SMAX`, and gives up after some batches.
struct Allergic {
    batch_size: usize,
    batches_left: usize,
}

fn has_maximum(Case { function, .. }: &Case) -> bool {
    function.all_insts().any(|inst| function.opcode(inst) == Opcode::SMax)
}

impl Judge for Allergic {
    type Failure = Failure;
    type Error = ();

    fn batch_size(&self) -> usize {
        self.batch_size
    }

    fn admits(&mut self, _: &Case) -> Result<bool, ()> {
        Ok(true)
    }

    fn failures(&mut self, candidates: &[Case]) -> Result<Failures<Self>, ()> {
        self.batches_left = self.batches_left.checked_sub(1).ok_or(())?;
        assert!(candidates.len() <= self.batch_size);
        assert!(candidates.is_sorted_by_key(|case| case.function.inst_count()));
        assert!(candidates.iter().all(|case| verify(&case.function).is_ok()));
        let failing = candidates.iter().enumerate().filter(|(_, case)| has_maximum(case));
        Ok(failing.map(|(index, case)| (index, Failure(case.clone()))).collect())
    }
}

/// Whether the reduction ended, and the instructions that are left.
fn reduced(batch_size: usize, batches_left: usize) -> (bool, usize) {
    let function = text::parse(FUNCTION, None).unwrap().functions.remove(0).unwrap();
    let mut best = Failure(Case::new(function));
    let ended = reduce(&mut Allergic { batch_size, batches_left }, &mut best).is_ok();
    assert!(has_maximum(&best.0));
    (ended, best.0.function.inst_count())
}

#[test]
fn large_batches_get_as_far_in_fewer() {
    let (ended, size) = reduced(1, 10_000);
    assert!(ended && size <= 4, "{size} are left");
    assert!(!reduced(1, 12).0);
    assert!(matches!(reduced(1000, 12), (true, ..=4)));
}

#[test]
fn an_error_leaves_the_smallest_so_far() {
    assert!(matches!(reduced(1000, 1), (false, ..8)));
}
