//! The built-in passes, beside regalloc2's `ion` fuzzer.

use std::time::{Duration, Instant};

use arbitrary::{Arbitrary, Unstructured};
use mirdiff_harness::Pass;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use regalloc2::fuzzing::ion;

use crate::heading;
use crate::programs::{Scratch, fuzz_target};

const SEEDED: Duration = Duration::from_secs(5);
const LIBFUZZER: Duration = Duration::from_secs(20);

/// Instructions a second, on 64 KiB of random bytes a case. Making the bytes is not timed.
fn peer_rate() -> f64 {
    let (mut rng, mut bytes) = (Xoshiro256PlusPlus::seed_from_u64(0), vec![0; 64 << 10]);
    let (mut instructions, mut spent) = (0, Duration::ZERO);
    while spent < SEEDED {
        rng.fill_bytes(&mut bytes);
        let generate = || ion::TestCase::arbitrary(&mut Unstructured::new(&bytes));
        let Ok(case) = generate() else { continue };
        // The case keeps its function to itself, but prints it.
        instructions += format!("{case:?}")
            .lines()
            .filter(|line| line.trim_start().starts_with("inst"))
            .count();
        let start = Instant::now();
        ion::check(generate().expect("the same bytes"));
        spent += start.elapsed();
    }
    instructions as f64 / spent.as_secs_f64()
}

pub fn seeded() {
    heading(&["Subject", "Instructions a second", "Ratio", "Mean size", "Changed", "Conclusive"]);
    let peer = peer_rate();
    println!("| `ion` | {peer:.0} | | | | |");
    for pass in Pass::ALL {
        let run = Scratch::new()
            .record(&format!("mirdiff fuzz {pass} --jobs 1 --time {}", SEEDED.as_secs()));
        let (tally, rate) = (&run.tally, run.tally.instructions as f64 / run.seconds);
        let [size, changed, conclusive] =
            [tally.instructions, 100 * tally.changed, 100 * tally.conclusive]
                .map(|count| count as f64 / tally.functions as f64);
        println!(
            "| {pass} | {rate:.0} | {:.1}x | {size:.0} | {changed:.1}% | {conclusive:.1}% |",
            rate / peer
        );
    }
}

pub fn libfuzzer() {
    let rate = |name: &str| -> f64 {
        let (program, seconds) = (fuzz_target(name), LIBFUZZER.as_secs());
        let command = format!(
            "MIRDIFF_CORPUS=. '{}' -max_total_time={seconds} -print_final_stats=1",
            program.display()
        );
        let finished = Scratch::new().expect(0, &command);
        let mut lines = finished.stderr.lines();
        let runs = lines.find_map(|line| line.strip_prefix("stat::number_of_executed_units:"));
        runs.unwrap().trim().parse::<f64>().unwrap() / finished.seconds
    };
    heading(&["Target", "Executions a second", "Ratio"]);
    let peer = rate("ion");
    println!("| `ion` | {peer:.0} | |");
    for pass in Pass::ALL {
        let own = rate(pass.name());
        println!("| {pass} | {own:.0} | {:.1}x |", own / peer);
    }
}

pub fn jobs() {
    let [one, two] = [1, 2].map(|jobs| {
        Scratch::new().record(&format!("mirdiff fuzz --cases 100000 --jobs {jobs}")).seconds
    });
    println!("Two jobs check {:.2} times as much as one.", one / two);
}
