//! A buffer of whole records, and the fields in it.

use std::ops::Range;

use shoal_core::Place;

use crate::simd::{Portable, Simd};
use crate::tokenizer::Ends;

/// One record.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// Where it starts in the buffer.
    pub(crate) start: u32,
    /// The rank of its first field among all the fields of the buffer.
    pub(crate) first: u32,
    pub(crate) fields: u32,
}

/// Where a field is in the buffer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline(always)]
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Without the quotes at its two ends, if it has them.
    #[inline(always)]
    pub fn inside(self, bytes: &[u8], quote: u8) -> Self {
        let is_quoted = (bytes[self.start as usize] == quote)
            & (bytes[self.end as usize - 1] == quote)
            & (self.len() > 1);
        Self { start: self.start + u32::from(is_quoted), end: self.end - u32::from(is_quoted) }
    }
}

/// Finds the line of an offset in a stream. It reads the file again, so it is only for errors.
pub(crate) type Locate<'a> = &'a dyn Fn(u64) -> Place;

/// Some consecutive records of a file, as bytes.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    /// The records.
    pub rows: &'a [Row],
    /// The buffer, padded so that a window around any field is inside it.
    pub(crate) bytes: &'a [u8],
    pub(crate) ends: Ends<'a>,
    pub(crate) is_utf8: bool,
    pub(crate) has_quotes: bool,
    pub(crate) quote: Option<u8>,
    /// For each column of the first file, its position in this one, if they differ.
    pub(crate) positions: Option<&'a [Option<usize>]>,
    /// The stream's offset of `bytes[0]`, which is padding and so may come before the stream.
    pub(crate) origin: i64,
    pub(crate) locate: Locate<'a>,
}

impl<'a> Records<'a> {
    /// The bytes that the rows took in the stream, if they are consecutive.
    pub fn size(&self) -> usize {
        let bounds = self.rows.first().zip(self.rows.last());
        bounds.map_or(0, |(first, &last)| {
            self.span(last, last.fields as usize - 1).end + 1 - first.start as usize
        })
    }

    /// The same buffer with only these rows.
    pub fn with_rows(self, rows: &'a [Row]) -> Self {
        Self { rows, ..self }
    }

    /// Where a field is in the buffer, quotes included. A short row's absent fields are empty.
    pub(crate) fn span(&self, row: Row, field: usize) -> Range<usize> {
        self.find(Portable, row, field).range()
    }

    /// The span of one field of every row. The spans of the field before, if known, save a search.
    #[inline(always)]
    pub(crate) fn spans(
        &self,
        simd: impl Simd,
        field: usize,
        before: Option<&[Span]>,
        spans: &mut Vec<Span>,
    ) {
        spans.resize(self.rows.len(), Span::default());
        let slots = spans.iter_mut().zip(self.rows);
        match before {
            Some(before) => {
                for ((span, &row), before) in slots.zip(before) {
                    *span = self.span_from(row, field, || before.end as usize + 1);
                }
            }
            None => {
                for (span, &row) in slots {
                    *span = self.find(simd, row, field);
                }
            }
        }
    }

    #[inline(always)]
    fn find(&self, simd: impl Simd, row: Row, field: usize) -> Span {
        self.span_from(
            row,
            field,
            #[inline(always)]
            || match field {
                0 => row.start as usize,
                _ => self.ends.select(simd, row.first + field as u32 - 1, row.start as usize) + 1,
            },
        )
    }

    #[inline(always)]
    fn span_from(&self, row: Row, field: usize, start: impl FnOnce() -> usize) -> Span {
        if field >= row.fields as usize {
            return Span { start: row.start, end: row.start };
        }
        let start = start();
        Span { start: start as u32, end: self.ends.next(start) as u32 }
    }

    /// A field's text without its quotes. It uses `scratch` only if there are quotes to undouble.
    #[inline]
    pub(crate) fn unquote<'s>(&self, span: Range<usize>, scratch: &'s mut Vec<u8>) -> &'s [u8]
    where
        'a: 's,
    {
        let field = &self.bytes[span];
        let Some((&quote, mut rest)) = field.split_first().filter(|(first, _)| Some(**first) == self.quote)
        else {
            return field;
        };
        scratch.clear();
        while let Some(next) = memchr::memchr(quote, rest) {
            if next + 1 == rest.len() && scratch.is_empty() {
                return &rest[..next];
            }
            let is_doubled = rest.get(next + 1) == Some(&quote);
            scratch.extend_from_slice(&rest[..next + usize::from(is_doubled)]);
            rest = &rest[next + 1 + usize::from(is_doubled)..];
            if !is_doubled {
                break;
            }
        }
        scratch.extend_from_slice(rest);
        scratch
    }

    /// One field as text.
    pub(crate) fn text(&self, row: Row, field: usize) -> String {
        self.text_at(self.span(row, field))
    }

    /// Every field of a row as text.
    pub(crate) fn texts(&self, row: Row) -> Vec<String> {
        let mut start = row.start as usize;
        let next = |_| {
            let end = self.ends.next(start);
            self.text_at(std::mem::replace(&mut start, end + 1)..end)
        };
        (0..row.fields).map(next).collect()
    }

    fn text_at(&self, span: Range<usize>) -> String {
        String::from_utf8_lossy(self.unquote(span, &mut Vec::new())).into_owned()
    }

    /// Which field holds the column that is at `position` in the first file.
    pub(crate) fn field_of(&self, position: usize) -> usize {
        self.positions
            .map_or(position, |positions| positions.get(position).copied().flatten().unwrap_or(usize::MAX))
    }

    /// The stream's offset of a field.
    pub(crate) fn offset(&self, row: Row, field: usize) -> u64 {
        (self.origin + self.span(row, field).start as i64) as u64
    }

    /// The file and line of a field.
    pub(crate) fn place(&self, row: Row, field: usize, column: Option<String>) -> Box<Place> {
        Box::new(Place { column, ..(self.locate)(self.offset(row, field)) })
    }
}
