//! Turns a panic in a pass into a value.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::Output;
use crate::Kind;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static CAUGHT: Cell<Option<Panic>> = const { Cell::new(None) };
}

#[derive(Default)]
pub(super) struct Panic {
    location: String,
    message: String,
}

impl From<Panic> for Output {
    fn from(panic: Panic) -> Self {
        Self::failed(Kind::Crash, format!("a panic at {}", panic.location), panic.message)
    }
}

pub(super) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    static HOOK: Once = Once::new();
    // Other panics still reach the earlier hook. libFuzzer's would abort on ours too.
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_CATCHING.get() {
                return earlier(info);
            }
            let file = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
            let location = info.location().map(|at| format!("{}:{}", file(at.file()), at.line()));
            let message = info.payload_as_str().unwrap_or_default().to_owned();
            CAUGHT.set(Some(Panic { location: location.unwrap_or_default(), message }));
        }));
    });
    IS_CATCHING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(false);
    result.map_err(|_| CAUGHT.take().unwrap_or_default())
}
