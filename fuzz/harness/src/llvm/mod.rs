//! A pass of LLVM, run through `llc -run-pass`.

mod blame;
mod build;
mod failure;
mod invocation;
mod options;
mod setup;

use std::sync::Arc;

use mirdiff_generator::Dialect;
use mirdiff_mir::text::Unsupported;
use mirdiff_mir::{Function, Properties, Target, text, verify};
use mirdiff_passes::Pass;

use build::Build;
pub(crate) use failure::{diagnose, is_llvm_crash};
use invocation::{Invocation, Pace};
pub(crate) use options::{pass_label, verify_option};
pub use setup::LlcSetup;

use crate::check::stride::Stride;
use crate::subject::batch::{self, Filter};
use crate::subject::process;
use crate::subject::{Limits, Mode, Origin, Output, Subject};
use crate::{Case, Checker, Error, Finding, Kind, Result, Suspect};

const OLDEST: u32 = 13;

#[derive(Clone)]
pub struct Llc {
    build: Arc<Build>,
    dialect: Dialect,
    pass: Pass,
    target: Target,
    passes: String,
    /// The user's options and the usual ones, and then those of a variant.
    args: Vec<String>,
    /// How many of them are not a variant's.
    own_args: usize,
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
        let build = Build::of(&setup.program, setup.limits)?;
        let release = build.release;
        if release < OLDEST {
            return Err(Error::Setup(format!(
                "`{}` is LLVM {}, but mirdiff needs {OLDEST} or later",
                build.program, build.version
            )));
        }
        let usual = || {
            let missing = Error::Setup(format!("LLVM has no {pass} for {target}"));
            options::usual_passes(pass, target).ok_or(missing)
        };
        let passes = options::in_release(setup.passes.as_deref().map_or_else(usual, Ok)?, release);
        let mut args = setup.args.clone();
        args.extend(
            options::usual_args(target, release).filter(|arg| !options::sets(&setup.args, arg)),
        );
        let dialect = build.dialect(target, setup.limits)?;
        let (own_args, limits, pace) = (args.len(), setup.limits, Arc::default());
        let llc = Self { build, dialect, pass, target, passes, args, own_args, limits, pace };
        llc.probe()?;
        Ok(llc)
    }

    /// Runs the passes on no function.
    fn probe(&self) -> Result<()> {
        let triple = self.target.triple();
        let input = format!("--- |\n  target triple = \"{triple}\"\n...\n");
        let invocation = Invocation { llc: self, mode: Mode::default() };
        let finished = invocation.run(&input)?;
        if finished.succeeded() {
            return Ok(());
        }
        process::rule_out_memory(&self.build.program, &invocation.argv(), &input, self.limits)?;
        let reason = finished.stderr.lines().next().unwrap_or("it fails without a message");
        Err(Error::Setup(format!(
            "`{}` cannot run `{}` on {}: {reason}",
            self.build.program, self.passes, self.target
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
        let input =
            text::print_named(&[(&case.function.name, &case.function)], self.dialect.syntax);
        let finished = Invocation { llc: &verifying, mode: Mode::default() }.run(&input)?;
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

fn is_selected(function: &Function) -> bool {
    function
        .vregs()
        .all(|reg| function.vreg(reg).class.is_some() || function.defs(reg).next().is_none())
}

fn legal_case(case: &Case, output: Output) -> Option<Case> {
    let Output::Function(mut function) = output else { return None };
    let frame_info =
        function.other_entries.iter().find(|entry| entry.starts_with("frameInfo")).cloned();
    function.detach_from_ir();
    // LLVM checks this against the calls to its library that the legalizer makes.
    function.other_entries =
        frame_info.into_iter().filter(|entry| entry.contains("adjustsStack")).collect();
    verify(&function).is_ok().then(|| Case { function: *function, ..case.clone() })
}

impl Subject for Llc {
    fn pass(&self) -> Pass {
        self.pass
    }

    fn origin(&self) -> Origin {
        Origin::Llc {
            version: self.build.version.clone(),
            passes: self.passes.clone(),
            args: self.args.clone(),
        }
    }

    fn build(&self) -> Option<String> {
        Some(self.build.id().to_owned())
    }

    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn repro_args(&self) -> Vec<String> {
        let mut words = vec!["--llc".into(), self.build.program.clone()];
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

    fn as_in(&self, origin: &Origin) -> Option<Box<dyn Subject>> {
        let Origin::Llc { passes, args, .. } = origin else { return None };
        let mut llc = self.clone();
        llc.args.truncate(self.own_args);
        for arg in args {
            if options::is_listed(arg) && !options::sets(&llc.args, arg) {
                llc.args.push(arg.clone());
            }
        }
        if options::is_listed_pass(passes) {
            llc.passes = options::in_release(passes, self.build.release);
        }
        Some(Box::new(llc))
    }

    fn rebuilt_as(&self, finding: &Finding) -> Result<Option<Box<dyn Subject>>> {
        let release = self.build.release;
        if finding.origin.release() != Some(release) {
            return Ok(None);
        }
        let Some(setup) = LlcSetup::find(release, self.limits)? else { return Ok(None) };
        let build = Build::of(&setup.program, self.limits)?;
        let made_it = match &finding.build {
            Some(id) => id == build.id(),
            None => {
                matches!(&finding.origin, Origin::Llc { version, .. } if *version == build.version)
            }
        };
        if !made_it || build.id() == self.build.id() {
            return Ok(None);
        }
        let dialect = build.dialect(self.target, self.limits)?;
        Ok(Some(Box::new(Self { build, dialect, pace: Arc::default(), ..self.clone() })))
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
        // `llc` does not check this, and would crash for no fault of its own.
        let is_fit = |case: &&&Case| self.pass == Pass::Combiner || is_selected(&case.function);
        let fit = cases.iter().take_while(is_fit).count();
        if fit == 0 {
            let cause = format!("the {} takes no generic code", self.pass);
            return Ok(vec![Output::Unsupported(Unsupported::new(&cases[0].function.name, cause))]);
        }
        let cases = &cases[..fit];
        let mut outputs = batch::transform(&Invocation { llc: self, mode }, cases)?;
        let asks_again = verify_option(&self.passes).is_none()
            && !matches!(mode.wanted, Some(Kind::Crash | Kind::Hang));
        for index in 0..outputs.len() {
            let Output::Function(function) = &mut outputs[index] else { continue };
            if self.dialect.release < Dialect::LATEST.release {
                self.in_dialect(function);
            }
            // Text alone can't show this of a function that needs no local.
            if self.passes.ends_with("wasm-explicit-locals") {
                mirdiff_mir::targets::wasm::stackify_all(function);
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
