//! The tokenizer on bytes in memory, for property tests and fuzzing.

use shoal_core::Place;

use crate::reader::{PADDING, Reader, Settings};
use crate::records::{Records, Span};
use crate::simd::{self, Portable, Simd, Vectorized};
use crate::tokenizer::{Dialect, Index, Tokenize};

const COMMAS: Dialect = Dialect { separator: b',', quote: Some(b'"') };

/// The unquoted fields of each record that is not blank, or nothing if a quote is not closed.
pub fn fields(mut bytes: &[u8]) -> Option<Vec<Vec<Vec<u8>>>> {
    let nowhere = |_| Place { path: "".into(), line: 0, column: None };
    let mut reader = Reader::new(
        &mut bytes,
        Settings { dialect: COMMAS, skips: None, checks_utf8: false, locate: &nowhere },
    );
    let mut rows = Vec::new();
    while let Some(records) = reader.next().ok()? {
        let (mut columns, mut spans) = (Vec::new(), Vec::new());
        for field in 0..records.rows.iter().map(|row| row.fields as usize).max().unwrap_or(0) {
            simd::dispatch(FindSpans(records, field, &mut spans));
            columns.push(spans.clone());
        }
        for (position, row) in records.rows.iter().enumerate() {
            let spans = columns[..row.fields as usize].iter().map(|spans| spans[position]);
            rows.push(spans.map(|span| records.unquote(span.range(), &mut Vec::new()).to_vec()).collect());
        }
    }
    Some(rows)
}

/// Whether this processor's tokenizer and the portable one find the same fields and lines.
pub fn versions_agree(bytes: &[u8]) -> bool {
    let tokenize = |is_portable| {
        let (mut padded, mut index) = ([bytes, &[b','; PADDING]].concat(), Index::default());
        let work =
            Tokenize { bytes: &mut padded, from: 0, to: bytes.len(), dialect: COMMAS, index: &mut index };
        if is_portable {
            work.run(Portable)
        } else {
            simd::dispatch(work)
        }
        index
    };
    tokenize(true) == tokenize(false)
}

struct FindSpans<'a>(Records<'a>, usize, &'a mut Vec<Span>);

impl Vectorized for FindSpans<'_> {
    type Output = ();

    fn run(self, simd: impl Simd) {
        self.0.spans(simd, self.1, None, self.2);
    }
}
