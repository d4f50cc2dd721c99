//! Columns, batches and tables.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use serde::{Deserialize, Serialize};

use crate::{Foreign, wire};

/// A column that knows its own pandas dtype.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Column {
    /// One of pandas' default dtypes. Numbers and booleans have no nulls (a missing float is NaN);
    /// text is `LargeUtf8`; timestamps and durations are null where pandas has `NaT`.
    Plain(#[serde(with = "wire::array")] ArrayRef),
    /// One of pandas' nullable numbers or booleans, null where pandas has `NA`.
    Masked(#[serde(with = "wire::array")] ArrayRef),
    /// Consecutive 64-bit integers that take no memory.
    Range(Range<i64>),
    /// Positions in a list of values.
    Coded(Arc<Coded>),
    /// An array that only the host understands, and its length.
    Foreign(Foreign, usize),
}

/// A column stored as positions in a list of values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coded {
    /// 32-bit unsigned integers, null where a value is missing.
    #[serde(with = "wire::array")]
    pub codes: ArrayRef,
    /// What the codes stand for. Columns that share it have comparable codes.
    pub values: Arc<Column>,
    /// What the coding means to the user.
    pub role: Role,
}

/// What a column's coding means to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Nothing: the column has the dtype of its values, which may repeat.
    Compression,
    /// pandas' `category`.
    Categories,
    /// pandas' `category`, ordered.
    OrderedCategories,
}

impl Column {
    /// A column of one of pandas' default dtypes.
    pub fn plain(array: impl Array + 'static) -> Self {
        Self::Plain(Arc::new(array))
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Plain(array) | Self::Masked(array) => array.len(),
            Self::Range(range) => (range.end - range.start) as usize,
            Self::Coded(coded) => coded.codes.len(),
            Self::Foreign(_, len) => *len,
        }
    }

    /// Roughly the bytes that its rows take in pandas.
    pub fn size(&self) -> usize {
        match self {
            Self::Range(_) => 0,
            Self::Coded(coded) if coded.role == Role::Compression => {
                coded.values.size() / coded.values.len().max(1) * coded.codes.len()
            }
            Self::Coded(coded) => 4 * coded.codes.len(),
            Self::Foreign(_, len) => 64 * len,
            Self::Plain(array) | Self::Masked(array) => match array.data_type().primitive_width() {
                Some(width) => width * array.len(),
                None => array.to_data().get_slice_memory_size().unwrap_or(0),
            },
        }
    }

    /// The type of its array, if it is one. Pieces of a column that differ in dtype differ in this.
    pub fn storage(&self) -> Option<DataType> {
        if let Self::Plain(array) | Self::Masked(array) = self {
            Some(array.data_type().clone())
        } else {
            None
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// Columns of equal length. Names are the plan's business, so columns go by position.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    /// The columns.
    pub columns: Vec<Column>,
    /// Their length, which matters even when there are none.
    pub rows: usize,
}

impl Batch {
    /// A batch as long as its first column.
    pub fn new(columns: Vec<Column>) -> Self {
        Self { rows: columns.first().map_or(0, Column::len), columns }
    }
}

/// Consecutive batches. There is at least one, so that an empty table still has types.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    /// The batches, whose columns may differ in type until they are joined.
    pub batches: Vec<Batch>,
    /// How many source rows were read to make this table, filtered out or not. Row numbers that
    /// count from the start of a block are resolved with it.
    pub rows_read: u64,
}

impl Table {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.batches.iter().map(|batch| batch.rows).sum()
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.batches.first().map_or(0, |batch| batch.columns.len())
    }

    /// One column, in its pieces.
    pub fn chunks(&self, column: usize) -> impl Iterator<Item = &Column> {
        self.batches.iter().map(move |batch| &batch.columns[column])
    }
}

impl From<Vec<Batch>> for Table {
    fn from(batches: Vec<Batch>) -> Self {
        Self { batches, rows_read: 0 }
    }
}

impl From<Batch> for Table {
    fn from(batch: Batch) -> Self {
        vec![batch].into()
    }
}

impl From<Column> for Table {
    fn from(column: Column) -> Self {
        Batch::new(vec![column]).into()
    }
}
