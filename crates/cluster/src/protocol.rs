//! What passes between the hub and its peers.

use serde::{Deserialize, Serialize};
use shoal_runtime::events;
use shoal_scheduler::cluster::{Command, Event, Profile};

use crate::Blob;

pub const GREETING: &str = concat!("shoal ", env!("CARGO_PKG_VERSION"));

#[derive(Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "most messages are of the largest kind")]
pub enum ToHub {
    /// The first message.
    Hello(String),
    Event(Event<Blob>),
    /// A numbered order, which is answered with the status.
    Order(u64, Order),
    /// What a worker adds to the event log.
    Log(Vec<events::Event>),
}

#[derive(Serialize, Deserialize)]
pub enum FromHub {
    Command(Command<Blob>),
    Status(u64, Status),
}

/// Something for the cluster as a whole to do.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Nothing.
    Report,
    /// Have this many workers. Any that must go finish their tasks first.
    Scale(usize),
    /// Cancel everything, and replace the workers.
    Restart,
    /// End.
    Close,
}

/// How a cluster is doing.
#[derive(Serialize, Deserialize)]
pub struct Status {
    /// The workers that have joined.
    pub workers: Vec<WorkerStatus>,
    /// How many there are meant to be.
    pub wanted: usize,
    /// The tasks and values that the scheduler knows.
    pub keys: usize,
    /// The size of those values.
    pub bytes: u64,
    /// Why workers cannot be started, if they cannot.
    pub failure: Option<String>,
}

/// How a worker is doing.
#[derive(Serialize, Deserialize)]
pub struct WorkerStatus {
    /// What it said of itself.
    pub profile: Profile,
    /// Its process.
    pub pid: u32,
    /// The tasks that it has been given.
    pub tasks: usize,
    /// The bytes of its own that are in memory.
    pub memory: u64,
}
