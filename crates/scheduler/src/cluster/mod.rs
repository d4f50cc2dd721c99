//! The scheduler of a cluster, whose tasks arrive one by one and whose workers come and go.
//!
//! Values stay with the scheduler, large ones as handles on shared memory. So a worker that dies takes
//! nothing with it but the tasks that it was running.

mod mail;
mod messages;
mod placement;
#[cfg(test)]
mod simulation;

use std::collections::HashMap;

use self::mail::Mailboxes;
pub use self::messages::{
    Command, Event, Input, Key, Mail, Needs, Notice, Outcome, Payload, Peer, Profile, Spec, Ticket,
};
use self::placement::Placement;

/// A value up to this size goes to its holders unasked.
const SMALL_BYTES: u64 = 8 << 10;
const MOST_DEATHS: u32 = 3;

enum State<P> {
    Promised(Peer),
    /// For this many inputs.
    Waiting(usize),
    Ready,
    Assigned(Peer, Ticket),
    Done(Outcome<P>),
}

struct Entry<P> {
    state: State<P>,
    /// The task, until it is done.
    spec: Option<Box<Spec<P>>>,
    /// Tells it from any earlier entry of the same key, and orders tasks.
    serial: u64,
    /// The peers that hold it, and whether each wants the value however large.
    holders: Vec<(Peer, bool)>,
    /// How many unfinished tasks, values and queues refer to it.
    uses: usize,
    /// The tasks that wait for it, with their serial numbers.
    waiters: Vec<(Key, u64)>,
    /// The keys that its value refers to.
    contains: Vec<Key>,
    kept_by: Vec<Peer>,
    /// It was put, and not computed, so many tasks are likely to read it.
    is_shared: bool,
    is_detached: bool,
    deaths: u32,
}

/// The state of one cluster: events in, commands out.
pub struct Cluster<P> {
    entries: HashMap<Key, Entry<P>>,
    placement: Placement,
    mailboxes: Mailboxes,
    serial: u64,
    commands: Vec<(Peer, Command<P>)>,
    /// Keys that may no longer be needed.
    loose: Vec<Key>,
    notices: Notices,
}

#[derive(Default)]
struct Notices(Vec<Notice>);

impl Notices {
    /// Counts tasks like this one, in the same notice as those just before if it can.
    fn count<P>(&mut self, spec: &Spec<P>, tasks: i64) -> Option<&mut Notice> {
        let (run, name) = (spec.run?, &spec.name);
        if !self.0.last().is_some_and(|last| last.run == run && last.name == *name && last.failure.is_none())
        {
            self.0.push(Notice { run, name: name.clone(), tasks: 0, after: Vec::new(), failure: None });
        }
        let notice = self.0.last_mut()?;
        notice.tasks += tasks;
        Some(notice)
    }
}

impl<P> Default for Cluster<P> {
    fn default() -> Self {
        let (placement, mailboxes) = Default::default();
        Self {
            entries: HashMap::new(),
            placement,
            mailboxes,
            serial: 0,
            commands: Vec::new(),
            loose: Vec::new(),
            notices: Notices::default(),
        }
    }
}

