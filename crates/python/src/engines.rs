//! Distributed engines, whose adapters are written in Python.

use std::sync::Arc;
use std::time::Duration;

use numpy::IntoPyArray;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use shoal::core::{self, Error, Foreign, Label, Value};
use shoal::engines::{self, Absent, Bundle, Ended, Engine, Errand, Node, Sealer};
use shoal::runtime::events::{self, Event, Failure, Measures, Span, TaskEvent};

use crate::buffers;
use crate::error::Result;
use crate::host::{attached, foreign, object, to_python};

/// An array of bytes, and sealed objects.
type Parts = (PyBuffer<u8>, Vec<Py<PyAny>>);

fn to_bundle((buffer, objects): Parts) -> Result<Bundle> {
    Ok(Bundle { bytes: buffers::lend(buffer)?, objects: objects.into_iter().map(foreign).collect() })
}

fn to_parts(py: Python<'_>, bundle: Bundle) -> Result<Bound<'_, PyTuple>> {
    Ok((Vec::from(bundle.bytes).into_pyarray(py), objects(py, &bundle.objects)?).into_pyobject(py)?)
}

fn objects<'py>(py: Python<'py>, all: &[Foreign]) -> Result<Vec<Bound<'py, PyAny>>> {
    all.iter().map(|foreign| object(py, foreign)).collect()
}

/// A Python object with the methods of `Sealer`, and on the client those of `Engine`.
pub struct Courier {
    pub methods: Py<PyAny>,
    pub identity: u64,
}

impl Courier {
    fn ask<'py>(
        &self,
        py: Python<'py>,
        method: &str,
        arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error = PyErr>,
    ) -> PyResult<Bound<'py, PyAny>> {
        crate::shutdown::call(&self.methods.bind(py).getattr(method)?, &arguments.into_pyobject(py)?, None)
    }

    fn send<'py>(&self, py: Python<'py>, method: &str, errand: Errand) -> Result<Bound<'py, PyAny>> {
        let Errand { ticket, name, node, batch, sources, bundles } = errand;
        Ok(self.ask(
            py,
            method,
            (ticket, &*name, node, to_parts(py, batch)?, objects(py, &sources)?, bundles),
        )?)
    }
}

impl Sealer for Courier {
    fn seal(&self, value: &Foreign) -> core::Result<(Foreign, usize)> {
        attached(|py| {
            let (sealed, bytes) = self.ask(py, "seal", (object(py, value)?,))?.extract()?;
            Ok((foreign(sealed), bytes))
        })
    }

    fn open(&self, sealed: &Foreign) -> core::Result<Foreign> {
        attached(|py| Ok(foreign(self.ask(py, "open", (object(py, sealed)?,))?.unbind())))
    }
}

impl Engine for Courier {
    fn identity(&self) -> u64 {
        self.identity
    }

    fn nodes(&self) -> core::Result<Vec<Node>> {
        attached(|py| {
            let nodes: Vec<(u32, u32, u64)> = self.methods.bind(py).call_method0("nodes")?.extract()?;
            Ok(nodes.into_iter().map(|(number, slots, memory)| Node { number, slots, memory }).collect())
        })
    }

    fn submit(&self, errand: Errand) -> core::Result<()> {
        attached(|py| self.send(py, "submit", errand).map(drop))
    }

    fn wait(&self) -> core::Result<Option<Ended>> {
        attached(|py| {
            let ended =
                crate::shutdown::call(&self.methods.bind(py).getattr("wait")?, &PyTuple::empty(py), None)?;
            let Some((ticket, node, report, references)) =
                ended.extract::<Option<(_, _, Bound<'_, PyAny>, Vec<Py<PyAny>>)>>()?
            else {
                return Ok(None);
            };
            let outcome = match report.is_instance_of::<PyTuple>() {
                true => Ok((to_bundle(report.extract()?)?, references.into_iter().map(foreign).collect())),
                false => Err(Error::Raised(foreign(report.unbind()))),
            };
            Ok(Some(Ended { ticket, node, outcome }))
        })
    }

    fn call(&self, errand: Errand) -> core::Result<Bundle> {
        attached(|py| to_bundle(self.send(py, "call", errand)?.extract()?))
    }

    fn fetch(&self, references: Vec<Foreign>) -> core::Result<Vec<Bundle>> {
        attached(|py| {
            let fetched: Vec<Parts> = self.ask(py, "fetch", (objects(py, &references)?,))?.extract()?;
            fetched.into_iter().map(to_bundle).collect()
        })
    }
}

/// Runs what a courier was given to submit, and gives its report and then its bundles.
#[pyfunction]
pub fn run_batch(
    py: Python<'_>,
    batch: Parts,
    sources: Vec<Parts>,
    sealer: Py<PyAny>,
) -> Result<Vec<Bound<'_, PyTuple>>> {
    let (batch, sealer) = (to_bundle(batch)?, Arc::new(Courier { methods: sealer, identity: 0 }));
    let sources = sources.into_iter().map(to_bundle).collect::<Result<_>>()?;
    let (report, bundles) = py.detach(|| engines::run_batch(batch, sources, sealer))?;
    [report].into_iter().chain(bundles).map(|bundle| to_parts(py, bundle)).collect()
}

/// Tells the event log of tasks that were submitted by themselves, or with a negative number withdrawn.
#[pyfunction]
pub fn log_planned(run: u64, name: &str, tasks: i64) {
    events::record(Event::Planned { run, label: Label::named(name.into()), after: Vec::new(), tasks });
}

/// Tells it that one has just ended.
#[pyfunction]
pub fn log_ended(run: u64, name: &str, worker: u32, seconds: f64, failure: Option<String>) {
    let (name, duration) = (Arc::<str>::from(name), Duration::from_secs_f64(seconds));
    let span = Span { worker, thread: 1, start: events::now() - duration, duration };
    let task = TaskEvent { name: name.clone(), run, span, failed: failure.is_some() };
    let failure = failure.map(|text| Event::Failed(Failure::new(name, worker, text)));
    events::record_all(failure.into_iter().chain([Event::Ended(task, Measures::default())]));
}

/// A persisted partition or block that a cluster holds.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Held(Foreign);

/// As `foreign`, for what `to_held` gave.
pub fn unwrapped(value: Bound<'_, PyAny>) -> Foreign {
    match value.cast_exact::<Held>() {
        Ok(held) => held.get().0.clone(),
        Err(_) => foreign(value.unbind()),
    }
}

/// As `to_python`, but objects that a cluster holds stay there.
pub fn to_held(py: Python<'_>, value: Value) -> Result<Bound<'_, PyAny>> {
    Ok(match value {
        Value::Foreign(absent) if absent.downcast::<Absent>().is_some() => {
            Bound::new(py, Held(absent))?.into_any()
        }
        Value::List(values) => PyList::new(
            py,
            values.iter().map(|value| to_held(py, value.clone())).collect::<Result<Vec<_>>>()?,
        )?
        .into_any(),
        value => to_python(py, value)?,
    })
}
