//! A list of passes for `-run-pass`, and what the table says of it as a whole.

use mirdiff_mir::Target;

use super::table::{Extra, RENAMED, Row, TABLE};
use crate::Role;

/// Never empty.
#[derive(Clone)]
pub(crate) struct PassList(Vec<Member>);

#[derive(Clone)]
enum Member {
    Row(&'static Row),
    Other(String),
}

impl Member {
    fn named(name: &str) -> Self {
        let has_name =
            |row: &&Row| row.name == name || row.old_names.iter().any(|&(_, old)| old == name);
        TABLE.iter().find(has_name).map_or_else(|| Self::Other(name.into()), Self::Row)
    }

    fn row(&self) -> Option<&'static Row> {
        if let Self::Row(row) = self { Some(row) } else { None }
    }
}

impl PassList {
    /// Takes the names of any release.
    pub fn parse(names: &str) -> Self {
        Self(names.split(',').map(Member::named).collect())
    }

    /// This list with a pass that has no row under another of its names, for each that it has had.
    pub(super) fn renamed(&self) -> Vec<Self> {
        let mut lists = vec![self.clone()];
        for (index, member) in self.0.iter().enumerate() {
            let Member::Other(name) = member else { continue };
            let Some(names) = RENAMED.iter().find(|names| names.contains(&name.as_str())) else {
                continue;
            };
            for mut list in lists.clone() {
                let other = names[usize::from(names[0] == name)];
                list.0[index] = Member::Other(other.into());
                lists.push(list);
            }
        }
        lists.split_off(1)
    }

    pub(super) fn of(names: &[&str]) -> Self {
        debug_assert!(!names.is_empty());
        Self(names.iter().map(|name| Member::named(name)).collect())
    }

    /// LLVM's passes for a role.
    pub(super) fn usual(role: Role, target: Target) -> Option<Self> {
        let row =
            TABLE.iter().find(|row| row.role == Some(role) && row.targets.contains(&target))?;
        Some(Self(vec![Member::Row(row)]).followed_by(row.then))
    }

    pub(super) fn followed_by(&self, names: &[&str]) -> Self {
        Self(self.0.iter().cloned().chain(names.iter().map(|name| Member::named(name))).collect())
    }

    fn join(&self, name_of: impl Fn(&Row) -> &str) -> String {
        let names = self.0.iter().map(|member| match member {
            Member::Row(row) => name_of(row),
            Member::Other(name) => name,
        });
        names.collect::<Vec<_>>().join(",")
    }

    /// The list as `release` takes it.
    pub(super) fn names(&self, release: u32) -> String {
        self.join(|row| {
            let old = row.old_names.iter().find(|&&(last, _)| release <= last);
            old.map_or(row.name, |&(_, name)| name)
        })
    }

    /// What a signature says of the list: nothing of the usual one, nor of what a variant adds.
    pub fn label(&self, role: Role, target: Target) -> String {
        let label_of = |list: &Self| list.join(|row| row.label);
        let label = label_of(self);
        let Some(usual) = Self::usual(role, target) else { return label };
        let is_same = |variant: &Extra| label_of(&usual.followed_by(variant.passes)) == label;
        if label == label_of(&usual) || usual.variants().iter().any(is_same) {
            return String::new();
        }
        label
    }

    /// The row that decides the stage of the input: the last that needs more than the passes before it
    /// provide. A pass with no row may provide anything.
    pub(super) fn strictest(&self) -> Option<&'static Row> {
        let (mut strictest, mut reached) = (None, None);
        for row in self.0.iter().map_while(Member::row) {
            if reached < Some(row.input) {
                strictest = Some(row);
            }
            reached = reached.max(Some(row.output));
        }
        strictest
    }

    pub(super) fn first_without_row(&self) -> Option<&str> {
        if let Member::Other(name) = &self.0[0] { Some(name) } else { None }
    }

    pub(super) fn last(&self) -> Option<&'static Row> {
        self.0.last()?.row()
    }

    /// The first row, if the list has no more than what usually follows that.
    fn only(&self) -> Option<&'static Row> {
        let row = self.0[0].row()?;
        let rest = self.0[1..].iter().map(|member| member.row().map(|row| row.name));
        rest.eq(row.then.iter().copied().map(Some)).then_some(row)
    }

    pub(super) fn variants(&self) -> &'static [Extra] {
        self.only().map_or(&[], |row| row.variants)
    }

    pub(super) fn rule_owner(&self) -> Option<&'static str> {
        self.only()?.rule_owner
    }

    /// The option that runs LLVM's verifier, if that can be trusted. Ours checks every output in any case.
    pub fn verify_option(&self) -> Option<&'static str> {
        self.last()?.trusts_verifier.then_some("-verify-machineinstrs")
    }

    pub(super) fn may_run_on(&self, target: Target) -> bool {
        self.0.iter().filter_map(Member::row).all(|row| row.targets.contains(&target))
    }

    pub(super) fn may_be_in_findings(&self) -> bool {
        self.0.iter().all(|member| member.row().is_some_and(|row| row.in_findings))
    }
}
