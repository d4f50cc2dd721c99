//! What the machine has, and how much of it is in use.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use shoal_core::{Error, Result};
use sysinfo::{MINIMUM_CPU_UPDATE_INTERVAL, ProcessRefreshKind, ProcessesToUpdate, System};

/// The cores that this process may use.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));
    *CORES
}

/// The bytes that the machine has and those that are free, or the cgroup's if it has fewer.
fn memory() -> (u64, u64) {
    let Ok(mut system) = System::new() else { return (u64::MAX, u64::MAX) };
    system.refresh_memory();
    let (total, free) = (system.total_memory(), system.available_memory());
    match system.cgroup_limits().filter(|limits| limits.total_memory < total) {
        Some(limits) => (limits.total_memory, free.min(limits.total_memory.saturating_sub(limits.rss))),
        None => (total, free),
    }
}

/// Three fifths of the memory, which leaves room for the program's own objects and for results.
pub fn default_memory_limit() -> u64 {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| memory().0 / 5 * 3);
    *LIMIT
}

/// Fails if taking this many more bytes would get the process killed.
pub fn check_room(bytes: usize) -> Result<()> {
    let room = memory().1 as usize;
    if bytes > room { Err(Error::TooLarge { bytes, room }) } else { Ok(()) }
}

/// Measures the load between calls.
pub struct Gauge {
    system: System,
    process_time: (Instant, Duration),
    machine_read_at: Option<Instant>,
    machine_idle_cores: f64,
}

impl Gauge {
    /// Fails on a system whose load cannot be read.
    pub fn new() -> Option<Self> {
        Some(Self {
            system: System::new().ok()?,
            process_time: (Instant::now(), process_cpu_time()),
            machine_read_at: None,
            machine_idle_cores: f64::INFINITY,
        })
    }

    /// Cores that this process has used since the last call of this or of `idle_cores`.
    pub fn used_cores(&mut self) -> f64 {
        let now = (Instant::now(), process_cpu_time());
        let (then, used_then) = std::mem::replace(&mut self.process_time, now);
        (now.1 - used_then).as_secs_f64() / (now.0 - then).as_secs_f64()
    }

    /// Cores that this process could have used since the last call, and that nothing else did:
    /// a task that waits for a child process is not idle.
    pub fn idle_cores(&mut self) -> f64 {
        let used = self.used_cores();
        if self.machine_read_at.is_none_or(|at| at.elapsed() > MINIMUM_CPU_UPDATE_INTERVAL) {
            self.system.refresh_cpu_usage();
            if self.machine_read_at.replace(Instant::now()).is_some() {
                let idle = 1.0 - f64::from(self.system.global_cpu_usage()) / 100.0;
                self.machine_idle_cores = idle * self.system.cpus().len() as f64;
            }
        }
        self.machine_idle_cores.min(cores() as f64 - used)
    }

    /// The bytes of this process that are in memory.
    pub fn resident_bytes(&mut self) -> u64 {
        let Ok(pid) = sysinfo::get_current_pid() else { return 0 };
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
        self.system.process(pid).map_or(0, sysinfo::Process::memory)
    }
}

/// Tells when threads only take turns under the interpreter lock.
pub struct Contention(Instant, Duration);

impl Default for Contention {
    fn default() -> Self {
        Self(Instant::now(), process_cpu_time())
    }
}

impl Contention {
    /// The time since the last call, if it was spent that way. `is_contended` says that there are several
    /// tasks, and that the lock was slow to come.
    pub fn lost_time(&mut self, is_contended: bool) -> Option<Duration> {
        let Self(then, used_then) = std::mem::take(self);
        let (time, used) = (self.0 - then, self.1 - used_then);
        (is_contended && cores() > 1 && used < time.mul_f32(1.25)).then_some(time)
    }
}

fn process_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default()
}
