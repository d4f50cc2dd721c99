//! A hash of keys that is the same in every process, and for every dtype that a value may come in.

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use shoal_core::{Column, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::{ColumnExt, Kind, delegate, floats};

fn hashes(column: &Column) -> Result<Vec<u64>> {
    Ok(match (column, column.kind()) {
        (Column::Coded(coded), _) => {
            let of_values = hashes(&coded.values)?;
            coded
                .codes
                .as_primitive::<UInt32Type>()
                .iter()
                .map(|code| code.map_or(0, |code| of_values[code as usize]))
                .collect()
        }
        (_, Kind::Text) => {
            column.texts()?.iter().map(|text| text.map_or(0, |text| xxh3_64(text.as_bytes()))).collect()
        }
        (_, Kind::Foreign) => hashes(&delegate("spelling", Vec::new(), &[column])?)?,
        // As floats, since one column may be integers in one batch and floats in the next.
        _ => floats(column)?
            .iter()
            .map(|value| if value.is_nan() { 0 } else { xxh3_64(&(value + 0.0).to_le_bytes()) })
            .collect(),
    })
}

/// For each row, one of `count` buckets, the same for equal keys.
pub fn buckets(keys: &[Column], rows: usize, count: usize) -> Result<Vec<u32>> {
    let mut combined = vec![0u64; rows];
    for key in keys {
        combined
            .iter_mut()
            .zip(hashes(key)?)
            .for_each(|(all, own)| *all = (all.rotate_left(23) ^ own).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    }
    Ok(combined.into_iter().map(|hash| (((hash >> 32) * count as u64) >> 32) as u32).collect())
}
