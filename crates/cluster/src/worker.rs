//! A worker's loop: it queues what the hub sends, runs it on the pool's threads, and reports.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::os::unix::process::parent_id;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Signal, getpgrp, getpid, kill_process, kill_process_group};
use shoal_core::{Error, Foreign, host};
use shoal_runtime::events::{self, Failure, Measures, Running, Sampler, Span, TaskEvent};
use shoal_runtime::growth::{Growth, Reading};
use shoal_runtime::{Contention, Gauge, pool};
use shoal_scheduler::cluster::{Command, Event, Input, Key, Outcome, Profile, Ticket};

use crate::protocol::ToHub;
use crate::{Blob, Claim, Session};

const TICK: Duration = Duration::from_millis(25);
/// Short tasks are reported together, since a report takes longer than one of them.
const REPORT_EVERY: Duration = Duration::from_micros(700);

/// An input of a task. One that many tasks read is the same for all, so it is unpacked once.
pub struct Argument {
    /// What was sent.
    pub blob: Blob,
    /// What the host made of it.
    pub object: OnceLock<Foreign>,
}

/// A task to run.
pub struct Job {
    /// Names this attempt.
    pub ticket: Ticket,
    /// What to run.
    pub call: Blob,
    /// Its inputs.
    pub inputs: Vec<(Key, Arc<Argument>)>,
    /// The worker is to keep the result.
    pub stays: bool,
    /// Names its result.
    pub key: Key,
    /// What errors call it.
    pub name: Arc<str>,
    run: Option<u64>,
    is_urgent: bool,
}

/// What knows how to run a task.
pub trait Runner: Send + Sync {
    /// The outcome, the claims that it refers to, and the exception or, if the job stays, the object to keep.
    fn run(&self, job: &Arc<Job>) -> (Outcome<Blob>, Vec<Arc<Claim>>, Option<Foreign>);

    /// Asks a running task to end.
    fn interrupt(&self, ticket: Ticket);
}

/// The worker's side of a session.
pub struct Worker {
    session: Arc<Session>,
    runner: Box<dyn Runner>,
    number: u32,
    state: Mutex<State>,
}

struct State {
    queue: VecDeque<Job>,
    /// The running tasks, and whether each takes up a thread.
    running: HashMap<Ticket, bool>,
    /// The computation of the task that started last.
    run: Option<u64>,
    threads: usize,
    growth: Growth,
    kept: HashMap<Key, Arc<Argument>>,
    to_interrupt: Vec<Ticket>,
    has_garbage: bool,
}

impl State {
    fn is_full(&self) -> bool {
        self.running.values().filter(|occupies| **occupies).count() >= self.threads
    }

    fn next(&mut self) -> Option<Job> {
        let is_full = self.is_full();
        let job = self.queue.pop_front_if(|job| job.is_urgent || !is_full)?;
        self.running.insert(job.ticket, !job.is_urgent);
        self.run = job.run;
        Some(job)
    }
}

impl Worker {
    /// Joins the cluster, and works until the session or the parent process ends. A worker process then ends too. If it `grows`, tasks that
    /// only wait get more threads. The event log knows it by its `number`.
    pub fn serve(
        session: &Arc<Session>,
        profile: Profile,
        number: u32,
        grows: bool,
        runner: Box<dyn Runner>,
    ) -> io::Result<()> {
        let (threads, limit, parent) = (profile.threads as usize, profile.memory_limit, parent_id());
        let (queue, running, kept, to_interrupt) = Default::default();
        let state = State {
            queue,
            running,
            run: None,
            threads,
            growth: Growth::new(threads),
            kept,
            to_interrupt,
            has_garbage: false,
        };
        let worker = session.worker.get_or_init(|| {
            Arc::new(Self { session: session.clone(), runner, number, state: Mutex::new(state) })
        });
        if worker.has_own_process() {
            events::keep_for_cluster(number);
        }
        session.tell(Event::Join(profile)).and_then(|()| session.flush())?;
        // The host may be slow to answer, and the worker must still notice the end.
        let tending = worker.clone();
        pool::spawn(Box::new(move |going_idle| {
            tending.tend(grows, limit);
            going_idle();
        }))?;
        while !session.is_closed() && parent_id() == parent {
            std::thread::sleep(TICK);
        }
        session.close();
        // A task may hold the host's lock for ever, and may have started processes of its own.
        if getpgrp() == getpid() && worker.has_own_process() {
            kill_process_group(getpid(), Signal::KILL)?;
        }
        Ok(())
    }

