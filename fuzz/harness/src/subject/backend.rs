//! A pass written in Rust, run in this process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use mirdiff_mir::Function;
use mirdiff_passes::Pass;

use super::{Mode, Origin, Output, Role, Subject, panics};
use crate::{Case, Cause, Error, Kind, Result};

/// Implement this, and [`InProcess`] makes your pass a [`Subject`].
pub trait Backend: Send + Sync + 'static {
    /// Findings record this.
    const NAME: &str;
    /// The kind of code that your pass takes.
    const PASS: Pass;

    fn run(&self, function: &mut Function);
}

/// Runs a [`Backend`]. A panic is a finding. So is an endless loop, but a thread can't be killed,
/// so that one is saved unreduced and ends the run.
pub struct InProcess<B> {
    backend: Arc<B>,
    is_stuck: AtomicBool,
    /// How long one function may take.
    pub time_limit: Duration,
}

impl<B: Backend> InProcess<B> {
    pub fn new(backend: B) -> Self {
        Self {
            backend: Arc::new(backend),
            is_stuck: AtomicBool::new(false),
            time_limit: Duration::from_secs(10),
        }
    }
}

fn transform_one(backend: &impl Backend, mut function: Function) -> Output {
    match panics::catch(|| backend.run(&mut function)) {
        Ok(()) => Output::Function(Box::new(function)),
        Err(panic) => panic.into(),
    }
}

impl<B: Backend> Subject for InProcess<B> {
    fn role(&self) -> Role {
        B::PASS.into()
    }

    fn origin(&self) -> Origin {
        Origin::External { name: B::NAME.into() }
    }

    /// Enough to pay for a thread.
    fn batch_size(&self) -> usize {
        64
    }

    fn transform(&self, cases: &[&Case], mode: Mode<'_>, _: &mut [u64]) -> Result<Vec<Output>> {
        if self.is_stuck.load(Ordering::Relaxed) {
            return Err(Error::Setup(format!(
                "`{}` is stuck in a loop, which only the end of the process can stop",
                B::NAME
            )));
        }
        // Under libFuzzer, which keeps its own time, a thread would cost more than the case.
        if let ([case], false) = (cases, mode.hasty) {
            return Ok(vec![transform_one(&*self.backend, case.function.clone())]);
        }
        let functions: Vec<_> = cases.iter().map(|case| case.function.clone()).collect();
        let (backend, (sender, receiver)) = (self.backend.clone(), mpsc::channel());
        std::thread::spawn(move || {
            functions
                .into_iter()
                .try_for_each(|function| sender.send(transform_one(&*backend, function)))
        });
        let mut outputs: Vec<_> =
            std::iter::from_fn(|| receiver.recv_timeout(self.time_limit).ok()).collect();
        if outputs.len() < cases.len() {
            self.is_stuck.store(true, Ordering::Relaxed);
            outputs.push(Output::failed(Kind::Hang, Cause::TimeLimit, ""));
        }
        Ok(outputs)
    }
}
