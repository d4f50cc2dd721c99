//! The event log, which the dashboard, reports, progress bars and advice all read. It is bounded: it has the
//! latest tasks, and the totals of the latest computations.

mod log;
mod sample;

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shoal_core::meter::{Amount, Readings};
use shoal_core::{Error, Label, Token, host};
use shoal_scheduler::{Scheduler, TaskId};

pub use self::log::{Computation, Log, StepTotals};
pub use self::sample::{Running, RunningTask, Sample, Sampler};
use crate::pool;

/// The most bytes that are kept of an error's text.
const LONGEST_ERROR: usize = 16 << 10;

/// Where and when a task ran.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Span {
    /// The cluster's worker, counted from one, or zero for the process that keeps the log.
    pub worker: u32,
    /// The pool thread, counted from one, or zero for the caller's.
    pub thread: u32,
    /// When it started.
    pub start: SystemTime,
    /// How long it ran.
    pub duration: Duration,
}

impl Span {
    /// From `start` until now, on this thread.
    pub fn since(start: Instant) -> Self {
        let worker = WORKER.load(Ordering::Relaxed);
        Self { worker, thread: pool::thread_number(), start: time_of(start), duration: start.elapsed() }
    }

    /// When it ended.
    pub fn end(&self) -> SystemTime {
        self.start + self.duration
    }
}

/// One task that has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskEvent {
    /// The kernel's name.
    pub name: Arc<str>,
    /// The computation that it belonged to, or zero if it was submitted by itself.
    pub run: u64,
    /// Where and when.
    pub span: Span,
    /// Whether it ended with an error.
    pub failed: bool,
}

/// What a task adds to its step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measures {
    /// The step's key. By default, the step has the task's name.
    pub step: Option<Token>,
    /// What it gave.
    pub gave: Amount,
    /// The bytes of rows that it handed to a function of the host's at once.
    pub partition_bytes: u64,
    /// Those are too many for the memory budget.
    pub is_oversized: bool,
    /// It ran under the interpreter lock.
    pub runs_in_host: bool,
    /// What it said of itself.
    pub readings: Readings,
}

/// A task's error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The task's name.
    pub name: Arc<str>,
    /// As [`Span::worker`].
    pub worker: u32,
    /// When it failed.
    pub at: SystemTime,
    /// The error, with its traceback if it has one.
    pub text: String,
}

impl Failure {
    /// One that has just happened. Of a long text, it keeps both ends.
    pub fn new(name: Arc<str>, worker: u32, mut text: String) -> Self {
        if text.len() > LONGEST_ERROR {
            let (start, end) = (LONGEST_ERROR / 2, text.len() - LONGEST_ERROR / 2);
            text.replace_range(text.floor_char_boundary(start)..text.ceil_char_boundary(end), " … ");
            text.shrink_to_fit();
        }
        Self { name, worker, at: now(), text }
    }

    /// The same for an error, unless it is no fault of the task's. It may call the host.
    pub fn of(name: Arc<str>, worker: u32, error: &Error) -> Option<Self> {
        let text = match error {
            Error::Cancelled | Error::Misguess(_) => return None,
            Error::Raised(exception) => host::get()
                .and_then(|host| host.traceback(exception))
                .unwrap_or_else(|_| "an exception".into()),
            other => other.to_string(),
        };
        Some(Self::new(name, worker, text))
    }
}

/// Something that has happened. A `run` is a computation's number.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Event {
    /// A computation was asked for, by this line of the user's.
    Opened {
        run: u64,
        origin: Option<Arc<str>>,
    },
    /// So many more tasks of a step are to run, or fewer. It reads the steps that it comes `after`.
    Planned {
        run: u64,
        label: Label,
        after: Vec<Token>,
        tasks: i64,
    },
    Ended(TaskEvent, Measures),
    Failed(Failure),
    /// Tasks took turns under the interpreter lock for so long, while a core idled.
    Contended {
        run: u64,
        time: Duration,
    },
    /// The tasks that were to run never will, since the plan is made again.
    Replanned {
        run: u64,
    },
    Closed {
        run: u64,
        failed: bool,
    },
    Sampled(Sample),
}

static LOG: LazyLock<Mutex<Log>> = LazyLock::new(Mutex::default);
/// Not zero in a worker process, whose events wait in `OUTBOX` to be sent to its cluster's log.
static WORKER: AtomicU32 = AtomicU32::new(0);
static OUTBOX: Mutex<Vec<Event>> = Mutex::new(Vec::new());

/// Adds an event.
pub fn record(event: Event) {
    record_all([event]);
}

/// Adds events, in order.
pub fn record_all(events: impl IntoIterator<Item = Event>) {
    if WORKER.load(Ordering::Relaxed) == 0 {
        let mut log = LOG.lock();
        events.into_iter().for_each(|event| log.add(event));
    } else {
        OUTBOX.lock().extend(events);
    }
}

/// Adds the tasks that have become due in a run, and gives them.
pub fn record_planned(run: u64, scheduler: &mut Scheduler) -> Vec<TaskId> {
    let wanted = scheduler.take_wanted();
    if !wanted.is_empty() {
        let mut counts = vec![0; scheduler.steps().len()];
        wanted.iter().for_each(|&task| counts[scheduler.step_of(task)] += 1);
        let due = scheduler.steps().iter().zip(counts).filter(|(_, tasks)| *tasks > 0);
        record_all(due.map(|(step, tasks)| Event::Planned {
            run,
            label: step.label.clone(),
            after: step.after.clone(),
            tasks,
        }));
    }
    wanted
}

/// Looks at the log. Tasks wait meanwhile, so `reader` must be quick, and must not call the host.
pub fn read<T>(reader: impl FnOnce(&Log) -> T) -> T {
    reader(&LOG.lock())
}

/// Opens a computation, and gives a number for it that no other process of this machine uses.
pub fn open(origin: Option<Arc<str>>) -> u64 {
    static OPENED: AtomicU64 = AtomicU64::new(0);
    // 53 bits, which a browser's numbers hold.
    let run = (u64::from(std::process::id()) << 31) + OPENED.fetch_add(1, Ordering::Relaxed) % (1 << 31);
    record(Event::Opened { run, origin });
    run
}

/// The time, after which tasks that are submitted by themselves are counted afresh.
pub fn mark() -> SystemTime {
    LOG.lock().start_new_batch();
    now()
}

/// Makes this process a worker, whose events are from now on kept for [`take`].
pub fn keep_for_cluster(worker: u32) {
    WORKER.store(worker, Ordering::Relaxed);
}

/// A worker process's events since the last call.
pub fn take() -> Vec<Event> {
    std::mem::take(&mut OUTBOX.lock())
}

/// The log's clock, which never goes back.
pub fn now() -> SystemTime {
    time_of(Instant::now())
}

fn time_of(instant: Instant) -> SystemTime {
    static ORIGIN: LazyLock<(Instant, SystemTime)> = LazyLock::new(|| (Instant::now(), SystemTime::now()));
    let (origin, time) = *ORIGIN;
    time + instant.saturating_duration_since(origin) - origin.saturating_duration_since(instant)
}
