//! Which `llc` to run, and how.

use mirdiff_generator::Dialect;

use super::{OLDEST, options};
use crate::subject::Limits;
use crate::subject::process::{self, Ending};
use crate::{Error, Result};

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
