//! Lazy dataframes.
//!
//! A [`Frame`] is a set of rows and, for each column, an [`Expr`] over those rows. Selecting and
//! assigning only edit that list, so unused columns are never computed and filters always run first.
//! Rows come from a source or from a stage, which is a step that must see whole partitions. All the
//! work between one and the next is fused into one task for each piece of the input.

mod aggregate;
mod alignment;
pub mod column;
mod exec;
mod frame;
mod functions;
mod partitions;
mod plan;
mod shuffles;
mod sources;
mod stages;
mod statistics;
mod window;
mod write;

pub use aggregate::Statistic;
pub use alignment::Alignment;
pub use column::Ordering;
pub use frame::{Frame, PartitionCall};
pub use functions::Function;
pub use partitions::Sampling;
pub use plan::Expr;
pub use sources::{CsvOptions, Generated, Holding, ParquetDataset, Split, Timeseries};
pub use stages::{Grouping, JoinKind, Order};
pub use statistics::Request;
pub use window::{Reach, Rolling, Running, WindowFunction};
pub use write::{Encoder, Output};
