//! One run of one graph. Workers drive the scheduler themselves, under one lock.
//!
//! Nothing calls into the host or drops a value while it holds that lock, so a thread that has the
//! interpreter lock can always get this one. A worker that finds no ready task leaves the run, and
//! whoever makes tasks ready brings workers in. The thread that starts a nested run works on it, so
//! the run ends even when no other thread is free.

mod worker;

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use shoal_core::{Error, Graph, Kernel, Port, Result, Task, Value, host, meter};
use shoal_scheduler::Scheduler;

use self::worker::Worker;
use crate::budget::Budget;
use crate::elsewhere::{Ran, Trial};
use crate::events::{self, Event, Running, Span};
use crate::growth::{Growth, Reading};
use crate::machine::{Contention, Gauge, cores};
use crate::slots::Slots;
use crate::{Threads, Width, pool};

/// How often the caller looks for an interrupt and reconsiders the width.
const TICK: Duration = Duration::from_millis(25);
/// How long a worker keeps the interpreter lock between tasks: CPython's own switch interval.
const LOCK_TURN: Duration = Duration::from_millis(5);

thread_local! {
    /// The run whose task this thread is in.
    static CURRENT: RefCell<Option<Arc<Run>>> = const { RefCell::new(None) };
}

struct Run {
    id: u64,
    threads: Threads,
    outer: Option<Arc<Run>>,
    slots: Arc<Slots>,
    is_stopped: AtomicBool,
    budget: Budget,
    trial: Trial,
    state: Mutex<State>,
    /// Wakes the caller when the run ends, or when it could work.
    caller: Condvar,
}

struct State {
    scheduler: Scheduler,
    /// For each port, its value.
    values: Vec<Option<Value>>,
    error: Option<Error>,
    growth: Growth,
    /// Workers on their way in, each of which will take a ready task.
    arriving: usize,
    /// The caller is waiting for a task to work on.
    caller_is_free: bool,
}

pub fn run_alone(threads: &Threads, kernel: &dyn Kernel, inputs: Vec<Value>) -> Result<Ran> {
    let (run, start) = (Run::new(threads, 0, Graph::default(), &[]), Instant::now());
    let _running = Running::start(kernel.name(), start, || true);
    let (outcome, readings) = meter::read(|| kernel.run(inputs, &Worker::new(&run, true)));
    let outcome = run.state.lock().error.take().map_or(outcome, Err)?;
    Ok(Ran(outcome, Span::since(start), readings))
}

pub fn run(threads: &Threads, graph: Graph, targets: &[Port]) -> Result<Vec<Value>> {
    let blocks = |task: &Task| task.kernel.runs_in_host() || threads.elsewhere_for(&*task.kernel).is_some();
    // Native tasks notice an interrupt, so the caller can run them and spare a small job the hand-over.
    let caller_works = threads.width == Width::Caller
        || CURRENT.with_borrow(Option::is_some)
        || !graph.tasks.iter().any(blocks);
    let run = Run::new(threads, threads.run.unwrap_or_else(|| events::open(None)), graph, targets);
    let planned = run.plan(&mut run.state.lock());
    run.announce(planned);
    if caller_works {
        run.take_part()
    } else {
        run.supervise()
    }

    // Tasks that are still running keep the run alive, but must not keep its values.
    let mut state = run.state.lock();
    let (error, values) = (state.error.take(), std::mem::take(&mut state.values));
    let unfinished = std::mem::take(&mut state.scheduler);
    drop(state);
    drop(unfinished);
    if threads.run.is_none() {
        events::record(Event::Closed { run: run.id, failed: error.is_some() });
    } else if let Some(Error::Misguess(_)) = error {
        events::record(Event::Replanned { run: run.id });
    }
    let value = |port: &Port| values[port.0 as usize].clone().ok_or(Error::Cancelled);
    error.map_or_else(|| targets.iter().map(value).collect(), Err)
}

impl Run {
    fn new(threads: &Threads, id: u64, graph: Graph, targets: &[Port]) -> Arc<Self> {
        let outer = CURRENT.with_borrow(Clone::clone);
        let width = match threads.width {
            Width::Adaptive => cores(),
            Width::AtMost(width) => width.get(),
            Width::Caller => 1,
        };
        let mut scheduler = Scheduler::new(graph, targets);
        drop(scheduler.take_retired());
        let values = vec![None; scheduler.ports()];
        let state = State {
            scheduler,
            values,
            error: None,
            growth: Growth::new(width),
            arriving: 0,
            caller_is_free: false,
        };
        Arc::new(Self {
            id,
            threads: threads.clone(),
            slots: Arc::new(Slots::new(width, outer.as_ref().map(|outer| outer.slots.clone()))),
            outer,
            is_stopped: AtomicBool::new(false),
            budget: Budget {
                limit: threads.memory_limit,
                threads: width,
                folder: threads.spill_folder.clone(),
            },
            trial: Trial::default(),
            state: Mutex::new(state),
            caller: Condvar::new(),
        })
    }

