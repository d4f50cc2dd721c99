//! The loops that convert or check one column of a buffer of records.

use std::sync::Arc;

use arrow_array::types::{Float32Type, TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};
use shoal_core::{Column, Error, Numeric, Result, Table, Value, host, with_numeric};

use crate::cell::{Cell, CellReader, nearest_float};
use crate::options::{ColumnSpec, Declared};
use crate::records::{Records, Row, Span};
use crate::simd::{self, Portable, Simd, Vectorized, WINDOW};
use crate::texts::Texts;
use crate::{ColumnType, Conflict, Format, Seen};

/// Reads one column as one type, and notes the kinds of value that it meets. A value that the type
/// cannot hold is read as a stand-in, so the caller must settle [`ColumnReader::seen`] again before
/// it trusts the result.
pub struct ColumnReader<'a> {
    /// The kinds of value met so far. Converting leaves out those that agree with the type.
    pub seen: Seen,
    /// `seen` covers every row already, so there is nothing to observe.
    pub has_seen_all: bool,
    spec: &'a ColumnSpec,
    column_type: ColumnType,
    cells: CellReader<'a>,
    /// What an empty field means, which is the most common case that no short cut takes.
    blank: (Cell, Seen),
    /// The decimal mark of the numbers that may take the short cut.
    mark: u8,
    is_mark_open: bool,
    scratch: Vec<u8>,
    /// The fields of the current buffer, and for each a one if a short cut took it.
    spans: Vec<Span>,
    taken: Vec<u8>,
    /// For each of them, its decimal places and, in the top bit, its sign.
    scales: Vec<u8>,
    texts: Texts,
    out: Buffers,
}

#[derive(Default)]
struct Buffers {
    rows: usize,
    /// Integers, booleans or dates.
    integers: Vec<i64>,
    floats: Vec<f64>,
    /// The rows that are missing, where NaN does not say so.
    gaps: Vec<usize>,
}

impl<'a> ColumnReader<'a> {
    /// A reader that already knows of the values in `seen`.
    pub fn new(format: &'a Format, spec: &'a ColumnSpec, column_type: ColumnType, seen: Seen) -> Self {
        let inferred_mark = if let ColumnType::Number(_, mark) = column_type { mark } else { b'.' };
        let cells = CellReader::new(format, spec);
        Self {
            seen,
            has_seen_all: false,
            spec,
            column_type,
            blank: cells.read(b""),
            cells,
            mark: format.options.decimal.unwrap_or(inferred_mark),
            is_mark_open: format.may_have_decimal_commas(),
            scratch: Vec::new(),
            spans: Vec::new(),
            taken: Vec::new(),
            scales: Vec::new(),
            texts: Texts::default(),
            out: Buffers::default(),
        }
    }

    /// Has each reader note the kinds of value in the rows, without keeping the values.
    pub fn observe(readers: &mut [Self], records: Records<'_>) {
        Self::pass(readers.iter_mut().filter(|reader| reader.may_learn()), records, false);
    }

    /// Has each reader convert the rows, and keep them for [`ColumnReader::finish`].
    pub fn append(readers: &mut [Self], records: Records<'_>) {
        let reads_as_text = |reader: &&mut Self| {
            matches!(reader.column_type, ColumnType::IntegerObjects | ColumnType::Nothing)
        };
        Self::pass(readers.iter_mut().filter(reads_as_text), records, false);
        Self::pass(readers.iter_mut(), records, true);
    }

    fn pass<'r>(readers: impl Iterator<Item = &'r mut Self>, records: Records<'_>, converts: bool)
    where
        'a: 'r,
    {
        let mut last: Option<(usize, &[Span])> = None;
        for reader in readers {
            let field = records.field_of(reader.spec.position);
            let before = last.filter(|last| field.checked_sub(1) == Some(last.0)).map(|last| last.1);
            simd::dispatch(Pass { reader, records, field, before, converts });
            last = Some((field, &reader.spans));
        }
    }

    fn may_learn(&self) -> bool {
        match self.spec.declared {
            _ if self.has_seen_all => false,
            Declared::Text => false,
            Declared::Bool | Declared::Number(_) => true,
            _ => !self.seen.is_final(),
        }
    }

