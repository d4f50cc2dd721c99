//! The chunks of a Zarr array. Values come and go as NumPy arrays of bytes.

use numpy::{IntoPyArray, PyArray1};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use shoal::core::wire;
use shoal::storage::Commit;
use shoal::zarr::{Chunks, Slice};

use crate::buffers::with_bytes;
use crate::error::Result;
use crate::files::Location;

#[pyclass(frozen, module = "shoal._engine")]
pub struct ZarrChunks {
    chunks: Chunks,
    metadata: Vec<u8>,
}

#[pymethods]
impl ZarrChunks {
    #[new]
    fn new(folder: &Location, metadata: &[u8]) -> Result<Self> {
        Ok(Self { chunks: Chunks::new(folder.0.clone(), metadata)?, metadata: metadata.into() })
    }

    fn __getnewargs__(&self) -> (Location, Vec<u8>) {
        (Location(self.chunks.folder().clone()), self.metadata.clone())
    }

    /// Each slice is a start, a count and a step.
    fn read<'py>(&self, py: Python<'py>, slices: Vec<(u64, u64, u64)>) -> Result<Bound<'py, PyArray1<u8>>> {
        let slices =
            Vec::from_iter(slices.into_iter().map(|(start, count, step)| Slice { start, count, step }));
        Ok(py.detach(|| self.chunks.read(&slices))?.into_pyarray(py))
    }

    /// Hands whole chunks to a commit, and returns their names.
    fn write(
        &self,
        py: Python<'_>,
        commit: &[u8],
        ranges: Vec<(u64, u64)>,
        values: PyBuffer<u8>,
        keeps_empty: bool,
    ) -> Result<Vec<String>> {
        let commit: Commit = wire::decode(commit, Vec::new())?;
        let region = Vec::from_iter(ranges.into_iter().map(|(start, stop)| start..stop));
        let encoded =
            with_bytes(py, &[values], |values| self.chunks.encode(&region, values[0], keeps_empty))??;
        Ok(py.detach(|| self.chunks.publish(encoded, &commit))?)
    }
}