    /// Logs the tasks that have become due, and gives what any observer must be told once the lock is free.
    fn plan(&self, State { scheduler, .. }: &mut State) -> Vec<(Arc<str>, u32)> {
        let due = events::record_planned(self.id, scheduler);
        let named = |task| (scheduler.steps()[scheduler.step_of(task)].label.name.clone(), task.into());
        if self.threads.observer.is_some() { due.into_iter().map(named).collect() } else { Vec::new() }
    }

    fn announce(&self, planned: Vec<(Arc<str>, u32)>) {
        if let Some(observer) = self.threads.observer.as_ref().filter(|_| !planned.is_empty()) {
            observer.planned(planned).unwrap_or_else(|error| self.fail(error));
        }
    }

    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed) || self.outer.as_ref().is_some_and(|outer| outer.is_stopped())
    }

    fn is_over(&self, state: &State) -> bool {
        self.is_stopped() || state.scheduler.is_finished()
    }

    /// Keeps the first error. Any later one is dropped after the lock is.
    fn fail(&self, error: Error) {
        let mut state = self.state.lock();
        if !self.is_stopped.swap(true, Ordering::Relaxed) {
            state.error = Some(error);
        }
        drop(state);
        self.caller.notify_one();
    }

    /// Stops the run if the user asks to, and returns how long the interpreter lock took to get.
    fn check_interrupt(&self) -> Duration {
        let start = Instant::now();
        if let Some(Err(interrupt)) = host::installed().map(|host| host.check_interrupt()) {
            self.fail(interrupt);
        }
        start.elapsed()
    }

    /// The caller works until the run is over.
    fn take_part(self: &Arc<Self>) {
        self.slots.caller_joins();
        let worker = Worker::new(self, true);
        loop {
            worker.work();
            let mut state = self.state.lock();
            if self.is_over(&state) {
                break;
            }
            if state.scheduler.ready() == 0 {
                state.caller_is_free = true;
                self.caller.wait_for(&mut state, TICK);
                state.caller_is_free = false;
            }
            drop(state);
            worker.poll_interrupt();
        }
        self.slots.caller_leaves();
    }

    /// The caller watches for interrupts and sets the width until the run is over.
    fn supervise(self: &Arc<Self>) {
        let (mut gauge, mut contention) = (None, None::<Contention>);
        let mut state = self.state.lock();
        while !self.is_over(&state) {
            self.recruit(&mut state);
            let start = Instant::now();
            if !self.caller.wait_for(&mut state, TICK).timed_out() {
                continue;
            }
            let is_backlogged = state.scheduler.ready() > 0 && self.slots.is_full();
            let has_several = state.scheduler.ready() > 0 || state.scheduler.running() > 1;
            let reading = MutexGuard::unlocked(&mut state, || {
                let lock_is_contended = self.check_interrupt() > LOCK_TURN / 4;
                if let Some(time) =
                    contention.get_or_insert_default().lost_time(lock_is_contended && has_several)
                {
                    events::record(Event::Contended { run: self.id, time });
                }
                let gauge = (self.threads.width == Width::Adaptive)
                    .then(|| gauge.get_or_insert_with(Gauge::new))?
                    .as_mut()?;
                let memory_used = gauge.resident_bytes() as f64 / self.budget.limit() as f64;
                let idle_cores = gauge.idle_cores();
                Some(Reading {
                    elapsed: start.elapsed(),
                    is_backlogged,
                    idle_cores,
                    lock_is_contended,
                    memory_used,
                })
            });
            if let Some(reading) = reading {
                self.slots.set_limit(state.growth.adjust(&reading));
            }
        }
    }

    /// Brings in a worker for each ready task, as far as the slots allow.
    fn recruit(self: &Arc<Self>, state: &mut State) {
        let mut unclaimed = state.scheduler.ready().saturating_sub(state.arriving);
        if unclaimed > 0 && std::mem::take(&mut state.caller_is_free) {
            self.caller.notify_one();
            unclaimed -= 1;
        }
        while unclaimed > 0 && self.slots.try_take() {
            let run = self.clone();
            let spawned = pool::spawn(Box::new(move |going_idle| run.serve(going_idle)));
            if spawned.is_err() {
                // The threads that are already at work finish the run, and each tick tries again.
                self.slots.give_back();
                break;
            }
            state.arriving += 1;
            unclaimed -= 1;
        }
    }

    /// A pool thread's stay in the run.
    fn serve(self: &Arc<Self>, going_idle: &dyn Fn()) {
        self.state.lock().arriving -= 1;
        let worker = Worker::new(self, false);
        let state = loop {
            worker.work();
            let state = self.state.lock();
            if self.is_over(&state) || state.scheduler.ready() == 0 || self.slots.is_overfull() {
                break state;
            }
        };
        self.slots.give_back();
        going_idle();
        if self.is_over(&state) {
            self.caller.notify_one();
        }
    }
}
