//! Reads spans of CSV files, converting only the columns and rows that the plan needs.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use arrow_array::{Int64Array, UInt32Array};
use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Result, Token};
use shoal_csv::{ColumnReader, ColumnSpec, ColumnType, Format, Records, Row, Seen};

use super::{FILE_NUMBER, ROW_NUMBER, Span, Wrong};
use crate::exec::{BATCH_ROWS, Downstream, Scan};

/// A batch of wide rows ends at this size.
const BATCH_BYTES: usize = 4 << 20;

/// How to read one column of the files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Field {
    pub spec: ColumnSpec,
    pub column_type: ColumnType,
    pub seen: Seen,
    /// Every row is known to fit the type.
    pub is_settled: bool,
}

impl Field {
    pub fn reader<'a>(&'a self, format: &'a Format) -> ColumnReader<'a> {
        let mut reader = ColumnReader::new(format, &self.spec, self.column_type, self.seen);
        reader.has_seen_all = self.is_settled;
        reader
    }
}

/// What all tasks of a pass read.
#[derive(Serialize, Deserialize)]
pub struct Reading {
    pub source: Token,
    pub format: Arc<Format>,
    /// By their column in the source.
    pub fields: BTreeMap<usize, Field>,
    pub marks: Seen,
    pub columns: Vec<usize>,
    pub filters: Vec<Vec<usize>>,
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct CsvScan {
    pub reading: Arc<Reading>,
    /// Each with the number of its first row, if that is known.
    pub spans: Vec<(Span, Option<u64>)>,
}

#[typetag::serde]
impl Scan for CsvScan {
    fn run(&self, downstream: &mut dyn Downstream, context: &dyn Context) -> Result<u64> {
        let reading = &*self.reading;
        let mut scanner = Scanner {
            filters: reading.filters.iter().map(|columns| Builder::new(reading, columns)).collect(),
            output: Builder::new(reading, &reading.columns),
            wanted: reading.limit.unwrap_or(usize::MAX),
            next_row: 0,
            bytes_left: self.spans.iter().map(|(span, _)| span.bytes.end - span.bytes.start).sum(),
            has_delivered: false,
        };
        for (span, first_row) in &self.spans {
            scanner.next_row = first_row.map_or(scanner.next_row, |row| row as i64);
            let summary = span.read(&reading.format, reading.source, |bytes| {
                reading.format.read(&span.file, bytes, &mut |records| {
                    context.checkpoint()?;
                    scanner.take(records, span.file_number, downstream)
                })
            })?;
            if !summary.is_complete {
                break;
            }
        }
        if scanner.output.rows > 0 || !scanner.has_delivered {
            let _ = downstream.push(scanner.output.finish()?)?;
        }
        Ok(if self.spans.iter().any(|span| span.1.is_some()) { 0 } else { scanner.next_row as u64 })
    }
}

struct Scanner<'a> {
    filters: Vec<Builder<'a>>,
    output: Builder<'a>,
    wanted: usize,
    next_row: i64,
    /// Roughly how much the task has yet to read.
    bytes_left: u64,
    has_delivered: bool,
}

impl Scanner<'_> {
    fn take(
        &mut self,
        records: Records<'_>,
        file: u32,
        downstream: &mut dyn Downstream,
    ) -> Result<ControlFlow<()>> {
        let mut numbers = Numbers::From(self.next_row);
        self.next_row += records.rows.len() as i64;
        let (mut kept, mut dropped): (Option<Vec<Row>>, Vec<Row>) = (None, Vec::new());
        for (position, filter) in self.filters.iter_mut().enumerate() {
            let rows = kept.as_deref().unwrap_or(records.rows);
            filter.check(records.with_rows(&dropped))?;
            filter.append(records.with_rows(rows), &numbers, file)?;
            let keep = downstream.keep(position, &filter.finish()?)?;
            dropped.reserve(rows.len());
            (!&keep).set_slices().for_each(|(start, end)| dropped.extend_from_slice(&rows[start..end]));
            numbers = Numbers::Listed(keep.set_indices().map(|row| numbers.get(row)).collect());
            kept = Some(keep.set_indices().map(|row| rows[row]).collect());
        }
        let rows = kept.as_deref().unwrap_or(records.rows);
        let rows = &rows[..rows.len().min(self.wanted)];
        self.wanted -= rows.len();
        self.output.check(records.with_rows(&dropped))?;
        let starts_batch = self.output.rows == 0 && !rows.is_empty();
        self.output.append(records.with_rows(rows), &numbers, file)?;
        self.bytes_left = self.bytes_left.saturating_sub(records.size() as u64);
        if starts_batch && self.filters.is_empty() {
            // Growing a column copies it, and room that goes unused still has to be cleared.
            let rows_left = self.bytes_left as f64 * rows.len() as f64 / records.size() as f64;
            self.output.reserve(
                (rows.len() + (rows_left * 1.02) as usize).min(self.wanted.saturating_add(rows.len())),
            );
        }
        if self.wanted == 0 {
            return Ok(ControlFlow::Break(()));
        }
        if self.output.rows + rows.len() * 9 / 8 <= BATCH_ROWS && self.output.size() < BATCH_BYTES {
            return Ok(ControlFlow::Continue(()));
        }
        self.has_delivered = true;
        downstream.push(self.output.finish()?)
    }
}

