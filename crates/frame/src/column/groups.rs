//! Numbers the distinct keys of a batch.

use std::hash::{BuildHasher, Hash};

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt32Type, UInt64Type};
use arrow_array::{Array, LargeStringArray, UInt32Array};
use arrow_buffer::NullBuffer;
use foldhash::fast::RandomState;
use hashbrown::hash_table::Entry;
use hashbrown::{HashMap, HashTable};
use shoal_core::{Column, Numeric, Result, Role};

use super::{ColumnExt, Kind, delegate, floats, numbers, ticks};

const UNSEEN: u32 = u32::MAX;

/// Entry `n` keeps the low `n` bytes of a word.
const LOW_BYTES: [u128; 17] = {
    let mut masks = [u128::MAX; 17];
    let mut bytes = 0;
    while bytes < 16 {
        masks[bytes] = (1 << (8 * bytes)) - 1;
        bytes += 1;
    }
    masks
};

/// The rows of a batch, divided by their keys. Groups are numbered in the order of their first
/// rows. Missing keys equal each other, and so do the two zeros.
pub struct Groups {
    /// Each row's group. It is empty when there are no keys, and all rows are one group.
    pub ids: Vec<u32>,
    /// The number of groups.
    pub count: usize,
    first: Vec<u32>,
}

impl Groups {
    /// Groups `rows` rows. Without keys they are one group, if there are any.
    pub fn by(keys: &[Column], rows: usize) -> Result<Self> {
        let Some((first, rest)) = keys.split_first() else {
            return Ok(Self { count: rows.min(1), ..Self::whole() });
        };
        rest.iter().try_fold(Self::of_column(first)?, |outer, key| {
            let inner = Self::of_column(key)?;
            let pair = |(&outer, &id): (&u32, &u32)| u64::from(outer) * inner.count as u64 + u64::from(id);
            Ok(Self::of_integers(&outer.ids.iter().zip(&inner.ids).map(pair).collect::<Vec<_>>(), None))
        })
    }

    /// One group of all the rows, even if there are none.
    pub fn whole() -> Self {
        Self { ids: Vec::new(), count: 1, first: Vec::new() }
    }

    /// Each row a group of its own, whatever its keys.
    pub fn each_row(rows: usize) -> Self {
        Self { ids: (0..rows as u32).collect(), count: rows, first: (0..rows as u32).collect() }
    }

    /// Whether all rows are one group, so that `ids` is empty.
    pub fn is_whole(&self) -> bool {
        self.ids.is_empty() && self.count == 1
    }

    /// The first row of each group.
    pub fn first_rows(&self) -> UInt32Array {
        self.first.clone().into()
    }

    /// Calls `visit` with the group and the position of each of `rows` rows that is valid.
    #[inline(always)]
    pub fn for_each(&self, rows: usize, validity: Option<&NullBuffer>, mut visit: impl FnMut(usize, usize)) {
        match (self.is_whole(), validity) {
            (true, None) => (0..rows).for_each(|row| visit(0, row)),
            (true, Some(validity)) => validity.valid_indices().for_each(|row| visit(0, row)),
            (false, None) => {
                self.ids[..rows].iter().enumerate().for_each(|(row, &id)| visit(id as usize, row))
            }
            (false, Some(validity)) => {
                validity.valid_indices().for_each(|row| visit(self.ids[row] as usize, row))
            }
        }
    }

    fn of_column(key: &Column) -> Result<Self> {
        if let Column::Coded(coded) = key {
            let codes = coded.codes.as_primitive::<UInt32Type>();
            let ids = match coded.role {
                Role::Compression if coded.values.len() > codes.len() => {
                    return Self::of_column(&key.expanded()?);
                }
                Role::Compression => Some(Self::of_column(&coded.values)?.ids),
                _ => None,
            };
            let canonical = |&code: &u32| {
                u64::from(ids.as_ref().map_or(code, |ids| ids.get(code as usize).copied().unwrap_or(0)))
            };
            return Ok(Self::of_integers(
                &codes.values().iter().map(canonical).collect::<Vec<_>>(),
                codes.nulls(),
            ));
        }
        let signed = |array: arrow_array::Int64Array| {
            // Flipping the sign bit keeps small negative and positive keys near each other.
            Self::of_integers(
                &array.values().iter().map(|&key| key as u64 ^ 1 << 63).collect::<Vec<_>>(),
                array.nulls(),
            )
        };
        Ok(match key.kind() {
            Kind::Text => Self::of_texts(&key.texts()?),
            Kind::Number(Numeric::F32 | Numeric::F64) => {
                let bits = |key: &f64| if key.is_nan() { f64::NAN } else { key + 0.0 }.to_bits();
                Self::of_integers(&floats(key)?.iter().map(bits).collect::<Vec<_>>(), None)
            }
            Kind::Number(Numeric::U64) => {
                let keys = numbers::<UInt64Type>(key)?;
                Self::of_integers(keys.values(), keys.nulls())
            }
            Kind::Bool | Kind::Number(_) => signed(numbers::<Int64Type>(key)?),
            Kind::Timestamp(..) | Kind::Duration(_) => signed(ticks(key)?),
            Kind::Category | Kind::Foreign => {
                signed(numbers::<Int64Type>(&delegate("factorize", Vec::new(), &[key])?)?)
            }
        })
    }

