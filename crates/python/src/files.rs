//! Places, and the files found at them.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use shoal::core::{Error, wire};
use shoal::storage::remote::{Address, Service, Store};
use shoal::storage::{self, FileRef, Folders, Reader};

use crate::error::Result;

/// A file, a folder or a pattern.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Location(pub storage::Location);

impl Location {
    fn remote(root: String, service: Service, key: String) -> Self {
        Self(storage::Location::Remote(Address { store: Arc::new(Store { root, service }), key }))
    }
}

#[pymethods]
impl Location {
    #[new]
    fn on_disk(path: OsString) -> Self {
        Self(storage::Location::Disk(path.into()))
    }

    #[staticmethod]
    fn in_store(root: String, key: String, settings: Vec<(String, String)>) -> Self {
        let service = match root.split(':').next() {
            Some("s3" | "s3a") => Service::S3,
            Some("gs" | "gcs") => Service::Google,
            Some("http" | "https") => Service::Http,
            _ => Service::Azure,
        };
        Self::remote(root, service(settings), key)
    }

    #[staticmethod]
    fn through_fsspec(root: String, key: String, adapter: PyBackedBytes) -> Self {
        Self::remote(root, Service::Other(adapter.to_vec()), key)
    }

    fn __repr__(&self) -> String {
        format!("<Location {}>", self.0.shown().display())
    }

    #[getter]
    fn path(&self) -> OsString {
        self.0.shown().into()
    }

    #[getter]
    fn is_remote(&self) -> bool {
        matches!(self.0, storage::Location::Remote(_))
    }

    /// The folder that it is in.
    #[getter]
    fn parent(&self) -> Self {
        Self(self.0.parent())
    }

    fn child(&self, name: &str) -> Self {
        Self(self.0.child(name))
    }

    /// The file with exactly this name, if there is one.
    fn file(&self, py: Python<'_>) -> Result<Option<File>> {
        Ok(py.detach(|| self.0.file())?.map(File))
    }

    #[staticmethod]
    fn decode(encoded: &[u8]) -> Result<Self> {
        Ok(Self(wire::decode(encoded, Vec::new())?))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Result<(Bound<'py, PyAny>, (Vec<u8>,))> {
        Ok((this.get_type().getattr("decode")?, (wire::encode(&this.get().0)?.bytes,)))
    }
}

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

    #[getter]
    fn is_remote(&self) -> bool {
        self.0.is_remote()
    }

    fn check_current(&self, py: Python<'_>) -> Result<()> {
        Ok(py.detach(|| self.0.check_current())?)
    }

    fn check_committed(&self, py: Python<'_>) -> Result<()> {
        Ok(py.detach(|| self.0.check_committed())?)
    }

    fn open(&self) -> Result<Opened> {
        Ok(Opened { reader: self.0.open(0..self.0.size)?, file: self.0.clone() })
    }
}

/// A file being read.
#[pyclass(module = "shoal._engine")]
pub struct Opened {
    reader: Reader,
    file: FileRef,
}

#[pymethods]
impl Opened {
    /// Up to `most` bytes from `position` on. Reading on from where the last read ended is fastest.
    fn read_at(&mut self, py: Python<'_>, position: u64, most: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        py.detach(|| {
            self.reader.seek(SeekFrom::Start(position))?;
            self.reader.by_ref().take(most).read_to_end(&mut bytes)
        })
        .map_err(Error::at(&self.file.path))?;
        Ok(bytes)
    }
}

/// The files at some locations. A folder stands for those that match `in_folder`, or with "**" for all below it.
#[pyfunction]
pub fn find_files(
    py: Python<'_>,
    locations: Vec<PyRef<'_, Location>>,
    in_folder: Option<&str>,
) -> Result<Vec<File>> {
    let locations = locations.iter().map(|location| location.0.clone()).collect();
    let folders = match in_folder {
        None => Folders::Refused,
        Some("**") => Folders::Everything,
        Some(pattern) => Folders::Matching(pattern),
    };
    Ok(py.detach(|| storage::find(locations, folders))?.into_iter().map(File).collect())
}