impl<P: Payload> Cluster<P> {
    /// Takes in what a peer says. Whatever makes no sense, such as a late report, changes nothing.
    pub fn handle(&mut self, peer: Peer, event: Event<P>) {
        use Event::{Cancel, Finished, Join, Occupies, Threads};
        self.placement.changes +=
            u64::from(matches!(event, Cancel(_) | Finished { .. } | Join(_) | Occupies(..) | Threads(_)));
        match event {
            Event::Submit(key, spec) => self.submit(peer, key, spec),
            Event::Promise(key) => {
                self.create(key, State::Promised(peer));
                self.hold(peer, key, false);
            }
            Event::Put(key, outcome, contains) => {
                let is_new = self.create(key, State::Promised(peer));
                self.hold(peer, key, false);
                if is_new {
                    self.entry(key).is_shared = true;
                    self.finish(key, outcome, contains);
                }
            }
            Event::Fulfil(key, outcome, contains) => self.finish(key, outcome, contains),
            Event::Hold(key) => self.hold(peer, key, false),
            Event::Fetch(key) => self.hold(peer, key, true),
            Event::Release(key) => {
                self.entries
                    .get_mut(&key)
                    .into_iter()
                    .for_each(|entry| entry.holders.retain(|holder| holder.0 != peer));
                self.loose.push(key);
            }
            Event::Unpin(key) => self.let_go(&[key]),
            Event::Cancel(key) => self.cancel(peer, key),
            Event::Detach(key) => {
                self.entries.get_mut(&key).into_iter().for_each(|entry| entry.is_detached = true)
            }
            Event::Mail(request, name, mail) => self.mail(peer, request, name, mail),
            Event::Abandon(request) => self.abandon(peer, request),
            Event::Join(profile) => self.placement.join(peer, profile),
            Event::Threads(threads) => self.placement.set_threads(peer, threads),
            Event::Occupies(ticket, occupies) => self.placement.set_occupies(peer, ticket, occupies),
            Event::Returned(tickets) => {
                self.placement.recalled(peer);
                let keys = Vec::from_iter(
                    tickets.into_iter().filter_map(|ticket| self.placement.unassign(peer, ticket)),
                );
                keys.into_iter().for_each(|key| self.make_ready(key));
            }
            Event::Finished { ticket, outcome, contains, micros } => {
                if let Some(key) = self.placement.unassign(peer, ticket) {
                    self.finished(peer, key, outcome, contains, micros);
                }
            }
        }
    }

    /// A peer is gone. For a worker, `reason` says why, as in "was killed by signal 9".
    pub fn leave(&mut self, peer: Peer, reason: &str) {
        for key in self.placement.leave(peer) {
            let entry = self.entry(key);
            entry.deaths += 1;
            let (deaths, Some(spec)) = (entry.deaths, &mut entry.spec) else { continue };
            let name = spec.name.clone();
            if spec.needs.is_urgent {
                self.finish(key, Outcome::Lost(format!("the worker of {name} {reason}")), Vec::new());
            } else if deaths == MOST_DEATHS {
                let message = format!("the task {name} killed {deaths} workers; the last {reason}");
                self.finish(key, Outcome::Killed(message), Vec::new());
            } else {
                spec.needs.is_suspect = true;
                self.make_ready(key);
            }
        }
        let mut promised = Vec::new();
        for (&key, entry) in &mut self.entries {
            entry.kept_by.retain(|&keeper| keeper != peer);
            self.loose.extend(entry.holders.extract_if(.., |holder| holder.0 == peer).map(|_| key));
            promised.extend(matches!(entry.state, State::Promised(by) if by == peer).then_some(key));
        }
        promised
            .into_iter()
            .for_each(|key| self.finish(key, Outcome::Lost("its client is gone".into()), Vec::new()));
        self.forget_mail_of(peer);
    }

    /// Ends every unfinished task in this way. With `Cancelled`, every value goes too.
    pub fn end_all(&mut self, outcome: &Outcome<P>) {
        for key in Vec::from_iter(self.entries.keys().copied()) {
            if let (Outcome::Cancelled, State::Done(_)) = (outcome, &self.entries[&key].state)
                && self.entries[&key].uses == 0
            {
                self.entry(key).state = State::Ready;
            }
            self.finish(key, outcome.clone(), Vec::new());
        }
    }

    /// Gives a worker no more tasks, and says whether it has none left.
    pub fn drain(&mut self, worker: Peer) -> bool {
        self.placement.drain(worker)
    }

    /// The workers, each with its number of tasks.
    pub fn workers(&self) -> impl Iterator<Item = (Peer, &Profile, usize)> {
        self.placement.workers()
    }

    /// The number of keys, and the bytes of their values.
    pub fn holdings(&self) -> (usize, u64) {
        (self.entries.len(), self.entries.values().filter_map(Entry::value).map(P::bytes).sum())
    }

    /// Frees what is no longer needed, starts what can start, and gives the commands so far.
    pub fn commands(&mut self) -> Vec<(Peer, Command<P>)> {
        loop {
            self.collect(false);
            self.dispatch();
            if self.loose.is_empty() {
                return std::mem::take(&mut self.commands);
            }
        }
    }

