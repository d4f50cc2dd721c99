//! Which tasks go to other processes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shoal_core::meter::Readings;
use shoal_core::{Kernel, Offload, Outcome, Result, Value};

use crate::events::Span;

/// Tasks that have had the interpreter lock for this long, together, are slow.
const PATIENCE: Duration = Duration::from_millis(15);

/// A task's outcome, with what only the process that ran it can tell the event log.
#[derive(Serialize, Deserialize)]
pub struct Ran(pub Outcome, pub Span, pub Readings);

/// Other processes that run single tasks.
pub trait Elsewhere: Send + Sync {
    /// Whether the user asked for them.
    fn is_requested(&self) -> bool;

    /// Runs a task there and waits, as long as `checkpoint` does not fail. Unless they were requested, it
    /// gives nothing for a task that cannot be sent.
    fn run(
        &self,
        kernel: &dyn Kernel,
        inputs: &[Value],
        checkpoint: &dyn Fn() -> Result<()>,
    ) -> Result<Option<Ran>>;

    /// Whether a task may go there.
    fn takes(&self, kernel: &dyn Kernel) -> bool {
        kernel.offload() >= if self.is_requested() { Offload::OnRequest } else { Offload::IfSlow }
    }
}

/// Lets one run's tasks stay in this process, one at a time, until they prove slow. So a tiny job starts no process.
#[derive(Default)]
pub struct Trial {
    spent: Mutex<Duration>,
    is_over: AtomicBool,
}

impl Trial {
    /// Does the work, unless the trial is over.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let turn =
            (!self.is_over.load(Ordering::Relaxed)).then(|| self.spent.try_lock_for(PATIENCE)).flatten();
        let Some(mut spent) = turn.filter(|spent| **spent < PATIENCE) else {
            self.is_over.store(true, Ordering::Relaxed);
            return None;
        };
        let start = Instant::now();
        let result = work();
        *spent += start.elapsed();
        Some(result)
    }
}
