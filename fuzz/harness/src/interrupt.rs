//! Reasons to wind up at once: a request to the whole process, or a deadline for one thread.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::{Error, Result};

static REQUESTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Makes running work end with [`Error::Interrupted`]. Safe to call from a signal handler.
pub fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

pub fn check() -> Result<()> {
    if REQUESTED.load(Ordering::Relaxed) {
        return Err(Error::Interrupted);
    }
    match DEADLINE.get() {
        Some(deadline) if Instant::now() >= deadline => Err(Error::OutOfTime),
        _ => Ok(()),
    }
}

/// Runs `work`, in which [`check`] gives [`Error::OutOfTime`] from `deadline` on.
pub(crate) fn with_deadline<T>(deadline: Option<Instant>, work: impl FnOnce() -> T) -> T {
    let outer = DEADLINE.replace(deadline);
    let result = work();
    DEADLINE.set(outer);
    result
}
