//! A connection to a cluster. A claim is made and the hub told of it under one hold of the GIL, so no other
//! thread can refer to a key before the hub knows it.

use std::io;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use shoal::cluster::{self, Event, Key, Mail, Needs, Order, Outcome, Profile, Spec, Worker};
use shoal::core::Token;

use super::claim::{Claim, duration, keys};
use super::payload::to_blob;
use super::worker::Functions;

fn thousandths(resources: Vec<(String, f64)>) -> Vec<(String, u64)> {
    resources.into_iter().map(|(name, amount)| (name, (amount * 1000.0).round() as u64)).collect()
}

/// How tasks are to be run.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Options {
    priority: i64,
    retries: u32,
    stays: bool,
    run: Option<u64>,
    needs: Needs,
}

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (*, priority=0, retries=0, stays=false, workers=Vec::new(), is_loose=false, resources=Vec::new(), is_urgent=false, lane=None, run=Some(0)))]
    #[allow(clippy::too_many_arguments, reason = "one Python signature")]
    fn new(
        priority: i64,
        retries: u32,
        stays: bool,
        workers: Vec<String>,
        is_loose: bool,
        resources: Vec<(String, f64)>,
        is_urgent: bool,
        lane: Option<Key>,
        run: Option<u64>,
    ) -> Self {
        let needs = Needs {
            workers,
            is_loose,
            resources: thousandths(resources),
            is_urgent,
            lane,
            is_suspect: false,
        };
        Self { priority, retries, stays, run, needs }
    }

    /// The keywords that it was made of, for another engine.
    fn wishes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let wishes = PyDict::new(py);
        let resources = self.needs.resources.iter().map(|(name, amount)| (name, *amount as f64 / 1000.0));
        wishes.set_item("priority", self.priority)?;
        wishes.set_item("retries", self.retries)?;
        wishes.set_item("run", self.run)?;
        wishes.set_item("stays", self.stays)?;
        wishes.set_item("workers", &self.needs.workers)?;
        wishes.set_item("is_loose", self.needs.is_loose)?;
        wishes.set_item("resources", Vec::from_iter(resources))?;
        Ok(wishes)
    }
}

#[pyclass(frozen, module = "shoal._engine")]
pub struct Session(Arc<cluster::Session>);

