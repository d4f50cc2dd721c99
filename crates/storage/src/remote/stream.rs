//! Reads an object in order, and fetches ahead of the reader.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use bytes::{Buf, Bytes};
use shoal_core::Result;

use super::Object;

/// Many readers want only the top of a long range, so its first request is small and goes alone.
const FIRST_BYTES: u64 = 256 << 10;
const CHUNK_BYTES: u64 = 4 << 20;
const CHUNKS_AHEAD: usize = 4;

/// A range of an object's bytes.
pub struct Stream {
    object: Arc<Object>,
    position: u64,
    /// The bytes at `position`.
    ready: Bytes,
    /// The chunks after those.
    ahead: VecDeque<JoinHandle<Result<Bytes>>>,
    unrequested: Range<u64>,
    is_flowing: bool,
}

impl Stream {
    pub(crate) fn new(object: Arc<Object>, range: Range<u64>) -> Self {
        let (position, unrequested) = (range.start, range.start..range.end.min(object.entry.size));
        Self { object, position, ready: Bytes::new(), ahead: VecDeque::new(), unrequested, is_flowing: false }
    }

    fn next_range(&mut self, most: u64) -> Range<u64> {
        let start = self.unrequested.start;
        self.unrequested.start = self.unrequested.end.min(start + most).max(start);
        start..self.unrequested.start
    }

    fn next_chunk(&mut self) -> Result<Bytes> {
        let is_first = !std::mem::replace(&mut self.is_flowing, true);
        if is_first || self.object.address.width() == 1 {
            let is_long = self.unrequested.end > self.unrequested.start + 4 * FIRST_BYTES;
            let range = self.next_range(if is_first && is_long { FIRST_BYTES } else { CHUNK_BYTES });
            return self.object.read(range);
        }
        while self.ahead.len() < CHUNKS_AHEAD && !self.unrequested.is_empty() {
            let (object, range) = (self.object.clone(), self.next_range(CHUNK_BYTES));
            self.ahead.push_back(thread::spawn(move || object.read(range)));
        }
        let chunk = self.ahead.pop_front().map(JoinHandle::join);
        chunk.map_or(Ok(Bytes::new()), |chunk| chunk.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }

    fn restart_at(&mut self, position: u64) {
        *self = Self::new(self.object.clone(), position..self.unrequested.end);
    }
}

impl Read for Stream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() {
            // Reading again after an error must not skip the chunk that failed.
            self.ready = self
                .next_chunk()
                .inspect_err(|_| self.restart_at(self.position))
                .map_err(io::Error::other)?;
        }
        let count = out.len().min(self.ready.len());
        self.ready.copy_to_slice(&mut out[..count]);
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Stream {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.object.entry.size.checked_add_signed(step),
        };
        let position = position.ok_or(io::ErrorKind::InvalidInput)?;
        match position.checked_sub(self.position).filter(|&step| step <= self.ready.len() as u64) {
            Some(step) => self.ready.advance(step as usize),
            None => self.restart_at(position),
        }
        self.position = position;
        Ok(position)
    }
}
