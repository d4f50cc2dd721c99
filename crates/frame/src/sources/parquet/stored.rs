//! A file's bytes, as the parquet crate asks for them.

use std::fs::File;
use std::io::Read;
use std::ops::Range;

use bytes::{Buf, Bytes};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use shoal_core::Result;
use shoal_storage::{FileRef, Reader};

/// The crate reads a page at a time, so from a store, the ranges that it will want are fetched first.
pub enum Stored {
    Disk(File),
    Fetched(FileRef, Vec<(u64, Bytes)>),
}

impl Stored {
    pub fn open(file: &FileRef, wanted: impl IntoIterator<Item = Range<u64>>) -> Result<Self> {
        Ok(match file.open(0..file.size)? {
            Reader::Disk(opened) => Self::Disk(opened.into_inner()),
            Reader::Remote(_) => Self::Fetched(file.clone(), file.fetch(wanted.into_iter().collect())?),
        })
    }
}

/// Where a chunk is stored. The crate's own method panics on a damaged footer.
pub fn range_of(chunk: &ColumnChunkMetaData) -> Range<u64> {
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()) as u64;
    start..start.saturating_add(chunk.compressed_size() as u64)
}

/// The fetched bytes from `start` on.
fn held_from(held: &[(u64, Bytes)], start: u64) -> Bytes {
    let rest = |(first, bytes): &(u64, Bytes)| {
        let skipped = start.checked_sub(*first).filter(|&skipped| skipped < bytes.len() as u64)?;
        Some(bytes.slice(skipped as usize..))
    };
    held.iter().find_map(rest).unwrap_or_default()
}

fn open(file: &FileRef, range: Range<u64>) -> ParquetResult<Reader> {
    file.open(range).map_err(|error| ParquetError::General(error.to_string()))
}

impl Length for Stored {
    fn len(&self) -> u64 {
        match self {
            Self::Disk(file) => Length::len(file),
            Self::Fetched(file, _) => file.size,
        }
    }
}

impl ChunkReader for Stored {
    type T = Box<dyn Read + Send>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(match self {
            Self::Disk(file) => Box::new(file.get_read(start)?),
            Self::Fetched(file, held) => {
                let held = held_from(held, start);
                let rest = open(file, start + held.len() as u64..file.size)?;
                Box::new(held.reader().chain(rest))
            }
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        let (file, held) = match self {
            Self::Disk(file) => return file.get_bytes(start, length),
            Self::Fetched(file, held) => (file, held_from(held, start)),
        };
        if held.len() >= length {
            return Ok(held.slice(..length));
        }
        let mut bytes = Vec::new();
        open(file, start..start.saturating_add(length as u64))?.read_to_end(&mut bytes)?;
        Bytes::from(bytes).get_bytes(0, length)
    }
}