    fn has_own_process(&self) -> bool {
        self.session.hub_process != std::process::id()
    }

    fn tend(self: &Arc<Self>, grows: bool, memory_limit: Option<u64>) {
        let (mut gauge, mut contention) = (None, Contention::default());
        let mut sampler = self.has_own_process().then(|| (Sampler::new(memory_limit), Instant::now()));
        while !self.session.is_closed() {
            let start = Instant::now();
            std::thread::sleep(TICK);
            let mut state = self.state.lock();
            let (tickets, is_backlogged) = (std::mem::take(&mut state.to_interrupt), state.is_full());
            let is_watched = grows && !state.running.is_empty();
            let crowded_run = state.run.filter(|_| state.running.len() > 1);
            let needs_lock = std::mem::take(&mut state.has_garbage) || is_watched || crowded_run.is_some();
            drop(state);
            tickets.into_iter().for_each(|ticket| self.runner.interrupt(ticket));
            // Taking the lock also frees the objects that were dropped without it.
            let asked_at = Instant::now();
            host::installed().filter(|_| needs_lock).inspect(|host| host.with_lock(&mut || ()));
            let lock_is_contended = asked_at.elapsed() > Duration::from_millis(1);
            if let Some((time, run)) = contention.lost_time(lock_is_contended).zip(crowded_run) {
                events::record(events::Event::Contended { run, time });
            }
            if let Some((sampler, due)) = sampler.as_mut().filter(|(_, due)| *due <= start) {
                events::record(events::Event::Sampled(sampler.sample()));
                *due = start + Sampler::EVERY;
            }
            if self.queue_events() {
                let _ = self.session.flush();
            }
            let Some(gauge) = is_watched.then(|| gauge.get_or_insert_with(Gauge::new).as_mut()).flatten()
            else {
                continue;
            };
            let memory_used = memory_limit.map_or(0.0, |limit| gauge.resident_bytes() as f64 / limit as f64);
            let reading = Reading {
                elapsed: start.elapsed(),
                is_backlogged,
                idle_cores: gauge.idle_cores(),
                lock_is_contended,
                memory_used,
            };
            let mut state = self.state.lock();
            let threads = state.growth.adjust(&reading);
            if std::mem::replace(&mut state.threads, threads) != threads {
                self.start_what_can(&mut state);
                drop(state);
                self.report(Event::Threads(threads as u32));
            }
        }
        let mut state = self.state.lock();
        (state.queue, state.kept) = Default::default();
    }

    /// Says whether a running task takes up one of the worker's threads.
    pub fn set_occupies(self: &Arc<Self>, ticket: Ticket, occupies: bool) {
        let mut state = self.state.lock();
        if state.running.get_mut(&ticket).is_some_and(|own| std::mem::replace(own, occupies) != occupies) {
            self.start_what_can(&mut state);
            drop(state);
            self.report(Event::Occupies(ticket, occupies));
        }
    }

    /// The worker of a session, if it has one.
    pub fn of(session: &Session) -> Option<&Arc<Self>> {
        session.worker.get()
    }

    /// Adds a task to the event log, ahead of the report that it has ended.
    fn log(&self, job: &Job, span: Span, failed: bool, exception: Option<Foreign>) {
        if let Some(run) = job.run {
            let failure = exception
                .and_then(|raised| Failure::of(job.name.clone(), self.number, &Error::Raised(raised)));
            let task = TaskEvent { name: job.name.clone(), run, span, failed };
            let ended = events::Event::Ended(task, Measures { runs_in_host: true, ..Measures::default() });
            events::record_all(failure.map(events::Event::Failed).into_iter().chain([ended]));
        }
        self.queue_events();
    }

