//! Runs task graphs on a distributed engine, which supplies machines, transport, storage and recovery.
//!
//! The driver sends tasks to nodes in batches. A batch leaves its large columns and objects with the engine, in a
//! few bundles, and reports values that are made of handles on them. So the tasks that only arrange or plan run
//! in the driver, on those handles, and no rows pass through it.

mod batch;
mod bundle;
mod driver;
mod letter;
mod node;
mod queues;
mod stored;

use std::sync::Arc;

use shoal_core::{Foreign, Result};

pub use batch::Settings;
pub use bundle::Bundle;
pub use driver::Driver;
pub use node::run_batch;
pub use stored::Absent;

/// Turns the host's objects into a form that can travel, and back.
pub trait Sealer: Send + Sync {
    /// That form, and its bytes.
    fn seal(&self, object: &Foreign) -> Result<(Foreign, usize)>;

    /// Undoes [`Sealer::seal`].
    fn open(&self, sealed: &Foreign) -> Result<Foreign>;
}

/// What the driver asks of a distributed engine. A *reference* is the engine's own handle on a bundle.
pub trait Engine: Sealer {
    /// Engines with the same identity can read each other's references.
    fn identity(&self) -> u64;

    /// The nodes that there are now, or one that stands for those to come.
    fn nodes(&self) -> Result<Vec<Node>>;

    /// Starts [`run_batch`], on the errand's node if that is still there.
    fn submit(&self, errand: Errand) -> Result<()>;

    /// An errand that has ended, unless none does within a moment.
    fn wait(&self) -> Result<Option<Ended>>;

    /// Runs an errand that makes no bundles, and gives its report.
    fn call(&self, errand: Errand) -> Result<Bundle>;

    /// The bundles behind some references.
    fn fetch(&self, references: Vec<Foreign>) -> Result<Vec<Bundle>>;
}

/// A machine, or a worker process with a memory of its own.
#[derive(Clone, Copy)]
pub struct Node {
    /// Counted from one, and never given to another.
    pub number: u32,
    /// How many batches it runs at once.
    pub slots: u32,
    /// The bytes that one of its processes may use.
    pub memory: u64,
}

/// One call of [`run_batch`].
pub struct Errand {
    /// What its end is reported by.
    pub ticket: u64,
    /// That of its first task.
    pub name: Arc<str>,
    /// Where it is best run.
    pub node: u32,
    /// The first argument.
    pub batch: Bundle,
    /// References to the second.
    pub sources: Vec<Foreign>,
    /// How many bundles it makes.
    pub bundles: usize,
}

/// How an errand ended.
pub struct Ended {
    /// The errand's.
    pub ticket: u64,
    /// Where it ran.
    pub node: u32,
    /// Its report, and a reference to each bundle that it made.
    pub outcome: Result<(Bundle, Vec<Foreign>)>,
}
