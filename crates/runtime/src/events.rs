//! The event log: the most recent tasks of this process.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::pool;

/// How many events the log keeps.
pub const CAPACITY: usize = 100_000;

/// One task that has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskEvent {
    /// The kernel's name.
    pub name: Arc<str>,
    /// Which run it belonged to, counted from one, or zero if it was submitted by itself.
    pub run: u64,
    /// The cluster's worker that ran it, counted from one, or zero for this process.
    pub worker: u32,
    /// The pool thread that ran it, counted from one, or zero for the caller's.
    pub thread: u32,
    /// When it started.
    pub start: SystemTime,
    /// How long it ran.
    pub duration: Duration,
    /// Whether it ended with an error.
    pub failed: bool,
}

impl TaskEvent {
    /// A task that has just ended on this thread.
    pub fn ended(name: Arc<str>, run: u64, start: Instant, duration: Duration, failed: bool) -> Self {
        static ORIGIN: LazyLock<(Instant, SystemTime)> =
            LazyLock::new(|| (Instant::now(), SystemTime::now()));
        let (instant, time) = *ORIGIN;
        let start =
            time + start.saturating_duration_since(instant) - instant.saturating_duration_since(start);
        Self { name, run, worker: 0, thread: pool::thread_number(), start, duration, failed }
    }
}

static LOG: Mutex<VecDeque<TaskEvent>> = Mutex::new(VecDeque::new());

/// Adds an event.
pub fn record(event: TaskEvent) {
    let mut log = LOG.lock();
    if log.len() == CAPACITY {
        log.pop_front();
    }
    log.push_back(event);
}

/// The logged events, oldest first.
pub fn recent() -> Vec<TaskEvent> {
    LOG.lock().iter().cloned().collect()
}

/// Empties the log, as a worker does to send it on.
pub fn take() -> Vec<TaskEvent> {
    LOG.lock().drain(..).collect()
}
