//! One run of one graph. Workers drive the scheduler themselves, under one lock.
//!
//! Nothing calls into the host or drops a value while it holds that lock, so a thread that has the
//! interpreter lock can always get this one. A worker that finds no ready task leaves the run, and
//! whoever makes tasks ready brings workers in. The thread that starts a nested run works on it, so
//! the run ends even when no other thread is free.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use shoal_core::{
    Batch, Context, Error, Graph, Kernel, Offload, Outcome, Part, Port, Reservation, Result, Task, Value,
    host, wire,
};
use shoal_scheduler::{Assignment, Scheduler, TaskId};

use crate::budget::Budget;
use crate::elsewhere::{Elsewhere, Trial};
use crate::events::{self, TaskEvent};
use crate::growth::{Growth, Level, Reading};
use crate::machine::{Gauge, cores};
use crate::slots::Slots;
use crate::{Threads, Width, pool};

/// How often the caller looks for an interrupt and reconsiders the width.
const TICK: Duration = Duration::from_millis(25);
/// How long a worker keeps the interpreter lock between tasks: CPython's own switch interval.
const LOCK_TURN: Duration = Duration::from_millis(5);
/// A budget is for the work, so a result of this size is handed back however small the budget is.
const ALWAYS_HANDED_BACK: usize = 1 << 30;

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

struct Job {
    task: TaskId,
    kernel: Arc<dyn Kernel>,
    inputs: Vec<Value>,
    level: Level,
}

pub fn run_alone(threads: &Threads, kernel: &dyn Kernel, inputs: Vec<Value>) -> Result<Outcome> {
    let run = Run::new(threads, Graph::default(), &[]);
    let outcome = kernel.run(inputs, &Worker::new(&run, true));
    run.state.lock().error.take().map_or(outcome, Err)
}

pub fn run(threads: &Threads, graph: Graph, targets: &[Port]) -> Result<Vec<Value>> {
    let blocks = |task: &Task| task.kernel.runs_in_host() || threads.elsewhere_for(&*task.kernel).is_some();
    // Native tasks notice an interrupt, so the caller can run them and spare a small job the hand-over.
    let caller_works = threads.width == Width::Caller
        || CURRENT.with_borrow(Option::is_some)
        || !graph.tasks.iter().any(blocks);
    let run = Run::new(threads, graph, targets);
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
    let value = |port: &Port| values[port.0 as usize].clone().ok_or(Error::Cancelled);
    error.map_or_else(|| targets.iter().map(value).collect(), Err)
}

