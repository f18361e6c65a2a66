//! Runs a finding under qemu.

use mirdiff_generator::NamedInput;
use mirdiff_harness::Finding;
use mirdiff_harness::subject::LlcSetup;
use mirdiff_mir::{Function, Target};

use crate::confirm::{Departures, Result, witness};
use crate::driver::{self, Seen};
use crate::script::{Script, Watched, differences};

pub fn run(finding: &Finding, _: &LlcSetup, after: &Function) -> Result<Departures> {
    let case = &finding.suspect.case;
    if case.function.context.big_endian {
        return Err("only little-endian code can be run".into());
    }
    let watched = Watched::new(&case.function);
    let script = watched.script(&witness(finding, &watched.program)?);
    let scripts = [script.ok_or("the run does not return, or uses memory that can't be mapped")?];
    let input = NamedInput::new(watched.program.params(), &scripts[0].input);
    println!("inputs: {}", input.print(Target::AArch64));

    let functions = [&case.function, after].map(|function| {
        let mut pinned = watched.pinned(function, &scripts);
        pinned.detach_from_ir();
        pinned
    });
    let results = driver::replay(&functions.each_ref().map(|function| (function, &scripts[..])));
    let mut departures = Departures::default();
    for ((side, result), found) in ["before", "after"].into_iter().zip(results).zip(&mut departures)
    {
        let seen =
            result.map_err(|why| format!("llc can't compile it {side} the pass: {why:?}"))?;
        *found = departure(&scripts[0], &seen[0]);
    }
    Ok(departures)
}

fn departure(script: &Script, seen: &Seen) -> Option<String> {
    let Some(seen) = seen else { return Some("faults, hangs or makes other calls".into()) };
    differences(&script.stops, seen).first().map(|&wrong| script.describe(wrong, seen))
}
