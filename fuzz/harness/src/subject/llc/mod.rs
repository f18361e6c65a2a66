//! A pass of LLVM, run through `llc -run-pass`.

mod blame;
mod failure;
mod options;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use mirdiff_generator::{Case, Dialect};
use mirdiff_mir::{Function, Properties, Target, text, verify};
use mirdiff_passes::Pass;

pub(crate) use options::verify_option;

use super::batch::{self, Filter};
use super::process::{self, Ending, Finished};
use super::{Limits, Mode, Origin, Output, Subject};
use crate::checker::Stride;
use crate::{Checker, Error, Result, Suspect};

const OLDEST: u32 = 13;

/// What a user says about the `llc` to test.
#[derive(Clone, Debug, Default)]
pub struct LlcSetup {
    pub program: String,
    /// The list for `-run-pass`, if not the usual one.
    pub passes: Option<String>,
    pub args: Vec<String>,
    pub limits: Limits,
}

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
    /// The least time that a small input has taken, in microseconds: a measure of this build on
    /// this machine when nothing else runs.
    pace: Arc<AtomicU64>,
}

impl LlcSetup {
    /// The full version, such as `22.1.3`.
    pub fn version(&self) -> Result<String> {
        let finished = process::run(&[&self.program, "--version"], "", self.limits, None)?;
        let mut words = finished
            .stdout
            .split_once("LLVM version")
            .into_iter()
            .flat_map(|(_, rest)| rest.split_whitespace());
        words.next().map(String::from).ok_or_else(|| {
            let reason = match finished.ending {
                Ending::Exited(status) if status.code() == Some(127) => {
                    "there is no such program; `scripts/setup` installs LLVM"
                }
                _ => finished
                    .stderr
                    .lines()
                    .next()
                    .unwrap_or("`--version` does not name an LLVM version"),
            };
            Error::Setup(format!("cannot run `{}`: {reason}", self.program))
        })
    }

    /// The installed `llc` of a release, under its versioned name or its plain one.
    pub fn find(release: u32, limits: Limits) -> Option<Self> {
        let setups = [format!("llc-{release}"), "llc".into()].map(|program| Self {
            program,
            limits,
            ..Self::default()
        });
        setups.into_iter().find(|setup| {
            setup.version().is_ok_and(|version| version.starts_with(&format!("{release}.")))
        })
    }

    /// The programs named `llc-N` that run, for every release that mirdiff can test.
    pub fn installed() -> Vec<String> {
        let setups = (OLDEST..Dialect::LATEST.release + 10)
            .map(|release| Self { program: format!("llc-{release}"), ..Self::default() });
        let plain = Self { program: "llc".into(), ..Self::default() };
        let mut versions = std::collections::BTreeSet::new();
        let working = setups
            .chain([plain])
            .filter(|setup| setup.version().is_ok_and(|version| versions.insert(version)));
        working.map(|setup| setup.program).collect()
    }

    /// Adds the passes and options that a finding names. It is data, so each must be on our list.
    pub fn adopt(&mut self, passes: &str, args: &[String]) -> Result<()> {
        let refuse = |what: &str, flag| {
            Error::Setup(format!(
                "the file names `{what}`, which mirdiff does not take from a file; to run it, give it with {flag}"
            ))
        };
        if self.passes.is_none() && !passes.is_empty() {
            let listed = options::is_listed_pass(passes);
            self.passes = Some(
                listed.then(|| passes.to_owned()).ok_or_else(|| refuse(passes, "--llc-pass"))?,
            );
        }
        for arg in args {
            if !options::sets(&self.args, arg) {
                self.args.push(
                    options::is_listed(arg)
                        .then(|| arg.clone())
                        .ok_or_else(|| refuse(arg, "--llc-arg"))?,
                );
            }
        }
        Ok(())
    }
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
        let (limits, pace) = (setup.limits, Arc::new(u64::MAX.into()));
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
    fn excuse_liveness(&self, case: &Case, output: &mut Function) -> Result<()> {
        if verify(output).is_ok() {
            return Ok(());
        }
        let mut verifying = self.clone();
        verifying.args.push("-verify-machineinstrs".into());
        let finished = Invocation { llc: &verifying, mode: Mode::default() }
            .run(&text::print([&case.function]))?;
        if !failure::faults_liveness(&finished.stderr) {
            output.properties.remove(Properties::TRACKS_LIVENESS);
        }
        Ok(())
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

struct Invocation<'a> {
    llc: &'a Llc,
    mode: Mode<'a>,
}

impl Filter for Invocation<'_> {
    fn run(&self, input: &str) -> Result<Finished> {
        let Llc { program, passes, args, limits, pace, .. } = self.llc;
        let mut argv = vec![program.clone(), format!("-run-pass={passes}")];
        argv.extend(["-simplify-mir", "-x=mir", "-o=-"].map(String::from));
        argv.extend(verify_option(passes).map(String::from));
        argv.extend_from_slice(args);
        argv.extend(blame::switch_off(passes, self.llc.dialect.release, self.mode.without));
        // Starting takes about as long as 50 kB of MIR.
        let (work, start) = (1 + input.len() as u64 / 50_000, Instant::now());
        let usual = Duration::from_micros(pace.load(Ordering::Relaxed).saturating_mul(work));
        let finished = process::run(
            &argv,
            input,
            *limits,
            self.mode.hasty.then(|| 4 * usual + Duration::from_millis(20)),
        )?;
        if work == 1 && matches!(finished.ending, Ending::Exited(status) if status.success()) {
            pace.fetch_min(start.elapsed().as_micros() as u64, Ordering::Relaxed);
        }
        Ok(finished)
    }

    fn diagnose(&self, finished: &Finished) -> Output {
        failure::diagnose(&finished.stderr)
    }

    fn culprit<'a>(&self, finished: &'a Finished) -> Option<&'a str> {
        failure::culprit(&finished.stderr)
    }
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
        let (mut prepared, mut stride) = (Vec::new(), Stride::new());
        while prepared.len() < cases.len() {
            let rest: Vec<_> = stride.take(&cases[prepared.len()..]).iter().collect();
            let outputs =
                legalizer.transform(&rest, Mode { without: &[], hasty: true }, &mut [])?;
            stride.adapt(outputs.len());
            prepared.extend(
                rest.into_iter().zip(outputs).map(|(case, output)| legal_case(case, output)),
            );
        }
        Ok(Some(prepared))
    }

    fn batch_size(&self) -> usize {
        1024
    }

    fn transform(&self, cases: &[&Case], mode: Mode<'_>, _: &mut [u64]) -> Result<Vec<Output>> {
        let mut outputs = batch::transform(&Invocation { llc: self, mode }, cases)?;
        for (case, output) in cases.iter().zip(&mut outputs) {
            let Output::Function(function) = output else { continue };
            if self.dialect < Dialect::LATEST {
                self.in_dialect(function);
            }
            // Text alone can't show this of a function that needs no local.
            if self.passes.ends_with("wasm-explicit-locals") {
                mirdiff_mir::target::wasm::stackify_all(function);
            }
            if verify_option(&self.passes).is_none() {
                self.excuse_liveness(case, function)?;
            }
        }
        Ok(outputs)
    }

    fn blame(&self, suspect: &mut Suspect, checker: &mut Checker<'_>) -> Result<()> {
        blame::blame(self, suspect, checker)
    }
}
