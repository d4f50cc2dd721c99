//! Decides which task runs next and when each value can be dropped. It is a state machine: events
//! go in, commands come out, and it knows nothing of threads, clocks or I/O.
//!
//! Order is depth first. Tasks that are ready wait on a stack, so the consumers of a value that was
//! just computed run before new work starts, and results are freed as early as they can be.

pub mod cluster;
mod state;
mod steps;
#[cfg(test)]
mod tests;

pub use state::{Assignment, Input, Scheduler, TaskId};
pub use steps::Step;
