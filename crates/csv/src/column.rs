//! The loops that convert or check one column of a buffer of records.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::{Float32Type, TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, LargeStringArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use shoal_core::{Column, Error, Numeric, Result, Table, Value, host, with_numeric};

use crate::cell::{Cell, CellReader, nearest_float};
use crate::options::{ColumnSpec, Declared};
use crate::records::{Records, Row};
use crate::simd::{self, Decimal, Simd, Vectorized, WINDOW};
use crate::{ColumnType, Conflict, Format, Seen};

/// Reads one column as one type, and notes the kinds of value that it meets. A value that the type
/// cannot hold is read as a stand-in, so the caller must settle [`ColumnReader::seen`] again before
/// it trusts the result.
pub struct ColumnReader<'a> {
    /// The kinds of value met so far. Converting leaves out those that agree with the type.
    pub seen: Seen,
    spec: &'a ColumnSpec,
    column_type: ColumnType,
    cells: CellReader<'a>,
    /// The decimal mark of the numbers that may take the short cut.
    mark: u8,
    is_mark_open: bool,
    scratch: Vec<u8>,
    out: Buffers,
}

#[derive(Default)]
struct Buffers {
    rows: usize,
    /// Integers, booleans, dates, or the end of each text.
    integers: Vec<i64>,
    floats: Vec<f64>,
    text: Vec<u8>,
    /// The rows that are missing, where NaN does not say so.
    gaps: Vec<usize>,
}

impl<'a> ColumnReader<'a> {
    /// A reader that already knows of the values in `seen`.
    pub fn new(format: &'a Format, spec: &'a ColumnSpec, column_type: ColumnType, seen: Seen) -> Self {
        let inferred_mark = if let ColumnType::Number(_, mark) = column_type { mark } else { b'.' };
        Self {
            seen,
            spec,
            column_type,
            cells: CellReader::new(format, spec),
            mark: format.options.decimal.unwrap_or(inferred_mark),
            is_mark_open: format.may_have_decimal_commas(),
            scratch: Vec::new(),
            out: Buffers::default(),
        }
    }

    /// Notes the kinds of value in the rows, without keeping the values.
    pub fn observe(&mut self, records: Records<'_>) {
        let is_final = match self.spec.declared {
            Declared::Text => true,
            Declared::Bool | Declared::Number(_) => false,
            _ => self.seen.is_final(),
        };
        if !is_final {
            simd::dispatch(Pass { reader: self, records, converts: false });
        }
    }

    /// Converts the rows, and keeps them for [`ColumnReader::finish`].
    pub fn append(&mut self, records: Records<'_>) {
        simd::dispatch(Pass { reader: self, records, converts: true });
    }

    /// The bytes that the rows kept so far take.
    pub fn size(&self) -> usize {
        8 * self.out.rows + self.out.text.len()
    }

    /// Makes room for this many rows, as wide as those kept so far.
    pub fn reserve(&mut self, rows: usize) {
        let Buffers { rows: kept, integers, floats, text, .. } = &mut self.out;
        let more = rows.saturating_sub(*kept);
        integers.reserve_exact(if integers.is_empty() { 0 } else { more });
        floats.reserve_exact(if floats.is_empty() { 0 } else { more });
        text.reserve_exact(text.len() * more / (*kept).max(1) * 9 / 8 + 32);
    }

    /// The error for the first value in the rows that is to blame for a conflict, if one is.
    pub fn blame(&mut self, records: Records<'_>, conflict: Conflict) -> Option<Error> {
        let field = records.field_of(self.spec.position);
        let is_culprit = |row: &&Row| {
            let text = records.unquote(records.span(**row, field), &mut self.scratch);
            self.cells.read(text).1.has(conflict.culprits)
        };
        let &row = records.rows.iter().find(is_culprit)?;
        let value: String = records.text(row, field).chars().take(60).collect();
        let problem = match self.spec.declared {
            _ if conflict.culprits != Seen::UNFIT => format!(
                "the number {value:?} is ambiguous, as its marks may stand for decimals or for thousands; \
                 pass decimal= and thousands="
            ),
            Declared::Number(numeric) if self.cells.missing.contains(value.as_bytes()) => format!(
                "a value is missing, which dtype={} cannot hold; pass a float dtype or a nullable one such as \"Int64\"",
                numeric.name()
            ),
            Declared::Number(numeric) => format!(
                "{value:?} does not fit dtype={}; pass a dtype that holds it, or list it in na_values=",
                numeric.name()
            ),
            _ => format!(
                "{value:?} does not fit dtype=bool; pass another dtype, such as \"boolean\" for gaps, or true_values="
            ),
        };
        Some(Error::Malformed {
            place: records.place(row, field, Some(format!("{:?}", self.spec.name))),
            problem,
        })
    }

