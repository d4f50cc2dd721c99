//! A file's layout, and the reading of its data rows.

use std::collections::{HashMap, HashSet};
use std::ops::{ControlFlow, Range};

use serde::{Deserialize, Serialize};
use shoal_core::{Error, Place, Result};
use shoal_storage::FileRef;

use crate::input::Input;
use crate::options::{BadLines, Header, Options};
use crate::reader::{Fault, Problem, RECORD_LIMIT, Reader, Settings};
use crate::records::{Records, Row};
use crate::sniff;
use crate::tokenizer::Dialect;

/// How many skipped lines a [`Summary`] names.
const NAMED_SKIPS: usize = 5;

/// The options, completed by what the top of the first file shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Format {
    /// The user's options.
    pub options: Options,
    /// The header's names, made unique as pandas does, if there is a header.
    pub names: Option<Vec<String>>,
    /// How many fields the first record has.
    pub first_width: usize,
    /// The positions of the columns that every file must have, or none if it must have all and no more.
    pub required: Option<Vec<usize>>,
    pub(crate) dialect: Dialect,
}

/// What a span held.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// Data rows.
    pub rows: u64,
    /// Whether the span was read to its end.
    pub is_complete: bool,
    /// Records dropped for having too many fields.
    pub skipped: u64,
    /// Under [`BadLines::Warn`], the first of their lines, counted from zero within the span.
    pub skipped_lines: Vec<u64>,
    /// Under [`BadLines::Warn`], the span's lines.
    pub lines: u64,
}

impl Format {
    /// Reads the top of the first file that has any records.
    pub fn discover(files: &[FileRef], options: Options) -> Result<Self> {
        for file in files {
            let mut options = options.clone();
            let dialect = sniff::dialect(file, &mut options)?;
            let mut format = Self { options, names: None, first_width: 0, required: None, dialect };
            if let Some(first) = format.first_record(file)? {
                format.first_width = first.len();
                format.names = (format.options.header != Header::Absent).then(|| unique_names(first));
                return Ok(format);
            }
        }
        match files.first() {
            Some(_) if options.width.is_some() => {
                let dialect = Dialect { separator: b',', quote: options.quote };
                Ok(Self { options, names: None, first_width: 0, required: None, dialect })
            }
            Some(file) => Err(Error::EmptyFile { path: file.path.clone() }),
            None => Err(Error::bug("no files")),
        }
    }

    /// Whether a comma inside a number may be its decimal mark, though the user did not say so.
    pub fn may_have_decimal_commas(&self) -> bool {
        let Options { separator, decimal, thousands, .. } = self.options;
        separator.or(decimal).or(thousands).is_none() && self.dialect.separator != b','
    }

    /// Whether a file can be read in spans.
    pub fn can_split(&self, file: &FileRef) -> bool {
        let input = Input::new(file, 0..file.size, &self.options);
        input.compression.is_none() && input.encoding.is_none_or(|encoding| encoding.extends_ascii)
    }

