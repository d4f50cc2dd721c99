//! Writes that commit.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use shoal::core::wire;
use shoal::csv::write::Style;
use shoal::frame::{Encoder, Output};
use shoal::storage::{Commit, Mode, PartNames, Staging};

use crate::compute::Plan;
use crate::error::Result;
use crate::files::{File, Location};
use crate::frame::Frame;
use crate::host::foreign;

#[derive(FromPyObject)]
enum Format {
    Parquet {
        names: Vec<String>,
        codec: Option<String>,
        metadata: Vec<(String, String)>,
    },
    Csv {
        separator: u8,
        newline: String,
        missing: String,
        header: String,
        repeats_header: bool,
        compression: Option<String>,
    },
    Function(Py<PyAny>),
}

/// A write that has begun. Its staging folder lasts until it is closed or dropped.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Write {
    commit: Commit,
    staging: Mutex<Option<Staging>>,
}

#[pymethods]
impl Write {
    #[new]
    #[pyo3(signature = (target, parts, mode, names=None, descriptions=Vec::new(), is_grid=false))]
    fn new(
        py: Python<'_>,
        target: &Location,
        parts: Option<(String, Vec<String>, bool)>,
        mode: &str,
        names: Option<Vec<PathBuf>>,
        descriptions: Vec<String>,
        is_grid: bool,
    ) -> Result<Self> {
        let parts = parts.map(|(prefix, suffixes, is_numbered)| PartNames {
            prefix,
            suffixes,
            is_numbered,
            is_recursive: !is_numbered,
            descriptions,
            is_grid,
        });
        let mode = match mode {
            "overwrite" => Mode::Overwrite,
            "append" => Mode::Append,
            _ => Mode::Replace,
        };
        py.detach(|| {
            let (commit, staging) = Commit::begin(&target.0, parts, mode)?;
            names.map_or(Ok(()), |names| commit.check(&names))?;
            Ok(Self { commit, staging: Mutex::new(Some(staging)) })
        })
    }

    /// The dataset's parts that are there already, relative to its folder.
    fn old_parts(&self, py: Python<'_>) -> Result<Vec<OsString>> {
        Ok(py.detach(|| self.commit.old_parts())?.into_iter().map(OsString::from).collect())
    }

    /// What `finish_write` takes, in any process.
    #[getter]
    fn commit(&self) -> Result<Vec<u8>> {
        Ok(wire::encode(&self.commit)?.bytes)
    }

    fn plan(
        &self,
        frame: &Frame,
        names: Option<Vec<String>>,
        folders: Vec<String>,
        encoder: Format,
    ) -> Result<Plan> {
        let encoder = match encoder {
            Format::Parquet { names, codec, metadata } => Encoder::Parquet { names, codec, metadata },
            Format::Csv { separator, newline, missing, header, repeats_header, compression } => {
                let compression = compression.as_deref().map(str::parse).transpose()?;
                Encoder::Csv {
                    style: Style { separator, newline, missing },
                    header,
                    repeats_header,
                    compression,
                }
            }
            Format::Function(function) => Encoder::Host(foreign(function)),
        };
        Ok(Plan(frame.0.write(Output { commit: self.commit.clone(), names, folders, encoder })?))
    }

    fn close(&self, py: Python<'_>) {
        let staging = self.staging.lock().unwrap_or_else(PoisonError::into_inner).take();
        py.detach(|| drop(staging));
    }
}

impl Drop for Write {
    fn drop(&mut self) {
        // Cleaning up in a store waits for the network, which must not stop other threads.
        Python::try_attach(|py| self.close(py));
    }
}

/// The files that were published, which are still aside.
#[pyfunction]
pub fn staged_files(py: Python<'_>, commit: &[u8], names: Vec<PathBuf>) -> Result<Vec<File>> {
    let commit: Commit = wire::decode(commit, Vec::new())?;
    Ok(py.detach(|| commit.staged(&names))?.into_iter().map(File).collect())
}

/// The local path at which a task writes a file.
#[pyfunction]
pub fn staged_path(commit: &[u8], name: PathBuf) -> Result<OsString> {
    Ok(wire::decode::<Commit>(commit, Vec::new())?.stage(&name)?.into())
}

/// Hands a file that is complete to the commit.
#[pyfunction]
pub fn publish(py: Python<'_>, commit: &[u8], name: String) -> Result<Vec<String>> {
    let commit: Commit = wire::decode(commit, Vec::new())?;
    py.detach(|| commit.publish(name.as_ref()))?;
    Ok(vec![name])
}

/// Moves written files into place, and returns their paths.
#[pyfunction]
pub fn finish_write(py: Python<'_>, commit: &[u8], names: Vec<PathBuf>) -> Result<Vec<OsString>> {
    let commit: Commit = wire::decode(commit, Vec::new())?;
    py.detach(|| commit.finish(&names))?;
    let mut paths: Vec<OsString> = names.iter().map(|name| commit.destination(name).into()).collect();
    paths.dedup();
    Ok(paths)
}