    /// The rows kept so far, as a column.
    pub fn finish(&mut self) -> Result<Column> {
        let Buffers { rows, mut integers, floats, text, gaps } = std::mem::take(&mut self.out);
        let nulls = (!gaps.is_empty()).then(|| {
            let mut valid = BooleanBufferBuilder::new(rows);
            valid.append_n(rows, true);
            gaps.iter().for_each(|&gap| valid.set_bit(gap, false));
            NullBuffer::new(valid.finish())
        });
        let masked_if = |is_masked| if is_masked { Column::Masked } else { Column::Plain };
        Ok(match self.column_type {
            ColumnType::Number(numeric, _) if numeric.is_float() => {
                let is_masked = self.spec.masked && matches!(self.spec.declared, Declared::Number(_));
                let nulls = is_masked.then(|| floats.iter().map(|value| !value.is_nan()).collect());
                let floats = Float64Array::new(floats.into(), nulls);
                masked_if(is_masked)(match numeric {
                    Numeric::F32 => Arc::new(floats.unary::<_, Float32Type>(|value| value as f32)),
                    _ => Arc::new(floats) as ArrayRef,
                })
            }
            ColumnType::Number(numeric, _) => {
                let integers = Int64Array::new(integers.into(), nulls);
                masked_if(self.spec.masked)(match numeric {
                    Numeric::I64 => Arc::new(integers),
                    _ => {
                        with_numeric!(numeric, T => Arc::new(integers.unary::<_, T>(|value| value as _)) as ArrayRef)
                    }
                })
            }
            ColumnType::Date(in_nanoseconds) => {
                let ticks = Int64Array::new(integers.into(), nulls);
                let zone =
                    if let Declared::Date(format) = &self.spec.declared { format.time_zone() } else { None };
                match in_nanoseconds {
                    true => Column::plain(
                        ticks.reinterpret_cast::<TimestampNanosecondType>().with_timezone_opt(zone),
                    ),
                    false => Column::plain(
                        ticks.reinterpret_cast::<TimestampMicrosecondType>().with_timezone_opt(zone),
                    ),
                }
            }
            ColumnType::Bool | ColumnType::BoolObjects => {
                let flags = Arc::new(BooleanArray::new(
                    BooleanBuffer::collect_bool(rows, |row| integers[row] != 0),
                    nulls,
                ));
                match self.column_type {
                    ColumnType::Bool => masked_if(self.spec.masked)(flags),
                    _ => as_objects("objects", Column::Masked(flags))?,
                }
            }
            ColumnType::Text | ColumnType::IntegerObjects | ColumnType::Nothing => {
                integers.resize(rows + 1, 0);
                let texts = Column::plain(LargeStringArray::try_new(
                    OffsetBuffer::new(integers.into()),
                    text.into(),
                    nulls,
                )?);
                match self.column_type {
                    ColumnType::IntegerObjects => as_objects("integer_objects", texts)?,
                    ColumnType::Nothing if host::installed().is_some() => as_objects("objects", texts)?,
                    _ => texts,
                }
            }
        })
    }

    /// The whole rule, for a field that no short cut took.
    #[cold]
    fn cell(&mut self, records: &Records<'_>, span: Range<usize>) -> Cell {
        let (cell, seen) = self.cells.read(records.unquote(span, &mut self.scratch));
        self.seen |= seen;
        cell
    }

