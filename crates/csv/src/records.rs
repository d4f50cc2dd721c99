//! A buffer of whole records, and the fields in it.

use std::ops::Range;

use shoal_core::Place;

/// One record.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The position of its first field among all the fields of the buffer.
    pub(crate) first: u32,
    pub(crate) fields: u32,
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
    pub(crate) starts: &'a [u32],
    pub(crate) quote: Option<u8>,
    /// For each column of the first file, its position in this one, if they differ.
    pub(crate) positions: Option<&'a [Option<usize>]>,
    /// The stream's offset of `bytes[0]`, which is padding and so may come before the stream.
    pub(crate) origin: i64,
    pub(crate) locate: Locate<'a>,
}

impl<'a> Records<'a> {
    /// The same buffer with only these rows.
    pub fn with_rows(self, rows: &'a [Row]) -> Self {
        Self { rows, ..self }
    }

    /// Where a field is in the buffer, quotes included. A short row's absent fields are empty.
    #[inline(always)]
    pub(crate) fn span(&self, row: Row, field: usize) -> Range<usize> {
        let first = row.first as usize;
        if field < row.fields as usize {
            let bounds = &self.starts[first + field..first + field + 2];
            bounds[0] as usize..bounds[1] as usize - 1
        } else {
            self.starts[first] as usize..self.starts[first] as usize
        }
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
        String::from_utf8_lossy(self.unquote(self.span(row, field), &mut Vec::new())).into_owned()
    }

    /// Every field of a row as text.
    pub(crate) fn texts(&self, row: Row) -> Vec<String> {
        (0..row.fields as usize).map(|field| self.text(row, field)).collect()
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
