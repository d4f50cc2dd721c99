//! Shoal's Rust API. It needs no Python.
//!
//! | For | Start with | Example |
//! |---|---|---|
//! | closures | [`delayed()`] and [`Task`] | `examples/closures.rs` |
//! | records and text | [`Bag`] | `examples/word_count.rs` |
//! | arrays | [`Floats`] | `examples/anomaly.rs` |
//! | tables | [`read_csv`], [`read_parquet`] and [`Frame`] | `examples/tutorial.rs` |
//!
//! [`compute`] runs several plans in one graph, on an executor of your choice. A step that has no native kernel,
//! for which Python would call pandas or NumPy, is [`Error::Unsupported`].

mod arrays;
mod bags;
mod tasks;

use std::path::PathBuf;
use std::sync::Arc;

pub use shoal_array as array;
pub use shoal_bag as bag;
pub use shoal_cluster as cluster;
pub use shoal_core as core;
use shoal_core::{Error, Executor, Lowering, Plan, PlanOptions, Result, Value};
pub use shoal_csv as csv;
pub use shoal_dashboard as dashboard;
pub use shoal_delayed as delayed;
pub use shoal_engines as engines;
pub use shoal_frame as frame;
use shoal_frame::{CsvOptions, Frame, ParquetDataset, Split};
pub use shoal_runtime as runtime;
pub use shoal_storage as storage;
pub use shoal_zarr as zarr;

pub use self::arrays::Floats;
pub use self::bags::Bag;
pub use self::tasks::{Task, delayed};

/// Each retry follows a survey that removes one kind of guess from one source, so a plan that fails
/// more often than this, for each of them, is at fault.
const RETRIES_FOR_EACH_GUESS: usize = 4;

/// Computes plans in one graph, so that the work they share is done once.
pub fn compute(plans: &[Plan], options: PlanOptions, executor: &dyn Executor) -> Result<Vec<Value>> {
    let mut failed_guesses = Vec::new();
    loop {
        let mut lowering = Lowering::new(plans, options, executor)?;
        let targets = plans.iter().map(|plan| lowering.port(plan)).collect::<Result<Vec<_>>>()?;
        match executor.run(std::mem::take(&mut lowering.graph), &targets) {
            Err(Error::Misguess(misguess)) => {
                if failed_guesses.iter().filter(|&&guess| guess == misguess.guess).count()
                    == RETRIES_FOR_EACH_GUESS
                {
                    return Err(Error::bug("a plan keeps resting on a wrong guess"));
                }
                failed_guesses.push(misguess.guess);
                lowering.revise(&misguess)?;
            }
            result => return result,
        }
    }
}

/// Computes one plan on this process's threads.
pub fn compute_alone(plan: Plan) -> Result<Value> {
    Ok(compute(&[plan], PlanOptions::default(), &runtime::Threads::default())?.remove(0))
}

/// The CSV files that paths and glob patterns name, with pandas' defaults.
pub fn read_csv(patterns: &[PathBuf]) -> Result<Frame> {
    let files = storage::expand(patterns)?;
    let format = csv::Format::discover(&files, csv::Options::default())?;
    Ok(Frame::read_csv(files, format, CsvOptions::default())?.0)
}

/// The Parquet files that paths, folders and glob patterns name, with every column that has one of
/// pandas' default dtypes.
pub fn read_parquet(patterns: &[PathBuf]) -> Result<Frame> {
    let dataset = Arc::new(ParquetDataset::open(storage::expand_folders(patterns)?)?);
    dataset.read(dataset.plain_fields(), Default::default(), Split::RowGroups(usize::MAX))
}