    /// The bytes that the rows kept so far take.
    pub fn size(&self) -> usize {
        8 * self.out.rows + self.texts.size()
    }

    /// Makes room for this many rows, as wide as those kept so far.
    pub fn reserve(&mut self, rows: usize) {
        let Buffers { rows: kept, integers, floats, .. } = &mut self.out;
        let more = rows.saturating_sub(*kept);
        integers.reserve_exact(if integers.is_empty() { 0 } else { more });
        floats.reserve_exact(if floats.is_empty() { 0 } else { more });
        self.texts.reserve(rows as f64 / (*kept).max(1) as f64);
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
        let Buffers { rows, integers, floats, gaps } = std::mem::take(&mut self.out);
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
                let texts = Column::plain(self.texts.finish(nulls));
                match self.column_type {
                    ColumnType::IntegerObjects => as_objects("integer_objects", texts)?,
                    ColumnType::Nothing if host::installed().is_some() => as_objects("objects", texts)?,
                    _ => texts,
                }
            }
        })
    }

    /// Passes each field that no short cut took to `keep`, with its position and its meaning by the
    /// whole rule, until that says to stop.
    fn each_miss(&mut self, records: &Records<'_>, mut keep: impl FnMut(&mut Self, usize, Cell) -> bool) {
        let taken = std::mem::take(&mut self.taken);
        for position in zeros(&taken) {
            let span = self.spans[position];
            let (cell, seen) = match span.len() {
                0 => self.blank,
                _ => self.cells.read(records.unquote(span.range(), &mut self.scratch)),
            };
            self.seen |= seen;
            if !keep(self, position, cell) {
                break;
            }
        }
        self.taken = taken;
    }

    /// Calls `short_cut` on each field, without its quotes, and notes whether it took it. No branch
    /// and no address of a store depends on the data, so the processor can overlap the fields.
    #[inline(always)]
    fn try_each<T>(
        &mut self,
        records: &Records<'_>,
        out: impl Iterator<Item = T>,
        mut short_cut: impl FnMut(&CellReader<'_>, Span, T) -> bool,
    ) {
        let quote = records.quote.filter(|_| records.has_quotes);
        for ((&span, taken), out) in self.spans.iter().zip(&mut self.taken).zip(out) {
            // Any quote that is left inside keeps a field from being a number or a date.
            let span = quote.map_or(span, |quote| span.inside(records.bytes, quote));
            *taken = short_cut(&self.cells, span, out).into();
        }
    }

    #[inline(always)]
    fn observe_rows(&mut self, simd: impl Simd, records: Records<'_>) {
        let (mark, nothing) = (self.mark, 0..self.spans.len());
        let decisive_mark = if mark == b',' { Seen::COMMA } else { Seen::POINT };
        let takes_marks = !self.is_mark_open || self.seen.has(decisive_mark);
        let takes_numbers = self.cells.missing.numbers.is_empty()
            && match self.spec.declared {
                Declared::Number(numeric) => numeric.is_float(),
                _ => matches!(self.spec.declared, Declared::Inferred | Declared::AssumeMissing),
            };
        let (mut floats, mut integers, mut negatives) = (false, false, false);
        if self.cells.dates.is_some() {
            self.try_each(
                &records,
                nothing,
                #[inline(always)]
                |cells, span, _| fixed_date(cells, records.bytes, span).is_some(),
            )
        } else if takes_numbers && takes_marks && self.seen.has(Seen::FLOAT) {
            // No further number can change a column of floats.
            self.try_each(
                &records,
                nothing,
                #[inline(always)]
                |_, span, _| {
                    let (_, window, len) = number_at(records.bytes, span);
                    simd.shape(window, len, mark).is_decimal
                },
            )
        } else {
            self.try_each(
                &records,
                nothing,
                #[inline(always)]
                |_, span, _| {
                    let (is_negative, window, len) = number_at(records.bytes, span);
                    let shape = simd.shape(window, len, mark);
                    let is_float = takes_numbers & shape.is_decimal & shape.has_mark & takes_marks;
                    let is_integer = takes_numbers & shape.is_decimal & !shape.has_mark & (len <= 18);
                    (floats, integers, negatives) =
                        (floats | is_float, integers | is_integer, negatives | is_integer & is_negative);
                    is_float | is_integer
                },
            )
        }
        let dates = self.cells.dates.is_some() && self.taken.contains(&1);
        for (is_seen, kind) in [
            (floats, Seen::FLOAT),
            (integers, Seen::INTEGER),
            (negatives, Seen::NEGATIVE),
            (dates, Seen::DATE),
        ] {
            self.seen |= if is_seen { kind } else { Seen::default() };
        }
        self.each_miss(&records, |_, _, cell| cell != Cell::Text);
    }

    #[inline(always)]
    fn append_floats(&mut self, simd: impl Simd, records: Records<'_>) {
        let mark = self.mark;
        // Without a float so far, a long integer may yet turn the column to another type.
        let longest_integer = if self.seen.has(Seen::FLOAT) { 32 } else { 18 };
        let longest_float =
            if !self.is_mark_open || self.seen.has(Seen::COMMA | Seen::POINT) { 32 } else { 0 };
        let mut all = std::mem::take(&mut self.out.floats);
        all.resize(self.out.rows + self.spans.len(), 0.0);
        let floats = &mut all[self.out.rows..];
        let mut scales = std::mem::take(&mut self.scales);
        scales.resize(floats.len(), 0);
        // Two short loops overlap better than one long one. The digits wait in the float's place.
        self.try_each(
            &records,
            floats.iter_mut().zip(&mut scales),
            #[inline(always)]
            |_, span, (float, scale)| {
                let (is_negative, window, len) = number_at(records.bytes, span);
                let (decimal, is_real) = simd.decimal(window, len, mark);
                (*float, *scale) =
                    (f64::from_bits(decimal.digits), decimal.scale as u8 | u8::from(is_negative) << 7);
                is_real
                    & (len
                        <= std::hint::select_unpredictable(decimal.has_mark, longest_float, longest_integer))
            },
        );
        for ((float, &scale), taken) in floats.iter_mut().zip(&scales).zip(&mut self.taken) {
            let (magnitude, is_sure) = nearest_float(float.to_bits(), u32::from(scale & 0x7f));
            *float = f64::from_bits(magnitude.to_bits() | u64::from(scale >> 7) << 63);
            *taken &= u8::from(is_sure);
        }
        self.scales = scales;
        self.each_miss(&records, |_, position, cell| {
            floats[position] = match cell {
                Cell::Float(value) => value,
                Cell::Integer(value) => value as f64,

                _ => f64::NAN,
            };
            true
        });
        for &word in &self.cells.missing.numbers {
            floats.iter_mut().filter(|float| **float == word).for_each(|float| *float = f64::NAN);
        }
        self.out.floats = all;
    }

    /// Integers, booleans and dates are all kept as 64 bits.
    #[inline(always)]
    fn append_integers(
        &mut self,
        records: Records<'_>,
        short_cut: impl FnMut(&CellReader<'_>, Span, &mut i64) -> bool,
    ) {
        let (mut all, first) = (std::mem::take(&mut self.out.integers), self.out.rows);
        all.resize(first + self.spans.len(), 0);
        let integers = &mut all[first..];
        self.try_each(&records, integers.iter_mut(), short_cut);
        self.each_miss(&records, |reader, position, cell| {
            match cell {
                Cell::Integer(value) => integers[position] = value as i64,
                Cell::Bool(value) => integers[position] = i64::from(value),
                Cell::Date(seconds, nanoseconds) => match ticks(reader.column_type, seconds, nanoseconds) {
                    Some(ticks) => integers[position] = ticks,
                    None => reader.seen |= Seen::TEXT,
                },
                Cell::Missing => {
                    integers[position] = 0;
                    reader.out.gaps.push(first + position);
                }
                Cell::Float(_) | Cell::Text => {}
            }
            true
        });
        self.out.integers = all;
    }

    #[inline(always)]
    fn append_rows(&mut self, simd: impl Simd, records: Records<'_>) {
        let (bytes, mark, column_type) = (records.bytes, self.mark, self.column_type);
        match column_type {
            ColumnType::Number(numeric, _) if numeric.is_float() => self.append_floats(simd, records),
            ColumnType::Number(numeric, _) => {
                let is_any_integer = numeric == Numeric::I64 && self.cells.missing.numbers.is_empty();
                self.append_integers(
                    records,
                    #[inline(always)]
                    |cells, span, integer| {
                        let (is_negative, window, len) = number_at(bytes, span);
                        let (decimal, is_real) = simd.decimal(window, len, mark);
                        let magnitude = decimal.digits as i64;
                        *integer =
                            std::hint::select_unpredictable(is_negative, magnitude.wrapping_neg(), magnitude);
                        let fits = is_any_integer
                            || numeric.holds((*integer).into())
                                && !cells.missing.numbers.contains(&(*integer as f64));
                        is_real & !decimal.has_mark & (magnitude >= 0) & fits
                    },
                );
            }
            ColumnType::Date(_) => self.append_integers(
                records,
                #[inline(always)]
                |cells, span, tick| {
                    let Some((seconds, nanoseconds)) = fixed_date(cells, bytes, span) else { return false };
                    ticks(column_type, seconds, nanoseconds).map(|ticks| *tick = ticks).is_some()
                },
            ),
            ColumnType::Bool | ColumnType::BoolObjects => {
                self.append_integers(records, |cells, span, flag| {
                    let word = &bytes[span.range()];
                    *flag = matches!(word, b"True" | b"true" | b"TRUE").into();
                    (*flag == 1 || matches!(word, b"False" | b"false" | b"FALSE"))
                        && !cells.missing.contains(word)
                })
            }
            ColumnType::Text | ColumnType::IntegerObjects | ColumnType::Nothing => {
                self.texts.append(simd, &records, &self.spans, &self.cells.missing, &mut self.out.gaps);
            }
        }
        self.out.rows += records.rows.len();
    }
}

struct Pass<'r, 'a, 'b> {
    reader: &'r mut ColumnReader<'a>,
    records: Records<'b>,
    field: usize,
    before: Option<&'r [Span]>,
    converts: bool,
}

