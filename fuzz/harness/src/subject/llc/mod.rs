//! A pass of LLVM, run through `llc -run-pass`.

mod blame;
mod failure;
mod invocation;
mod options;
mod setup;

use std::sync::Arc;

use mirdiff_generator::{Case, Dialect};
use mirdiff_mir::{Function, Properties, Target, text, verify};
use mirdiff_passes::Pass;

use invocation::{Invocation, Pace};
pub(crate) use options::verify_option;
pub use setup::LlcSetup;

use super::batch::{self, Filter};
use super::process::Ending;
use super::{Limits, Mode, Origin, Output, Subject};
use crate::stride::Stride;
use crate::{Checker, Error, Kind, Result, Suspect};

const OLDEST: u32 = 13;

#[derive(Clone)]
pub struct Llc {
    program: String,
    version: String,
    dialect: Dialect,
    pass: Pass,
    target: Target,
    passes: String,
    args: Vec<String>,
    limits: Limits,
    pace: Arc<Pace>,
}

impl Llc {
    /// The target on which LLVM's version of `pass` is tested unless the user chooses.
    pub fn default_target(pass: Pass, setup: &LlcSetup) -> Target {
        match pass {
            Pass::Combiner
                if !setup.passes.as_ref().is_some_and(|passes| passes.starts_with("x86")) =>
            {
                Target::AArch64
            }
            _ => pass.targets()[0],
        }
    }

    /// Finds the release, and checks that it has the pass and takes the options.
    pub fn new(setup: &LlcSetup, pass: Pass, target: Target) -> Result<Self> {
        let version = setup.version()?;
        let release = version.split('.').next().and_then(|major| major.parse().ok());
        let release = release.filter(|&release| release >= OLDEST).ok_or_else(|| {
            Error::Setup(format!(
                "`{}` is LLVM {version}, but mirdiff needs {OLDEST} or later",
                setup.program
            ))
        })?;
        let usual = || {
            let missing = Error::Setup(format!("LLVM has no {pass} for {target}"));
            options::usual_passes(pass, target).ok_or(missing)
        };
        let passes = options::in_release(setup.passes.as_deref().map_or_else(usual, Ok)?, release);
        let mut args = setup.args.clone();
        args.extend(
            options::usual_args(target, release).filter(|arg| !options::sets(&setup.args, arg)),
        );
        let (program, dialect) = (setup.program.clone(), Dialect { release });
        let (limits, pace) = (setup.limits, Arc::default());
        let llc = Self { program, version, dialect, pass, target, passes, args, limits, pace };
        llc.probe()?;
        Ok(llc)
    }

    /// Runs the passes on no function.
    fn probe(&self) -> Result<()> {
        let triple = mirdiff_mir::Context::new(self.target).triple();
        let finished = Invocation { llc: self, mode: Mode::default() }
            .run(&format!("--- |\n  target triple = \"{triple}\"\n...\n"))?;
        if matches!(finished.ending, Ending::Exited(status) if status.success()) {
            return Ok(());
        }
        let reason = finished.stderr.lines().next().unwrap_or("it fails without a message");
        Err(Error::Setup(format!(
            "`{}` cannot run `{}` on {}: {reason}",
            self.program, self.passes, self.target
        )))
    }

    /// This subject under each set of options that changes what its pass does.
    pub fn variants(&self) -> Vec<Self> {
        let variants = options::variants(&self.passes).iter().filter_map(|&(more_passes, args)| {
            let args = args.split_whitespace().map(String::from);
            let mut variant =
                Self { passes: format!("{}{more_passes}", self.passes), ..self.clone() };
            variant.args.extend(args.clone());
            let overrides_user = args.clone().any(|arg| options::sets(&self.args, &arg));
            (!overrides_user && variant.probe().is_ok()).then_some(variant)
        });
        [self.clone()].into_iter().chain(variants).collect()
    }

    /// Our verifier asks more of liveness than LLVM's does, such as an `undef` flag on every read of
    /// an undefined value. An output that only ours faults for that is judged by what it computes.
    /// Returns false if both fault it.
    fn excuse_liveness(&self, case: &Case, output: &mut Function) -> Result<bool> {
        if verify(output).is_ok() {
            return Ok(true);
        }
        let mut verifying = self.clone();
        verifying.args.push("-verify-machineinstrs".into());
        let finished = Invocation { llc: &verifying, mode: Mode::default() }
            .run(&text::print([&case.function]))?;
        let is_excused = !failure::faults_liveness(&finished.stderr);
        if is_excused {
            output.properties.remove(Properties::TRACKS_LIVENESS);
        }
        Ok(is_excused)
    }