    /// Passes the data rows of a span to `visit`, a buffer at a time. The span must run from the
    /// start of a record to the end of one, and the first must hold the header and all skipped rows.
    pub fn read(
        &self,
        file: &FileRef,
        span: Range<u64>,
        visit: &mut dyn FnMut(Records<'_>) -> Result<ControlFlow<()>>,
    ) -> Result<Summary> {
        let input = Input::new(file, span.clone(), &self.options);
        let mut rows_above = if span.start == 0 { self.rows_above_data() } else { 0 };
        let mut columns = match self.aligns_by_name() && span.start > 0 {
            true => self.columns_of(file, self.first_record(file)?.unwrap_or_default())?,
            false => {
                FileColumns { width: self.options.width.unwrap_or(0).max(self.first_width), positions: None }
            }
        };
        let mut summary = Summary::default();
        let (mut kept, mut skipped_offsets) = (Vec::new(), Vec::new());
        let is_past_skips = self.stream(&input, true, |records| {
            let (above, data) = records.rows.split_at(rows_above.min(records.rows.len()));
            rows_above -= above.len();
            if let Some(&header) = above.last().filter(|_| rows_above == 0 && self.aligns_by_name()) {
                columns = self.columns_of(file, records.texts(header))?;
            }
            let mut records = Records { rows: data, positions: columns.positions.as_deref(), ..records };
            if data.iter().map(|row| row.fields as usize).max() > Some(columns.width) {
                kept.clear();
                for &row in data {
                    if self.fits(&records, row, columns.width) {
                        kept.push(row);
                    } else if self.options.bad_lines == BadLines::Error {
                        return Err(too_many_fields(&records, row, columns.width));
                    } else {
                        summary.skipped += 1;
                        skipped_offsets
                            .extend((skipped_offsets.len() < NAMED_SKIPS).then(|| records.offset(row, 0)));
                    }
                }
                records.rows = &kept;
            }
            summary.rows += records.rows.len() as u64;
            visit(records)
        })?;
        summary.is_complete = is_past_skips.is_some();
        if is_past_skips.is_some_and(|is_past| !is_past || rows_above > 0) && span.end < file.size {
            let place = Box::new(input.locate(0));
            return Err(Error::Malformed { place, problem: "the first block ends above the data".into() });
        }
        if self.options.bad_lines == BadLines::Warn && summary.is_complete {
            summary.lines = input.count_lines(u64::MAX)?;
            summary.skipped_lines =
                skipped_offsets.iter().map(|&at| input.count_lines(at)).collect::<Result<_>>()?;
        }
        Ok(summary)
    }

    /// The first value of a column that is not one of the `missing` words, from which to guess a
    /// date format.
    pub fn first_value(
        &self,
        files: &[FileRef],
        position: usize,
        missing: &[String],
    ) -> Result<Option<String>> {
        let mut found = None;
        for file in files {
            self.read(file, 0..file.size, &mut |records| {
                let mut values =
                    records.rows.iter().map(|&row| records.text(row, records.field_of(position)));
                found = values.find(|value| !value.is_empty() && !missing.contains(value));
                Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })?;
            if found.is_some() {
                break;
            }
        }
        Ok(found)
    }

    /// Streams an input's records. If it reaches the end, returns whether all skipped rows went by.
    pub(crate) fn stream(
        &self,
        input: &Input<'_>,
        checks_utf8: bool,
        mut visit: impl FnMut(Records<'_>) -> Result<ControlFlow<()>>,
    ) -> Result<Option<bool>> {
        let locate = |offset| input.locate(offset);
        let skips = (input.span.start == 0).then_some(&self.options.skips);
        input.open(|stream| {
            let mut reader =
                Reader::new(stream, Settings { dialect: self.dialect, skips, checks_utf8, locate: &locate });
            while let Some(records) = reader.next().map_err(|fault| self.explain(input, fault))? {
                if visit(records)?.is_break() {
                    return Ok(None);
                }
            }
            Ok(Some(reader.is_past_skips()))
        })
    }

    pub(crate) fn rows_above_data(&self) -> usize {
        match self.options.header {
            Header::Infer => 1,
            Header::Row(row) => row + 1,
            Header::Absent => 0,
        }
    }

    fn aligns_by_name(&self) -> bool {
        self.names.is_some() && self.options.width.is_none()
    }

    /// The header, or without one the first row of data.
    fn first_record(&self, file: &FileRef) -> Result<Option<Vec<String>>> {
        let (mut above, mut found) = (self.rows_above_data().saturating_sub(1), None);
        self.stream(&Input::new(file, 0..file.size, &self.options), false, |records| {
            found = records.rows.get(above).map(|&row| records.texts(row));
            above = above.saturating_sub(records.rows.len());
            Ok(if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(found)
    }

    /// Matches one file's header with the first file's.
    fn columns_of(&self, file: &FileRef, header: Vec<String>) -> Result<FileColumns> {
        let (names, width) = (self.names.as_deref().unwrap_or_default(), header.len());
        let header = if header == names { header } else { unique_names(header) };
        if header == names {
            return Ok(FileColumns { width, positions: None });
        }
        let here: HashMap<_, _> = header.iter().zip(0..).collect();
        let positions: Vec<_> = names.iter().map(|name| here.get(name).copied()).collect();
        let is_required =
            |position: &usize| self.required.as_ref().is_none_or(|required| required.contains(position));
        let absent =
            (0..names.len()).find(|position| positions[*position].is_none() && is_required(position));
        let extra = header.iter().find(|name| self.required.is_none() && !names.contains(name));
        let (name, problem) = match (absent, extra) {
            (Some(position), _) => {
                (&names[position], "the first file has this column, and this file does not")
            }
            (None, Some(name)) => (name, "this file has this column, and the first file does not"),
            (None, None) => return Ok(FileColumns { width, positions: Some(positions) }),
        };
        let line = self.options.skips.first + self.rows_above_data() as u64;
        Err(Error::Malformed {
            place: Box::new(Place { path: file.path.clone(), line, column: Some(format!("{name:?}")) }),
            problem: format!(
                "{problem}, if it has the same separator and no title; read the files apart, or name the columns that they share in usecols="
            ),
        })
    }

    fn fits(&self, records: &Records<'_>, row: Row, width: usize) -> bool {
        let mut extra = width..row.fields as usize;
        extra.is_empty()
            || self.options.allow_trailing_separators
                && extra.all(|field| records.span(row, field).is_empty())
    }

    fn explain(&self, input: &Input<'_>, fault: Fault) -> Error {
        let (offset, field, problem) = match fault {
            Fault::Io(error) => return Error::at(&input.file.path)(error),
            Fault::InField { offset, field, problem } => (offset, field, problem),
        };
        let header = self.header_before(input.file, input.span.start + offset);
        let name = header.and_then(|names| names.get(field).map(|name| format!("{name:?}")));
        let column = Some(name.unwrap_or_else(|| (field + 1).to_string()));
        let place = Box::new(Place { column, ..input.locate(offset) });
        let problem = match problem {
            Problem::Undecodable(bytes) => {
                let encoding = input.encoding.map_or("utf-8", |encoding| &encoding.name).into();
                return Error::Undecodable { place, encoding, bytes };
            }
            Problem::UnclosedQuote => {
                "a quote opens here and is never closed; close it, or pass quoting=3 to read quotes as ordinary text".into()
            }
            Problem::TooLong => format!(
                "this record is longer than the limit of {} MiB; look for a quote that is not closed, or pass \
                 quoting=3 to read quotes as ordinary text",
                RECORD_LIMIT >> 20
            ),
        };
        Error::Malformed { place, problem }
    }

    /// This file's own header, if it comes before a fault.
    fn header_before(&self, file: &FileRef, fault: u64) -> Option<Vec<String>> {
        let row = self.rows_above_data().checked_sub(1)?;
        let top = sniff::top_of(file, &self.options, fault.min(1 << 20)).ok()?;
        sniff::rows_of(&top, self.dialect, &self.options.skips, row + 1)
            .into_iter()
            .nth(row)
            .map(|line| line.fields)
    }
}

struct FileColumns {
    width: usize,
    positions: Option<Vec<Option<usize>>>,
}

fn too_many_fields(records: &Records<'_>, row: Row, width: usize) -> Error {
    let place = records.place(row, 0, Some((width + 1).to_string()));
    let way_out = match (width..row.fields as usize).all(|field| records.span(row, field).is_empty()) {
        true => "pass index_col=False to allow separators at the end of a line",
        false => {
            "quote the field that holds a separator, name every column in names=, pass skiprows= if there is a title above the header, or pass on_bad_lines=\"skip\" to drop such lines"
        }
    };
    Error::Malformed { place, problem: format!("expected {width} fields, saw {}; {way_out}", row.fields) }
}

/// Names the unnamed columns, and numbers repeated names without taking one that is in use.
fn unique_names(header: Vec<String>) -> Vec<String> {
    let mut order: Vec<usize> = (0..header.len()).collect();
    order.sort_by_key(|&position| header[position].is_empty());
    let named = |(position, name): (usize, String)| {
        if name.is_empty() { format!("Unnamed: {position}") } else { name }
    };
    let mut names: Vec<String> = header.into_iter().enumerate().map(named).collect();
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    if taken.len() == names.len() {
        return names;
    }
    let mut repeats: HashMap<String, usize> = HashMap::new();
    for position in order {
        let base = names[position].clone();
        let repeat = repeats.entry(base.clone()).or_default();
        while *repeat > 0 && !taken.insert(format!("{base}.{repeat}")) {
            *repeat += 1;
        }
        if *repeat > 0 {
            names[position] = format!("{base}.{repeat}");
        }
        *repeat += 1;
    }
    names
}