impl Vectorized for Pass<'_, '_, '_> {
    type Output = ();

    #[inline(always)]
    fn run(self, simd: impl Simd) {
        let Self { reader, records, field, before, converts } = self;
        records.spans(simd, field, before, &mut reader.spans);
        reader.taken.resize(records.rows.len(), 0);
        if converts { reader.append_rows(simd, records) } else { reader.observe_rows(simd, records) }
    }
}

/// The positions of the zeros among bytes that are zero or one.
fn zeros(flags: &[u8]) -> impl Iterator<Item = usize> {
    flags.chunks(64).enumerate().flat_map(|(run, flags)| {
        let mut block = [1; 64];
        block[..flags.len()].copy_from_slice(flags);
        let mut bits = if block == [1; 64] { 0 } else { Portable.equal_bytes(&block, 0) };
        std::iter::from_fn(move || {
            let position = (bits != 0).then(|| 64 * run + bits.trailing_zeros() as usize);
            bits &= bits.wrapping_sub(1);
            position
        })
    })
}

/// A field's sign, the window that ends with it, and its length without the sign.
#[inline(always)]
fn number_at(bytes: &[u8], span: Span) -> (bool, &[u8; WINDOW], usize) {
    let is_negative = bytes[span.start as usize] == b'-';
    let window = bytes[..span.end as usize].last_chunk().expect("the buffer is padded");
    (is_negative, window, span.len().wrapping_sub(usize::from(is_negative)))
}

#[inline(always)]
fn fixed_date(cells: &CellReader<'_>, bytes: &[u8], span: Span) -> Option<(i64, u32)> {
    let date = cells.dates.as_ref()?.read_fixed(&bytes[span.start as usize..], span.len())?;
    (!cells.missing.contains(&bytes[span.range()])).then_some(date)
}

#[inline(always)]
fn ticks(column_type: ColumnType, seconds: i64, nanoseconds: u32) -> Option<i64> {
    match column_type {
        ColumnType::Date(true) => seconds.checked_mul(1_000_000_000)?.checked_add(i64::from(nanoseconds)),
        _ => seconds.checked_mul(1_000_000)?.checked_add(i64::from(nanoseconds / 1000)),
    }
}

fn as_objects(helper: &str, column: Column) -> Result<Column> {
    let objects = host::get()?.delegate(helper, vec![Value::from(Table::from(column))])?.into_table()?;
    objects.chunks(0).next().cloned().ok_or_else(|| Error::bug("the host gave no column"))
}
