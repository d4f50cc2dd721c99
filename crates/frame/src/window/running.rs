//! Running totals, of all rows or of each group's.

use arrow_array::types::Int64Type;
use arrow_array::{Float64Array, Int64Array};
use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Result};

use crate::column::{ColumnExt, Groups, Kind, concat, floats, numbers, take};

/// What is kept of the values so far. Missing ones are passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Running {
    Sum,
    Product,
    Min,
    Max,
    /// The last one, which also fills the gaps.
    Last,
}

/// Takes batches of keys and then numbers. A state is such a batch with each group's totals so far.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Totals {
    pub running: Running,
    pub keys: usize,
}

impl Totals {
    /// The totals at each row of a batch, and the state after it.
    pub fn advance(&self, state: Option<Batch>, batch: &Batch) -> Result<(Vec<Column>, Batch)> {
        let earlier = |column: usize| state.as_ref().map(|state| &state.columns[column]);
        let keys = (0..self.keys).map(|key| concat(earlier(key).into_iter().chain([&batch.columns[key]])));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        // The groups of the state come first, and so keep their numbers.
        let groups = if keys.is_empty() { Groups::whole() } else { Groups::by(&keys, keys[0].len())? };
        let (first_rows, ids) =
            (groups.first_rows(), &groups.ids[groups.ids.len().saturating_sub(batch.rows)..]);
        let mut after = Batch {
            columns: keys.iter().map(|key| take(key, &first_rows)).collect::<Result<_>>()?,
            rows: groups.count,
        };
        let mut totals = Vec::new();
        for (position, column) in batch.columns.iter().enumerate().skip(self.keys) {
            let is_float =
                |column: &Column| matches!(column.kind(), Kind::Number(numeric) if numeric.is_float());
            let [each, last] = if is_float(column) || earlier(position).is_some_and(is_float) {
                let start = earlier(position).map(floats).transpose()?.unwrap_or_default();
                let scan = Scan { values: &floats(column)?, ids, start: &start, groups: groups.count };
                self.of_floats(&scan).map(|values| Column::plain(Float64Array::from(values)))
            } else {
                let integers = |column| numbers::<Int64Type>(column).map(|integers| integers.into_parts().1);
                let start = earlier(position).map(integers).transpose()?.unwrap_or_default();
                let scan = Scan { values: &integers(column)?, ids, start: &start, groups: groups.count };
                self.of_integers(&scan).map(|values| Column::plain(Int64Array::from(values)))
            };
            totals.push(each);
            after.columns.push(last);
        }
        Ok((totals, after))
    }

    fn of_floats(&self, scan: &Scan<'_, f64>) -> [Vec<f64>; 2] {
        let skipping = |total: &mut f64, value: f64, next: f64| {
            *total = if value.is_nan() { *total } else { next };
            if value.is_nan() { value } else { next }
        };
        match self.running {
            Running::Sum => scan.run(-0.0, |total, value| skipping(total, value, *total + value)),
            Running::Product => scan.run(1.0, |total, value| skipping(total, value, *total * value)),
            Running::Min => scan.run(f64::INFINITY, |total, value| skipping(total, value, total.min(value))),
            Running::Max => {
                scan.run(f64::NEG_INFINITY, |total, value| skipping(total, value, total.max(value)))
            }
            Running::Last => scan.run(f64::NAN, |last, value| {
                skipping(last, value, value);
                *last
            }),
        }
    }

    fn of_integers(&self, scan: &Scan<'_, i64>) -> [Vec<i64>; 2] {
        let set = |total: &mut i64, next: i64| {
            *total = next;
            next
        };
        match self.running {
            Running::Sum => scan.run(0, |total, value| set(total, total.wrapping_add(value))),
            Running::Product => scan.run(1, |total, value| set(total, total.wrapping_mul(value))),
            Running::Min => scan.run(i64::MAX, |total, value| set(total, value.min(*total))),
            Running::Max => scan.run(i64::MIN, |total, value| set(total, value.max(*total))),
            Running::Last => scan.run(0, set),
        }
    }
}

struct Scan<'a, T> {
    values: &'a [T],
    /// Each row's group, unless all are one.
    ids: &'a [u32],
    start: &'a [T],
    groups: usize,
}

impl<T: Copy> Scan<'_, T> {
    /// What `step` answers for each row, and each group's total at the end.
    fn run(&self, nothing: T, step: impl Fn(&mut T, T) -> T) -> [Vec<T>; 2] {
        let mut totals = self.start.to_vec();
        totals.resize(self.groups, nothing);
        let each = match &mut totals[..] {
            [total] => self.values.iter().map(|&value| step(total, value)).collect(),
            totals => self
                .values
                .iter()
                .zip(self.ids)
                .map(|(&value, &id)| step(&mut totals[id as usize], value))
                .collect(),
        };
        [each, totals]
    }
}
