//! Hands out units of work, and lets a unit wait until all before it have made their claims.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(super) struct Turns {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    next: u64,
    /// The units that may yet claim something.
    open: BTreeSet<u64>,
}

/// A unit's place in the order. Dropping it lets later units go on.
pub(super) struct Turn<'a> {
    turns: &'a Turns,
    pub unit: u64,
}

impl Turns {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self) -> Turn<'_> {
        let mut state = self.lock();
        let unit = state.next;
        state.next += 1;
        state.open.insert(unit);
        Turn { turns: self, unit }
    }
}

impl Turn<'_> {
    pub fn wait(&self) {
        drop(
            self.turns
                .changed
                .wait_while(self.turns.lock(), |state| state.open.first() != Some(&self.unit)),
        );
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.turns.lock().open.remove(&self.unit);
        self.turns.changed.notify_all();
    }
}
