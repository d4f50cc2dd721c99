//! CSV files as a source.
//!
//! A plan starts from two guesses: the types that a sample shows, and where records start. Scans
//! check both as they read, and a wrong one makes the plan run again after a survey of the files.

mod knowledge;
mod scan;
mod survey;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::UInt32Array;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use shoal_core::{Column, Error, Executor, Lowering, Misguess, Result, Token};
use shoal_csv::{BadLines, ColumnReader, ColumnSpec, Format};
use shoal_storage::FileRef;

use self::knowledge::Knowledge;
use self::scan::{CsvScan, Field, Reading};
use super::runs;
use crate::Frame;
use crate::exec::Scan;
use crate::plan::{Expr, Rows, ScanRequest, Source};

/// The source's first two columns. The files' own follow.
const ROW_NUMBER: usize = 0;
const FILE_NUMBER: usize = 1;
const FIRST_FIELD: usize = 2;

/// What opening a file costs, in bytes that could have been read instead.
const OPENING_COST: u64 = 32 << 10;

/// Which columns of some CSV files to read, and how to divide them.
pub struct CsvOptions {
    /// The columns, or all with pandas' defaults.
    pub columns: Option<Vec<ColumnSpec>>,
    /// The bytes in a partition, or one partition for each file.
    pub blocksize: Option<u64>,
}

impl Default for CsvOptions {
    fn default() -> Self {
        Self { columns: None, blocksize: Some(64_000_000) }
    }
}

impl Frame {
    /// The rows of CSV files, and the number of the file that each is from.
    pub fn read_csv(files: Vec<FileRef>, format: Format, options: CsvOptions) -> Result<(Self, Expr)> {
        let names = format
            .names
            .clone()
            .unwrap_or_else(|| (0..format.first_width).map(|at| at.to_string()).collect());
        let specs = options.columns.unwrap_or_else(|| {
            names.into_iter().enumerate().map(|(at, name)| ColumnSpec::inferred(at, name)).collect()
        });
        if options.blocksize == Some(0) {
            return Err(Error::InvalidArgument(
                "blocksize must be positive, or None for one partition for each file".into(),
            ));
        }
        let names = ["<row>", "<file>"]
            .into_iter()
            .chain(specs.iter().map(|spec| &*spec.name))
            .map(Arc::from)
            .collect();
        let token = Token::of(&("csv", &files, &format, &specs, options.blocksize))?;
        let (pieces, partitions, task_bytes) = divide(&files, &format, options.blocksize);
        let dataset =
            Dataset { token, files, format: Arc::new(format), specs, pieces, partitions, task_bytes };
        let (knowledge, count) = (Knowledge::of(&dataset)?, dataset.partitions.len());
        let rows = Rows::scan(Arc::new(CsvSource { dataset, knowledge }), token, names, count);
        let columns = rows.columns();
        let names = rows.names()[FIRST_FIELD..].to_vec();
        let frame = Self {
            rows,
            index: vec![columns[ROW_NUMBER].clone()],
            columns: columns[FIRST_FIELD..].to_vec(),
            names,
        };
        Ok((frame, columns[FILE_NUMBER].clone()))
    }
}

struct Dataset {
    token: Token,
    files: Vec<FileRef>,
    format: Arc<Format>,
    specs: Vec<ColumnSpec>,
    pieces: Vec<Piece>,
    /// The pieces of each partition.
    partitions: Vec<Range<usize>>,
    task_bytes: u64,
}

/// The records of a file that start within some of its bytes.
struct Piece {
    file: usize,
    bytes: Range<u64>,
}

