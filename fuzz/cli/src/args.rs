//! The options that several commands share.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use mirdiff_harness::subject::{BuiltIn, Command, Limits, Llc, LlcSetup, Origin};
use mirdiff_harness::{Error, Pass, Result, Role, Subject, Target};

pub fn pass() -> impl TypedValueParser<Value = Pass> {
    PossibleValuesParser::new(Pass::ALL.iter().map(|pass| pass.name()))
        .try_map(|name| Pass::from_name(&name).ok_or("not a pass"))
}

pub fn target() -> impl TypedValueParser<Value = Target> {
    let names = Target::ALL.iter().map(|target| target.name());
    PossibleValuesParser::new(names).try_map(|name| Target::from_name(&name).ok_or("not a target"))
}

/// `90s`, `10m`, `1h 30m`, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

/// Refuses a pass on a target that it can't work on.
pub fn require_target(pass: Pass, target: Target) -> Result<()> {
    if pass.targets().contains(&target) {
        return Ok(());
    }
    let names: Vec<_> = pass.targets().iter().map(|target| target.name()).collect();
    Err(Error::Setup(format!("the {pass} works on {}, not on {target}", names.join(" and "))))
}

/// What to test. By default, the built-in pass, or for a saved finding the subject that it names.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Subject")]
pub struct SubjectArgs {
    /// Test the built-in pass with this planted fault, or with `none`
    #[arg(long, value_name = "NAME", conflicts_with_all = ["llc", "command"])]
    pub fault: Option<String>,
    /// Switch off a rule of the built-in pass
    #[arg(long, value_name = "RULE", conflicts_with_all = ["llc", "command"])]
    pub disable_rule: Vec<String>,
    /// Test LLVM's pass, through this llc; `fuzz` and `repro` take several
    #[arg(long, value_name = "PROGRAM", conflicts_with = "command")]
    pub llc: Vec<String>,
    /// Give llc a further option
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, requires = "llc")]
    pub llc_arg: Vec<String>,
    /// Run these passes of llc instead of the usual ones
    #[arg(long, value_name = "LIST", requires = "llc")]
    pub llc_pass: Option<String>,
    /// Test a shell command that reads MIR on standard input and prints MIR on standard output
    #[arg(long, value_name = "CMD")]
    pub command: Option<String>,
    /// The processor time that llc or the command gets for one function before that is a hang
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "2s")]
    timeout: Duration,
    /// The address space that llc or the command gets, in MiB; 0 for no limit
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory, value_parser = clap::value_parser!(u64).range(..1 << 40))]
    memory_limit: u64,
}

impl SubjectArgs {
    fn limits(&self) -> Limits {
        Limits { time: self.timeout, memory: self.memory_limit }
    }

    pub fn llc_setups(&self) -> Vec<LlcSetup> {
        let setup = |program: &String| LlcSetup {
            program: program.clone(),
            passes: self.llc_pass.clone(),
            args: self.llc_arg.clone(),
            limits: self.limits(),
        };
        self.llc.iter().map(setup).collect()
    }

    /// The `llc` of the release that made a finding.
    fn installed(&self, origin: &Origin) -> Result<LlcSetup> {
        let version = if let Origin::Llc { version, .. } = origin { version } else { "" };
        LlcSetup::find(origin.release().unwrap_or(0), self.limits())?.ok_or_else(|| {
            Error::Setup(format!(
                "the finding is from llc {version}, which is not installed; name one with --llc"
            ))
        })
    }

    /// Those that the user named, or else the one that made a finding in IR, with its options.
    pub fn llc_setups_for(&self, saved: &Origin) -> Result<Vec<LlcSetup>> {
        let mut setups = self.llc_setups();
        if setups.is_empty() {
            setups.push(self.installed(saved)?);
        }
        if let Origin::Llc { args, .. } = saved {
            setups.iter_mut().try_for_each(|setup| setup.adopt("", args))?;
        }
        Ok(setups)
    }

    /// The pass that `--fault` is in.
    pub fn faulty_pass(&self) -> Result<Option<Pass>> {
        self.fault.as_deref().filter(|&fault| fault != "none").map(BuiltIn::owner_of).transpose()
    }

    /// The subjects that these options name: one, or one for each `--llc`. What they leave open
    /// comes from `saved`, the subject that a finding names.
    pub fn subjects(
        &self,
        role: Role,
        target: Target,
        saved: Option<&Origin>,
    ) -> Result<Vec<Box<dyn Subject>>> {
        if let Some(pass) = role.built_in {
            require_target(pass, target)?;
        }
        if let Some(command) = self.command.clone() {
            return Ok(vec![Box::new(Command { role, command, limits: self.limits() })]);
        }
        let mut setups = self.llc_setups();
        let mut fault = self.fault.clone();
        let is_chosen = !setups.is_empty() || fault.is_some() || !self.disable_rule.is_empty();
        match saved {
            _ if is_chosen => {}
            Some(Origin::BuiltIn { fault: saved }) => fault.clone_from(saved),
            Some(origin @ Origin::Llc { .. }) => setups.push(self.installed(origin)?),
            Some(Origin::External { .. }) => {
                return Err(Error::Setup("the finding is from a program that mirdiff won't start on a file's word; name it with --command".into()));
            }
            None => {}
        }
        if setups.is_empty() {
            let missing =
                || Error::Setup(format!("there is no built-in {role}; name an llc with --llc"));
            let subject = BuiltIn::new(role.built_in.ok_or_else(missing)?)
                .with_fault(fault.as_deref().unwrap_or("none"))?;
            return Ok(vec![Box::new(subject.without_rules(&self.disable_rule)?)]);
        }
        let llc = |mut setup: LlcSetup| -> Result<Box<dyn Subject>> {
            if let Some(Origin::Llc { passes, args, .. }) = saved {
                setup.adopt(passes, args)?;
            }
            Ok(Box::new(Llc::new(&setup, role, target)?))
        };
        setups.into_iter().map(llc).collect()
    }

    pub fn subject(
        &self,
        role: Role,
        target: Target,
        saved: Option<&Origin>,
    ) -> Result<Box<dyn Subject>> {
        if self.llc.len() > 1 {
            return Err(Error::Setup("this command takes one --llc".into()));
        }
        Ok(self.subjects(role, target, saved)?.remove(0))
    }
}
