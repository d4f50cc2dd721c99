//! The event log: the most recent tasks of this process.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

/// How many events the log keeps.
pub const CAPACITY: usize = 100_000;

/// One task that has ended.
#[derive(Clone, Debug)]
pub struct TaskEvent {
    /// The kernel's name.
    pub name: Arc<str>,
    /// Which run it belonged to, counted from one.
    pub run: u64,
    /// The pool thread that ran it, counted from one, or zero for the caller's.
    pub thread: u32,
    /// When it started.
    pub start: Instant,
    /// How long it ran.
    pub duration: Duration,
    /// Whether it ended with an error.
    pub failed: bool,
}

impl TaskEvent {
    /// The start as wall-clock time.
    pub fn started_at(&self) -> SystemTime {
        static ORIGIN: LazyLock<(Instant, SystemTime)> =
            LazyLock::new(|| (Instant::now(), SystemTime::now()));
        let (instant, time) = *ORIGIN;
        time + self.start.saturating_duration_since(instant) - instant.saturating_duration_since(self.start)
    }
}

static LOG: Mutex<VecDeque<TaskEvent>> = Mutex::new(VecDeque::new());

pub(crate) fn record(event: TaskEvent) {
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