    /// Numbers rows by `id_of`, which gives a row's group, or keeps the new id that it is offered.
    #[inline(always)]
    fn number(rows: usize, nulls: Option<&NullBuffer>, mut id_of: impl FnMut(usize, u32) -> u32) -> Self {
        let (mut first, mut ids, mut null_id) = (Vec::new(), vec![0; rows], UNSEEN);
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        for (row, id) in ids.iter_mut().enumerate() {
            let new_id = first.len() as u32;
            *id = if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                null_id = null_id.min(new_id);
                null_id
            } else {
                id_of(row, new_id)
            };
            if *id == new_id {
                first.push(row as u32);
            }
        }
        Self { ids, count: first.len(), first }
    }

    fn of_integers(keys: &[u64], nulls: Option<&NullBuffer>) -> Self {
        let base = keys.first().copied().unwrap_or(0);
        let reach = (2 * keys.len()).clamp(256, 1 << 28).next_power_of_two() as u64;
        // Keys within `reach` of the first can index a table, with no hashing.
        let lowest = base.wrapping_sub(reach);
        let spread = keys.iter().fold(0, |spread, key| spread | key.wrapping_sub(lowest));
        if spread < 2 * reach {
            let (least, most) = keys
                .iter()
                .map(|key| key.wrapping_sub(lowest) as i32)
                .fold((i32::MAX, 0), |(least, most), key| (least.min(key), most.max(key)));
            let lowest = lowest.wrapping_add(least as u64);
            let mut table = vec![UNSEEN; (most - least).max(0) as usize + 1];
            return Self::number(keys.len(), nulls, |row, new_id| {
                let id = &mut table[keys[row].wrapping_sub(lowest) as usize];
                if *id == UNSEEN {
                    *id = new_id;
                }
                *id
            });
        }
        Self::of_keys(keys.len(), nulls, |row| keys[row])
    }

    #[inline(always)]
    fn of_keys<K: Hash + Eq>(rows: usize, nulls: Option<&NullBuffer>, key: impl Fn(usize) -> K) -> Self {
        let mut table = HashMap::with_capacity(rows.min(1024));
        Self::number(rows, nulls, |row, new_id| match table.get(&key(row)) {
            Some(&id) => id,
            None => *table.entry(key(row)).or_insert(new_id),
        })
    }

    fn of_texts(texts: &LargeStringArray) -> Self {
        let (offsets, bytes) = (texts.value_offsets(), texts.value_data());
        let text = |row: usize| &bytes[offsets[row] as usize..offsets[row + 1] as usize];
        // Short texts are compared as words: their bytes, then zeros, and their length in the last.
        let lengths = offsets.windows(2).fold(0, |lengths, ends| lengths | (ends[1] - ends[0]));
        let word = |row: usize, skipped: usize| {
            let (start, len) = (offsets[row] as usize + skipped, (offsets[row + 1] - offsets[row]) as usize);
            let rest = bytes.get(start..).unwrap_or_default();
            let word = match rest.first_chunk() {
                Some(word) => u128::from_le_bytes(*word),
                None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte)),
            };
            (word & LOW_BYTES[len.saturating_sub(skipped).min(16)], len as u128)
        };
        let last_word = |row, skipped| {
            let (word, len) = word(row, skipped);
            word | len << 120
        };
        match lengths {
            ..8 => {
                let keys = (0..texts.len())
                    .map(|row| word(row, 0))
                    .map(|(word, len)| (word as u64) << 3 | len as u64);
                return Self::of_integers(&keys.collect::<Vec<_>>(), texts.nulls());
            }
            8..16 => return Self::of_keys(texts.len(), texts.nulls(), |row| last_word(row, 0)),
            16..32 => {
                return Self::of_keys(texts.len(), texts.nulls(), |row| (word(row, 0).0, last_word(row, 16)));
            }
            _ => {}
        }
        let hasher = RandomState::default();
        let mut table: HashTable<(u64, u32, u32)> = HashTable::with_capacity(texts.len().min(1024));
        Self::number(texts.len(), texts.nulls(), |row, new_id| {
            let hash = hasher.hash_one(text(row));
            let is_same =
                |&(known, first, _): &(u64, u32, u32)| known == hash && text(first as usize) == text(row);
            match table.entry(hash, is_same, |entry| entry.0) {
                Entry::Occupied(entry) => entry.get().2,
                Entry::Vacant(entry) => entry.insert((hash, row as u32, new_id)).get().2,
            }
        })
    }
}
