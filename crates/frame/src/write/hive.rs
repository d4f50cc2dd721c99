//! Divides rows among `key=value` folders.

use arrow_array::{Array, UInt32Array};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use shoal_core::{Batch, Result};

use crate::column::{ColumnExt, Groups, take, take_batch};
use crate::functions::{Function, Operand};

/// What Hive, and so every reader, calls a missing value.
const MISSING: &str = "__HIVE_DEFAULT_PARTITION__";
/// With all but these escaped, a value is one folder name whatever it holds.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The rows for each folder, without the last columns, whose names are `keys`.
pub fn divide(mut batch: Batch, keys: &[String]) -> Result<Vec<(String, Batch)>> {
    if keys.is_empty() {
        return Ok(vec![(String::new(), batch)]);
    }
    let columns = batch.columns.split_off(batch.columns.len() - keys.len());
    let groups = Groups::by(&columns, batch.rows)?;
    let mut folders = vec![String::new(); groups.count];
    for (key, column) in keys.iter().zip(&columns) {
        let values = Operand { column: take(column, &groups.first_rows())?, is_scalar: false };
        let texts = Function::from("folder_name").apply(&[values])?.0.column.texts()?;
        for (group, folder) in folders.iter_mut().enumerate() {
            let value = if texts.is_null(group) { MISSING } else { texts.value(group) };
            *folder +=
                &format!("{}={}/", utf8_percent_encode(key, ESCAPED), utf8_percent_encode(value, ESCAPED));
        }
    }
    let mut rows = vec![Vec::new(); groups.count];
    groups.for_each(batch.rows, None, |group, row| rows[group].push(row as u32));
    folders
        .into_iter()
        .zip(rows)
        .map(|(folder, rows)| Ok((folder, take_batch(&batch, &UInt32Array::from(rows))?)))
        .collect()
}