impl Session {
    fn claim(
        &self,
        py: Python<'_>,
        key: Option<Key>,
        event: impl FnOnce(Key, &cluster::Claim) -> Event<cluster::Blob>,
    ) -> PyResult<Claim> {
        let (claim, is_new) = self.0.claim(key.unwrap_or_else(|| Token::unique().into()));
        if is_new {
            self.0.tell(event(claim.key(), &claim))?;
        }
        if self.0.is_due() {
            self.flush(py)?;
        }
        Ok(Claim(claim))
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(address: &str) -> io::Result<Self> {
        cluster::Session::connect(address).map(Self)
    }

    #[getter]
    fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.0.close());
    }

    fn flush(&self, py: Python<'_>) -> io::Result<()> {
        py.detach(|| self.0.flush())
    }

    /// Without a key, a pure task is named by its call. `kept` stays alive until the task is done.
    #[allow(clippy::too_many_arguments, reason = "one Python signature")]
    fn submit(
        &self,
        name: &str,
        key: Option<Key>,
        is_pure: bool,
        call: &Bound<'_, PyAny>,
        inputs: Vec<Claim>,
        kept: Vec<Claim>,
        options: &Options,
    ) -> PyResult<Claim> {
        let (py, call, inputs) = (call.py(), to_blob(call)?, keys(&inputs));
        let by_content = || {
            let bytes = inputs.iter().flat_map(|input| input.to_le_bytes()).chain(call.bytes.iter().copied());
            (is_pure && call.files.is_empty()).then(|| Token::of_bytes(&Vec::from_iter(bytes)).into())
        };
        let (key, &Options { priority, retries, stays, run, .. }) = (key.or_else(by_content), options);
        self.claim(py, key, |key, claim| {
            claim.keep(kept.into_iter().map(|kept| kept.0).collect());
            Event::Submit(
                key,
                Spec {
                    name: name.into(),
                    run,
                    call,
                    inputs,
                    priority,
                    retries,
                    stays,
                    needs: options.needs.clone(),
                },
            )
        })
    }

    /// Stores a value that refers to the claims that it `contains`.
    fn put(&self, key: Option<Key>, payload: &Bound<'_, PyAny>, contains: Vec<Claim>) -> PyResult<Claim> {
        let value = Outcome::Value(to_blob(payload)?);
        self.claim(payload.py(), key, |key, _| Event::Put(key, value, keys(&contains)))
    }

    fn known(&self, key: Key) -> Option<Claim> {
        self.0.known(key).map(Claim)
    }

    fn hold(&self, py: Python<'_>, key: Key) -> PyResult<Claim> {
        self.claim(py, Some(key), |key, _| Event::Hold(key))
    }

    fn promise(&self, py: Python<'_>) -> PyResult<Claim> {
        self.claim(py, None, |key, _| Event::Promise(key))
    }

    fn fulfil(
        &self,
        key: Key,
        is_value: bool,
        payload: &Bound<'_, PyAny>,
        contains: Vec<Claim>,
    ) -> PyResult<()> {
        let outcome = if is_value { Outcome::Value } else { Outcome::Raised }(to_blob(payload)?);
        Ok(self.0.tell(Event::Fulfil(key, outcome, keys(&contains)))?)
    }

    fn detach(&self, claim: &Claim) -> io::Result<()> {
        self.0.tell(Event::Detach(claim.0.key()))
    }

    /// Asks for values ahead of their use.
    fn fetch(&self, py: Python<'_>, claims: Vec<Claim>) {
        if claims.iter().filter(|claim| claim.0.fetch()).count() > 0 {
            // A claim reports a closed session itself.
            let _ = self.flush(py);
        }
    }

    /// Does something with a named queue. While it must wait, `patience` says how many seconds more, or None.
    fn mail(
        &self,
        name: String,
        action: &str,
        value: Option<Claim>,
        most: Option<u64>,
        patience: Bound<'_, PyAny>,
    ) -> PyResult<Option<(u64, Vec<Claim>)>> {
        let (py, patience, mut failure) = (patience.py(), patience.clone().unbind(), None);
        let mail = match (action, value.as_ref().map(|value| value.0.key())) {
            ("put", value) => Mail::Put { value, most },
            ("replace", Some(value)) => Mail::Replace(value),
            ("take", _) => Mail::Take,
            ("unlock", _) => Mail::Unlock,
            ("read", _) => Mail::Read,
            ("count", _) => Mail::Count,
            ("clear", _) => Mail::Clear,
            _ => return Err(PyValueError::new_err("an unknown action")),
        };
        let ask = || {
            let seconds = Python::attach(|py| patience.call0(py)?.extract::<Option<f64>>(py));
            seconds.map_err(|error| failure = Some(error)).ok().flatten().map(duration)
        };
        let answer = py.detach(|| self.0.mail(name, mail, ask))?;
        failure.map_or_else(
            || Ok(answer.map(|(count, claims)| (count, claims.into_iter().map(Claim).collect()))),
            Err,
        )
    }

    /// Gives an order, and returns how the cluster is doing after it.
    #[pyo3(signature = (order="report", workers=0))]
    fn order<'py>(&self, py: Python<'py>, order: &str, workers: usize) -> PyResult<Bound<'py, PyDict>> {
        let order = match order {
            "report" => Order::Report,
            "scale" => Order::Scale(workers),
            "restart" => Order::Restart,
            "close" => Order::Close,
            _ => return Err(PyValueError::new_err("an unknown order")),
        };
        let status = py.detach(|| self.0.order(order))?;
        let describe = |cluster::WorkerStatus { profile, pid, tasks, memory }| {
            let resources = Vec::from_iter(
                profile.resources.into_iter().map(|(name, amount)| (name, amount as f64 / 1000.0)),
            );
            (profile.name, profile.threads, profile.memory_limit, resources, pid, tasks, memory)
        };
        let fields = PyDict::new(py);
        fields.set_item("workers", Vec::from_iter(status.workers.into_iter().map(describe)))?;
        fields.set_item("wanted", status.wanted)?;
        fields.set_item("keys", status.keys)?;
        fields.set_item("bytes", status.bytes)?;
        fields.set_item("failure", status.failure)?;
        Ok(fields)
    }

    /// Works until the session ends. `worker` has the methods `_run` and `_interrupt`.
    #[allow(clippy::too_many_arguments, reason = "one Python signature")]
    fn serve(
        &self,
        name: String,
        number: u32,
        threads: u32,
        grows: bool,
        memory_limit: Option<u64>,
        resources: Vec<(String, f64)>,
        worker: Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let runner = Box::new(Functions {
            run: worker.getattr("_run")?.unbind(),
            interrupt: worker.getattr("_interrupt")?.unbind(),
        });
        let profile = Profile { name, threads, memory_limit, resources: thousandths(resources) };
        Ok(worker.py().detach(|| Worker::serve(&self.0, profile, number, grows, runner))?)
    }

    /// Says whether a running task takes up one of its worker's threads.
    fn set_occupies(&self, py: Python<'_>, ticket: u64, occupies: bool) {
        py.detach(|| Worker::of(&self.0).inspect(|worker| worker.set_occupies(ticket, occupies)).map(drop));
    }
}
