//! A pass of LLVM, run through `llc -run-pass`.

mod blame;
mod build;
mod failure;
mod invocation;
mod options;
mod passes;
mod places;
mod setup;
mod stops;
mod table;

use std::sync::Arc;

use build::Build;
pub(crate) use failure::{diagnose, is_llvm_crash};
use invocation::{Invocation, Pace};
use mirdiff_generator::Dialect;
use mirdiff_mir::text::Unsupported;
use mirdiff_mir::{Construct, Function, Properties, Stage, Target, text, verify};
pub(crate) use passes::PassList;
pub use places::{Place, machine_passes};
pub use setup::LlcSetup;
pub(crate) use stops::{Compiled, triple_line};
pub use stops::{Pipeline, Stop};
use table::{Extra, TABLE};

use crate::check::stride::Stride;
use crate::subject::batch::{self, Filter};
use crate::subject::{Limits, Mode, Origin, Output, Subject, process};
use crate::targets::hooks;
use crate::{Case, Checker, Error, Finding, Kind, Result, Role, Rule, Suspect};

const OLDEST: u32 = 13;

/// The roles for which LLVM has a pass.
pub(crate) fn roles() -> impl Iterator<Item = Role> {
    TABLE.iter().filter_map(|row| row.role)
}

#[derive(Clone)]
pub struct Llc {
    build: Arc<Build>,
    dialect: Dialect,
    role: Role,
    target: Target,
    passes: PassList,
    /// Of the first pass, if it has no row and is in some pipeline.
    places: Vec<Place>,
    /// The user's options and the usual ones, and then those of a variant.
    args: Vec<String>,
    /// How many of them are not a variant's.
    own_args: usize,
    limits: Limits,
    pace: Arc<Pace>,
}

impl Llc {
    /// The target on which LLVM is tested in a role, unless the user chooses.
    pub fn default_target(role: impl Into<Role>, setup: &LlcSetup) -> Target {
        let role = Some(role.into());
        let rows = TABLE.iter().filter(|row| row.role == role);
        let mut targets: Vec<_> = rows.flat_map(|row| row.targets).copied().collect();
        if targets.is_empty() {
            targets = Target::ALL.to_vec();
        }
        if let Some(passes) = setup.passes.as_deref().map(PassList::parse) {
            targets.sort_by_key(|&target| !passes.may_run_on(target));
        }
        targets[0]
    }

    /// Finds the release, and checks that it has the pass and takes the options.
    pub fn new(setup: &LlcSetup, role: impl Into<Role>, target: Target) -> Result<Self> {
        let role = role.into();
        let build = Build::of(&setup.program, setup.limits)?;
        let release = build.release;
        if release < OLDEST {
            return Err(Error::Setup(format!(
                "`{}` is LLVM {}, but mirdiff needs {OLDEST} or later",
                build.program, build.version
            )));
        }
        let passes = match &setup.passes {
            Some(names) => PassList::parse(names),
            None => PassList::usual(role, target)
                .ok_or_else(|| Error::Setup(format!("LLVM has no {role} for {target}")))?,
        };
        let mut args = setup.args.clone();
        for &arg in hooks(target).llc_args() {
            if !options::sets(&setup.args, arg) {
                args.push(arg.into());
            }
        }
        let dialect = build.dialect(target, setup.limits)?;
        let (own_args, limits, pace) = (args.len(), setup.limits, Arc::default());
        let llc = Self {
            build,
            dialect,
            role,
            target,
            passes,
            places: Vec::new(),
            args,
            own_args,
            limits,
            pace,
        };
        let mut llc = match llc.probe() {
            Ok(()) => llc,
            Err(error) => {
                let mut renamed =
                    llc.passes.renamed().into_iter().map(|passes| Self { passes, ..llc.clone() });
                renamed.find(|other| other.probe().is_ok()).ok_or(error)?
            }
        };
        if let Some(first) = llc.passes.first_without_row() {
            let passes = machine_passes(setup, target)?.into_iter();
            llc.places = passes.filter(|(pass, _)| pass == first).map(|(_, place)| place).collect();
        }
        Ok(llc)
    }

    /// Why the passes can't be given a function. `llc` does not check this, and would fail for no fault of its own.
    fn obstacle(&self, function: &Function) -> Option<String> {
        let (stage, own) = (self.stage(), function.stage);
        if own < stage {
            return Some(format!("`{}` takes no {own} code, only {stage}", self.pass_names()));
        }
        let place = self
            .places
            .first()
            .filter(|_| !self.places.iter().any(|place| place.admits(function)))?;
        Some(format!("`{}` takes only {place} code", self.pass_names()))
    }