    /// The notices since the last call.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices.0)
    }

    fn entry(&mut self, key: Key) -> &mut Entry<P> {
        self.entries.get_mut(&key).expect("whatever is referred to has an entry")
    }

    /// Starts an entry, unless the key has one that was not cancelled.
    fn create(&mut self, key: Key, state: State<P>) -> bool {
        self.serial += 1;
        let serial = self.serial;
        match self.entries.get_mut(&key) {
            Some(entry) if matches!(entry.state, State::Done(Outcome::Cancelled)) => {
                (entry.state, entry.serial, entry.deaths, entry.is_detached) = (state, serial, 0, false);
            }
            Some(_) => return false,
            None => {
                let (holders, waiters, contains, kept_by) = Default::default();
                let (is_shared, is_detached) = (false, false);
                let entry = Entry {
                    state,
                    spec: None,
                    serial,
                    holders,
                    uses: 0,
                    waiters,
                    contains,
                    kept_by,
                    is_shared,
                    is_detached,
                    deaths: 0,
                };
                self.entries.insert(key, entry);
            }
        }
        true
    }

    fn submit(&mut self, peer: Peer, key: Key, spec: Spec<P>) {
        // A result that was let go just before must not answer for the new task.
        self.collect(false);
        let ended = |input: &Key| match self.entries.get(input).map(|entry| &entry.state) {
            None => Some(Outcome::Cancelled),
            Some(State::Done(outcome)) if !matches!(outcome, Outcome::Value(_)) => Some(outcome.clone()),
            Some(_) => None,
        };
        let failure = spec.inputs.iter().find_map(ended);
        let is_new = self.create(key, State::Ready);
        self.hold(peer, key, false);
        if !is_new {
            return;
        } else if let Some(failure) = failure {
            return self.finish(key, failure, Vec::new());
        }
        let (serial, mut lacking) = (self.serial, 0);
        let mut after = self.notices.count(&spec, 1).map(|notice| &mut notice.after);
        for input in &spec.inputs {
            let Some(input) = self.entries.get_mut(input) else { continue };
            if let (Some(after), Some(read)) = (&mut after, &input.spec)
                && after.last() != Some(&read.name)
            {
                after.push(read.name.clone());
            }
            input.uses += 1;
            if input.value().is_none() {
                input.waiters.push((key, serial));
                lacking += 1;
            }
        }
        let entry = self.entry(key);
        (entry.spec, entry.state) = (Some(Box::new(spec)), State::Waiting(lacking));
        if lacking == 0 {
            self.make_ready(key);
        }
    }

    fn hold(&mut self, peer: Peer, key: Key, wants_value: bool) {
        let Some(entry) = self.entries.get_mut(&key) else {
            return self.commands.push((peer, Command::Done(key, Some(Outcome::Cancelled))));
        };
        entry.holders.retain(|holder| holder.0 != peer);
        entry.holders.push((peer, wants_value));
        self.commands.extend(entry.notice(key, wants_value).map(|notice| (peer, notice)));
    }

    fn make_ready(&mut self, key: Key) {
        let Some(entry) = self.entries.get_mut(&key) else { return };
        entry.state = State::Ready;
        self.loose.extend(entry.is_unwanted().then_some(key));
        entry.spec.iter().for_each(|spec| self.placement.enqueue(key, entry.serial, spec));
    }

    fn finished(&mut self, worker: Peer, key: Key, outcome: Outcome<P>, contains: Vec<Key>, micros: u64) {
        let Some(Entry { spec: Some(spec), kept_by, state, .. }) = self.entries.get_mut(&key) else { return };
        self.placement.took(&spec.name, micros);
        *state = State::Ready;
        // The worker has logged this attempt, which would otherwise be taken off twice.
        self.notices.count(spec, 1);
        if matches!(outcome, Outcome::Raised(_)) && spec.retries > 0 {
            spec.retries -= 1;
            return self.make_ready(key);
        }
        kept_by.extend(spec.stays.then_some(worker));
        self.finish(key, outcome, contains);
    }

    /// Gives an unfinished entry its outcome. A failure is also that of all that wait for it.
    fn finish(&mut self, key: Key, outcome: Outcome<P>, mut contains: Vec<Key>) {
        let (first, mut ending) = (key, vec![key]);
        while let Some(key) = ending.pop() {
            let Some(entry) =
                self.entries.get_mut(&key).filter(|entry| !matches!(entry.state, State::Done(_)))
            else {
                continue;
            };
            if let State::Assigned(worker, ticket) =
                std::mem::replace(&mut entry.state, State::Done(outcome.clone()))
                && self.placement.unassign(worker, ticket).is_some()
            {
                self.commands.push((worker, Command::Stop(ticket)));
            }
            for &(holder, wants_value) in &entry.holders {
                self.commands.extend(entry.notice(key, wants_value).map(|notice| (holder, notice)));
            }
            if entry.value().is_none() {
                self.commands.extend(entry.kept_by.drain(..).map(|worker| (worker, Command::Forget(key))));
            }
            let (waiters, spec, old) =
                (std::mem::take(&mut entry.waiters), entry.spec.take(), std::mem::take(&mut entry.contains));
            if let Some(notice) = spec.as_ref().and_then(|spec| self.notices.count(spec, -1))
                && let Outcome::Killed(reason) | Outcome::Lost(reason) = &outcome
                && key == first
            {
                notice.failure = Some(reason.clone());
            }
            contains.retain(|inner| {
                *inner != key && self.entries.get_mut(inner).map(|inner| inner.uses += 1).is_some()
            });
            self.entry(key).contains = std::mem::take(&mut contains);
            self.let_go(&old);
            spec.iter().for_each(|spec| self.let_go(&spec.inputs));
            self.loose.push(key);
            for (waiter, serial) in waiters {
                match self
                    .entries
                    .get_mut(&waiter)
                    .filter(|waiter| waiter.serial == serial)
                    .map(|waiter| &mut waiter.state)
                {
                    Some(State::Waiting(_)) if !matches!(outcome, Outcome::Value(_)) => ending.push(waiter),
                    Some(State::Waiting(1)) => self.make_ready(waiter),
                    Some(State::Waiting(lacking)) => *lacking -= 1,
                    _ => {}
                }
            }
        }
    }

    fn let_go(&mut self, keys: &[Key]) {
        for key in keys {
            self.entries.get_mut(key).into_iter().for_each(|entry| entry.uses = entry.uses.saturating_sub(1));
        }
        self.loose.extend(keys);
    }

    /// Ends a task, those that wait for it and those that only it needs, unless another peer holds it too.
    fn cancel(&mut self, peer: Peer, key: Key) {
        self.collect(false);
        let Some(entry) = self.entries.get_mut(&key) else { return };
        entry.holders.retain(|holder| holder.0 != peer);
        if entry.holders.is_empty() {
            self.finish(key, Outcome::Cancelled, Vec::new());
            self.loose.push(key);
            self.collect(true);
        }
    }

    /// Drops the entries that nothing refers to. A task that a worker has is left to finish, unless it `stops`.
    fn collect(&mut self, stops: bool) {
        while let Some(key) = self.loose.pop() {
            match self.entries.get(&key).filter(|entry| entry.is_unwanted()).map(|entry| &entry.state) {
                Some(State::Assigned(..)) if stops => self.finish(key, Outcome::Cancelled, Vec::new()),
                None | Some(State::Assigned(..)) => {}
                Some(_) => {
                    let Some(entry) = self.entries.remove(&key) else { continue };
                    self.commands
                        .extend(entry.kept_by.into_iter().map(|worker| (worker, Command::Forget(key))));
                    self.let_go(&entry.contains);
                    if let Some(spec) = &entry.spec {
                        self.notices.count(spec, -1);
                        self.let_go(&spec.inputs);
                    }
                }
            }
        }
    }
}

impl<P: Payload> Entry<P> {
    fn value(&self) -> Option<&P> {
        if let State::Done(Outcome::Value(value)) = &self.state { Some(value) } else { None }
    }

    fn is_unwanted(&self) -> bool {
        self.holders.is_empty()
            && self.uses == 0
            && (!self.is_detached || matches!(self.state, State::Done(_)))
    }

    fn notice(&self, key: Key, wants_value: bool) -> Option<Command<P>> {
        let State::Done(outcome) = &self.state else { return None };
        let is_withheld =
            !wants_value && self.value().is_some_and(|value| self.is_shared || value.bytes() > SMALL_BYTES);
        Some(Command::Done(key, (!is_withheld).then(|| outcome.clone())))
    }
}