    #[inline(always)]
    fn observe_rows(&mut self, simd: impl Simd, records: Records<'_>) {
        let field = records.field_of(self.spec.position);
        let takes_plain_numbers = self.cells.missing.numbers.is_empty()
            && match self.spec.declared {
                Declared::Inferred | Declared::AssumeMissing => true,
                Declared::Number(numeric) => numeric.is_float(),
                _ => false,
            };
        let decisive_mark = if self.mark == b',' { Seen::COMMA } else { Seen::POINT };
        let takes_blanks = takes_plain_numbers && self.cells.missing.has_empty;
        let (mark, mut floats, mut integers, mut negatives) = (self.mark, false, false, false);
        let mut takes_marks = !self.is_mark_open || self.seen.has(decisive_mark);
        for &row in records.rows {
            let span = records.span(row, field);
            let (is_negative, window, len) = number_at(&records, &span);
            match simd.decimal_shape(window, len, mark) {
                Some(has_mark) if takes_plain_numbers & if has_mark { takes_marks } else { len <= 18 } => {
                    (floats, integers) = (floats | has_mark, integers | !has_mark);
                    negatives |= is_negative & !has_mark;
                }
                _ if span.is_empty() && takes_blanks => self.seen |= Seen::MISSING,
                _ if self.fixed_date(&records, &span).is_some() => self.seen |= Seen::DATE,
                _ => {
                    if self.cell(&records, span) == Cell::Text {
                        break;
                    }
                    takes_marks |= self.seen.has(decisive_mark);
                }
            }
        }
        for (is_seen, kind) in [(floats, Seen::FLOAT), (integers, Seen::INTEGER), (negatives, Seen::NEGATIVE)]
        {
            self.seen |= if is_seen { kind } else { Seen::default() };
        }
    }

    #[inline(always)]
    fn fixed_date(&self, records: &Records<'_>, span: &Range<usize>) -> Option<(i64, u32)> {
        let dates = self.cells.dates.as_ref()?;
        let inner = inside_quotes(records, span);
        let date = dates.read_fixed(&records.bytes[inner.start..], inner.len())?;
        (!self.cells.missing.contains(&records.bytes[inner])).then_some(date)
    }

    #[inline(always)]
    fn append_floats(&mut self, simd: impl Simd, records: Records<'_>) {
        let field = records.field_of(self.spec.position);
        let (mark, has_number_words) = (self.mark, !self.cells.missing.numbers.is_empty());
        // Without a float so far, a long integer may yet turn the column to another type.
        let longest_integer = if self.seen.has(Seen::FLOAT) { 32 } else { 18 };
        let takes_marks = !self.is_mark_open || self.seen.has(Seen::COMMA | Seen::POINT);
        let mut floats = std::mem::take(&mut self.out.floats);
        let first = floats.len();
        floats.resize(first + records.rows.len(), 0.0);
        for (float, &row) in floats[first..].iter_mut().zip(records.rows) {
            let span = records.span(row, field);
            let (is_negative, window, len) = number_at(&records, &span);
            if let Some(decimal) = simd.decimal(window, len, mark)
                && if decimal.has_mark { takes_marks } else { len <= longest_integer }
                && let Some(magnitude) = nearest_float(decimal)
            {
                *float = f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63);
                if !has_number_words || !self.cells.missing.numbers.contains(float) {
                    continue;
                }
            }
            *float = match span.is_empty() && self.cells.missing.has_empty {
                true => f64::NAN,
                false => match self.cell(&records, span) {
                    Cell::Float(value) => value,
                    Cell::Integer(value) => value as f64,
                    Cell::Bool(value) => f64::from(value),
                    _ => f64::NAN,
                },
            };
        }
        self.out.floats = floats;
    }

    /// Integers, booleans and dates: all are kept as 64 bits, and a short cut is tried first.
    #[inline(always)]
    fn append_integers(
        &mut self,
        records: Records<'_>,
        short_cut: impl Fn(&Self, &Range<usize>) -> Option<i64>,
    ) {
        let field = records.field_of(self.spec.position);
        let mut integers = std::mem::take(&mut self.out.integers);
        let first = integers.len();
        integers.resize(first + records.rows.len(), 0);
        for (position, (integer, &row)) in integers[first..].iter_mut().zip(records.rows).enumerate() {
            let span = records.span(row, field);
            if let Some(value) = short_cut(self, &span) {
                *integer = value;
                continue;
            }
            match self.cell(&records, span) {
                Cell::Integer(value) => *integer = value as i64,
                Cell::Bool(value) => *integer = i64::from(value),
                Cell::Date(seconds, nanoseconds) => match self.ticks(seconds, nanoseconds) {
                    Some(ticks) => *integer = ticks,
                    None => self.seen |= Seen::TEXT,
                },
                Cell::Missing => self.out.gaps.push(first + position),
                Cell::Float(_) | Cell::Text => {}
            }
        }
        self.out.integers = integers;
    }

    #[inline(always)]
    fn ticks(&self, seconds: i64, nanoseconds: u32) -> Option<i64> {
        match self.column_type {
            ColumnType::Date(true) => seconds.checked_mul(1_000_000_000)?.checked_add(i64::from(nanoseconds)),
            _ => seconds.checked_mul(1_000_000)?.checked_add(i64::from(nanoseconds / 1000)),
        }
    }

    #[inline(always)]
    fn append_text(&mut self, records: Records<'_>) {
        let field = records.field_of(self.spec.position);
        let Buffers { rows, integers: ends, text, gaps, .. } = &mut self.out;
        ends.resize(*rows + 1 + records.rows.len(), 0);
        for (position, (end, &row)) in ends[*rows + 1..].iter_mut().zip(records.rows).enumerate() {
            let span = records.span(row, field);
            let window: &[u8; 32] = records.bytes[span.start..].first_chunk().expect("the buffer is padded");
            let is_short_and_bare = span.len() <= 32 && Some(window[0]) != records.quote;
            let value = if is_short_and_bare {
                &window[..span.len()]
            } else {
                records.unquote(span, &mut self.scratch)
            };
            if self.cells.missing.contains(value) {
                gaps.push(*rows + position);
            } else if is_short_and_bare {
                // A copy of fixed length is one instruction, where any other is a call.
                let len = text.len() + value.len();
                text.extend_from_slice(window);
                text.truncate(len);
            } else {
                text.extend_from_slice(value);
            }
            *end = text.len() as i64;
        }
    }
}

