//! The tokenizer on bytes in memory, for property tests and fuzzing.

use shoal_core::Place;

use crate::reader::{PADDING, Reader, Settings};
use crate::simd::{self, Portable, Vectorized};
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
        let field = |row, field| records.unquote(records.span(row, field), &mut Vec::new()).to_vec();
        rows.extend(
            records.rows.iter().map(|&row| (0..row.fields as usize).map(|at| field(row, at)).collect()),
        );
    }
    Some(rows)
}

/// Whether this processor's tokenizer and the portable one find the same fields and lines.
pub fn versions_agree(bytes: &[u8]) -> bool {
    let padded = [bytes, &[b','; PADDING]].concat();
    let tokenize = |is_portable| {
        let mut index = Index::default();
        let work = Tokenize { bytes: &padded, from: 0, to: bytes.len(), dialect: COMMAS, index: &mut index };
        let counts = if is_portable { work.run(Portable) } else { simd::dispatch(work) };
        (index.starts[..counts.starts].to_vec(), index.lines[..counts.lines].to_vec(), counts.is_ascii)
    };
    tokenize(true) == tokenize(false)
}
