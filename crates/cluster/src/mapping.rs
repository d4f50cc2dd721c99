//! Maps a shared file into memory.
//!
//! Invariant: a [`SharedFile`] has no name, and is written only before it becomes one.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;

use bytes::Bytes;
use memmap2::MmapOptions;

use crate::SharedFile;

pub fn map(file: &SharedFile, bytes: &Range<u64>) -> io::Result<Bytes> {
    if bytes.end > file.size || bytes.start > bytes.end {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut options = MmapOptions::new();
    options.offset(bytes.start).len((bytes.end - bytes.start) as usize).populate();
    // SAFETY: the range is inside the file, which by the invariant neither changes nor shrinks.
    unsafe { options.map(&*file.file()?) }.map(Bytes::from_owner)
}
