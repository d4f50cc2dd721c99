//! One chunk's file, as the store that zarrs asks.

use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use shoal_core::Error;
use shoal_storage::FileRef;
use zarrs::storage::byte_range::{ByteRange, ByteRangeIterator};
use zarrs::storage::{MaybeBytesIterator, ReadableStorageTraits, StorageError, StoreKey};

pub struct Source {
    file: FileRef,
    /// zarrs' errors cannot carry ours, and a failure to read must not pass for a corrupt chunk.
    failure: Mutex<Option<Error>>,
}

impl Source {
    pub fn new(file: FileRef) -> Self {
        Self { file, failure: Mutex::new(None) }
    }

    /// Why the chunk at this index could not be decoded.
    pub fn error(&self, index: &[u64], problem: &str) -> Error {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or_else(|| Error::Corrupt {
            path: self.file.path.clone(),
            format: "Zarr",
            problem: format!("the block {index:?} is corrupt ({problem}); restore or rewrite it"),
        })
    }

    fn read(&self, wanted: ByteRange) -> Result<Bytes, StorageError> {
        let size = self.file.size;
        let range = match wanted {
            ByteRange::FromStart(start, None) => Some(start..size),
            ByteRange::FromStart(start, Some(length)) => start.checked_add(length).map(|end| start..end),
            ByteRange::Suffix(length) => size.checked_sub(length).map(|start| start..size),
        };
        let range = range.filter(|range| range.start <= range.end && range.end <= size);
        self.file.read(range.ok_or("it is cut short")?).map_err(|error| {
            *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            "it cannot be read".into()
        })
    }
}

impl ReadableStorageTraits for Source {
    fn get_partial_many<'a>(
        &'a self,
        _: &StoreKey,
        ranges: ByteRangeIterator<'a>,
    ) -> Result<MaybeBytesIterator<'a>, StorageError> {
        Ok(Some(Box::new(ranges.map(|range| self.read(range)))))
    }

    fn size_key(&self, _: &StoreKey) -> Result<Option<u64>, StorageError> {
        Ok(Some(self.file.size))
    }

    fn supports_get_partial(&self) -> bool {
        true
    }
}
