//! Reads a stream through one reused buffer, as whole records.

use std::cell::Cell;
use std::io::{self, Read};

use crate::options::Skips;
use crate::records::{Locate, Records, Row};
use crate::simd::{self, Portable, Simd, Vectorized};
use crate::tokenizer::{Dialect, Index, Tokenize};

/// The longest record that is read, in bytes.
pub const RECORD_LIMIT: usize = 64 << 20;

/// Bytes before and after the data, so that vector loads around a field stay inside the buffer.
pub const PADDING: usize = 192;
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
        simd::dispatch(Tokenize { bytes, from: PADDING, to, dialect: self.settings.dialect, index });

        let end = index.newlines().last().map_or(PADDING, |&last| last as usize + 1);
        if self.settings.checks_utf8
            && !index.is_ascii
            && simdutf8::basic::from_utf8(&bytes[PADDING..end]).is_err()
            && let Err(error) = std::str::from_utf8(&bytes[PADDING..end])
        {
            let position = PADDING + error.valid_up_to();
            let invalid = bytes[position..][..error.error_len().unwrap_or(1)].to_vec();
            return Err(self.fault(position, Problem::Undecodable(invalid)));
        }
        if to - end > RECORD_LIMIT {
            return Err(self.fault(to - 1, Problem::TooLong));
        }
        if self.is_exhausted && end < to {
            return Err(self.fault(to - 1, Problem::UnclosedQuote));
        }

        simd::dispatch(CollectRows(self));
        let origin = self.offset as i64 - PADDING as i64;
        self.offset += (end - PADDING) as u64;
        self.tail = end..to;
        let Scratch { bytes, index, rows } = &self.scratch;
        let Settings { dialect, locate, checks_utf8, .. } = self.settings;
        Ok(Some(Records {
            rows,
            bytes,
            ends: index.view(),
            is_utf8: checks_utf8,
            has_quotes: index.has_quotes,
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
        let mark = "\u{feff}".as_bytes();
        if self.offset == 0 && self.settings.skips.is_some() && bytes[PADDING..to].starts_with(mark) {
            bytes.copy_within(PADDING + mark.len()..to, PADDING);
            (to, self.offset) = (to - mark.len(), mark.len() as u64);
        }
        if self.is_exhausted && to > PADDING && !matches!(bytes[to - 1], b'\n' | b'\r') {
            bytes[to] = b'\n';
            to += 1;
        }
        Ok(to)
    }

    /// A fault in the field that has the byte at `position`.
    fn fault(&self, position: usize, problem: Problem) -> Fault {
        let (newlines, ends) = (self.scratch.index.newlines(), self.scratch.index.view());
        let lines_before = &newlines[..newlines.partition_point(|&newline| (newline as usize) < position)];
        let record = lines_before.last().map_or(PADDING, |&newline| newline as usize + 1);
        let field = ends.rank(position) - ends.rank(record);
        let position = match problem {
            Problem::Undecodable(_) => position,
            _ if field == 0 => record,
            _ => ends.select(Portable, ends.rank(position) - 1, record) + 1,
        };
        Fault::InField { offset: self.offset + (position - PADDING) as u64, field: field as usize, problem }
    }
}

/// Lists the lines that are neither blank nor skipped.
struct CollectRows<'r, 'a>(&'r mut Reader<'a>);

impl Vectorized for CollectRows<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run(self, _: impl Simd) {
        let Reader { scratch: Scratch { bytes, index, rows }, settings, records_seen, .. } = self.0;
        let mut is_past_skips = settings.skips.is_none_or(|skips| *records_seen >= skips.end());
        let (ends, mut start, mut first) = (index.view(), PADDING as u32, 0);
        rows.clear();
        for &newline in index.newlines() {
            let row = Row { start, first, fields: ends.rank(newline as usize) + 1 - first };
            (start, first) = (newline + 1, first + row.fields);
            if row.fields > 1 && is_past_skips {
                rows.push(row);
                continue;
            }
            let line = row.start as usize..newline as usize;
            if line.is_empty() && bytes[line.start - 1..=line.start] == *b"\r\n" {
                continue;
            }
            let is_skipped =
                !is_past_skips && settings.skips.is_some_and(|skips| skips.contains(*records_seen));
            *records_seen += 1;
            is_past_skips |= settings.skips.is_some_and(|skips| *records_seen >= skips.end());
            let is_blank = row.fields == 1 && bytes[line].iter().all(|byte| matches!(byte, b' ' | b'\t'));
            if !is_skipped && !is_blank {
                rows.push(row);
            }
        }
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        if self.scratch.bytes.len() <= 4 * USUAL_READ {
            SPARE.set(std::mem::take(&mut self.scratch));
        }
    }
}
