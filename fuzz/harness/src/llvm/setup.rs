//! Which `llc` to run, and how.

use mirdiff_generator::Dialect;

use super::{Build, OLDEST, PassList, options};
use crate::subject::Limits;
use crate::{Error, Result, interrupt};

/// What a user says about the `llc` to test.
#[derive(Clone, Debug, Default)]
pub struct LlcSetup {
    pub program: String,
    /// The list for `-run-pass`, if not the usual one.
    pub passes: Option<String>,
    pub args: Vec<String>,
    pub limits: Limits,
}

impl LlcSetup {
    /// The full version, such as `22.1.3`.
    pub fn version(&self) -> Result<String> {
        Ok(Build::of(&self.program, self.limits)?.version.clone())
    }

    /// The installed `llc` of a release, under its versioned name or its plain one.
    pub fn find(release: u32, limits: Limits) -> Result<Option<Self>> {
        for program in [format!("llc-{release}"), "llc".into()] {
            // Whether the limits suit it is for its user to find out, and to say.
            let build = Build::of(&program, Limits { memory: 0, ..limits });
            interrupt::check()?;
            if build.is_ok_and(|build| build.release == release) {
                return Ok(Some(Self { program, limits, ..Self::default() }));
            }
        }
        Ok(None)
    }

    /// The programs named `llc-N` that run, for every release that mirdiff can test.
    pub fn installed() -> Vec<String> {
        let names = (OLDEST..Dialect::LATEST.release + 10).map(|release| format!("llc-{release}"));
        let mut programs: Vec<_> = names.chain(["llc".into()]).collect();
        let mut versions = std::collections::BTreeSet::new();
        programs.retain(|program| {
            Build::of(program, Limits::default())
                .is_ok_and(|own| versions.insert(own.version.clone()))
        });
        programs
    }

    /// Adds the passes and options that a finding names. It is data, so each must be on our list.
    pub fn adopt(&mut self, passes: &str, args: &[String]) -> Result<()> {
        let refuse = |what: &str, flag| {
            Error::Setup(format!(
                "the file names `{what}`, which mirdiff does not take from a file; to run it, give it with {flag}"
            ))
        };
        if self.passes.is_none() && !passes.is_empty() {
            if !PassList::parse(passes).may_be_in_findings() {
                return Err(refuse(passes, "--llc-pass"));
            }
            self.passes = Some(passes.to_owned());
        }
        for arg in args {
            if options::sets(&self.args, arg) {
                continue;
            }
            if !options::is_listed(arg) {
                return Err(refuse(arg, "--llc-arg"));
            }
            self.args.push(arg.clone());
        }
        Ok(())
    }
}