    /// Drops flags that a pass left on an opcode for which this release gives them no meaning.
    fn in_dialect(&self, function: &mut Function) {
        for inst in function
            .all_insts()
            .filter(|&inst| !function.flags(inst).is_empty())
            .collect::<Vec<_>>()
        {
            let opcode = function.opcode(inst);
            function.set_flags(
                inst,
                function.flags(inst) - (opcode.desc().flags - self.dialect.flags(opcode)),
            );
        }
    }
}

fn legal_case(case: &Case, output: Output) -> Option<Case> {
    let Output::Function(mut function) = output else { return None };
    let gave_up = function.other_entries.iter().any(|entry| entry.starts_with("failedISel"));
    let frame_info =
        function.other_entries.iter().find(|entry| entry.starts_with("frameInfo")).cloned();
    function.detach_from_ir();
    // LLVM checks this against the calls to its library that the legalizer makes.
    function.other_entries =
        frame_info.into_iter().filter(|entry| entry.contains("adjustsStack")).collect();
    (!gave_up && verify(&function).is_ok()).then(|| Case { function: *function, ..case.clone() })
}

impl Subject for Llc {
    fn pass(&self) -> Pass {
        self.pass
    }

    fn origin(&self) -> Origin {
        Origin::Llc {
            version: self.version.clone(),
            passes: self.passes.clone(),
            args: self.args.clone(),
        }
    }

    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn repro_args(&self) -> Vec<String> {
        let mut words = vec!["--llc".into(), self.program.clone()];
        words.extend(
            (!options::is_listed_pass(&self.passes)).then(|| format!("--llc-pass={}", self.passes)),
        );
        words.extend(
            self.args
                .iter()
                .filter(|arg| !options::is_listed(arg))
                .map(|arg| format!("--llc-arg={arg}")),
        );
        words
    }

    /// Code that is not legal would make a combiner that runs after the legalizer crash for no fault of its own.
    fn prepare(&self, cases: &[Case]) -> Result<Option<Vec<Option<Case>>>> {
        if !self.passes.contains("postlegalizer") {
            return Ok(None);
        }
        let mut legalizer = Self { passes: "legalizer".into(), ..self.clone() };
        legalizer.args.push("-global-isel-abort=0".into());
        let outputs = Stride::offer_all(&cases.iter().collect::<Vec<_>>(), |cases| {
            legalizer.transform(cases, Mode { hasty: true, ..Mode::default() }, &mut [])
        })?;
        Ok(Some(cases.iter().zip(outputs).map(|(case, output)| legal_case(case, output)).collect()))
    }

    fn batch_size(&self) -> usize {
        2048
    }

    fn transform(&self, cases: &[&Case], mode: Mode<'_>, _: &mut [u64]) -> Result<Vec<Output>> {
        let mut outputs = batch::transform(&Invocation { llc: self, mode }, cases)?;
        let asks_again = verify_option(&self.passes).is_none()
            && !matches!(mode.wanted, Some(Kind::Crash | Kind::Hang));
        for index in 0..outputs.len() {
            let Output::Function(function) = &mut outputs[index] else { continue };
            if self.dialect < Dialect::LATEST {
                self.in_dialect(function);
            }
            // Text alone can't show this of a function that needs no local.
            if self.passes.ends_with("wasm-explicit-locals") {
                mirdiff_mir::target::wasm::stackify_all(function);
            }
            // Each second opinion costs a process.
            if asks_again
                && !self.excuse_liveness(cases[index], function)?
                && mode.wanted == Some(Kind::InvalidOutput)
            {
                outputs.truncate(index + 1);
                break;
            }
        }
        Ok(outputs)
    }

    fn blame(&self, suspect: &mut Suspect, checker: &mut Checker<'_>) -> Result<()> {
        blame::blame(self, suspect, checker)
    }

    fn explains(
        &self,
        rules: &[String],
        kind: Kind,
        cases: &[&Case],
        checker: &mut Checker<'_>,
    ) -> Result<Vec<bool>> {
        blame::explains(rules, kind, cases, checker)
    }
}
