//! A worker's calls into Python.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use shoal::cluster::{self, Blob, Key, Outcome, Runner, Ticket};
use shoal::core::Foreign;

use super::claim::Claim;
use super::payload::{to_blob, to_payload};
use crate::error::Result;
use crate::host::{foreign, object};

/// A task that a worker is running.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Job(Arc<cluster::Job>);

impl Job {
    fn argument(&self, position: usize) -> PyResult<&cluster::Argument> {
        let missing = || pyo3::exceptions::PyIndexError::new_err("an input of the task is missing");
        Ok(&self.0.inputs.get(position).ok_or_else(missing)?.1)
    }
}

#[pymethods]
impl Job {
    #[getter]
    fn key(&self) -> Key {
        self.0.key
    }

    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    fn payload<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, PyAny>> {
        to_payload(py, &self.argument(position)?.blob)
    }

    /// An input, which `unpack` makes of its payload unless another task has done so.
    fn input<'py>(&self, position: usize, unpack: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        let (py, argument) = (unpack.py(), self.argument(position)?);
        if let Some(known) = argument.object.get() {
            return object(py, known);
        }
        let unpacked =
            crate::shutdown::call(unpack, &PyTuple::new(py, [self.payload(py, position)?])?, None)?;
        object(py, argument.object.get_or_init(|| foreign(unpacked.unbind())))
    }
}

pub struct Functions {
    pub run: Py<PyAny>,
    pub interrupt: Py<PyAny>,
}

impl Runner for Functions {
    fn run(&self, job: &Arc<cluster::Job>) -> (Outcome<Blob>, Vec<Arc<cluster::Claim>>, Option<Foreign>) {
        let answer = Python::attach(|py| {
            let arguments =
                (Job(job.clone()), job.ticket, to_payload(py, &job.call)?, job.stays).into_pyobject(py)?;
            let (is_value, payload, contains, kept): (bool, Bound<'_, PyAny>, Vec<Claim>, Option<Py<PyAny>>) =
                crate::shutdown::call(self.run.bind(py), &arguments, None)?.extract()?;
            let outcome = if is_value { Outcome::Value } else { Outcome::Raised }(to_blob(&payload)?);
            PyResult::Ok((outcome, contains.into_iter().map(|claim| claim.0).collect(), kept.map(foreign)))
        });
        answer.unwrap_or_else(|error| {
            (Outcome::Lost(format!("{} could not be run: {error}", job.name)), Vec::new(), None)
        })
    }

    fn interrupt(&self, ticket: Ticket) {
        let _ = Python::attach(|py| self.interrupt.call1(py, (ticket,)));
    }
}
