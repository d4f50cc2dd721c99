//! Columns to and from the arrays that Arrow's file formats hold.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;
use shoal_core::{Column, Numeric, Result, Role};

use super::{ColumnExt, coded, delegate, with_default_dtype, with_nulls};

/// A cast that fails where a value would be lost.
fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

/// An array as a column with the dtype of `like`, which is empty.
pub fn from_arrow(array: &ArrayRef, like: &Column) -> Result<Column> {
    let is_text =
        |column: &Column| matches!(column, Column::Plain(array) if *array.data_type() == DataType::LargeUtf8);
    let (values_like, role) = match like {
        Column::Foreign(..) => {
            return delegate("from_arrow", Vec::new(), &[&Column::Plain(array.clone()), like]);
        }
        Column::Masked(like) => return Ok(Column::Masked(cast(array, like.data_type())?)),
        Column::Coded(like) => (&*like.values, like.role),
        _ if is_text(like) && array.as_any_dictionary_opt().is_some() => (like, Role::Compression),
        _ => return with_default_dtype(cast(array, like.array()?.data_type())?),
    };
    let value_type = values_like.array()?.data_type().clone();
    let array = cast(array, &DataType::Dictionary(Box::new(DataType::UInt32), Box::new(value_type)))?;
    let dictionary = array.as_dictionary();
    if dictionary.values().null_count() > 0 && role == Role::Compression {
        return cast(&array, &DataType::LargeUtf8).map(Column::Plain);
    }
    Ok(coded(dictionary.keys().clone(), Arc::new(Column::Plain(dictionary.values().clone())), role))
}

/// A column that is not foreign as an array, null wherever pandas sees a missing value.
pub fn to_arrow(column: &Column) -> Result<ArrayRef> {
    if let Column::Coded(coded) = column {
        return Ok(arrow_select::take::take(&to_arrow(&coded.values)?, &coded.codes, None)?);
    }
    let array = column.array()?;
    let is_float = Numeric::of(array.data_type()).is_some_and(Numeric::is_float);
    if is_float { with_nulls(&array, column.validity()?) } else { Ok(array) }
}
