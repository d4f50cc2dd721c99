//! Hooks around the tasks of a run.

use std::sync::Arc;

use shoal_core::{Outcome, Result};

/// Told of each task, by its step's name and its number in the run, on the task's own thread. An error stops the run.
pub trait Observer: Send + Sync {
    /// These are to run. In a graph that grows, some may have started already.
    fn planned(&self, tasks: Vec<(Arc<str>, u32)>) -> Result<()>;

    /// It is about to run.
    fn starting(&self, name: &str, task: u32) -> Result<()>;

    /// It has succeeded.
    fn ended(&self, name: &str, task: u32, outcome: &Outcome) -> Result<()>;

    /// The run has let go of these tasks' results.
    fn released(&self, tasks: Vec<u32>) -> Result<()>;
}
