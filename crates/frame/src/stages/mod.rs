//! The steps that must see whole partitions.

mod aggregate;
mod bounds;
mod carry;
mod cells;
mod concat;
mod each;
mod exchange;
mod gather;
mod given;
mod join;
mod map;
mod outputs;
mod quantiles;
mod zip;

pub use aggregate::{Grouping, Order, aggregate};
pub use bounds::bounds;
pub use carry::carry;
pub use cells::{cells, one_row};
pub use concat::concat;
pub use each::{Change, each_partition};
pub use exchange::{Ordering, exchange};
pub use gather::{Gathered, gather};
pub use given::{given, materialize};
pub use join::{JoinKind, JoinSide, join};
pub use map::map;
pub use outputs::outputs;
pub use quantiles::{pilot, quantiles};
use shoal_core::{Batch, Result, Value};
pub use zip::{Side, zip};

use crate::column::concat_batches;

/// The rows of some tables, as one batch.
fn joined(tables: impl IntoIterator<Item = Value>) -> Result<Batch> {
    let mut batches = Vec::new();
    for table in tables {
        batches.append(&mut table.into_table()?.batches);
    }
    concat_batches(&batches)
}

fn pick<T: Clone>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&position| items[position].clone()).collect()
}
