//! The scheduler's home: it accepts peers, feeds the state machine, and carries out its commands.
//!
//! Each peer has a thread that reads and one that writes, so a peer that stalls holds up no other. None of
//! them calls the host.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use shoal_core::{Label, Token};
use shoal_runtime::events;
use shoal_scheduler::cluster::{Cluster, Event, Notice, Outcome, Peer};

use crate::channel::{self, Outbox, Receiver};
use crate::protocol::{FromHub, GREETING, Order, Status, ToHub, WorkerStatus};
use crate::supervisor::{Launch, Supervisor, own_memory};
use crate::{Blob, SharedFile};

const TICK: Duration = Duration::from_millis(20);

/// A running cluster.
pub struct Hub {
    address: String,
    listener: UnixListener,
    owner: u32,
    state: Mutex<State>,
    /// Wakes the supervising thread early.
    changed: Condvar,
    spilled: Condvar,
    /// How many values may be open files.
    most_files: usize,
}

struct State {
    cluster: Cluster<Blob>,
    supervisor: Supervisor,
    links: HashMap<Peer, Link>,
    /// The values' files that are still in memory, oldest first.
    files: VecDeque<Weak<SharedFile>>,
    /// How many more are on their way to disk.
    spilling: usize,
    is_closed: bool,
}

struct Link {
    socket: Arc<UnixStream>,
    sender: mpsc::Sender<FromHub>,
    pid: u32,
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(format!("shoal-{name}")).spawn(work).map(drop)
}

impl Hub {
    /// Starts a cluster of so many workers. Values past `memory` bytes move to `spill_folder`.
    pub fn start(
        launch: Launch,
        workers: usize,
        memory: u64,
        spill_folder: PathBuf,
    ) -> io::Result<Arc<Self>> {
        let most_files = channel::allow_many_files() / 4;
        let address = format!("{}shoal-{}", channel::SCHEME, Token::unique());
        let listener = UnixListener::bind_addr(&channel::socket_address(&address)?)?;
        let mut supervisor = Supervisor::new(launch, address.clone());
        supervisor.wanted = workers;
        let state = State {
            cluster: Cluster::default(),
            supervisor,
            links: HashMap::new(),
            files: VecDeque::new(),
            spilling: 0,
            is_closed: false,
        };
        let hub = Arc::new(Self {
            address,
            listener,
            owner: std::process::id(),
            state: Mutex::new(state),
            changed: Condvar::new(),
            spilled: Condvar::new(),
            most_files,
        });
        let (accepting, supervising, spilling) = (hub.clone(), hub.clone(), hub.clone());
        spawn("accept", move || accepting.accept())?;
        spawn("supervise", move || supervising.supervise())?;
        spawn("spill", move || spilling.spill(memory, &spill_folder))?;
        Ok(hub)
    }

    /// What sessions connect to.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Ends the workers and all connections. In a forked child, which only shares them, it does nothing.
    pub fn close(&self) {
        if self.owner == std::process::id() {
            self.close_with(&mut self.state.lock());
        }
    }

