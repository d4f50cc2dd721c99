//! Reads row groups.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use arrow_array::{Int64Array, new_null_array};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::RowSelection;
use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Error, Result};
use shoal_storage::FileRef;

use super::Holding;
use super::codes::read_coded;
use super::footer::{Footer, corrupt};
use crate::column::{from_arrow, slice, take};
use crate::exec::{BATCH_ROWS, Downstream, Scan};

/// A column to deliver.
#[derive(Serialize, Deserialize)]
pub enum Wanted {
    RowNumber,
    Field(Holding),
    /// A column with one row for each file.
    ByFile(Column),
}

/// What all tasks of a pass read.
#[derive(Serialize, Deserialize)]
pub struct Reading {
    pub columns: Vec<Wanted>,
    pub batch_rows: usize,
}

/// Some rows of a row group.
#[derive(Serialize, Deserialize)]
pub struct Chunk {
    pub file: FileRef,
    pub file_number: usize,
    pub group: usize,
    pub first_row: u64,
    pub ranges: Vec<Range<usize>>,
    /// For each sieve that its rows must pass, the task's input that has it, and their least and greatest key.
    pub spans: Vec<(usize, i64, i64)>,
    /// Another process reads the footer again.
    #[serde(skip)]
    pub footer: Option<Footer>,
}

#[derive(Serialize, Deserialize)]
pub struct ParquetScan {
    pub reading: Arc<Reading>,
    pub chunks: Vec<Chunk>,
}

#[typetag::serde]
impl Scan for ParquetScan {
    fn run(&self, downstream: &mut dyn Downstream, _: &dyn Context) -> Result<u64> {
        let mut chunks = Vec::from_iter(&self.chunks);
        for (position, chunk) in self.chunks.iter().enumerate().rev() {
            let passes = |&(input, least, most): &_| {
                Ok(downstream.sieve(input)?.is_none_or(|sieve| sieve.overlaps(least, most)))
            };
            if chunk.spans.iter().map(passes).collect::<Result<Vec<bool>>>()?.contains(&false) {
                chunks.remove(position);
            }
        }
        for chunk in &chunks {
            if self.reading.read(chunk, downstream)?.is_break() {
                break;
            }
        }
        if chunks.is_empty() {
            let empty = |wanted: &Wanted| match wanted {
                Wanted::RowNumber => Ok(Column::Range(0..0)),
                Wanted::Field((_, like)) | Wanted::ByFile(like) => slice(like, 0..0),
            };
            let _ = downstream
                .push(Batch::new(self.reading.columns.iter().map(empty).collect::<Result<_>>()?))?;
        }
        Ok(0)
    }
}

impl Reading {
    fn read(&self, chunk: &Chunk, downstream: &mut dyn Downstream) -> Result<ControlFlow<()>> {
        let footer = chunk.footer.clone().map_or_else(|| Footer::recent(&chunk.file), Ok)?;
        let group_rows = footer.metadata().row_group(chunk.group).num_rows() as usize;
        let is_whole = chunk.ranges.iter().map(Range::len).sum::<usize>() == group_rows;
        let root = |wanted: &Wanted| match wanted {
            Wanted::Field((name, _)) => footer.reader.schema().index_of(name).ok(),
            _ => None,
        };
        let file = footer
            .open(chunk.group..chunk.group + 1, &Vec::from_iter(self.columns.iter().filter_map(root)))?;
        let as_codes = |wanted: &Wanted| match wanted {
            Wanted::Field((name, like)) if is_whole && self.batch_rows == BATCH_ROWS => {
                let decoded = footer.reader.schema().field(root(wanted)?).data_type();
                read_coded(&file, footer.chunk(name, chunk.group)?, decoded, like)
                    .filter(|codes| codes.len() == group_rows)
            }
            _ => None,
        };
        let codes: Vec<Option<Column>> = self.columns.iter().map(as_codes).collect();
        let others = self.columns.iter().zip(&codes).filter(|(_, codes)| codes.is_none());
        let decoder = footer.decoder(file, others.filter_map(|(wanted, _)| root(wanted)));
        let mut builder = decoder.with_row_groups(vec![chunk.group]).with_batch_size(self.batch_rows);
        if !is_whole {
            builder = builder.with_row_selection(RowSelection::from_consecutive_ranges(
                chunk.ranges.iter().cloned(),
                group_rows,
            ));
        }
        let mut delivered = 0;
        for records in builder.build().map_err(corrupt(&chunk.file))? {
            let records = records.map_err(corrupt(&chunk.file))?;
            let rows = records.num_rows();
            let column = |(wanted, codes): (&Wanted, &Option<Column>)| match wanted {
                _ if let Some(codes) = codes => slice(codes, delivered..delivered + rows),
                Wanted::RowNumber => Ok(chunk.row_numbers(delivered..delivered + rows)),
                Wanted::ByFile(values) => take(values, &vec![chunk.file_number as u32; rows].into()),
                Wanted::Field((name, like)) => {
                    let array = records
                        .column_by_name(name)
                        .cloned()
                        .unwrap_or_else(|| new_null_array(&DataType::Null, rows));
                    from_arrow(&array, like).map_err(|error| match error {
                        Error::Bug(problem) => {
                            corrupt(&chunk.file)(format!("in the column {name:?}, {problem}"))
                        }
                        other => other,
                    })
                }
            };
            if downstream
                .push(Batch {
                    columns: self.columns.iter().zip(&codes).map(column).collect::<Result<_>>()?,
                    rows,
                })?
                .is_break()
            {
                return Ok(ControlFlow::Break(()));
            }
            delivered += rows;
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl Chunk {
    /// The numbers of the rows at these positions among those that are read.
    fn row_numbers(&self, positions: Range<usize>) -> Column {
        let number = |row: usize| (self.first_row + row as u64) as i64;
        match &self.ranges[..] {
            [only] => Column::Range(number(only.start + positions.start)..number(only.start + positions.end)),
            ranges => {
                let rows = ranges.iter().cloned().flatten().skip(positions.start).take(positions.len());
                Column::plain(Int64Array::from(rows.map(number).collect::<Vec<_>>()))
            }
        }
    }
}
