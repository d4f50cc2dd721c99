//! What a future holds, and how it is waited for.

use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyString;
use shoal::cluster::{self, Blob, Key, Outcome};

use super::payload::to_payload;

pub fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// Keeps a value, or the task that will give it, alive.
#[pyclass(frozen, from_py_object, module = "shoal._engine")]
#[derive(Clone)]
pub struct Claim(pub Arc<cluster::Claim>);

pub fn keys(claims: &[Claim]) -> Vec<Key> {
    claims.iter().map(|claim| claim.0.key()).collect()
}

#[pymethods]
impl Claim {
    #[getter]
    fn key(&self) -> Key {
        self.0.key()
    }

    #[getter]
    fn status<'py>(&self, py: Python<'py>) -> &Bound<'py, PyString> {
        match self.0.outcome() {
            None => pyo3::intern!(py, "pending"),
            Some(None | Some(Outcome::Value(_))) => pyo3::intern!(py, "finished"),
            Some(Some(Outcome::Cancelled)) => pyo3::intern!(py, "cancelled"),
            Some(Some(_)) => pyo3::intern!(py, "error"),
        }
    }

    /// The kind of outcome, with its payload or its reason, if that is here within so many seconds.
    fn take<'py>(&self, py: Python<'py>, seconds: f64) -> PyResult<Option<(u8, Bound<'py, PyAny>)>> {
        let waited = || py.detach(|| self.0.wait(true, duration(seconds))).then(|| self.0.take()).flatten();
        let text = |reason: &str| PyString::new(py, reason).into_any();
        let describe = |outcome: Outcome<Blob>| {
            Ok(match outcome {
                Outcome::Value(blob) => (0, to_payload(py, &blob)?),
                Outcome::Raised(blob) => (1, to_payload(py, &blob)?),
                Outcome::Cancelled => (2, text("")),
                Outcome::Killed(reason) => (3, text(&reason)),
                Outcome::Lost(reason) => (4, text(&reason)),
            })
        };
        self.0.take().or_else(waited).map(describe).transpose()
    }

    /// Whether it is done within so many seconds.
    fn wait(&self, py: Python<'_>, seconds: f64) -> bool {
        py.detach(|| self.0.wait(false, duration(seconds)))
    }

    fn cancel(&self) {
        self.0.cancel();
    }
}

/// The tags of claims that are done, in the order that they were.
#[pyclass(frozen, module = "shoal._engine")]
#[derive(Default)]
pub struct Inbox(Arc<cluster::Inbox>);

#[pymethods]
impl Inbox {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Tags the claims with consecutive numbers.
    fn watch(this: &Bound<'_, Self>, claims: Vec<Bound<'_, PyAny>>, first_tag: u64) -> PyResult<()> {
        for (claim, tag) in claims.iter().zip(first_tag..) {
            match claim.cast_exact::<Claim>() {
                Ok(claim) => claim.get().0.watch(&this.get().0, tag),
                // Another engine's claim puts the tag itself.
                Err(_) => drop(claim.call_method1("watch", (this, tag))?),
            }
        }
        Ok(())
    }

    fn put(&self, tag: u64) {
        self.0.put(tag);
    }

    fn take(&self, py: Python<'_>, seconds: f64) -> Vec<u64> {
        py.detach(|| self.0.take(duration(seconds)))
    }
}
