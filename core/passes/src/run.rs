//! What a pass is told, and what it reports, while it transforms one function.

use crate::{FaultId, Options, Pass, RuleId};

/// How a pass is set up, for every function alike.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub fault: Option<FaultId>,
    /// Rules that must not take a step.
    pub disabled: Vec<RuleId>,
}

/// A pass works in *steps*: whole transformations, after any of which it could stop and leave a
/// correct function. Blame rests on that. The harness looks for the fewest steps that give a wrong
/// result, and the last of them names the rule.
#[derive(Clone)]
pub struct Run<'a> {
    pub options: &'a Options,
    settings: &'a Settings,
    step_limit: usize,
    steps: Vec<RuleId>,
    fired: Vec<u32>,
}

impl<'a> Run<'a> {
    pub fn new(pass: Pass, settings: &'a Settings, options: &'a Options) -> Self {
        let fired = vec![0; pass.rules().len()];
        Self { options, settings, step_limit: usize::MAX, steps: Vec::new(), fired }
    }

    pub fn with_step_limit(self, step_limit: usize) -> Self {
        Self { step_limit, ..self }
    }

    /// The rule of each step taken, in order.
    pub fn steps(&self) -> &[RuleId] {
        &self.steps
    }

    pub fn into_steps(self) -> Vec<RuleId> {
        self.steps
    }

    /// How often each rule applied, indexed by [`RuleId`].
    pub fn fired(&self) -> &[u32] {
        &self.fired
    }

    /// Whether `rule` may take a step now.
    #[inline]
    pub fn allows(&self, rule: impl Into<RuleId>) -> bool {
        self.steps.len() < self.step_limit && !self.settings.disabled.contains(&rule.into())
    }

    /// Records a step that [`Self::allows`] permitted.
    #[inline]
    pub fn step(&mut self, rule: impl Into<RuleId>) {
        let rule = rule.into();
        self.steps.push(rule);
        self.count(rule);
    }

    /// Records a rule that applies as a part of some step.
    #[inline]
    pub fn count(&mut self, rule: impl Into<RuleId>) {
        self.fired[rule.into().index()] += 1;
    }

    #[inline]
    pub fn count_if(&mut self, applies: bool, rule: impl Into<RuleId>) {
        if applies {
            self.count(rule);
        }
    }

    #[inline]
    pub fn planted(&self, fault: impl Into<FaultId>) -> bool {
        self.settings.fault == Some(fault.into())
    }
}
