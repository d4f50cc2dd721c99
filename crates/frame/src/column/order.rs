//! Sorting rows in pandas' order.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, UInt32Array};
use arrow_ord::sort::{SortColumn, lexsort_to_indices};
use arrow_schema::SortOptions;
use shoal_core::{Column, Numeric, Result};

use super::{ColumnExt, Kind, delegate, floats};

/// A column to sort by. Missing values come last.
pub struct SortKey {
    /// The values.
    pub column: Column,
    /// Whether the largest comes first.
    pub descending: bool,
}

impl SortKey {
    /// The smallest first.
    pub fn ascending(column: Column) -> Self {
        Self { column, descending: false }
    }
}

/// An array that Arrow orders as pandas orders the column, null where a value is missing.
pub fn comparable(column: &Column) -> Result<ArrayRef> {
    match (column.kind(), column) {
        (Kind::Category, Column::Coded(coded)) => Ok(coded.codes.clone()),
        (Kind::Foreign, _) => delegate("ranks", Vec::new(), &[column])?.array(),
        (Kind::Number(Numeric::F32 | Numeric::F64), _) => {
            // Arrow puts -0.0 before 0.0, and adding zero makes them the same.
            Ok(Arc::new(Float64Array::new(
                floats(column)?.iter().map(|float| float + 0.0).collect(),
                column.validity()?,
            )))
        }
        _ => column.array(),
    }
}

/// The rows in order of their keys. Ties keep their order.
pub fn sort_rows(keys: &[SortKey]) -> Result<UInt32Array> {
    let rows = keys.first().map_or(0, |key| key.column.len() as u32);
    let mut columns = Vec::new();
    for SortKey { column, descending } in keys {
        let options = SortOptions { descending: *descending, nulls_first: false };
        columns.push(SortColumn { values: comparable(column)?, options: Some(options) });
    }
    columns.push(SortColumn { values: Arc::new(UInt32Array::from_iter_values(0..rows)), options: None });
    Ok(lexsort_to_indices(&columns, None)?)
}
