//! Runs task graphs on threads, without knowing what the tasks compute.

mod budget;
mod elsewhere;
pub mod events;
pub mod growth;
mod machine;
mod observer;
pub mod pool;
mod run;
mod slots;
pub mod spill;

use std::path::Path;
use std::sync::Arc;

use shoal_core::{Executor, Graph, Kernel, Port, Result, Value};

pub use budget::{check_result, task_bytes};
pub use elsewhere::{Elsewhere, Ran};
pub use machine::{Contention, Gauge, check_room, cores, default_memory_limit};
pub use observer::Observer;

/// Runs graphs on this process's threads.
#[derive(Clone, Default)]
pub struct Threads {
    /// How many tasks run at once.
    pub width: Width,
    /// The memory budget in bytes. By default, [`default_memory_limit`].
    pub memory_limit: Option<u64>,
    /// Where to spill. By default, the system's temporary folder.
    pub spill_folder: Option<Arc<Path>>,
    /// Passes every task and value through its wire form, to prove that another process could run it.
    pub serialize: bool,
    /// The size past which a result is refused. By default, the memory budget.
    pub result_limit: Option<u64>,
    /// Where the tasks go that the interpreter lock would hold up.
    pub elsewhere: Option<Arc<dyn Elsewhere>>,
    /// The [open](events::open) computation that its graphs are part of. By default, each is one by itself.
    pub run: Option<u64>,
    /// What to tell of each task.
    pub observer: Option<Arc<dyn Observer>>,
}

impl Threads {
    fn elsewhere_for(&self, kernel: &dyn Kernel) -> Option<&dyn Elsewhere> {
        self.elsewhere.as_deref().filter(|elsewhere| elsewhere.takes(kernel))
    }

    /// Runs one task on the calling thread, as part of a graph that another process drives.
    pub fn run_alone(&self, kernel: &dyn Kernel, inputs: Vec<Value>) -> Result<Ran> {
        run::run_alone(self, kernel, inputs)
    }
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
