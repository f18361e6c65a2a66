//! One of our own passes, with or without a planted fault.

use mirdiff_mir::text::Unsupported;
use mirdiff_passes::{Pass, PassError, RuleId, Run, Settings};

use super::{Mode, Origin, Output, Role, Rule, Subject, panics};
use crate::{Case, Checker, Error, Kind, Result, Suspect, Verdict};

pub struct BuiltIn {
    pass: Pass,
    settings: Settings,
}

impl BuiltIn {
    pub fn new(pass: Pass) -> Self {
        Self { pass, settings: Settings::default() }
    }

    /// The pass that has this fault.
    pub fn owner_of(fault: &str) -> Result<Pass> {
        let owner = Pass::ALL.iter().find(|pass| pass.find_fault(fault).is_some());
        owner.copied().ok_or_else(|| {
            Error::Setup(format!("there is no fault `{fault}`; see `mirdiff list faults`"))
        })
    }

    /// Plants a fault. The name `none` plants nothing.
    pub fn with_fault(mut self, name: &str) -> Result<Self> {
        self.settings.fault = self.pass.find_fault(name);
        if self.settings.fault.is_none() && name != "none" {
            let (owner, pass) = (Self::owner_of(name)?, self.pass);
            return Err(Error::Setup(format!(
                "the fault `{name}` is in the {owner}, not the {pass}"
            )));
        }
        Ok(self)
    }

    pub fn without_rules(mut self, names: &[String]) -> Result<Self> {
        let pass = self.pass;
        for name in names {
            let unknown = || {
                Error::Setup(format!("the {pass} has no rule `{name}`; see `mirdiff list rules`"))
            };
            self.settings.disabled.push(pass.find_rule(name).ok_or_else(unknown)?);
        }

        Ok(self)
    }

    /// Runs the pass for at most `step_limit` steps, and returns those that it took.
    fn run(
        &self,
        case: &Case,
        step_limit: Option<usize>,
        fired: &mut [u64],
    ) -> (Output, Vec<RuleId>) {
        let mut function = case.function.clone();
        // Far more than any pass needs: one that gets here is going round in circles.
        let runaway = 1000 + 200 * function.inst_count();
        let mut run = Run::new(self.pass, &self.settings, &case.options)
            .with_step_limit(step_limit.unwrap_or(runaway));
        let target = function.target();
        let result = if self.pass.targets().contains(&target) {
            panics::catch(|| self.pass.run(&mut function, &mut run))
        } else {
            Ok(Err(PassError::Unsuitable("the pass does not work on this target")))
        };
        for (total, &count) in fired.iter_mut().zip(run.fired()) {
            *total += u64::from(count);
        }
        let output = match result {
            _ if run.steps().len() >= runaway => {
                Output::failed(Kind::Hang, "the pass does not reach a fixed point", "")
            }
            Ok(Ok(())) => Output::Function(Box::new(function)),
            Ok(Err(PassError::BrokenPromise(promise))) => {
                Output::failed(Kind::InvalidOutput, promise, "")
            }
            Ok(Err(PassError::Unsuitable(cause))) => {
                Output::Unsupported(Unsupported::new(function.name, cause))
            }
            Err(panic) => panic.into(),
        };
        (output, run.into_steps())
    }

    /// The rule of the step after which the function is first wrong.
    fn first_wrong_step(&self, case: &Case, kind: Kind, checker: &mut Checker<'_>) -> Option<Rule> {
        let (_, steps) = self.run(case, None, &mut []);
        let mut is_wrong_after = |count| match self.run(case, Some(count), &mut []).0 {
            Output::Function(after) => {
                matches!(checker.oracle.judge(case, &after), Verdict::Differs(_))
            }
            output => matches!(output, Output::Failed(_)),
        };
        // A panic comes before its step is recorded, and a circle has no first wrong step.
        if matches!(kind, Kind::Crash | Kind::Hang) || is_wrong_after(0) {
            return None;
        }
        let counts: Vec<_> = (1..=steps.len()).collect();
        let last = steps.get(counts.partition_point(|&count| !is_wrong_after(count)))?;
        Some(Rule::Named(self.pass.rules()[last.index()].into()))
    }
}

impl Subject for BuiltIn {
    fn role(&self) -> Role {
        self.pass.into()
    }

    fn takes_big_endian(&self) -> bool {
        true
    }

    fn origin(&self) -> Origin {
        Origin::BuiltIn {
            fault: self.settings.fault.map(|fault| self.pass.faults()[fault.index()].name.into()),
        }
    }

    fn rules(&self) -> &'static [&'static str] {
        self.pass.rules()
    }

    /// Blame here switches no rule off, and steps, not seconds, tell a hang: the mode changes nothing.
    fn transform(&self, cases: &[&Case], _: Mode<'_>, fired: &mut [u64]) -> Result<Vec<Output>> {
        Ok(vec![self.run(cases[0], None, fired).0])
    }

    fn blame(&self, suspect: &mut Suspect, checker: &mut Checker<'_>) -> Result<()> {
        suspect.rule = self.first_wrong_step(&suspect.case, suspect.mismatch.kind, checker);
        Ok(())
    }

    fn explains(
        &self,
        rules: &[Rule],
        kind: Kind,
        cases: &[&Case],
        checker: &mut Checker<'_>,
    ) -> Result<Vec<bool>> {
        let blamed = cases.iter().map(|case| self.first_wrong_step(case, kind, checker));
        Ok(blamed.map(|blamed| blamed.is_some_and(|rule| rules.contains(&rule))).collect())
    }
}
