//! Reads a stream through one reused buffer, as whole records.

use std::cell::Cell;
use std::io::{self, Read};

use crate::options::Skips;
use crate::records::{Locate, Records, Row};
use crate::simd;
use crate::tokenizer::{Counts, Dialect, Index, Tokenize};

/// The longest record that is read, in bytes.
pub const RECORD_LIMIT: usize = 64 << 20;

/// Bytes before and after the data, so that vector loads around a field stay inside the buffer.
pub const PADDING: usize = 128;
/// The first read is small for the sake of `head`. Later ones fill about half of a core's cache.
const FIRST_READ: usize = 32 << 10;
const USUAL_READ: usize = 128 << 10;

/// What is wrong with a stream.
#[derive(Debug)]
pub enum Fault {
    Io(io::Error),
    /// In the field that has this number and starts at this offset.
    InField {
        offset: u64,
        field: usize,
        problem: Problem,
    },
}

#[derive(Debug)]
pub enum Problem {
    UnclosedQuote,
    TooLong,
    Undecodable(Vec<u8>),
}

#[derive(Default)]
struct Scratch {
    bytes: Vec<u8>,
    index: Index,
    rows: Vec<Row>,
}

thread_local! {
    // Fresh pages cost more than reading a small file does.
    static SPARE: Cell<Scratch> = Cell::default();
}

/// How to read a stream.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub dialect: Dialect,
    /// Present if the stream starts where its file does.
    pub skips: Option<&'a Skips>,
    pub checks_utf8: bool,
    pub locate: Locate<'a>,
}

/// A stream of records without the blank and the skipped ones.
pub struct Reader<'a> {
    input: &'a mut dyn Read,
    settings: Settings<'a>,
    scratch: Scratch,
    read_size: usize,
    /// The unfinished record that the last buffer ended with.
    tail: std::ops::Range<usize>,
    /// The stream's offset of the tail.
    offset: u64,
    records_seen: u64,
    is_exhausted: bool,
}

impl<'a> Reader<'a> {
    pub fn new(input: &'a mut dyn Read, settings: Settings<'a>) -> Self {
        Self {
            input,
            settings,
            scratch: SPARE.take(),
            read_size: FIRST_READ,
            tail: PADDING..PADDING,
            offset: 0,
            records_seen: 0,
            is_exhausted: false,
        }
    }

    /// Whether every record to skip has gone by.
    pub fn is_past_skips(&self) -> bool {
        self.settings.skips.is_none_or(|skips| self.records_seen >= skips.end())
    }

    /// The next buffer of records, which may have no rows.
    pub fn next(&mut self) -> Result<Option<Records<'_>>, Fault> {
        if self.is_exhausted {
            return Ok(None);
        }
        let to = self.fill().map_err(Fault::Io)?;
        let Scratch { bytes, index, .. } = &mut self.scratch;
        let at_top = self.offset == 0 && self.settings.skips.is_some();
        let from =
            PADDING + if at_top && bytes[PADDING..to].starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let counts = simd::dispatch(Tokenize { bytes, from, to, dialect: self.settings.dialect, index });

        let unfinished = counts.lines.checked_sub(1).map_or(0, |last| index.lines[last] as usize);
        let end = if counts.lines == 0 { PADDING } else { index.starts[unfinished] as usize };
        if self.settings.checks_utf8
            && !counts.is_ascii
            && let Err(error) = simdutf8::compat::from_utf8(&bytes[PADDING..end])
        {
            let position = PADDING + error.valid_up_to();
            let invalid = bytes[position..][..error.error_len().unwrap_or(1)].to_vec();
            return Err(self.fault(&counts, position, Problem::Undecodable(invalid)));
        }
        if to - end > RECORD_LIMIT {
            return Err(self.fault(&counts, to - 1, Problem::TooLong));
        }
        if self.is_exhausted && end < to {
            return Err(self.fault(&counts, to - 1, Problem::UnclosedQuote));
        }

        self.collect_rows(counts.lines);
        let origin = self.offset as i64 - PADDING as i64;
        self.offset += (end - PADDING) as u64;
        self.tail = end..to;
        let Scratch { bytes, index, rows } = &self.scratch;
        let Settings { dialect, locate, .. } = self.settings;
        Ok(Some(Records {
            rows,
            bytes,
            starts: &index.starts,
            quote: dialect.quote,
            positions: None,
            origin,
            locate,
        }))
    }

    /// Moves the tail to the front, reads after it, and returns where the data ends.
    fn fill(&mut self) -> io::Result<usize> {
        let bytes = &mut self.scratch.bytes;
        // Doubling keeps the work on a long record linear, though its start is tokenized again.
        let wanted = (self.tail.len() + self.read_size.max(self.tail.len())).min(RECORD_LIMIT + 1);
        self.read_size = (2 * self.read_size).min(USUAL_READ);
        if bytes.len() < wanted + 2 * PADDING {
            bytes.resize(wanted + 2 * PADDING, 0);
        }
        // The byte before the tail comes too, to tell the second half of a CRLF from a blank line.
        bytes[PADDING - 1] = if self.offset == 0 { 0 } else { bytes[self.tail.start - 1] };
        bytes.copy_within(self.tail.clone(), PADDING);
        let mut to = PADDING + self.tail.len();
        while to < PADDING + wanted && !self.is_exhausted {
            match self.input.read(&mut bytes[to..PADDING + wanted]) {
                Ok(0) => self.is_exhausted = true,
                Ok(read) => to += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        if self.is_exhausted && to > PADDING && !matches!(bytes[to - 1], b'\n' | b'\r') {
            bytes[to] = b'\n';
            to += 1;
        }
        Ok(to)
    }

    fn collect_rows(&mut self, lines: usize) {
        let Scratch { bytes, index, rows } = &mut self.scratch;
        let skips_end = self.settings.skips.map_or(0, Skips::end);
        rows.clear();
        let mut first = 0;
        for &next in &index.lines[..lines] {
            let row = Row { first, fields: next - first };
            first = next;
            if row.fields > 1 && self.records_seen >= skips_end {
                rows.push(row);
                continue;
            }
            let line = index.starts[row.first as usize] as usize..index.starts[next as usize] as usize - 1;
            if line.is_empty() && bytes[line.start - 1..=line.start] == *b"\r\n" {
                continue;
            }
            let is_skipped = self.settings.skips.is_some_and(|skips| skips.contains(self.records_seen));
            self.records_seen += 1;
            let is_blank = row.fields == 1 && bytes[line].iter().all(|byte| matches!(byte, b' ' | b'\t'));
            if !is_skipped && !is_blank {
                rows.push(row);
            }
        }
    }

    /// A fault in the field that has the byte at `position`.
    fn fault(&self, counts: &Counts, position: usize, problem: Problem) -> Fault {
        let Index { starts, lines } = &self.scratch.index;
        let field =
            starts[..counts.starts].partition_point(|&start| start as usize <= position).saturating_sub(1);
        let lines_before = lines[..counts.lines].partition_point(|&first| first as usize <= field);
        let first = lines_before.checked_sub(1).map_or(0, |line| lines[line] as usize);
        let position =
            if matches!(problem, Problem::Undecodable(_)) { position } else { starts[field] as usize };
        Fault::InField { offset: self.offset + (position - PADDING) as u64, field: field - first, problem }
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        if self.scratch.bytes.len() <= 4 * USUAL_READ {
            SPARE.set(std::mem::take(&mut self.scratch));
        }
    }
}