    fn pass_names(&self) -> String {
        self.passes.names(self.build.release)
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
            self.build.program,
            self.pass_names(),
            self.target
        )))
    }

    /// This subject under each set of options that changes what its pass does.
    pub fn variants(&self) -> Vec<Self> {
        let mut variants = vec![self.clone()];
        for extra in self.passes.variants() {
            let variant = self.with(self.passes.followed_by(extra.passes), extra);
            let overrides_user = extra.args.iter().any(|arg| options::sets(&self.args, arg));
            if !overrides_user && variant.probe().is_ok() {
                variants.push(variant);
            }
        }
        variants
    }

    /// This subject with other passes, and with the options of `extra` too.
    fn with(&self, passes: PassList, extra: &Extra) -> Self {
        let mut llc = Self { passes, ..self.clone() };
        llc.args.extend(extra.args.iter().map(|&arg| arg.to_owned()));
        llc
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
        for inst in function.all_insts().collect::<Vec<_>>() {
            let (opcode, flags) = (function.opcode(inst), function.flags(inst));
            if !flags.is_empty() {
                function
                    .set_flags(inst, flags - (opcode.desc().flags - self.dialect.flags(opcode)));
            }
        }
    }
}

/// The output of an earlier pass as a case of its own, if it is valid and has reached `stage`.
fn prepared_case(case: &Case, output: Output, stage: Stage) -> Option<Case> {
    let Output::Function(mut function) = output else { return None };
    // LLVM checks this against the calls to its library that the pass may have made.
    let frame_info = function.frame_info();
    function.detach_from_ir();
    function.other_entries.clear();
    function.set_frame_info(frame_info);
    let is_fit = function.stage >= stage && verify(&function).is_ok();
    is_fit.then(|| Case { function: *function, ..case.clone() })
}

impl Subject for Llc {
    fn role(&self) -> Role {
        self.role
    }

    fn stage(&self) -> Stage {
        // Of a pass with no row, the role says only whether it takes selected code.
        self.passes.strictest().map_or(self.role.stage.min(Stage::Ssa), |row| row.input)
    }

    fn origin(&self) -> Origin {
        Origin::Llc {
            version: self.build.version.clone(),
            passes: self.pass_names(),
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
        if !self.passes.may_be_in_findings() {
            words.push(format!("--llc-pass={}", self.pass_names()));
        }
        for arg in self.args.iter().filter(|arg| !options::is_listed(arg)) {
            words.push(format!("--llc-arg={arg}"));
        }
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
        let passes = PassList::parse(passes);
        if passes.may_be_in_findings() {
            llc.passes = passes;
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

    fn prepare(&self, cases: &[Case]) -> Result<Option<Vec<Option<Case>>>> {
        let Some(before) = self.passes.strictest().and_then(|row| row.before.as_ref()) else {
            return Ok(None);
        };
        let (earlier, stage) = (self.with(PassList::of(before.passes), before), self.stage());
        debug_assert!(earlier.passes.last().is_some_and(|row| row.output >= stage));
        let outputs = Stride::offer_all(&cases.iter().collect::<Vec<_>>(), |cases| {
            earlier.transform(cases, Mode { hasty: true, ..Mode::default() }, &mut [])
        })?;
        let pairs = cases.iter().zip(outputs);
        Ok(Some(pairs.map(|(case, output)| prepared_case(case, output, stage)).collect()))
    }

    fn refusal(&self, case: &Case) -> Result<Option<String>> {
        let has_intervals = (Stage::Ssa..Stage::Allocated).contains(&case.function.stage)
            && case.function.properties.contains(Properties::TRACKS_LIVENESS)
            && Construct::Phi.find(&case.function).is_none();
        if self.passes.first_without_row().is_none() || !has_intervals {
            return Ok(None);
        }
        let verifying = self.with(
            PassList::of(&["liveintervals"]),
            &Extra { passes: &[], args: &["-verify-machineinstrs"] },
        );
        let input =
            text::print_named(&[(&case.function.name, &case.function)], self.dialect.syntax);
        let finished = Invocation { llc: &verifying, mode: Mode::default() }.run(&input)?;
        let reason = || {
            failure::complaint(&finished.stderr)
                .unwrap_or("its live intervals can't be computed")
                .to_owned()
        };
        Ok((!finished.succeeded()).then(reason))
    }

    fn batch_size(&self) -> usize {
        2048
    }

    fn transform(&self, cases: &[&Case], mode: Mode<'_>, _: &mut [u64]) -> Result<Vec<Output>> {
        let first = &cases[0].function;
        if let Some(cause) = self.obstacle(first) {
            return Ok(vec![Output::Unsupported(Unsupported::new(&first.name, cause))]);
        }
        let fit = cases.iter().take_while(|case| self.obstacle(&case.function).is_none()).count();
        let cases = &cases[..fit];
        let mut outputs = batch::transform(&Invocation { llc: self, mode }, cases)?;
        let asks_again = self.passes.verify_option().is_none()
            && !matches!(mode.wanted, Some(Kind::Crash | Kind::Hang));
        for index in 0..outputs.len() {
            let Output::Function(function) = &mut outputs[index] else { continue };
            if self.dialect.release < Dialect::LATEST.release {
                self.in_dialect(function);
            }
            if let Some(restore) = self.passes.last().and_then(|row| row.restore) {
                restore(function);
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
        rules: &[Rule],
        kind: Kind,
        cases: &[&Case],
        checker: &mut Checker<'_>,
    ) -> Result<Vec<bool>> {
        blame::explains(self, rules, kind, cases, checker)
    }
}
