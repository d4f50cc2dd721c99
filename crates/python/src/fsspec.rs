//! Protocols that the engine lacks, through `shoal._stores.others.Adapter`.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyFileNotFoundError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use shoal::core::Error;
use shoal::storage::remote::{Backend, Entry, Listing};

use crate::error::Failure;

struct Adapter(Py<PyAny>);

/// A key, a size and a version.
type Described = (String, u64, Option<String>);

fn entry((key, size, version): Described) -> Entry {
    Entry { key, size, modified: None, version }
}

fn attached<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> io::Result<T> {
    let outcome = Python::try_attach(|py| {
        work(py).map_err(|error| {
            let is_missing = error.is_instance_of::<PyFileNotFoundError>(py);
            let kind = if is_missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other };
            io::Error::new(kind, Error::from(Failure::Python(error)))
        })
    });
    outcome.unwrap_or_else(|| Err(io::Error::other("Python is shutting down")))
}

pub fn connect(pickled: &[u8]) -> io::Result<Arc<dyn Backend>> {
    let adapter = attached(|py| Ok(py.import("pickle")?.call_method1("loads", (pickled,))?.unbind()))?;
    Ok(Arc::new(Adapter(adapter)))
}

impl Adapter {
    fn call<T>(&self, method: &str, arguments: impl for<'py> PyCallArgs<'py>) -> io::Result<T>
    where
        T: for<'py> FromPyObjectOwned<'py>,
    {
        attached(|py| self.0.bind(py).call_method1(method, arguments)?.extract().map_err(Into::into))
    }
}

impl Backend for Adapter {
    fn head(&self, key: &str) -> io::Result<Entry> {
        self.call("head", (key,)).map(entry)
    }

    fn list(&self, folder: &str, is_recursive: bool) -> io::Result<Listing> {
        let (files, folders): (Vec<Described>, _) = self.call("listing", (folder, is_recursive))?;
        Ok(Listing { files: files.into_iter().map(entry).collect(), folders })
    }

    fn read(&self, entry: &Entry, range: Range<u64>) -> io::Result<Bytes> {
        self.call::<PyBackedBytes>("read", (&entry.key, range.start, range.end)).map(Bytes::from_owner)
    }

    fn upload(&self, key: &str, file: &Path) -> io::Result<()> {
        self.call::<Py<PyAny>>("upload", (key, file.as_os_str())).map(drop)
    }

    fn copy(&self, from: &Entry, to: &str) -> io::Result<bool> {
        self.call("copy", (&from.key, to))
    }

    fn delete(&self, keys: &[String]) -> io::Result<()> {
        self.call::<Py<PyAny>>("delete", (keys,)).map(drop)
    }
}