/// The numbers of some rows.
enum Numbers {
    From(i64),
    Listed(Vec<i64>),
}

impl Numbers {
    fn get(&self, row: usize) -> i64 {
        match self {
            Self::From(first) => first + row as i64,
            Self::Listed(numbers) => numbers[row],
        }
    }
}

/// Gathers rows of some columns, over several buffers of records.
struct Builder<'a> {
    reading: &'a Reading,
    columns: &'a [usize],
    fields: Vec<&'a Field>,
    readers: Vec<ColumnReader<'a>>,
    numbers: Numbers,
    files: Vec<u32>,
    rows: usize,
}

impl<'a> Builder<'a> {
    fn new(reading: &'a Reading, columns: &'a [usize]) -> Self {
        let fields: Vec<_> = columns.iter().filter_map(|column| reading.fields.get(column)).collect();
        let readers = fields.iter().map(|field| field.reader(&reading.format)).collect();
        Self { reading, columns, fields, readers, numbers: Numbers::From(0), files: Vec::new(), rows: 0 }
    }

    /// Rows that are filtered out still count towards a column's type.
    fn check(&mut self, records: Records<'_>) -> Result<()> {
        if records.rows.is_empty() {
            return Ok(());
        }
        ColumnReader::observe(&mut self.readers, records);
        self.verify()
    }

    fn append(&mut self, records: Records<'_>, numbers: &Numbers, file: u32) -> Result<()> {
        let added = records.rows.len();
        ColumnReader::append(&mut self.readers, records);
        if self.columns.contains(&ROW_NUMBER) {
            match (&mut self.numbers, numbers) {
                (own, Numbers::From(first)) if self.rows == 0 => *own = Numbers::From(*first),
                (Numbers::From(own), Numbers::From(first)) if *own + self.rows as i64 == *first => {}
                (Numbers::Listed(own), _) => own.extend((0..added).map(|row| numbers.get(row))),
                (own, _) => {
                    let before = (0..self.rows).map(|row| own.get(row));
                    *own = Numbers::Listed(before.chain((0..added).map(|row| numbers.get(row))).collect());
                }
            }
        }
        if self.columns.contains(&FILE_NUMBER) {
            self.files.extend(std::iter::repeat_n(file, added));
        }
        self.rows += added;
        self.verify()
    }

    fn verify(&self) -> Result<()> {
        let holds = |(field, reader): (&&Field, &ColumnReader<'_>)| {
            reader.seen == field.seen
                || field.is_settled
                || field.spec.settle(reader.seen, self.reading.marks) == Ok(field.column_type)
        };
        if self.fields.iter().zip(&self.readers).all(holds) {
            Ok(())
        } else {
            Err(Wrong::Types.about(self.reading.source))
        }
    }

    fn size(&self) -> usize {
        self.readers.iter().map(ColumnReader::size).sum()
    }

    /// Makes room for this many rows like those so far, or for a whole batch if that is fewer.
    fn reserve(&mut self, rows: usize) {
        let rows = rows.min(BATCH_ROWS).min(self.rows * (BATCH_BYTES / self.size().max(1) + 1));
        self.readers.iter_mut().for_each(|reader| reader.reserve(rows));
    }

    /// Columns are in ascending order, so the two that are not fields come first.
    fn finish(&mut self) -> Result<Batch> {
        let rows = std::mem::take(&mut self.rows);
        let mut columns = Vec::with_capacity(self.columns.len());
        if self.columns.contains(&ROW_NUMBER) {
            columns.push(match std::mem::replace(&mut self.numbers, Numbers::From(0)) {
                Numbers::From(first) => Column::Range(first..first + rows as i64),
                Numbers::Listed(numbers) => Column::plain(Int64Array::from(numbers)),
            });
        }
        if self.columns.contains(&FILE_NUMBER) {
            columns.push(Column::plain(UInt32Array::from(std::mem::take(&mut self.files))));
        }
        for reader in &mut self.readers {
            columns.push(reader.finish()?);
        }
        Ok(Batch { columns, rows })
    }
}
