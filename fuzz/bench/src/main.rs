//! Prints the tables of `docs/performance.md`. It runs in the repository's root, after `scripts/bench`
//! has built the programs.

mod faults;
mod llc_rate;
mod programs;
mod reduction;
mod scaling;
mod throughput;

use std::process::ExitCode;

const PARTS: [(&str, fn()); 7] = [
    ("throughput", throughput::seeded),
    ("libfuzzer", throughput::libfuzzer),
    ("jobs", throughput::jobs),
    ("llc", llc_rate::measure),
    ("reduction", reduction::measure),
    ("faults", faults::measure),
    ("scaling", scaling::measure),
];

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let names = PARTS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no part `{unknown}`; there are: {}", names.join(", "));
        return ExitCode::from(2);
    }
    for (name, measure) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            measure();
        }
    }
    ExitCode::SUCCESS
}

fn heading(columns: &[&str]) {
    println!("| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
