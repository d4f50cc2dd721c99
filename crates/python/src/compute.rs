//! Running plans.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use pyo3::prelude::*;
use shoal::core::PlanOptions;
use shoal::runtime::{Threads, Width, events};

use crate::error::Result;
use crate::host::to_python;
use crate::task::Converter;

/// A lazy value that the engine has planned.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Plan(pub shoal::core::Plan);

#[pymethods]
impl Plan {
    #[getter]
    fn token(&self) -> u128 {
        self.0.token().into()
    }
}

/// Where and how plans run.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Executor(pub Threads);

#[pymethods]
impl Executor {
    #[new]
    #[pyo3(signature = (*, workers, on_caller, serialize, memory_limit, spill_folder))]
    fn new(
        workers: Option<NonZeroUsize>,
        on_caller: bool,
        serialize: bool,
        memory_limit: Option<u64>,
        spill_folder: Option<PathBuf>,
    ) -> Self {
        let width = if on_caller { Width::Caller } else { workers.map_or(Width::Adaptive, Width::AtMost) };
        Self(Threads { width, memory_limit, spill_folder: spill_folder.map(Into::into), serialize })
    }

    /// The values of tasks and plans.
    fn compute<'py>(
        &self,
        py: Python<'py>,
        roots: Vec<Bound<'py, PyAny>>,
        optimize: bool,
    ) -> Result<Vec<Bound<'py, PyAny>>> {
        let mut converter = Converter::default();
        let plans = roots.iter().map(|root| converter.plan(root)).collect::<Result<Vec<_>>>()?;
        drop(converter);
        let values = py.detach(|| shoal::compute(&plans, PlanOptions { optimize }, &self.0))?;
        values.into_iter().map(|value| to_python(py, value)).collect()
    }
}

/// A task's name, run, thread, start, seconds, and whether it failed.
type EventFields = (String, u64, u32, f64, f64, bool);

/// The event log, oldest first.
#[pyfunction]
pub fn task_events() -> Vec<EventFields> {
    let fields = |event: events::TaskEvent| {
        let start = event.started_at().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        (event.name.to_string(), event.run, event.thread, start, event.duration.as_secs_f64(), event.failed)
    };
    events::recent().into_iter().map(fields).collect()
}

/// Whether any thread of the pool is at work, as it may still be after a run has failed.
#[pyfunction]
pub fn tasks_are_running() -> bool {
    shoal::runtime::has_busy_threads()
}
