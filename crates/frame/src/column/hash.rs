//! A hash of keys that is the same in every process, and for every dtype that a value may come in.

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use shoal_core::{Column, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::{ColumnExt, Kind, delegate, floats};

fn words(column: &Column) -> Result<Vec<u64>> {
    Ok(match (column, column.kind()) {
        (Column::Coded(coded), _) if coded.values.len() > column.len() => words(&column.expanded()?)?,
        (Column::Coded(coded), _) => {
            let of_values = words(&coded.values)?;
            let codes = coded.codes.as_primitive::<UInt32Type>().iter();
            codes.map(|code| code.map_or(0, |code| of_values[code as usize])).collect()
        }
        (_, Kind::Text) => {
            column.texts()?.iter().map(|text| text.map_or(0, |text| xxh3_64(text.as_bytes()))).collect()
        }
        (_, Kind::Foreign) => words(&delegate("spelling", Vec::new(), &[column])?)?,
        // As they are spelled, since booleans are objects in the batches where some are missing.
        (_, Kind::Bool) => {
            let spelled = [xxh3_64(b"0"), xxh3_64(b"1")];
            column.flags()?.iter().map(|flag| flag.map_or(0, |flag| spelled[usize::from(flag)])).collect()
        }
        // As floats, since one column may be integers in one batch and floats in the next.
        _ => floats(column)?
            .iter()
            .map(|value| if value.is_nan() { 0 } else { !(value + 0.0).to_bits() })
            .collect(),
    })
}

fn mix(word: u64) -> u64 {
    let word = (word ^ word >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (word ^ word >> 29).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

/// For each row, one of `count` buckets, the same for equal keys. Each `salt` deals them anew.
pub fn buckets(keys: &[Column], count: usize, salt: u64) -> Result<Vec<u32>> {
    let mut hashes = vec![mix(salt); keys[0].len()];
    for key in keys {
        hashes.iter_mut().zip(words(key)?).for_each(|(hash, word)| *hash = mix(*hash ^ word));
    }
    Ok(hashes.into_iter().map(|hash| (((hash >> 32) * count as u64) >> 32) as u32).collect())
}