/// Cuts files into partitions, and those into pieces small enough to keep every core busy. The cuts
/// depend on the data alone, so that sums round the same on every machine.
fn divide(
    files: &[FileRef],
    format: &Format,
    blocksize: Option<u64>,
) -> (Vec<Piece>, Vec<Range<usize>>, u64) {
    let total: u64 = files.iter().map(|file| file.size + OPENING_COST).sum();
    // Each piece of an object costs several requests.
    let least = if files.iter().any(FileRef::is_remote) { 8 << 20 } else { 512 << 10 };
    let task_bytes = (total / 32).clamp(least, 16 << 20);
    let (mut pieces, mut partitions) = (Vec::new(), Vec::new());
    for (position, file) in files.iter().enumerate() {
        let parts = |bytes: Range<u64>, count: u64| {
            let count = if format.can_split(file) { count.max(1) } else { 1 };
            let at = move |part: u64| {
                bytes.start
                    + (u128::from(bytes.end - bytes.start) * u128::from(part) / u128::from(count)) as u64
            };
            (0..count).map(move |part| at(part)..at(part + 1))
        };
        for block in parts(0..file.size, blocksize.map_or(1, |blocksize| file.size / blocksize)) {
            let first = pieces.len();
            let count = (block.end - block.start).div_ceil(task_bytes);
            pieces.extend(parts(block, count).map(|bytes| Piece { file: position, bytes }));
            partitions.push(first..pieces.len());
        }
    }
    (pieces, partitions, task_bytes)
}

impl Dataset {
    /// The pieces for each task, where no one minds which go together.
    fn tasks(&self) -> Vec<Vec<usize>> {
        let cost = |piece: &Piece| match self.format.can_split(&self.files[piece.file]) {
            true => piece.bytes.end - piece.bytes.start + OPENING_COST,
            false => 16 * (piece.bytes.end - piece.bytes.start) + OPENING_COST,
        };
        runs(self.pieces.iter().map(cost), self.task_bytes).into_iter().map(Vec::from_iter).collect()
    }

    fn span(&self, piece: usize, cuts: Option<&[u64]>) -> Span {
        let Piece { file, bytes } = &self.pieces[piece];
        let whole = 0..self.files[*file].size;
        let exact =
            |cuts: &[u64]| cuts[piece]..if bytes.end == whole.end { whole.end } else { cuts[piece + 1] };
        Span {
            file: self.files[*file].clone(),
            file_number: *file as u32,
            bytes: cuts.map_or(bytes.clone(), exact),
            is_guess: cuts.is_none() && *bytes != whole,
        }
    }
}

/// A piece, as a task knows it.
#[derive(Serialize, Deserialize)]
struct Span {
    file: FileRef,
    file_number: u32,
    bytes: Range<u64>,
    /// The ends must still be moved to the nearest starts of records.
    is_guess: bool,
}

/// Which guess was wrong.
#[derive(Clone, Copy)]
enum Wrong {
    Cuts,
    Types,
}

impl Wrong {
    fn about(self, source: Token) -> Error {
        Error::Misguess(Misguess { guess: source, finding: vec![self as u8] })
    }
}

impl Span {
    /// Passes its exact bytes to `read`. What looks like a fault between guessed cuts may be none.
    fn read<T>(
        &self,
        format: &Format,
        source: Token,
        read: impl FnOnce(Range<u64>) -> Result<T>,
    ) -> Result<T> {
        if !self.is_guess {
            return read(self.bytes.clone());
        }
        let cuts = format
            .guess_cut(&self.file, self.bytes.start)?
            .zip(format.guess_cut(&self.file, self.bytes.end)?);
        let (start, end) =
            cuts.filter(|(start, end)| start <= end).ok_or_else(|| Wrong::Cuts.about(source))?;
        read(start..end).map_err(|error| match error {
            Error::Malformed { .. } | Error::Undecodable { .. } => Wrong::Cuts.about(source),
            other => other,
        })
    }
}

struct CsvSource {
    dataset: Dataset,
    knowledge: Arc<Shared>,
}

/// What is known of a dataset. The lock is never held while reading or calling the host.
struct Shared(Mutex<Knowledge>);

fn fields(columns: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let fields = columns.into_iter().filter_map(|column| column.checked_sub(FIRST_FIELD));
    Vec::from_iter(fields.collect::<std::collections::BTreeSet<_>>())
}

