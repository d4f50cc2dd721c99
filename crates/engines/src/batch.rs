//! What the driver and a node tell each other.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use shoal_core::meter::Readings;
use shoal_core::{Graph, Kernel, Misguess, Port, Token, Value};

/// How nodes run a graph's tasks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    /// The most that a process may use. A batch has it fixed, so that it cuts its rows alike wherever it runs.
    pub memory_limit: Option<u64>,
    /// The size past which a result is refused.
    pub result_limit: Option<u64>,
    /// Where to spill.
    pub spill_folder: Option<PathBuf>,
    /// How often a task is tried again after the host's code has raised.
    pub retries: u32,
}

/// Tasks for one thread, each after those that it reads. Ports have the driver's numbers.
#[derive(Default, Serialize, Deserialize)]
pub struct Batch {
    /// One that other batches share has a token, by which a process finds what it has prepared already.
    pub kernels: Vec<(Option<Token>, Arc<dyn Kernel>)>,
    pub steps: Vec<Step>,
    /// The inputs that no step makes.
    pub values: Vec<(Port, Value)>,
    /// The ports to report, and whether each is a list that is dealt among the bundles.
    pub exports: Vec<(Port, bool)>,
    /// The numbers of the bundles to make. Without any, the report encloses everything.
    pub bundles: Range<u64>,
    pub settings: Settings,
}

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub kernel: usize,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// It has deferred inputs, so a graph that it grows goes back to the driver.
    pub defers: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub values: Vec<(Port, Value)>,
    pub steps: Vec<Done>,
}

/// How a step went.
#[derive(Serialize, Deserialize)]
pub struct Done {
    pub duration: Duration,
    pub readings: Readings,
    pub grown: Option<(Box<Graph>, Vec<Port>)>,
}

/// A wrong guess is no exception: it goes back to the plan.
pub type Answer = Result<Report, Misguess>;
