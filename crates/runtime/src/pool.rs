//! Threads that outlive runs, so that their thread-local state does too.

use std::cell::Cell;
use std::io;
use std::sync::mpsc::{self, SendError, Sender};

use parking_lot::Mutex;
use shoal_core::host;

/// Python's own threads get this much on Linux, and deep recursion in user code relies on it.
const STACK_BYTES: usize = 8 << 20;

/// Work for a thread. It calls its argument once it is sure to return at once, so that the work that
/// it unblocks finds this thread idle and does not start another.
pub type Job = Box<dyn FnOnce(&dyn Fn()) + Send>;

struct Pool {
    /// A forked child inherits the list but none of the threads.
    process: u32,
    idle: Vec<Sender<Job>>,
    started: u32,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { process: 0, idle: Vec::new(), started: 0 });

thread_local! {
    static NUMBER: Cell<u32> = const { Cell::new(0) };
}

/// This thread's number in the pool, or zero.
pub fn thread_number() -> u32 {
    NUMBER.get()
}

/// Whether any thread of the pool is at work.
pub fn has_busy_threads() -> bool {
    let pool = POOL.lock();
    pool.process == std::process::id() && pool.idle.len() < pool.started as usize
}

/// Runs a job on the thread that went idle last, or on a new one.
pub fn spawn(mut job: Job) -> io::Result<()> {
    let mut pool = POOL.lock();
    let process = std::process::id();
    if pool.process != process {
        (pool.process, pool.started) = (process, 0);
        std::mem::forget(std::mem::take(&mut pool.idle));
    }
    while let Some(idle) = pool.idle.pop() {
        match idle.send(job) {
            Ok(()) => return Ok(()),
            Err(SendError(unsent)) => job = unsent,
        }
    }
    pool.started += 1;
    let number = pool.started;
    drop(pool);
    let builder = std::thread::Builder::new().name(format!("shoal-{number}")).stack_size(STACK_BYTES);
    builder.spawn(move || serve(number, job)).map(drop).inspect_err(|_| POOL.lock().started -= 1)
}

fn serve(number: u32, first: Job) {
    NUMBER.set(number);
    let (sender, jobs) = mpsc::channel::<Job>();
    let mut jobs = std::iter::once(first).chain(jobs);
    let mut life = move || jobs.by_ref().for_each(|job| job(&|| POOL.lock().idle.push(sender.clone())));
    match host::installed() {
        Some(host) => host.adopt_thread(&mut life),
        None => life(),
    }
}
