//! Making categories.

use std::sync::Arc;

use arrow_array::Int32Array;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use shoal_core::{Column, Numeric, Result, Role};

use super::{Operand, Row, row};
use crate::column::{ColumnExt, Kind, coded, numbers, positions_in, to_numeric, with_default_dtype};

pub const ROWS: &[Row] =
    &[row("categorize", categorize), row("from_codes", from_codes), row("cat.codes", codes)];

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
