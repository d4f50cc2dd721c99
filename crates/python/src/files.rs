//! Files to read.

use std::ffi::OsStr;
use std::path::PathBuf;

use pyo3::prelude::*;
use shoal::core::wire;
use shoal::storage::{self, FileRef};

use crate::error::Result;

/// A file as it was when it was found.
#[pyclass(frozen, module = "shoal._engine")]
pub struct File(pub FileRef);

#[pymethods]
impl File {
    #[new]
    fn new(encoded: &[u8]) -> Result<Self> {
        Ok(Self(wire::decode(encoded, Vec::new())?))
    }

    fn __getnewargs__(&self) -> Result<(Vec<u8>,)> {
        Ok((wire::encode(&self.0)?.bytes,))
    }

    fn __repr__(&self) -> String {
        format!("<File {}>", self.0.path.display())
    }

    #[getter]
    fn path(&self) -> &OsStr {
        self.0.path.as_os_str()
    }

    #[getter]
    fn size(&self) -> u64 {
        self.0.size
    }
}

/// The files that paths and glob patterns name.
#[pyfunction]
pub fn find_files(py: Python<'_>, patterns: Vec<PathBuf>) -> Result<Vec<File>> {
    Ok(py.detach(|| storage::expand(&patterns))?.into_iter().map(File).collect())
}
