//! Keeps the wanted number of worker processes alive, and within their memory limit.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// After this many workers in a row have died before joining, no more are started.
const MOST_FALSE_STARTS: u32 = 3;
const SIGNALS: [(i32, &str); 6] =
    [(4, "SIGILL"), (6, "SIGABRT"), (7, "SIGBUS"), (9, "SIGKILL"), (11, "SIGSEGV"), (15, "SIGTERM")];

/// How to start a worker.
pub struct Launch {
    /// The program and its arguments, after which come the hub's address and the worker's number.
    /// Without one, the workers are someone else's to start.
    pub command: Vec<OsString>,
    /// Environment variables to add.
    pub environment: Vec<(OsString, OsString)>,
    /// A worker that has more bytes of its own in memory is killed.
    pub memory_limit: Option<u64>,
}

struct Process {
    child: Child,
    has_joined: bool,
    is_leaving: bool,
    killed_for: Option<String>,
}

impl Process {
    /// With the processes that its tasks have started.
    fn kill(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.kill();
        }
    }
}

pub struct Supervisor {
    launch: Launch,
    address: String,
    processes: Vec<Process>,
    started: u64,
    false_starts: u32,
    pub wanted: usize,
    pub failure: Option<String>,
}

impl Supervisor {
    pub fn new(launch: Launch, address: String) -> Self {
        Self { launch, address, processes: Vec::new(), started: 0, false_starts: 0, wanted: 0, failure: None }
    }

    fn process(&mut self, pid: u32) -> Option<&mut Process> {
        self.processes.iter_mut().find(|process| process.child.id() == pid)
    }

    pub fn joined(&mut self, pid: u32) {
        if let Some(process) = self.process(pid) {
            (process.has_joined, self.false_starts) = (true, 0);
        }
    }

    /// Kills a worker, and says whether it is one of those started here.
    pub fn kill(&mut self, pid: u32) -> bool {
        self.process(pid).map(Process::kill).is_some()
    }

    pub fn kill_all(&mut self) {
        self.processes.iter_mut().for_each(Process::kill);
        for process in &mut self.processes {
            process.is_leaving = true;
            let _ = process.child.wait();
        }
    }

    /// The workers that are to go once they are idle.
    pub fn leaving(&self) -> Vec<u32> {
        self.processes.iter().filter(|process| process.is_leaving).map(|process| process.child.id()).collect()
    }

    /// Starts, retires and kills workers as needed, and gives those that have ended, each with the reason.
    pub fn tend(&mut self) -> Vec<(u32, String)> {
        let mut ended = Vec::new();
        self.processes.retain_mut(|process| {
            let pid = process.child.id();
            if let Some(limit) = self.launch.memory_limit.filter(|&limit| own_memory(pid) > limit) {
                process.killed_for = Some(format!("passed its memory limit of {} MB", limit / 1_000_000));
                process.kill();
            }
            let reason = match process
                .child
                .try_wait()
                .map(|status| status.map(|status| (status.signal(), status.code())))
            {
                Ok(None) => return true,
                Ok(Some((Some(signal), _))) => {
                    let name = SIGNALS
                        .iter()
                        .find(|known| known.0 == signal)
                        .map_or(String::new(), |known| format!(" ({})", known.1));
                    format!("was killed by signal {signal}{name}")
                }
                Ok(Some((None, code))) => format!("exited with status {}", code.unwrap_or(0)),
                Err(_) => "ended".into(),
            };
            let reason = process.killed_for.take().unwrap_or(reason);
            self.false_starts += u32::from(!process.has_joined && !process.is_leaving);
            if self.false_starts >= MOST_FALSE_STARTS {
                self.failure = Some(format!("workers cannot start: the last {reason} before it could join"));
            }
            ended.push((pid, reason));
            false
        });
        let staying = self.processes.iter_mut().filter(|process| !process.is_leaving);
        staying.skip(self.wanted).for_each(|process| process.is_leaving = true);
        (self.processes.iter().filter(|process| !process.is_leaving).count()..self.wanted)
            .for_each(|_| self.start());
        ended
    }

    fn start(&mut self) {
        let Some((program, arguments)) = self.launch.command.split_first().filter(|_| self.failure.is_none())
        else {
            return;
        };
        self.started += 1;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .arg(&self.address)
            .arg(self.started.to_string())
            .envs(self.launch.environment.iter().cloned());
        // In a group of its own, so that Ctrl-C reaches only the client.
        match command.stdin(Stdio::null()).process_group(0).spawn() {
            Ok(child) => {
                self.processes.push(Process { child, has_joined: false, is_leaving: false, killed_for: None })
            }
            Err(error) => {
                self.failure = Some(format!("workers cannot start: {}: {error}", program.display()))
            }
        }
    }
}

/// The bytes of a process that are in memory and not shared.
pub fn own_memory(pid: u32) -> u64 {
    let pages = std::fs::read_to_string(format!("/proc/{pid}/statm")).unwrap_or_default();
    let field =
        |position| pages.split(' ').nth(position).and_then(|field| field.parse::<u64>().ok()).unwrap_or(0);
    field(1).saturating_sub(field(2)) * rustix::param::page_size() as u64
}
