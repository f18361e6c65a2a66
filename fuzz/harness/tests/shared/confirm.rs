//! `scripts/confirm`: runs a finding on a real machine, before and after LLVM's pass. Each test of the
//! interpreter against a machine does this instead, if `MIRDIFF_CONFIRM` names a file.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::ExitCode;

use mirdiff_harness::subject::{Limits, Llc, LlcSetup, Mode, Origin, Output};
use mirdiff_harness::{Finding, Function, SourceFile, Subject};
use mirdiff_interp::{Input, Program};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// How the machine departs from the interpreter, before the pass and after it.
pub type Departures = [Option<String>; 2];

/// Takes the finding, its `llc`, and what that makes of the function.
type Machine = fn(&Finding, &LlcSetup, &Function) -> Result<Departures>;

/// The input that shows the finding, for a program of its function.
pub fn witness(finding: &Finding, program: &Program) -> Result<Input> {
    let input = finding.suspect.case.first_input.as_ref().ok_or("the finding has no inputs")?;
    Ok(input.bind(finding.target(), program.params()))
}

pub fn if_asked(machine: Machine) -> Option<ExitCode> {
    let verdict = confirm(std::env::var_os("MIRDIFF_CONFIRM")?.as_ref(), machine);
    match &verdict {
        Ok(()) => println!("confirmed"),
        Err(why) => println!("not confirmed: {why}"),
    }
    Some(ExitCode::from(u8::from(verdict.is_err())))
}

fn confirm(path: &Path, machine: Machine) -> Result<()> {
    let finding = Finding::read(&SourceFile::read(path)?)?;
    let (Origin::Llc { passes, args, .. }, Some(release)) =
        (&finding.origin, finding.origin.release())
    else {
        return Err("the finding is not about llc".into());
    };
    let setup = LlcSetup::find(release, Limits::default());
    let mut setup = setup?.ok_or(format!("llc-{release} is not installed"))?;
    setup.adopt(passes, args)?;
    let llc = Llc::new(&setup, finding.role, finding.target())?;
    let Some(Output::Function(mut after)) =
        llc.transform(&[&finding.suspect.case], Mode::default(), &mut [])?.pop()
    else {
        return Err("the pass gives no function that can be run".into());
    };
    after.detach_from_ir();
    // The machines are those of tests, which panic when a tool fails.
    let departures = catch_unwind(AssertUnwindSafe(|| machine(&finding, &setup, &after)))
        .map_err(|_| "the function could not be compiled or run")??;
    for (side, departure) in ["before", "after"].into_iter().zip(&departures) {
        println!("{side}: {}", departure.as_deref().unwrap_or("as the interpreter expects"));
    }
    match departures {
        [None, Some(_)] => Ok(()),
        [None, None] => Err("the machine gives the right values after the pass too".into()),
        [Some(_), _] => Err("the machine disagrees with the interpreter before the pass".into()),
    }
}
