//! The label of each group's least or greatest value. The state is that value and its label.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{StructArray, UInt32Array};
use arrow_schema::Field;
use shoal_core::{Column, Error, Result};

use super::fold::extreme_rows;
use crate::column::{ColumnExt, Groups, take};

/// Values and labels as one column, since a statistic has one input.
pub fn paired(values: &Column, labels: &Column) -> Result<Column> {
    let field =
        |array: arrow_array::ArrayRef| (Arc::new(Field::new("", array.data_type().clone(), true)), array);
    Ok(Column::plain(StructArray::from(vec![field(values.array()?), field(labels.array()?)])))
}

pub fn start<const MAX: bool>(input: &[Column], groups: &Groups) -> Result<Vec<Column>> {
    let pairs = input[0].array()?;
    merge::<MAX>(&Vec::from_iter(pairs.as_struct().columns().iter().cloned().map(Column::Plain)), groups)
}

pub fn merge<const MAX: bool>(state: &[Column], groups: &Groups) -> Result<Vec<Column>> {
    let rows =
        extreme_rows::<MAX>(&state[0], groups)?.ok_or_else(|| Error::bug("these values have no order"))?;
    // Any row of a group without values will do, and keeps the labels' dtype.
    let first_rows = groups.first_rows();
    let rows: UInt32Array =
        rows.iter().zip(first_rows.values()).map(|(row, &first)| row.unwrap_or(first)).collect();
    state.iter().map(|column| take(column, &rows)).collect()
}

pub fn finish(state: &[Column], _: f64) -> Result<Column> {
    match state[0].validity()? {
        Some(_) => {
            Err(Error::InvalidArgument("idxmin or idxmax encountered all NA values in a group".into()))
        }
        None => Ok(state[1].clone()),
    }
}
