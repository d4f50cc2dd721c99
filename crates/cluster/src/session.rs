//! A client's or a worker's connection to the hub, and its claims on values there.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak, mpsc};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use shoal_scheduler::cluster::{Command, Event, Key, Mail, Outcome};

use crate::channel::{self, Outbox, Receiver};
use crate::protocol::{FromHub, GREETING, Order, Status, ToHub};
use crate::{Blob, Worker};

/// Messages that nobody waits for, such as releases, are sent within this time.
const LAZINESS: Duration = Duration::from_millis(20);

/// A connection to a hub.
pub struct Session {
    socket: Arc<UnixStream>,
    outbox: Mutex<Outbox>,
    /// Held while sending, so that the outbox itself never waits for the socket.
    sending: Mutex<()>,
    claims: Mutex<HashMap<Key, Weak<Claim>>>,
    requests: Mutex<HashMap<u64, mpsc::Sender<FromHub>>>,
    last_request: AtomicU64,
    pub(crate) worker: OnceLock<Arc<Worker>>,
    is_closed: AtomicBool,
    pub(crate) hub_process: u32,
    owner: u32,
}

impl Session {
    /// Connects to the hub at an address.
    pub fn connect(address: &str) -> io::Result<Arc<Self>> {
        channel::allow_many_files();
        let socket = Arc::new(UnixStream::connect_addr(&channel::socket_address(address)?)?);
        let hub_process = channel::trusted_peer(&socket)?;
        socket.set_read_timeout(Some(LAZINESS))?;
        let (outbox, sending, claims, requests, last_request, worker, is_closed) = Default::default();
        let session = Arc::new(Self {
            socket,
            outbox,
            sending,
            claims,
            requests,
            last_request,
            worker,
            is_closed,
            hub_process,
            owner: std::process::id(),
        });
        session.queue(&ToHub::Hello(GREETING.into()))?;
        let reading = session.clone();
        std::thread::Builder::new().name("shoal-session".into()).spawn(move || reading.read())?;
        Ok(session)
    }

