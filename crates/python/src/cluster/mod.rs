//! A local cluster, as `shoal.distributed` sees it.

mod claim;
mod payload;
mod session;
mod worker;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use shoal::cluster::{self, Launch};

pub use self::claim::{Claim, Inbox};
pub use self::payload::{Shared, content_key};
pub use self::session::{Options, Session};
pub use self::worker::Job;

/// A running cluster.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Hub(Arc<cluster::Hub>);

#[pymethods]
impl Hub {
    #[new]
    fn new(
        command: Vec<OsString>,
        environment: Vec<(OsString, OsString)>,
        workers: usize,
        memory_limit: Option<u64>,
        memory_for_values: u64,
        spill_folder: PathBuf,
    ) -> PyResult<Self> {
        Ok(Self(cluster::Hub::start(
            Launch { command, environment, memory_limit },
            workers,
            memory_for_values,
            spill_folder,
        )?))
    }

    #[getter]
    fn address(&self) -> &str {
        self.0.address()
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.0.close());
    }
}
