//! Graphs and single tasks on their way to another process and back. Python functions carry them.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shoal::cluster::parcel;
use shoal::core::{Error, Executor, Graph, Kernel, Misguess, Outcome, Port, Result, Value};
use shoal::runtime::{Elsewhere, Threads, default_memory_limit};

use crate::cluster::Shared;
use crate::error::{self, Failure};
use crate::host::{foreign, object, to_python};

/// How much of a parcel may go into memory, and where the rest goes.
pub struct Space(u64, PathBuf);

impl Space {
    pub fn new(memory_limit: Option<u64>, folder: Option<PathBuf>) -> Self {
        Self(memory_limit.unwrap_or_else(default_memory_limit) / 3, folder.unwrap_or_else(std::env::temp_dir))
    }

    fn of(threads: &Threads) -> Self {
        Self::new(threads.memory_limit, threads.spill_folder.as_deref().map(Into::into))
    }

    fn pack<T: Serialize + ?Sized>(&self, description: &T) -> Result<Parcel> {
        parcel::pack(description, self.0, self.1.clone()).map(Parcel)
    }

    /// A wrong guess is no exception: it goes back to the plan.
    fn pack_answer<T: Serialize>(&self, answer: Result<T>) -> Result<Parcel> {
        self.pack(&match answer {
            Err(Error::Misguess(misguess)) => Err(misguess),
            answer => Ok(answer?),
        })
    }
}

/// Something of the engine's, in a form that can be pickled.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Parcel(parcel::Parcel);

impl Parcel {
    pub fn of_value(py: Python<'_>, value: Value) -> Result<Self> {
        py.detach(|| Space::new(None, None).pack(&value))
    }
}

#[pymethods]
impl Parcel {
    #[new]
    fn new(bytes: &[u8], objects: Vec<Py<PyAny>>, files: Vec<PyRef<'_, Shared>>) -> Self {
        let (objects, files) =
            (objects.into_iter().map(foreign).collect(), files.iter().map(|file| file.0.clone()).collect());
        Self(parcel::Parcel { bytes: bytes.to_vec(), objects, files })
    }

    /// The arguments that make it again.
    fn parts<'py>(
        &self,
        py: Python<'py>,
    ) -> error::Result<(Bound<'py, PyBytes>, Vec<Bound<'py, PyAny>>, Vec<Shared>)> {
        let objects =
            self.0.objects.iter().map(|foreign| object(py, foreign)).collect::<error::Result<_>>()?;
        Ok((PyBytes::new(py, &self.0.bytes), objects, self.0.files.iter().cloned().map(Shared).collect()))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> error::Result<Bound<'py, PyAny>> {
        Ok((this.get_type(), this.get().parts(this.py())?).into_pyobject(this.py())?.into_any())
    }

    /// The value inside.
    fn value<'py>(&self, py: Python<'py>) -> error::Result<Bound<'py, PyAny>> {
        to_python(py, parcel::unpack(&self.0)?)
    }
}

/// A Python generator that starts work elsewhere, yields `None` now and then while it waits, and then the answer.
pub struct Remote {
    pub send: Py<PyAny>,
    pub space: Space,
}

impl Remote {
    fn ask<T: DeserializeOwned>(
        &self,
        name: &str,
        parcels: Vec<Parcel>,
        checkpoint: &dyn Fn() -> Result<()>,
    ) -> Result<T> {
        let answer = Python::attach(|py| -> error::Result<Py<Parcel>> {
            let waiting =
                crate::shutdown::call(self.send.bind(py), &(name, parcels).into_pyobject(py)?, None)?;
            for answer in waiting.try_iter()? {
                if let Ok(answer) = answer?.cast_into::<Parcel>() {
                    return Ok(answer.unbind());
                }
                checkpoint()?;
            }
            Err(Failure::Engine(Error::Cancelled))
        })?;
        parcel::unpack::<Result<T, Misguess>>(&answer.get().0)?.map_err(Error::Misguess)
    }
}

impl Executor for Remote {
    fn run(&self, graph: Graph, targets: &[Port]) -> Result<Vec<Value>> {
        // If it kills its worker, the user's own function is the likeliest cause.
        let telling = graph.tasks.iter().rfind(|task| task.kernel.is_bound_by_host()).or(graph.tasks.last());
        let name = format!("plan of {}", telling.map_or("nothing".into(), |task| task.kernel.name()));
        let parcel = self.space.pack(&(graph, targets))?;
        self.ask(&name, vec![parcel], &|| Ok(()))
    }
}

impl Elsewhere for Remote {
    fn run(
        &self,
        kernel: &dyn Kernel,
        inputs: Vec<Value>,
        checkpoint: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Outcome> {
        let parcels = vec![self.space.pack(kernel)?, self.space.pack(&inputs)?];
        drop(inputs);
        self.ask(&kernel.name(), parcels, checkpoint)
    }
}

pub fn run_graph(threads: &Threads, graph: &Parcel) -> Result<Parcel> {
    let (graph, targets): (Graph, Vec<Port>) = parcel::unpack(&graph.0)?;
    Space::of(threads).pack_answer(threads.run(graph, &targets))
}

pub fn run_task(threads: &Threads, kernel: &Parcel, inputs: &Parcel) -> Result<Parcel> {
    let kernel: Box<dyn Kernel> = parcel::unpack(&kernel.0)?;
    Space::of(threads).pack_answer(threads.run_alone(&*kernel, parcel::unpack(&inputs.0)?))
}
