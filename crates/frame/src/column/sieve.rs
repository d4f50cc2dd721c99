//! A bounded summary of a set of integers, which tells most of the others from its members.

use arrow_array::types::Int64Type;
use arrow_array::{Array, Int64Array};
use arrow_buffer::{BooleanBuffer, ScalarBuffer};
use shoal_core::{Column, Numeric, Pile, Result};

use super::groups::span;
use super::{ColumnExt, Kind, numbers, pack};

/// A sieve has at most this many bits, and at least this many for each key.
const MOST_BITS: u64 = 1 << 26;
const BITS_FOR_EACH: u64 = 16;

/// As a column, it is the least key, the greatest, and then a bit for each integer between them or, if those
/// are too many, for each hash. An empty column lets everything through.
pub struct Sieve {
    least: i64,
    most: i64,
    bits: ScalarBuffer<i64>,
}

fn integers(column: &Column) -> Result<Option<Int64Array>> {
    let is_signed =
        matches!(column.kind(), Kind::Number(numeric) if !numeric.is_float() && numeric != Numeric::U64);
    Ok(is_signed.then(|| numbers::<Int64Type>(column)).transpose()?.filter(|keys| keys.null_count() == 0))
}

impl Sieve {
    /// The sieve of a pile's first column, if it has at most `most_keys` rows.
    pub fn column_of(keys: &Pile, most_keys: usize) -> Result<Column> {
        let (open, rows) = (Column::plain(Int64Array::from_value(0, 0)), keys.rows() as u64);
        if !Self::is_worth(keys, most_keys) {
            return Ok(open);
        }
        let parts =
            keys.parts.iter().filter(|part| part.rows > 0).map(|part| integers(&part.columns[0].load()?));
        let Some(parts) = parts.collect::<Result<Option<Vec<_>>>>()? else { return Ok(open) };
        let spans = parts.iter().map(|keys| span(keys.values()));
        let (least, most) =
            spans.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1))).unwrap_or((1, 0));
        let bits = if most.abs_diff(least) < MOST_BITS {
            most.abs_diff(least) + 1
        } else {
            (rows * BITS_FOR_EACH).next_power_of_two()
        };
        let mut words = vec![0; 2 + bits.div_ceil(64) as usize];
        let place = Self::placing(least, most, words.len() - 2);
        for bit in parts.iter().flat_map(|keys| keys.values()).map(|&key| place(key)) {
            words[2 + bit / 64] |= 1 << (bit % 64);
        }
        (words[0], words[1]) = (least, most);
        Ok(Column::plain(Int64Array::from(words)))
    }

    /// Whether the keys are few enough for [`Sieve::column_of`] to read them.
    pub fn is_worth(keys: &Pile, most_keys: usize) -> bool {
        keys.rows() as u64 <= (most_keys as u64).min(MOST_BITS / BITS_FOR_EACH)
    }

    /// Reads what [`Sieve::column_of`] gave, unless it lets everything through.
    pub fn of(column: &Column) -> Result<Option<Self>> {
        let words = numbers::<Int64Type>(column)?.into_parts().1;
        Ok((words.len() > 2).then(|| Self {
            least: words[0],
            most: words[1],
            bits: words.slice(2, words.len() - 2),
        }))
    }

    #[inline(always)]
    fn placing(least: i64, most: i64, words: usize) -> impl Fn(i64) -> usize {
        let (factor, shift) = if most.abs_diff(least) < MOST_BITS {
            (1, 0)
        } else {
            (0x9e37_79b9_7f4a_7c15, 58 - words.ilog2())
        };
        move |key| ((key.wrapping_sub(least) as u64).wrapping_mul(factor) >> shift) as usize
    }

    /// Which values may be members, unless it cannot tell for their dtype.
    pub fn passes(&self, values: &Column) -> Result<Option<BooleanBuffer>> {
        let (place, bits) = (Self::placing(self.least, self.most, self.bits.len()), &self.bits[..]);
        let passes =
            |&key: &i64| bits.get(place(key) / 64).is_some_and(|word| word >> (place(key) % 64) & 1 == 1);
        Ok(integers(values)?.map(|keys| pack(&Vec::from_iter(keys.values().iter().map(passes)))))
    }

    /// Whether any integer from `least` to `most` may be a member.
    pub fn overlaps(&self, least: i64, most: i64) -> bool {
        let (least, most) = (least.max(self.least), most.min(self.most));
        let word = |key: i64| key.abs_diff(self.least) as usize / 64;
        least <= most
            && (self.most.abs_diff(self.least) >= MOST_BITS
                || self.bits[word(least)..=word(most)].iter().any(|&word| word != 0))
    }
}
