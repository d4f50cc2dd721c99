//! Builds a column of text.
//!
//! Invariant: every value is a run of whole characters. It comes from records that were checked to
//! be UTF-8, and is cut only next to ASCII bytes: separators, newlines and quotes.
#![allow(unsafe_code)]

use arrow_array::LargeStringArray;
use arrow_buffer::{NullBuffer, OffsetBuffer};

use crate::cell::MissingWords;
use crate::records::{Records, Span};
use crate::simd::Simd;

/// Copies are of this fixed length, which takes two instructions where any other takes a call.
const COPY: usize = 64;

#[derive(Default)]
pub struct Texts {
    /// Where each value ends, after a zero.
    ends: Vec<i64>,
    bytes: Vec<u8>,
    /// Where one buffer's values are put together, with room to copy past their end.
    staged: Vec<u8>,
    scratch: Vec<u8>,
}

impl Texts {
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Makes room for `factor` times what it holds.
    pub fn reserve(&mut self, factor: f64) {
        self.ends.reserve_exact((self.ends.len() as f64 * (factor - 1.0)) as usize);
        self.bytes.reserve_exact((self.bytes.len() as f64 * (factor * 1.03 - 1.0)) as usize);
    }

    /// Adds the fields at `spans`, and lists in `gaps` the rows that are missing.
    #[inline(always)]
    pub fn append(
        &mut self,
        simd: impl Simd,
        records: &Records<'_>,
        spans: &[Span],
        missing: &MissingWords<'_>,
        gaps: &mut Vec<usize>,
    ) {
        assert!(records.is_utf8, "text must be checked before it is read");
        let first = self.ends.len().max(1);
        self.ends.resize(first + spans.len(), 0);
        let most = spans.iter().map(|span| span.len()).sum::<usize>() + COPY;
        self.staged.resize(most.max(self.staged.len()), 0);
        let (staged, base, mut len) = (&mut self.staged[..], self.bytes.len(), 0);
        let quote = records.quote.filter(|_| records.has_quotes);
        for (row, (end, span)) in self.ends[first..].iter_mut().zip(spans).enumerate() {
            let added = match copy_short(simd, records.bytes, *span, quote, &mut staged[len..]) {
                Some(added) => added,
                None => {
                    let value = records.unquote(span.range(), &mut self.scratch);
                    staged[len..len + value.len()].copy_from_slice(value);
                    value.len()
                }
            };
            if missing.contains(&staged[len..len + added]) {
                gaps.push(first - 1 + row);
            } else {
                len += added;
            }
            *end = (base + len) as i64;
        }
        self.bytes.extend_from_slice(&staged[..len]);
    }

    pub fn finish(&mut self, nulls: Option<NullBuffer>) -> LargeStringArray {
        let (mut ends, bytes) = (std::mem::take(&mut self.ends), std::mem::take(&mut self.bytes));
        ends.resize(ends.len().max(1), 0);
        assert!(nulls.as_ref().is_none_or(|nulls| nulls.len() == ends.len() - 1));
        // SAFETY: `append` makes ends that rise from zero to the length of the bytes, the nulls were
        // just counted, and the module's invariant makes each value UTF-8.
        unsafe {
            LargeStringArray::new_unchecked(OffsetBuffer::new_unchecked(ends.into()), bytes.into(), nulls)
        }
    }
}

/// Copies a short field without its quotes, if they are in order, and returns its length.
#[inline(always)]
fn copy_short(simd: impl Simd, bytes: &[u8], span: Span, quote: Option<u8>, out: &mut [u8]) -> Option<usize> {
    let window =
        |start: usize| -> &[u8; COPY] { bytes[start..].first_chunk().expect("the buffer is padded") };
    let inner = quote.map_or(span, |quote| span.inside(bytes, quote));
    let (start, len) = (inner.start as usize, inner.len());
    if len >= COPY {
        return None;
    }
    out[..COPY].copy_from_slice(window(start));
    let mut quotes = quote.map_or(0, |quote| simd.equal_bytes(window(start), quote) & ((1 << len) - 1));
    let mut removed = 0;
    while quotes != 0 {
        let at = quotes.trailing_zeros() as usize;
        if quotes >> at & 3 != 3 || inner.start == span.start {
            return None;
        }
        out[at + 1 - removed..][..COPY].copy_from_slice(window(start + at + 2));
        (quotes, removed) = (quotes ^ 3 << at, removed + 1);
    }
    Some(len - removed)
}