    fn close_with(&self, state: &mut State) {
        state.is_closed = true;
        state.supervisor.kill_all();
        state.links.drain().for_each(|(_, link)| drop(link.socket.shutdown(Shutdown::Both)));
        state.cluster.end_all(&Outcome::Cancelled);
        std::mem::take(&mut state.cluster).take_notices().into_iter().for_each(log);
        let _ = rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both);
        self.changed.notify_all();
    }

    fn accept(self: Arc<Self>) {
        for (socket, peer) in self.listener.incoming().zip(0..) {
            match socket {
                _ if self.state.lock().is_closed => return,
                Ok(socket) => {
                    let hub = self.clone();
                    let _ = channel::trusted_peer(&socket)
                        .and_then(|pid| spawn("read", move || hub.serve(peer, socket.into(), pid)));
                }
                Err(_) => std::thread::sleep(TICK),
            }
        }
    }

    fn serve(&self, peer: Peer, socket: Arc<UnixStream>, pid: u32) {
        let _ = self.read(peer, &socket, pid);
        let _ = socket.shutdown(Shutdown::Both);
        let mut state = self.state.lock();
        let is_worker = state.cluster.workers().any(|worker| worker.0 == peer);
        if is_worker && state.supervisor.kill(pid) {
            // It leaves when its process has ended, and the reason is known.
            state.cluster.drain(peer);
            self.changed.notify_all();
        } else if state.links.remove(&peer).is_some() {
            state.cluster.leave(peer, "lost its connection");
            state.flush();
        }
    }

    fn read(&self, peer: Peer, socket: &Arc<UnixStream>, pid: u32) -> io::Result<()> {
        let (mut receiver, mut is_greeted) = (Receiver::new(socket.clone()), false);
        loop {
            let messages = receiver.receive()?;
            let mut state = self.state.lock();
            for message in messages {
                match message {
                    _ if state.is_closed => return Ok(()),
                    ToHub::Hello(greeting) if greeting == GREETING && !is_greeted => {
                        let ((sender, messages), socket) = (mpsc::channel(), socket.clone());
                        state.links.insert(peer, Link { socket: socket.clone(), sender, pid });
                        spawn("write", move || {
                            drop(write(&socket, &messages).or_else(|_| socket.shutdown(Shutdown::Both)))
                        })?;
                        is_greeted = true;
                    }
                    ToHub::Event(event) if state.links.contains_key(&peer) => state.handle(peer, pid, event),
                    ToHub::Order(number, order) if is_greeted => self.obey(&mut state, peer, number, order),
                    ToHub::Log(logged) if is_greeted => events::record_all(logged),
                    _ => return Err(io::ErrorKind::InvalidData.into()),
                }
            }
            state.flush();
            // Peers wait while spilling catches up, or their values would use up this process's files.
            while state.files.len() + state.spilling > 2 * self.most_files && !state.is_closed {
                self.changed.notify_all();
                self.spilled.wait_for(&mut state, TICK);
            }
        }
    }

    fn obey(&self, state: &mut State, peer: Peer, number: u64, order: Order) {
        match order {
            Order::Report => {}
            Order::Scale(workers) => state.supervisor.wanted = workers,
            Order::Restart => {
                state.cluster.end_all(&Outcome::Cancelled);
                state.supervisor.kill_all();
                state.tend();
            }
            Order::Close => return self.close_with(state),
        }
        state.flush();
        let status = |(peer, profile, tasks): (Peer, &_, usize)| {
            let pid = state.links.get(&peer).map_or(0, |link| link.pid);
            WorkerStatus { profile: Clone::clone(profile), pid, tasks, memory: own_memory(pid) }
        };
        let ((keys, bytes), Supervisor { wanted, failure, .. }) =
            (state.cluster.holdings(), &state.supervisor);
        let status = Status {
            workers: state.cluster.workers().map(status).collect(),
            wanted: *wanted,
            keys,
            bytes,
            failure: failure.clone(),
        };
        state.send(peer, FromHub::Status(number, status));
    }

    fn supervise(&self) {
        let mut state = self.state.lock();
        while !state.is_closed {
            state.tend();
            self.changed.wait_for(&mut state, TICK);
        }
    }

    fn spill(&self, memory: u64, folder: &std::path::Path) {
        let mut state = self.state.lock();
        while !state.is_closed {
            state.files.retain(|file| file.strong_count() > 0);
            let mut bytes: u64 = state.files.iter().filter_map(Weak::upgrade).map(|file| file.size).sum();
            let mut oldest = Vec::new();
            while (bytes > memory || state.files.len() > self.most_files)
                && let Some(file) = state.files.pop_front()
            {
                bytes = bytes.saturating_sub(file.upgrade().map_or(0, |file| file.size));
                oldest.push(file);
            }
            let spill = || oldest.iter().filter_map(Weak::upgrade).try_for_each(|file| file.spill(folder));
            state.spilling = oldest.len();
            self.spilled.notify_all();
            if oldest.is_empty() {
                self.changed.wait_for(&mut state, TICK);
            } else if let Err(error) = MutexGuard::unlocked(&mut state, spill) {
                let advice = "free some space, or pass another local_directory";
                state.cluster.end_all(&Outcome::Lost(format!(
                    "cannot spill to {}: {error}; {advice}",
                    folder.display()
                )));
                state.flush();
            }
        }
    }
}

impl State {
    fn handle(&mut self, peer: Peer, pid: u32, event: Event<Blob>) {
        match &event {
            Event::Join(_) => self.supervisor.joined(pid),
            Event::Put(_, Outcome::Value(blob), _)
            | Event::Fulfil(_, Outcome::Value(blob), _)
            | Event::Finished { outcome: Outcome::Value(blob), .. } => {
                self.files.extend(blob.files.iter().filter(|file| file.is_in_memory()).map(Arc::downgrade));
            }
            _ => {}
        }
        self.cluster.handle(peer, event);
    }

    fn peers_of(&self, pid: u32) -> Vec<Peer> {
        self.links.iter().filter(|link| link.1.pid == pid).map(|link| *link.0).collect()
    }

    fn tend(&mut self) {
        for (pid, reason) in self.supervisor.tend() {
            for peer in self.peers_of(pid) {
                self.links.remove(&peer).inspect(|link| drop(link.socket.shutdown(Shutdown::Both)));
                self.cluster.leave(peer, &reason);
            }
        }
        for pid in self.supervisor.leaving() {
            if self.peers_of(pid).into_iter().filter(|&peer| !self.cluster.drain(peer)).count() == 0 {
                self.supervisor.kill(pid);
            }
        }
        if let Some(failure) =
            self.supervisor.failure.clone().filter(|_| self.cluster.workers().next().is_none())
        {
            self.cluster.end_all(&Outcome::Lost(failure));
        }
        self.flush();
    }

    fn send(&self, peer: Peer, message: FromHub) {
        self.links.get(&peer).inspect(|link| drop(link.sender.send(message)));
    }

    fn flush(&mut self) {
        let commands = self.cluster.commands();
        self.cluster.take_notices().into_iter().for_each(log);
        commands.into_iter().for_each(|(peer, command)| self.send(peer, FromHub::Command(command)));
    }
}

fn log(Notice { run, name, tasks, after, failure }: Notice) {
    if let Some(reason) = failure {
        events::record(events::Event::Failed(events::Failure::new(name.clone(), 0, reason)));
    }
    if tasks != 0 {
        let after = after.into_iter().map(|name| Label::named(name).key).collect();
        events::record(events::Event::Planned { run, label: Label::named(name), after, tasks });
    }
}

fn write(socket: &UnixStream, messages: &mpsc::Receiver<FromHub>) -> io::Result<()> {
    let mut outbox = Outbox::default();
    for first in messages {
        outbox.push(&first)?;
        while !outbox.is_full()
            && let Ok(next) = messages.try_recv()
        {
            outbox.push(&next)?;
        }
        outbox.send(socket)?;
    }
    Ok(())
}
