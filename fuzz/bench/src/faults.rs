//! How soon each planted fault is caught.

use mirdiff_harness::Pass;

use crate::programs::Scratch;
use crate::{heading, median};

const SEEDS: u64 = 5;

/// From the start of the run to the first mismatch.
fn seconds_to_catch(fault: &str, seed: u64) -> f64 {
    let run = Scratch::new()
        .record(&format!("mirdiff fuzz --fault {fault} --fail-fast --jobs 1 --seed {seed}"));
    run.findings.iter().map(|finding| finding.seconds).fold(f64::INFINITY, f64::min)
}

pub fn measure() {
    heading(&["Pass", "Faults", "Within 0.2 s", "Median", "Slowest"]);
    for pass in Pass::ALL {
        let time = |name| median((1..=SEEDS).map(|seed| seconds_to_catch(name, seed)).collect());
        let times: Vec<_> = pass.faults().iter().map(|fault| time(fault.name)).collect();
        let quick = times.iter().filter(|&&time| time <= 0.2).count();
        let (slowest, fault) =
            times.iter().copied().zip(pass.faults()).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!(
            "| {pass} | {} | {quick} | {:.3} s | {slowest:.2} s, `{}` |",
            pass.faults().len(),
            median(times),
            fault.name
        );
    }
}
