//! Finding missing values.

use arrow_array::BooleanArray;
use arrow_buffer::BooleanBuffer;
use shoal_core::{Column, Result};

use super::{Operand, Row, row};
use crate::column::{ColumnExt, Kind, take};

pub const ROWS: &[Row] = &[
    row("notna", |operands| presence(operands, true)),
    row("isna", |operands| presence(operands, false)),
    row("missing_unless", missing_unless),
];

fn presence(operands: &[Operand], if_present: bool) -> Result<Option<Column>> {
    let [Operand { column, .. }] = operands else { return Ok(None) };
    if column.kind() == Kind::Foreign {
        return Ok(None);
    }
    let present =
        column.validity()?.map_or_else(|| BooleanBuffer::new_set(column.len()), |nulls| nulls.into_inner());
    Ok(Some(Column::plain(BooleanArray::new(if if_present { present } else { !&present }, None))))
}

/// The first operand where the second is true, and a missing value elsewhere.
fn missing_unless(operands: &[Operand]) -> Result<Option<Column>> {
    let [values, keep] = operands else { return Ok(None) };
    if values.column.is_empty() {
        return Ok(Some(values.column.clone()));
    }
    let rows =
        keep.column.flags()?.values().iter().zip(0..).map(|(keeps, row)| keeps.then_some(row)).collect();
    take(&values.column, &rows).map(Some)
}
