//! The scope of code on a [`Graph`]: a pool of variables, of which old ones are forgotten.

use mirdiff_mir::{LaneMask, RegClass, VReg};

use super::Graph;
use crate::Choose;
use crate::builder::Builder;

#[derive(Clone, Copy)]
pub(crate) struct Variable {
    pub reg: VReg,
    pub class: RegClass,
    /// The lanes that are defined on every path. Only these may decide a branch or an address.
    pub defined: LaneMask,
    /// Whether nothing has read all of it since its last def.
    pub is_unread: bool,
}

impl<C: Graph> Builder<'_, C> {
    pub fn variable(&self, reg: VReg) -> Option<Variable> {
        self.scope.iter().find(|variable| variable.reg == reg).copied()
    }

    /// Some variable that passes `test`, most often a recently written one.
    pub fn find(&mut self, test: impl Fn(&Self, &Variable) -> bool) -> Option<Variable> {
        let count = self.scope.len().max(1);
        let reach = if self.source.one_in(2) { count } else { count.min(2) };
        let (older, newer) = self.scope.split_at(self.scope.len() - self.source.below(reach));
        older.iter().rev().chain(newer).find(|variable| test(self, variable)).copied()
    }

    pub fn retire_surplus(&mut self) {
        while self.scope.len() > C::graph_swarm(self).pool_size {
            let old = self.scope.remove(self.source.below(self.scope.len() / 2 + 1));
            self.retire(old, C::graph_swarm(self).pressure / 4);
        }
    }

    /// Stores a variable that is about to be forgotten, unless it is left dead on purpose. If
    /// something has read it, the chance is only `again` sixteenths.
    pub fn retire(&mut self, variable: Variable, again: u8) {
        if self.source.chance(if variable.is_unread { 15 } else { again }) {
            C::store(self, variable);
        }
    }
}
