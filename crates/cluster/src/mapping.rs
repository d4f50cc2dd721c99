//! Maps a shared file into memory.
//!
//! Invariant: a [`SharedFile`] has no name, and is written only before it becomes one.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

use bytes::Bytes;
use memmap2::MmapOptions;

use crate::SharedFile;

/// Some bytes of a file. It is mapped once, since a process may have only so many mappings.
pub fn map(file: &SharedFile, bytes: &Range<u64>) -> io::Result<Bytes> {
    if bytes.end > file.size || bytes.start > bytes.end {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut mapping = file.mapping.lock();
    let whole = match &*mapping {
        Some(whole) => whole,
        // SAFETY: by the invariant, the file neither changes nor shrinks.
        None => mapping.insert(Bytes::from_owner(unsafe { MmapOptions::new().map(&*file.file()?) }?)),
    };
    Ok(whole.slice(bytes.start as usize..bytes.end as usize))
}
