//! Making categories.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Int32Array, UInt32Array};
use arrow_buffer::BooleanBuffer;
use shoal_core::{Column, Numeric, Result, Role};

use super::{Operand, Row, row};
use crate::column::{ColumnExt, Groups, Kind, coded, concat, numbers, to_numeric, with_default_dtype};

pub const ROWS: &[Row] =
    &[row("categorize", categorize), row("from_codes", from_codes), row("cat.codes", codes)];

/// For each value, the position of its first equal in a list, or null.
pub fn positions_in(list: &Column, values: &Column) -> Result<UInt32Array> {
    let both = concat([&list.expanded()?, &values.expanded()?])?;
    let groups = Groups::by(std::slice::from_ref(&both), both.len())?;
    let (first_rows, known) = (groups.first_rows(), list.len() as u32);
    let rows: Vec<u32> = groups.ids[list.len()..].iter().map(|&id| first_rows.value(id as usize)).collect();
    let is_listed = BooleanBuffer::collect_bool(rows.len(), |row| rows[row] < known);
    Ok(UInt32Array::new(
        rows.into_iter().map(|row| row.min(known.saturating_sub(1))).collect(),
        Some(is_listed.into()),
    ))
}

/// pandas' codes: -1 for a missing value, in the narrowest type that has room.
fn codes(operands: &[Operand]) -> Result<Option<Column>> {
    let [operand @ Operand { column: Column::Coded(coded), .. }] = operands else { return Ok(None) };
    let fits =
        |numeric: &Numeric| numeric.holds(coded.values.len() as i128 + 1) && operand.kind() == Kind::Category;
    let Some(numeric) = [Numeric::I8, Numeric::I16, Numeric::I32].into_iter().find(fits) else {
        return Ok(None);
    };
    let codes =
        coded.codes.as_primitive::<UInt32Type>().iter().map(|code| code.map_or(-1, |code| code as i32));
    Ok(Some(Column::Plain(to_numeric(&(Arc::new(Int32Array::from_iter_values(codes)) as _), numeric)?)))
}

/// The first operand as a category, given the list of categories. Other values become missing.
fn categorize(operands: &[Operand]) -> Result<Option<Column>> {
    let [values, categories] = operands else { return Ok(None) };
    let codes = positions_in(&categories.column, &values.column)?;
    let categories = match &categories.column {
        Column::Masked(array) => with_default_dtype(array.clone())?,
        other => other.expanded()?,
    };
    Ok(Some(coded(codes, Arc::new(categories), Role::Categories)))
}

/// The categories at the positions in the first operand.
fn from_codes(operands: &[Operand]) -> Result<Option<Column>> {
    let [codes, categories] = operands else { return Ok(None) };
    Ok(Some(coded(
        numbers::<UInt32Type>(&codes.column)?,
        Arc::new(categories.column.clone()),
        Role::Categories,
    )))
}
