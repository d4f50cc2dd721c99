//! Runs task graphs on threads, without knowing what the tasks compute.

mod budget;
pub mod events;
mod growth;
mod machine;
mod pool;
mod run;
mod slots;
mod spill;

use std::path::Path;
use std::sync::Arc;

use shoal_core::{Executor, Graph, Port, Result, Value};

pub use machine::{check_room, cores, default_memory_limit};
pub use pool::has_busy_threads;

/// Runs graphs on this process's threads.
#[derive(Clone, Debug, Default)]
pub struct Threads {
    /// How many tasks run at once.
    pub width: Width,
    /// The memory budget in bytes. By default, [`default_memory_limit`].
    pub memory_limit: Option<u64>,
    /// Where to spill. By default, the system's temporary folder.
    pub spill_folder: Option<Arc<Path>>,
    /// Passes every task and value through its wire form, to prove that another process could run it.
    pub serialize: bool,
}

/// How many tasks run at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Width {
    /// One for each core, and more while the tasks only wait.
    #[default]
    Adaptive,
    /// Never more than this, counting the tasks of computations that tasks start.
    AtMost(std::num::NonZeroUsize),
    /// One, on the calling thread.
    Caller,
}

impl Executor for Threads {
    fn run(&self, graph: Graph, targets: &[Port]) -> Result<Vec<Value>> {
        run::run(self, graph, targets)
    }
}
