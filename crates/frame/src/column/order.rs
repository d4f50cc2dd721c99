//! Sorting rows in pandas' order.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, UInt64Type};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, UInt32Array};
use arrow_ord::sort::{LexicographicalComparator, SortColumn};
use arrow_schema::SortOptions;
use shoal_core::{Column, Numeric, Result};

use super::{ColumnExt, Kind, concat, delegate, floats, numbers, ticks};

/// A column to sort by.
pub struct SortKey {
    /// The values.
    pub column: Column,
    /// Whether the largest comes first.
    pub descending: bool,
    /// Whether missing values come before all others.
    pub nulls_first: bool,
}

impl SortKey {
    /// The smallest first, and missing values last.
    pub fn ascending(column: Column) -> Self {
        Self { column, descending: false, nulls_first: false }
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

fn sort_column(key: &SortKey, column: &Column) -> Result<SortColumn> {
    Ok(SortColumn {
        values: comparable(column)?,
        options: Some(SortOptions { descending: key.descending, nulls_first: key.nulls_first }),
    })
}

/// The rows in order of their keys. Ties keep their order.
pub fn sort_rows(keys: &[SortKey]) -> Result<UInt32Array> {
    let columns = keys.iter().map(|key| sort_column(key, &key.column)).collect::<Result<Vec<_>>>()?;
    let (Some(first), Some(column)) = (keys.first(), columns.first()) else {
        return Ok(UInt32Array::from_value(0, 0));
    };
    // One word for each row settles most comparisons. Only rows with the same word are compared in full.
    let (flip, missing) =
        (if first.descending { u64::MAX } else { 0 }, if first.nulls_first { 0 } else { u64::MAX });
    let entry = |(word, row): (u64, u32)| {
        (if column.values.is_null(row as usize) { missing } else { word ^ flip }, row)
    };
    let mut entries: Vec<(u64, u32)> =
        leading_words(&column.values)?.into_iter().zip(0..).map(entry).collect();
    entries.sort_unstable_by_key(|&(word, row)| u128::from(word) << 32 | u128::from(row));
    let (comparator, is_decisive) = (
        LexicographicalComparator::try_new(&columns)?,
        keys.len() == 1 && !column.values.data_type().is_string(),
    );
    for ties in entries
        .chunk_by_mut(|one, other| one.0 == other.0)
        .filter(|ties| !is_decisive || ties[0].0 == missing)
    {
        ties.sort_by(|one, other| comparator.compare(one.1 as usize, other.1 as usize));
    }
    Ok(entries.into_iter().map(|entry| entry.1).collect::<Vec<_>>().into())
}

/// Unsigned words in the order of the values: all of a number, or the start of a text.
fn leading_words(array: &ArrayRef) -> Result<Vec<u64>> {
    const SIGN: u64 = 1 << 63;
    let column = Column::Plain(array.clone());
    let of_text = |text: Option<&str>| {
        text.unwrap_or_default()
            .bytes()
            .chain([0; 8])
            .take(8)
            .fold(0, |word, byte| word << 8 | u64::from(byte))
    };
    let of_float = |float: &f64| float.to_bits() ^ if float.is_sign_negative() { u64::MAX } else { SIGN };
    let of_signed =
        |integers: Int64Array| integers.values().iter().map(|&integer| integer as u64 ^ SIGN).collect();
    Ok(match column.kind() {
        Kind::Text => column.texts()?.iter().map(of_text).collect(),
        Kind::Number(Numeric::F64) => {
            array.as_primitive::<Float64Type>().values().iter().map(of_float).collect()
        }
        Kind::Number(Numeric::U64) => numbers::<UInt64Type>(&column)?.values().to_vec(),
        Kind::Timestamp(..) | Kind::Duration(_) => of_signed(ticks(&column)?),
        _ => of_signed(numbers(&column)?),
    })
}

/// For each row, how many of the sorted `bounds` come at or before its keys.
pub fn ranges(keys: &[SortKey], bounds: &[Column]) -> Result<Vec<u32>> {
    // Joined, so that categories and objects are ranked on one scale.
    let both = keys.iter().zip(bounds).map(|(key, bound)| sort_column(key, &concat([bound, &key.column])?));
    let comparator = LexicographicalComparator::try_new(&both.collect::<Result<Vec<_>>>()?)?;
    let positions = Vec::from_iter(0..bounds[0].len());
    let range = |row| {
        positions.partition_point(|&bound| comparator.compare(bound, positions.len() + row).is_le()) as u32
    };
    Ok((0..keys[0].column.len()).map(range).collect())
}
