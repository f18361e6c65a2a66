//! How a pass lists its rules and its planted faults.

/// An index into [`crate::Pass::rules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RuleId(u16);

/// An index into [`crate::Pass::faults`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FaultId(u16);

impl RuleId {
    pub(crate) const fn new(index: usize) -> Self {
        Self(index as u16)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl FaultId {
    pub(crate) const fn new(index: usize) -> Self {
        Self(index as u16)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// One correctness condition that can be switched off, to measure how soon the fuzzer notices.
#[derive(Clone, Copy, Debug)]
pub struct FaultInfo {
    /// Unique over all passes.
    pub name: &'static str,
    /// The rule whose condition it is.
    pub rule: &'static str,
    pub summary: &'static str,
}

/// Defines a pass's `Rule` enum from rows of `Variant = "name"`.
#[macro_export]
#[doc(hidden)]
macro_rules! rules {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Rule { $($variant,)* }

        pub(crate) const RULES: &[&str] = &[$($name,)*];

        impl From<Rule> for $crate::RuleId {
            fn from(rule: Rule) -> Self {
                Self::new(rule as usize)
            }
        }
    };
}

/// Defines a pass's `Fault` enum from rows of `Variant = "name" in "rule": "summary"`.
#[macro_export]
#[doc(hidden)]
macro_rules! faults {
    ($($variant:ident = $name:literal in $rule:literal: $summary:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Fault { $($variant,)* }

        pub(crate) const FAULTS: &[$crate::FaultInfo] =
            &[$($crate::FaultInfo { name: $name, rule: $rule, summary: $summary },)*];

        impl From<Fault> for $crate::FaultId {
            fn from(fault: Fault) -> Self {
                Self::new(fault as usize)
            }
        }
    };
}