impl Run {
    fn new(threads: &Threads, graph: Graph, targets: &[Port]) -> Arc<Self> {
        static RUNS: AtomicU64 = AtomicU64::new(1);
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
            id: RUNS.fetch_add(1, Ordering::Relaxed),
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
        let mut gauge = None;
        let mut state = self.state.lock();
        while !self.is_over(&state) {
            self.recruit(&mut state);
            let start = Instant::now();
            if !self.caller.wait_for(&mut state, TICK).timed_out() {
                continue;
            }
            let is_backlogged = state.scheduler.ready() > 0 && self.slots.is_full();
            let reading = MutexGuard::unlocked(&mut state, || {
                let lock_is_contended = self.check_interrupt() > LOCK_TURN / 4;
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

/// One thread's work on one run.
struct Worker<'a> {
    run: &'a Arc<Run>,
    is_caller: bool,
    polled_at: Cell<Instant>,
}

impl<'a> Worker<'a> {
    fn new(run: &'a Arc<Run>, is_caller: bool) -> Self {
        Self { run, is_caller, polled_at: Cell::new(Instant::now()) }
    }

    fn poll_interrupt(&self) {
        if self.is_caller && self.run.outer.is_none() && self.polled_at.get().elapsed() > 2 * TICK {
            self.run.check_interrupt();
            self.polled_at.set(Instant::now());
        }
    }

    /// Runs tasks until none is ready.
    fn work(&self) {
        let previous = CURRENT.replace(Some(self.run.clone()));
        let mut garbage = Vec::new();
        let mut next = self.claim(&mut self.run.state.lock());
        while let Some(job) = next.take() {
            match host::installed().filter(|_| self.holds_lock_for(&job)) {
                None => next = self.execute(job, &mut garbage).0,
                Some(host) => {
                    next = Some(job);
                    host.with_lock(&mut || {
                        let mut turn = Duration::ZERO;
                        while let Some(job) = next.take_if(|job| turn < LOCK_TURN && self.holds_lock_for(job))
                        {
                            let (following, duration) = self.execute(job, &mut garbage);
                            (next, turn) = (following, turn + duration);
                        }
                    });
                }
            }
            self.poll_interrupt();
        }
        CURRENT.set(previous);
    }

    /// A task that may wait for another process must not do so with the interpreter lock.
    fn holds_lock_for(&self, job: &Job) -> bool {
        job.kernel.runs_in_host() && self.run.threads.elsewhere_for(&*job.kernel).is_none()
    }

    fn claim(&self, state: &mut State) -> Option<Job> {
        if self.run.is_stopped() || self.run.slots.is_overfull() {
            return None;
        }
        let Assignment { task, kernel } = state.scheduler.assign()?;
        let State { scheduler, values, .. } = state;
        let inputs = scheduler.inputs(task).filter_map(|input| {
            let value = &mut values[input.port.0 as usize];
            if input.is_last_use { value.take() } else { value.clone() }
        });
        let job = Job { task, kernel, inputs: inputs.collect(), level: state.growth.level() };
        self.run.recruit(state);
        Some(job)
    }

    /// Runs one task, reports it, and claims the next.
    fn execute(&self, job: Job, garbage: &mut Vec<Value>) -> (Option<Job>, Duration) {
        let Job { task, kernel, inputs, level } = job;
        let start = Instant::now();
        let mut ran_here = true;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let outcome = match self.run.threads.elsewhere_for(&*kernel) {
                Some(elsewhere) => self.offer(elsewhere, &*kernel, inputs, &mut ran_here),
                None if self.run.threads.serialize => self.run_serialized(&*kernel, &inputs),
                None => kernel.run(inputs, self),
            };
            Ok(match outcome? {
                Outcome::One(value) => Outcome::One(self.entrusted(value)?),
                Outcome::Many(values) => Outcome::Many(
                    values.into_iter().map(|value| self.entrusted(value)).collect::<Result<_>>()?,
                ),
                grown => grown,
            })
        }));
        let outcome = outcome.unwrap_or_else(|panic| Err(panic_error(&*panic)));
        let duration = start.elapsed();
        if ran_here {
            events::record(TaskEvent::ended(kernel.name(), self.run.id, start, duration, outcome.is_err()));
        }

        let Ok(outcome) = outcome.map_err(|error| self.run.fail(error)) else { return (None, duration) };
        let mut state = self.run.state.lock();
        if self.run.is_stopped() {
            drop(state);
            return (None, duration);
        }
        state.growth.task_ended(level, duration);
        state.record(task, outcome, garbage);
        let retired = state.scheduler.take_retired();
        let next = self.claim(&mut state);
        drop(state);
        garbage.clear();
        drop(retired);
        (next, duration)
    }

    fn offer(
        &self,
        elsewhere: &dyn Elsewhere,
        kernel: &dyn Kernel,
        inputs: Vec<Value>,
        ran_here: &mut bool,
    ) -> Result<Outcome> {
        let is_on_trial = !elsewhere.is_requested() && kernel.offload() == Offload::IfSlow;
        if is_on_trial && let Some(outcome) = self.run.trial.run(|| kernel.run(inputs.clone(), self)) {
            return outcome;
        }
        let outcome = elsewhere.run(kernel, &inputs, &|| self.checkpoint()).transpose();
        *ran_here = outcome.is_none();
        outcome.unwrap_or_else(|| kernel.run(inputs, self))
    }

    /// Puts any rows that the task still holds under the budget.
    fn entrusted(&self, value: Value) -> Result<Value> {
        let (Value::Table(_) | Value::Pile(_)) = value else { return Ok(value) };
        let mut pile = value.into_pile()?;
        pile.parts.iter_mut().try_for_each(|part| self.run.budget.adopt(part))?;
        Ok(pile.into())
    }

    fn run_serialized(&self, kernel: &dyn Kernel, inputs: &[Value]) -> Result<Outcome> {
        let kernel: Box<dyn Kernel> = wire::round_trip(kernel)?;
        Ok(match kernel.run(wire::round_trip(inputs)?, self)? {
            Outcome::One(value) => Outcome::One(wire::round_trip(&value)?),
            Outcome::Many(values) => Outcome::Many(wire::round_trip(&values)?),
            Outcome::Grow(graph, results) => Outcome::Grow(wire::round_trip(&graph)?, results),
        })
    }
}

impl Context for Worker<'_> {
    fn checkpoint(&self) -> Result<()> {
        self.poll_interrupt();
        if self.run.is_stopped() { Err(Error::Cancelled) } else { Ok(()) }
    }

    fn keep(&self, batch: Batch) -> Result<Part> {
        let mut part = Part::from(batch);
        self.run.budget.adopt(&mut part).map(|()| part)
    }

    fn task_bytes(&self) -> usize {
        self.run.budget.task_bytes()
    }

    fn reserve(&self, bytes: usize) -> Result<Option<Reservation>> {
        self.run.budget.reserve(bytes)
    }

    fn check_result(&self, bytes: usize) -> Result<()> {
        let limit =
            || self.run.threads.result_limit.map_or_else(|| self.run.budget.limit(), |limit| limit as usize);
        match (bytes > ALWAYS_HANDED_BACK).then(|| limit().max(ALWAYS_HANDED_BACK)) {
            Some(room) if bytes > room => Err(Error::TooLarge { bytes, room }),
            _ => Ok(()),
        }
    }
}

impl State {
    fn record(&mut self, task: TaskId, outcome: Outcome, garbage: &mut Vec<Value>) {
        match outcome {
            Outcome::One(value) => self.fill(task, [value]),
            Outcome::Many(values) => self.fill(task, values),
            Outcome::Grow(graph, results) => {
                self.scheduler.grew(task, *graph, &results);
                self.values.resize(self.scheduler.ports(), None);
            }
        }
        garbage.extend(self.scheduler.take_released().filter_map(|port| self.values[port.0 as usize].take()));
    }

    fn fill(&mut self, task: TaskId, values: impl IntoIterator<Item = Value>) {
        for (port, value) in self.scheduler.outputs(task).zip(values) {
            self.values[port.0 as usize] = Some(value);
        }
        self.scheduler.finished(task);
    }
}

fn panic_error(panic: &(dyn std::any::Any + Send)) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Error::bug(text.unwrap_or("a task panicked"))
}