    /// Whether the connection has ended, or belongs to the process that this one was forked from.
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::SeqCst) || self.owner != std::process::id()
    }

    /// Ends the connection, and with it every claim.
    pub fn close(&self) {
        if self.owner == std::process::id() {
            let _ = self.flush();
            self.is_closed.store(true, Ordering::SeqCst);
            let _ = self.socket.shutdown(Shutdown::Both);
        }
    }

    pub(crate) fn queue(&self, message: &ToHub) -> io::Result<()> {
        if self.is_closed.load(Ordering::SeqCst) { Err(closed()) } else { self.outbox.lock().push(message) }
    }

    /// Adds an event to those that the next flush sends.
    pub fn tell(&self, event: Event<Blob>) -> io::Result<()> {
        self.queue(&ToHub::Event(event))
    }

    /// Whether enough has been told to be worth a flush.
    pub fn is_due(&self) -> bool {
        self.outbox.lock().is_full()
    }

    /// The session's claim on a key, if it has one that was not cancelled.
    pub fn known(&self, key: Key) -> Option<Arc<Claim>> {
        let known = self.claims.lock().get(&key).and_then(Weak::upgrade);
        known.filter(|claim| !claim.is_cancelled())
    }

    /// Sends what has been told.
    pub fn flush(&self) -> io::Result<()> {
        if self.is_closed() {
            return Err(closed());
        }
        let _turn = self.sending.lock();
        let mut outbox = std::mem::take(&mut *self.outbox.lock());
        outbox.send(&self.socket).map_err(|_| closed())
    }

    /// The session's claim on a key, and whether it is new. For a new one, the hub must be told to hold the key.
    pub fn claim(self: &Arc<Self>, key: Key) -> (Arc<Claim>, bool) {
        let mut claims = self.claims.lock();
        let known = claims.get(&key).and_then(Weak::upgrade);
        if let Some(claim) = known.as_ref().filter(|claim| !claim.is_cancelled()) {
            return (claim.clone(), false);
        }
        let claim =
            Arc::new(Claim { key, session: self.clone(), state: Mutex::default(), changed: Condvar::new() });
        claims.insert(key, Arc::downgrade(&claim));
        // Dropping the old one takes the lock.
        drop(claims);
        (claim, true)
    }

    fn request(&self, message: impl FnOnce(u64) -> ToHub) -> io::Result<(u64, mpsc::Receiver<FromHub>)> {
        let (number, (sender, answer)) = (self.last_request.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        self.requests.lock().insert(number, sender);
        self.queue(&message(number)).and_then(|()| self.flush()).map(|()| (number, answer))
    }

    /// Gives an order, and returns the status after it.
    pub fn order(&self, order: Order) -> io::Result<Status> {
        match self.request(|number| ToHub::Order(number, order))?.1.recv() {
            Ok(FromHub::Status(_, status)) => Ok(status),
            _ => Err(closed()),
        }
    }

    /// Does something with a named queue, and gives its count and values. While it must wait, `patience` is
    /// asked for how much longer. If that gives nothing, the request is withdrawn unless it has just been met.
    pub fn mail(
        self: &Arc<Self>,
        name: String,
        mail: Mail,
        mut patience: impl FnMut() -> Option<Duration>,
    ) -> io::Result<Option<(u64, Vec<Arc<Claim>>)>> {
        let (number, answers) = self.request(|number| ToHub::Event(Event::Mail(number, name, mail)))?;
        let answer = loop {
            let Some(time) = patience() else {
                self.tell(Event::Abandon(number)).and_then(|()| self.flush())?;
                break answers.recv().ok();
            };
            match answers.recv_timeout(time) {
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                answer => break answer.ok(),
            }
        };
        let Some(FromHub::Command(Command::Answer(_, answer))) = answer else { return Err(closed()) };
        let Some((count, keys)) = answer else { return Ok(None) };
        let hold = |key| {
            let claim = self.claim(key).0;
            self.tell(Event::Fetch(key)).and_then(|()| self.tell(Event::Unpin(key))).map(|()| claim)
        };
        let claims = keys.into_iter().map(hold).collect::<io::Result<_>>()?;
        self.flush().map(|()| Some((count, claims)))
    }

    fn read(self: Arc<Self>) {
        let mut receiver = Receiver::new(self.socket.clone());
        loop {
            match receiver.receive() {
                Ok(messages) => messages.into_iter().for_each(|message| self.take_in(message)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(_) => break,
            }
            if !self.outbox.lock().is_empty() && !self.sending.is_locked() {
                let _ = self.flush();
            }
        }
        self.is_closed.store(true, Ordering::SeqCst);
        self.requests.lock().clear();
        let claims = Vec::from_iter(self.claims.lock().values().filter_map(Weak::upgrade));
        claims.iter().for_each(|claim| claim.abandon());
    }

    fn take_in(&self, message: FromHub) {
        match message {
            FromHub::Command(Command::Done(key, outcome)) => {
                let claim = self.claims.lock().get(&key).and_then(Weak::upgrade);
                claim.inspect(|claim| claim.settle(outcome));
            }
            FromHub::Command(Command::Answer(number, _)) | FromHub::Status(number, _) => {
                self.requests.lock().remove(&number).inspect(|sender| drop(sender.send(message)));
            }
            FromHub::Command(command) => drop(self.worker.get().inspect(|worker| worker.obey(command))),
        }
    }
}

fn closed() -> io::Error {
    io::Error::new(io::ErrorKind::ConnectionAborted, "the client or its cluster is closed")
}

/// Keeps a value, or the task that will give it, alive.
pub struct Claim {
    key: Key,
    session: Arc<Session>,
    state: Mutex<ClaimState>,
    changed: Condvar,
}

#[derive(Default)]
struct ClaimState {
    /// Once it is done: how, unless with a value that has not been fetched.
    outcome: Option<Option<Outcome<Blob>>>,
    is_fetching: bool,
    watchers: Vec<(Weak<Inbox>, u64)>,
    kept: Vec<Arc<Claim>>,
}

impl Claim {
    /// Its key.
    pub fn key(&self) -> Key {
        self.key
    }

    fn is_cancelled(&self) -> bool {
        matches!(self.state.lock().outcome, Some(Some(Outcome::Cancelled)))
    }

    /// Holds other claims until this one is done.
    pub fn keep(&self, others: Vec<Arc<Self>>) {
        self.state.lock().kept = others;
    }

    /// Once it is done: how, unless with a value that has not been fetched.
    pub fn outcome(&self) -> Option<Option<Outcome<Blob>>> {
        self.state.lock().outcome.clone()
    }

    /// Asks for the value to be sent as soon as there is one. Says whether there is a request to flush.
    pub fn fetch(&self) -> bool {
        let mut state = self.state.lock();
        let is_needed =
            matches!(state.outcome, None | Some(None)) && !std::mem::replace(&mut state.is_fetching, true);
        drop(state);
        if is_needed {
            self.session.tell(Event::Fetch(self.key)).unwrap_or_else(|_| self.abandon());
        }
        is_needed
    }

    /// Waits at most so long, and says whether it is done and, if that is asked, its value is here.
    pub fn wait(&self, needs_value: bool, time: Duration) -> bool {
        let mut state = self.state.lock();
        if state.outcome.is_none() && !time.is_zero() {
            self.changed.wait_for(&mut state, time);
        }
        if needs_value && matches!(state.outcome, Some(None)) && !time.is_zero() {
            drop(state);
            self.fetch();
            self.session.flush().unwrap_or_else(|_| self.abandon());
            state = self.state.lock();
            self.changed.wait_while_for(&mut state, |state| matches!(state.outcome, Some(None)), time);
        }
        state.outcome.as_ref().is_some_and(|outcome| outcome.is_some() || !needs_value)
    }

    /// The outcome, once it is here. A large value is not kept, so that the hub can spill it.
    pub fn take(&self) -> Option<Outcome<Blob>> {
        let mut state = self.state.lock();
        let outcome = state.outcome.clone()??;
        if matches!(&outcome, Outcome::Value(blob) if !blob.files.is_empty()) {
            (state.outcome, state.is_fetching) = (Some(None), false);
        }
        Some(outcome)
    }

    /// Puts a tag in an inbox when it is done.
    pub fn watch(&self, inbox: &Arc<Inbox>, tag: u64) {
        let mut state = self.state.lock();
        state.watchers.retain(|watcher| watcher.0.strong_count() > 0);
        if state.outcome.is_some() {
            inbox.put(tag)
        } else {
            state.watchers.push((Arc::downgrade(inbox), tag))
        }
    }

    /// Stops the task and all that wait for it, or gives the value up.
    pub fn cancel(&self) {
        if !self.is_cancelled() {
            let _ = self.session.tell(Event::Cancel(self.key));
            self.settle(Some(Outcome::Cancelled));
        }
    }

    fn abandon(&self) {
        if !matches!(self.outcome(), Some(Some(_))) {
            self.settle(Some(Outcome::Cancelled));
        }
    }

    fn settle(&self, outcome: Option<Outcome<Blob>>) {
        let mut state = self.state.lock();
        match (&state.outcome, &outcome) {
            (Some(Some(Outcome::Cancelled)), _) | (Some(Some(_)), None) => return,
            _ => state.outcome = Some(outcome),
        }
        let (watchers, kept) = (std::mem::take(&mut state.watchers), std::mem::take(&mut state.kept));
        drop(state);
        self.changed.notify_all();
        watchers
            .into_iter()
            .for_each(|(inbox, tag)| inbox.upgrade().into_iter().for_each(|inbox| inbox.put(tag)));
        drop(kept);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = self.session.claims.lock();
        // A newer claim on the key has taken over the hold.
        if claims.get(&self.key).is_some_and(|known| std::ptr::eq(known.as_ptr(), self)) {
            claims.remove(&self.key);
            let _ = self.session.tell(Event::Release(self.key));
        }
    }
}

/// The tags of claims that are done, in the order that they were.
#[derive(Default)]
pub struct Inbox {
    tags: Mutex<VecDeque<u64>>,
    filled: Condvar,
}

impl Inbox {
    /// Adds a tag.
    pub fn put(&self, tag: u64) {
        self.tags.lock().push_back(tag);
        self.filled.notify_one();
    }

    /// Waits at most so long for there to be any, and takes them all.
    pub fn take(&self, time: Duration) -> Vec<u64> {
        let mut tags = self.tags.lock();
        self.filled.wait_while_for(&mut tags, |tags| tags.is_empty(), time);
        tags.drain(..).collect()
    }
}