    /// Puts this process's events on their way to the hub's log, and says whether there were any.
    fn queue_events(&self) -> bool {
        // Or another thread could report a task whose events this one still holds.
        static IN_ORDER: Mutex<()> = Mutex::new(());
        let (_turn, logged) = (IN_ORDER.lock(), events::take());
        !logged.is_empty() && self.session.queue(&ToHub::Log(logged)).is_ok()
    }

    fn report(&self, event: Event<Blob>) {
        let _ = self.session.tell(event).and_then(|()| self.session.flush());
    }

    pub(crate) fn obey(self: &Arc<Self>, command: Command<Blob>) {
        let mut state = self.state.lock();
        match command {
            Command::Run { ticket, key, name, run, call, inputs, is_urgent, stays } => {
                let argument = |Input { key, value, is_kept }| {
                    let sent = value.map(|blob| Arc::new(Argument { blob, object: OnceLock::new() }));
                    state.kept.extend(sent.clone().filter(|_| is_kept).map(|sent| (key, sent)));
                    Some((key, sent.or_else(|| state.kept.get(&key).cloned())?))
                };
                let job = Job {
                    ticket,
                    key,
                    name,
                    run,
                    call,
                    inputs: inputs.into_iter().filter_map(argument).collect(),
                    is_urgent,
                    stays,
                };
                if is_urgent { state.queue.push_front(job) } else { state.queue.push_back(job) }
            }
            Command::Stop(ticket) => {
                state.queue.retain(|job| job.ticket != ticket);
                // Its thread may be stuck in a call that cannot be interrupted, so another takes its place now.
                if state.running.remove(&ticket).is_some() {
                    state.to_interrupt.push(ticket);
                }
            }
            Command::Recall => {
                let staying = state.queue.len() / 2;
                let _ = self
                    .session
                    .tell(Event::Returned(state.queue.drain(staying..).map(|job| job.ticket).collect()));
            }
            Command::Forget(key) => state.has_garbage |= state.kept.remove(&key).is_some(),
            Command::Done(..) | Command::Answer(..) => {}
        }
        self.start_what_can(&mut state);
    }

    fn start_what_can(self: &Arc<Self>, state: &mut State) {
        while let Some(job) = state.next() {
            let worker = self.clone();
            if pool::spawn(Box::new(move |going_idle| worker.work(job, going_idle))).is_err() {
                // The hub then starts another worker, and gives it the tasks.
                let _ = kill_process(getpid(), Signal::KILL);
            }
        }
    }

    fn work(&self, first: Job, going_idle: &dyn Fn()) {
        let (mut next, mut reported_at) = (Some(first), Instant::now());
        while let Some(job) = next.take().map(Arc::new) {
            let (start, level) = (Instant::now(), self.state.lock().growth.level());
            let running = job.run.map(|_| Running::start(job.name.clone(), start, || true));
            let (outcome, contains, mut object) = self.runner.run(&job);
            drop(running);
            let span = Span { worker: self.number, ..Span::since(start) };
            let failed = !matches!(outcome, Outcome::Value(_));
            self.log(&job, span, failed, object.take_if(|_| failed));
            let (ticket, key, stays, duration) = (job.ticket, job.key, job.stays, span.duration);
            drop(job);
            let mut state = self.state.lock();
            if let (Outcome::Value(blob), Some(object), true) = (&outcome, object, stays) {
                state.kept.insert(key, Arc::new(Argument { blob: blob.clone(), object: object.into() }));
            }
            state.growth.task_ended(level, duration);
            state.running.remove(&ticket);
            state.has_garbage = true;
            next = state.next();
            let can_wait = next.is_some() && !state.queue.is_empty() && reported_at.elapsed() < REPORT_EVERY;
            drop(state);
            if next.is_none() {
                going_idle();
            }
            let (keys, micros) =
                (contains.iter().map(|claim| claim.key()).collect(), duration.as_micros() as u64);
            let _ = self.session.tell(Event::Finished { ticket, outcome, contains: keys, micros });
            if !can_wait {
                let _ = self.session.flush();
                reported_at = Instant::now();
            }
        }
    }
}
