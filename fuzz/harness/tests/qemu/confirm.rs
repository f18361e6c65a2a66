//! Runs a finding's function on the processor, before and after LLVM's combiner.

use std::error::Error;
use std::path::Path;

use mirdiff_generator::NamedInput;
use mirdiff_harness::subject::{Limits, Llc, LlcSetup, Mode, Origin, Output};
use mirdiff_harness::{Finding, SourceFile, Subject};
use mirdiff_mir::{Function, Target};

use crate::driver::{self, Seen};
use crate::script::{Script, Watched, differences};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Succeeds if the function does as the interpreter says before the pass, and otherwise after it.
pub fn confirm(path: &Path) -> Result<()> {
    let finding = Finding::read(&SourceFile::read(path)?)?;
    let case = &finding.suspect.case;
    if finding.target() != Target::AArch64 || case.function.context.big_endian {
        return Err("only little-endian aarch64 code can be run".into());
    }
    let input = case.first_input.as_ref().ok_or("the finding has no inputs")?;
    let watched = Watched::new(&case.function);
    let script = watched.script(&input.bind(Target::AArch64, watched.program.params()));
    let scripts = [script.ok_or("the run does not return, or uses memory that can't be mapped")?];
    let input = NamedInput::new(watched.program.params(), &scripts[0].input);
    println!("inputs: {}", input.print(Target::AArch64));

    let functions = [&case.function, &combined(&finding)?].map(|function| {
        let mut pinned = watched.pinned(function, &scripts);
        pinned.detach_from_ir();
        pinned
    });
    let results = driver::replay(&functions.each_ref().map(|function| (function, &scripts[..])));
    let mut agrees = Vec::new();
    for (side, result) in ["before", "after"].into_iter().zip(results) {
        let seen =
            result.map_err(|why| format!("llc can't compile it {side} the pass: {why:?}"))?;
        let departure = departure(&scripts[0], &seen[0]);
        println!("{side}: {}", departure.as_deref().unwrap_or("as the interpreter expects"));
        agrees.push(departure.is_none());
    }
    match agrees[..] {
        [true, false] => Ok(()),
        [true, true] => Err("the processor gives the right values after the pass too".into()),
        _ => Err("the processor disagrees with the interpreter before the pass".into()),
    }
}

fn combined(finding: &Finding) -> Result<Function> {
    let (Origin::Llc { passes, args, .. }, Some(release)) =
        (&finding.origin, finding.origin.release())
    else {
        return Err("the finding is not about llc".into());
    };
    let setup = LlcSetup::find(release, Limits::default());
    let mut setup = setup.ok_or(format!("llc-{release} is not installed"))?;
    setup.adopt(passes, args)?;
    let llc = Llc::new(&setup, finding.pass, Target::AArch64)?;
    match llc.transform(&[&finding.suspect.case], Mode::default(), &mut [])?.pop() {
        Some(Output::Function(after)) => Ok(*after),
        _ => Err("the pass gives no function that can be run".into()),
    }
}

fn departure(script: &Script, seen: &Seen) -> Option<String> {
    let Some(seen) = seen else { return Some("faults, hangs or makes other calls".into()) };
    differences(&script.stops, seen).first().map(|&wrong| script.describe(wrong, seen))
}
