//! What a task tells the event log about its own work. The readings wait on the task's thread.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// An amount of data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Amount {
    pub rows: u64,
    pub bytes: u64,
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        (self.rows, self.bytes) = (self.rows + other.rows, self.bytes + other.bytes);
    }
}

/// One task's readings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Readings {
    /// The rows that passed through it, if its outputs are only a summary of those.
    pub passed: Option<Amount>,
    /// The time in each function for which the host stood in.
    pub delegated: Vec<(String, Duration)>,
}

impl Readings {
    /// Adds to a function's time.
    pub fn add_delegated(&mut self, function: &str, time: Duration) {
        match self.delegated.iter_mut().find(|known| known.0 == function) {
            Some(known) => known.1 += time,
            None => self.delegated.push((function.into(), time)),
        }
    }
}

thread_local! {
    static READINGS: RefCell<Readings> = RefCell::default();
    static IS_DELEGATING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a task, and gives its readings too.
pub fn read<T>(task: impl FnOnce() -> T) -> (T, Readings) {
    let outer = (READINGS.take(), IS_DELEGATING.replace(false));
    let result = task();
    IS_DELEGATING.set(outer.1);
    (result, READINGS.replace(outer.0))
}

/// Counts rows that pass through the running task.
pub fn pass(amount: Amount) {
    READINGS.with_borrow_mut(|readings| *readings.passed.get_or_insert_default() += amount);
}

/// Times work that the host does for want of a native kernel. Of nested calls, the outermost names it.
pub fn delegated<T>(function: &str, work: impl FnOnce() -> T) -> T {
    let (is_nested, start) = (IS_DELEGATING.replace(true), Instant::now());
    let result = work();
    IS_DELEGATING.set(is_nested);
    if !is_nested {
        READINGS.with_borrow_mut(|readings| readings.add_delegated(function, start.elapsed()));
    }
    result
}
