//! Where rows come from.

mod csv;
mod memory;
mod parquet;
mod timeseries;

use std::ops::Range;

pub use csv::CsvOptions;
pub use parquet::{Holding, ParquetDataset, Split};
pub use timeseries::{Generated, Timeseries};

/// Joins neighbouring pieces of work into runs of about `target` in size.
fn runs(sizes: impl IntoIterator<Item = u64>, target: u64) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut filled = 0;
    for (piece, size) in sizes.into_iter().enumerate() {
        match runs.last_mut().filter(|_| filled + size <= target) {
            Some(run) => (run.end, filled) = (piece + 1, filled + size),
            None => {
                runs.push(piece..piece + 1);
                filled = size;
            }
        }
    }
    runs
}
