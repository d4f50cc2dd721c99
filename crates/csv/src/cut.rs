//! Cuts a file into spans of whole records.
//!
//! Only a pass from the top can tell for sure whether a newline is inside quotes. A guess from the
//! bytes nearby is nearly always right, and reading proves it: a span that starts at a true cut and
//! ends outside quotes ends at a true cut too.

use std::io::Read;
use std::ops::ControlFlow;

use shoal_core::{Context, Error, Result};
use shoal_storage::FileRef;

use crate::Format;
use crate::input::Input;
use crate::tokenizer::Dialect;

const WINDOWS: [u64; 2] = [8 << 10, 256 << 10];

impl Format {
    /// Where the first record at or after `offset` probably starts, if one is near.
    pub fn guess_cut(&self, file: &FileRef, offset: u64) -> Result<Option<u64>> {
        if offset == 0 || offset >= file.size {
            return Ok(Some(offset.min(file.size)));
        }
        for size in WINDOWS {
            let mut window = Vec::with_capacity(size as usize + 1);
            file.open(offset - 1..offset - 1 + size)?
                .read_to_end(&mut window)
                .map_err(Error::at(&file.path))?;
            if let Some(end) = first_record_end(&window, self.dialect) {
                return Ok(Some(offset + end as u64));
            } else if (window.len() as u64) < size {
                return Ok(Some(file.size));
            }
        }
        Ok(None)
    }

    /// Where the first data row at or after each of the ascending `offsets` starts.
    pub fn exact_cuts(&self, file: &FileRef, offsets: &[u64], context: &dyn Context) -> Result<Vec<u64>> {
        let mut cuts: Vec<u64> = offsets.iter().copied().take_while(|&offset| offset == 0).collect();
        let skips = &self.options.skips;
        // An upper bound on the rows that go by before the header and the last skipped row have.
        let mut above = self.rows_above_data() + (skips.end() - skips.first) as usize;
        let undecoded = Input { encoding: None, ..Input::new(file, 0..file.size, &self.options) };
        let pass = self.stream(&undecoded, false, |records| {
            context.checkpoint()?;
            let rows = records.rows.get(above..).unwrap_or_default();
            above = above.saturating_sub(records.rows.len());
            while let Some(&offset) = offsets.get(cuts.len()) {
                match rows.get(rows.partition_point(|&row| records.offset(row, 0) < offset)) {
                    Some(&row) => cuts.push(records.offset(row, 0)),
                    None => return Ok(ControlFlow::Continue(())),
                }
            }
            Ok(ControlFlow::Break(()))
        });
        // The last span takes a faulty record and all after it, and whoever reads that reports it.
        if !matches!(pass, Err(Error::Malformed { .. })) {
            pass?;
        }
        cuts.resize(offsets.len(), file.size);
        Ok(cuts)
    }
}

fn first_record_end(window: &[u8], dialect: Dialect) -> Option<usize> {
    let Some(quote) = dialect.quote else { return memchr::memchr2(b'\n', b'\r', window) };
    let is_boundary = |byte: u8| byte == dialect.separator || byte == b'\n' || byte == b'\r';
    let tells = |(quotes_before, position): (usize, usize)| {
        let (&before, &after) = (window.get(position.checked_sub(1)?)?, window.get(position + 1)?);
        let is_telling = is_boundary(before) != is_boundary(after) && before != quote && after != quote;
        is_telling.then(|| is_boundary(after) == (quotes_before % 2 == 0))
    };
    let mut is_inside = memchr::memchr_iter(quote, window).enumerate().find_map(tells).unwrap_or(false);
    memchr::memchr3_iter(quote, b'\n', b'\r', window).find(|&position| {
        is_inside ^= window[position] == quote;
        window[position] != quote && !is_inside
    })
}