impl Source for CsvSource {
    fn reads_files(&self) -> bool {
        true
    }

    fn describe(&self) -> String {
        let Dataset { files, partitions, .. } = &self.dataset;
        let others =
            if files.len() > 1 { format!(" and {} more files", files.len() - 1) } else { String::new() };
        format!("read_csv {}{others}, {} partitions", files[0].path.display(), partitions.len())
    }

    fn estimate(&self) -> f64 {
        const LINE_BYTES: f64 = 100.0;
        self.dataset.files.iter().map(|file| file.size as f64 / LINE_BYTES).sum()
    }

    fn meta(&self, column: usize) -> Result<Column> {
        match column {
            ROW_NUMBER => Ok(Column::Range(0..0)),
            FILE_NUMBER => Ok(Column::plain(UInt32Array::from_value(0, 0))),
            _ => {
                let Field { spec, column_type, seen, .. } =
                    self.knowledge.0.lock().field(&self.dataset, column - FIRST_FIELD);
                ColumnReader::new(&self.dataset.format, &spec, column_type, seen).finish()
            }
        }
    }

    fn is_settled(&self, columns: &[usize]) -> bool {
        self.knowledge.0.lock().doubts(&self.dataset, &fields(columns.iter().copied())).is_empty()
    }

    fn settle(&self, columns: &[usize], executor: &dyn Executor) -> Result<()> {
        self.survey(&fields(columns.iter().copied()), false, executor)
    }

    fn row_numbers(&self) -> Option<usize> {
        Some(ROW_NUMBER)
    }

    fn is_cheap_to_sample(&self) -> bool {
        self.dataset.task_bytes >= 2 << 20 && self.dataset.pieces.len() >= 32
    }

    fn filters_rows(&self) -> bool {
        true
    }

    fn scans(&self, request: &ScanRequest<'_>, lowering: &mut Lowering) -> Result<Vec<Arc<dyn Scan>>> {
        let dataset = &self.dataset;
        let used = fields(request.filters.iter().flatten().chain(request.columns).copied());
        let warns = dataset.format.options.bad_lines == BadLines::Warn;
        let reads_all = request
            .groups
            .is_none_or(|groups| groups.iter().flatten().copied().eq(0..dataset.partitions.len()));
        let must_survey = self.knowledge.0.lock().must_survey(dataset, &used);
        if lowering.has_effects || request.needs_true_row_numbers || warns || !reads_all || must_survey {
            // Counting rows proves the cuts, too.
            self.survey(&used, true, lowering.executor)?;
        }
        self.cut_if_needed(lowering.executor)?;
        lowering.assume(dataset.token, self.knowledge.clone());

        let knowledge = self.knowledge.0.lock();
        let reading = Arc::new(Reading {
            source: dataset.token,
            format: dataset.format.clone(),
            fields: used
                .iter()
                .map(|&field| (field + FIRST_FIELD, knowledge.field(dataset, field)))
                .collect(),
            marks: knowledge.marks,
            columns: request.columns.to_vec(),
            filters: request.filters.clone(),
            limit: request.limit,
        });
        let pieces_of = |group: &Vec<usize>| {
            group.iter().flat_map(|&partition| dataset.partitions[partition].clone()).collect()
        };
        let tasks =
            request.groups.map_or_else(|| dataset.tasks(), |groups| groups.iter().map(pieces_of).collect());
        let scan = |pieces: Vec<usize>| {
            let span = |piece| {
                (
                    dataset.span(piece, knowledge.cuts.as_deref()),
                    knowledge.first_rows.as_ref().map(|rows| rows[piece]),
                )
            };
            Arc::new(CsvScan { reading: reading.clone(), spans: pieces.into_iter().map(span).collect() })
                as Arc<dyn Scan>
        };
        Ok(tasks.into_iter().map(scan).collect())
    }
}
