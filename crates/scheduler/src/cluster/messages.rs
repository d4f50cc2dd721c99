//! What a cluster's scheduler is told and what it commands. `P` is a payload, which it never looks into.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Names a value, or the task that will give it.
pub type Key = u128;
/// A client or a worker.
pub type Peer = u32;
/// Names one attempt at a task, so that a late report of another is known for what it is.
pub type Ticket = u64;

/// Bytes whose meaning is the peers' business.
pub trait Payload: Clone {
    /// Its size.
    fn bytes(&self) -> u64;
}

/// A task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec<P> {
    /// What errors and the event log call it. Tasks of one name are expected to take about as long.
    pub name: Arc<str>,
    /// The computation that it is part of, or zero for none. Without a number it stays out of the event log,
    /// since whoever sent it puts it there.
    pub run: Option<u64>,
    /// What to run.
    pub call: P,
    /// The values that it reads.
    pub inputs: Vec<Key>,
    /// Higher goes first. Equal ones go in the order that they came.
    pub priority: i64,
    /// How often to try again after an exception.
    pub retries: u32,
    /// Its worker keeps the result, as it does an actor.
    pub stays: bool,
    /// Where and when it may run.
    pub needs: Needs,
}

/// Where and when a task may run.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Needs {
    /// The names of the workers that may run it. If there are none, any may.
    pub workers: Vec<String>,
    /// Any other will do while none of those is there.
    pub is_loose: bool,
    /// What it takes of a worker's resources, in thousandths.
    pub resources: Vec<(String, u64)>,
    /// It takes no thread of the worker's, so it never waits for one, and is not run again if its worker dies.
    pub is_urgent: bool,
    /// Tasks of one lane run one at a time.
    pub lane: Option<Key>,
    /// It may have killed a worker, so no other runs beside it.
    pub is_suspect: bool,
}

/// How a task ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome<P> {
    /// With a value.
    Value(P),
    /// With an exception, its own or an input's.
    Raised(P),
    /// It, or an input, was cancelled.
    Cancelled,
    /// It, or an input, killed its workers, as this says.
    Killed(String),
    /// What it needs is gone, as this says.
    Lost(String),
}

/// A worker, as it describes itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    /// Unique among all workers that the cluster ever has.
    pub name: String,
    /// How many tasks it runs at once.
    pub threads: u32,
    /// Its memory limit in bytes, if it has one.
    pub memory_limit: Option<u64>,
    /// Its resources, in thousandths.
    pub resources: Vec<(String, u64)>,
}

/// Something to do with a named queue. Locks, events and variables are all made of these.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Mail {
    /// Add an item, once there are fewer than `most`. One without a value leaves with its sender.
    #[allow(missing_docs)]
    Put { value: Option<Key>, most: Option<u64> },
    /// Make this the only item.
    Replace(Key),
    /// Remove the first item, once there is one.
    Take,
    /// Remove an item without a value, the sender's own if it has one. The count is how many were removed.
    Unlock,
    /// Read all items, once there is one.
    Read,
    /// Count the items.
    Count,
    /// Remove all items.
    Clear,
}

/// What a peer tells the scheduler.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Event<P> {
    /// Run a task, unless its key is known. The sender holds the key.
    Submit(Key, Spec<P>),
    /// The sender holds this key, and will give its outcome later.
    Promise(Key),
    /// An outcome, which the sender holds, and the keys that it refers to.
    Put(Key, Outcome<P>, Vec<Key>),
    /// The outcome of a promise, unless that was cancelled or nobody holds it any more.
    Fulfil(Key, Outcome<P>, Vec<Key>),
    Hold(Key),
    Release(Key),
    /// The key was in an answer, and the sender now holds it.
    Unpin(Key),
    /// Send the value, however large.
    Fetch(Key),
    Cancel(Key),
    /// Run the task even if nobody holds it.
    Detach(Key),
    /// A numbered request for a named queue.
    Mail(u64, String, Mail),
    /// Answer that request now, if it is still waiting.
    Abandon(u64),
    /// The sender is a worker.
    Join(Profile),
    /// The worker now runs this many tasks at once.
    Threads(u32),
    /// A task has ended after so many microseconds. Its value refers to the keys that it `contains`.
    Finished {
        ticket: Ticket,
        outcome: Outcome<P>,
        contains: Vec<Key>,
        micros: u64,
    },
    /// The worker gives these back without having started them.
    Returned(Vec<Ticket>),
    /// Whether a running task takes up one of the worker's threads.
    Occupies(Ticket, bool),
}

/// What the event log cannot learn from the workers.
#[derive(Debug)]
pub struct Notice {
    /// The tasks' computation.
    pub run: u64,
    /// Their name.
    pub name: Arc<str>,
    /// How many more of them are to run, or how many fewer.
    pub tasks: i64,
    /// The names of the tasks that they wait for.
    pub after: Vec<Arc<str>>,
    /// Why one will never end.
    pub failure: Option<String>,
}

/// One input of a task.
#[derive(Debug, Serialize, Deserialize)]
pub struct Input<P> {
    /// Its key.
    pub key: Key,
    /// The value, unless the worker was told to keep it.
    pub value: Option<P>,
    /// The worker is to keep it until told to forget it.
    pub is_kept: bool,
}

/// What the scheduler tells a peer.
#[derive(Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Command<P> {
    /// A key that the peer holds has this outcome. Without one, it has a large value, which must be fetched.
    Done(Key, Option<Outcome<P>>),
    /// The count and the values that answer a request, unless it was abandoned. Each value must be unpinned.
    Answer(u64, Option<(u64, Vec<Key>)>),
    Run {
        ticket: Ticket,
        key: Key,
        name: Arc<str>,
        run: Option<u64>,
        call: P,
        inputs: Vec<Input<P>>,
        is_urgent: bool,
        stays: bool,
    },
    /// Drop or interrupt a task.
    Stop(Ticket),
    /// Give back some of the tasks that have not started.
    Recall,
    Forget(Key),
}