struct Pass<'r, 'a, 'b> {
    reader: &'r mut ColumnReader<'a>,
    records: Records<'b>,
    converts: bool,
}

impl Vectorized for Pass<'_, '_, '_> {
    type Output = ();

    #[inline(always)]
    fn run(self, simd: impl Simd) {
        let Self { reader, records, converts } = self;
        if !converts {
            return reader.observe_rows(simd, records);
        }
        match reader.column_type {
            ColumnType::Number(numeric, _) if numeric.is_float() => reader.append_floats(simd, records),
            ColumnType::Number(numeric, _) => reader.append_integers(
                records,
                #[inline(always)]
                |reader, span| {
                    let (is_negative, window, len) = number_at(&records, span);
                    let Decimal { digits, has_mark: false, .. } = simd.decimal(window, len, reader.mark)?
                    else {
                        return None;
                    };
                    let magnitude = i64::try_from(digits).ok()?;
                    let value = if is_negative { -magnitude } else { magnitude };
                    let fits = numeric == Numeric::I64 || numeric.holds(value.into());
                    (fits && !reader.cells.missing.numbers.contains(&(value as f64))).then_some(value)
                },
            ),
            ColumnType::Date(_) => reader.append_integers(
                records,
                #[inline(always)]
                |reader, span| {
                    let (seconds, nanoseconds) = reader.fixed_date(&records, span)?;
                    reader.ticks(seconds, nanoseconds)
                },
            ),
            ColumnType::Bool | ColumnType::BoolObjects => reader.append_integers(records, |reader, span| {
                let word = &records.bytes[span.clone()];
                let is_true = matches!(word, b"True" | b"true" | b"TRUE");
                let is_bool = is_true || matches!(word, b"False" | b"false" | b"FALSE");
                (is_bool && !reader.cells.missing.contains(word)).then_some(is_true.into())
            }),
            ColumnType::Text => reader.append_text(records),
            ColumnType::IntegerObjects | ColumnType::Nothing => {
                reader.observe(records);
                reader.append_text(records);
            }
        }
        reader.out.rows += records.rows.len();
    }
}

/// A field without the quotes at its two ends, if it has them. Any quote that is left inside keeps
/// it from being a number or a date.
#[inline(always)]
fn inside_quotes(records: &Records<'_>, span: &Range<usize>) -> Range<usize> {
    let is_quote = |position: usize| Some(records.bytes[position]) == records.quote;
    let is_quoted = is_quote(span.start) && span.len() >= 2 && is_quote(span.end - 1);
    if is_quoted { span.start + 1..span.end - 1 } else { span.clone() }
}

/// A field's sign, the window that ends with it, and its length without the sign.
#[inline(always)]
fn number_at<'a>(records: &Records<'a>, span: &Range<usize>) -> (bool, &'a [u8; WINDOW], usize) {
    let (bytes, span) = (records.bytes, inside_quotes(records, span));
    let is_negative = bytes[span.start] == b'-';
    let window = bytes[..span.end].last_chunk().expect("the buffer is padded");
    (is_negative, window, (span.end - span.start).wrapping_sub(usize::from(is_negative)))
}

fn as_objects(helper: &str, column: Column) -> Result<Column> {
    let objects = host::get()?.delegate(helper, vec![Value::from(Table::from(column))])?.into_table()?;
    objects.chunks(0).next().cloned().ok_or_else(|| Error::bug("the host gave no column"))
}
