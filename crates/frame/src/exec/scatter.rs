//! Deals rows into buckets by their keys. Within a bucket, rows keep their order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::exchange::{chained, transposed};
use shoal_core::{Column, Context, Kernel, Outcome, Part, Pile, Result, Value};

use super::piles::{blank, whole};
use crate::column::{Ordering, buckets, pick, take_batch};

/// A task deals this many rows at a time, so that each column stays in the last cache.
pub const DEALT_ROWS: usize = 1 << 19;

/// Which bucket a row goes to.
#[derive(Serialize, Deserialize)]
pub enum Route {
    Hash {
        count: usize,
        salt: u64,
    },
    /// By its [place](Ordering::places) among sorted bounds, and the bucket for each place.
    Order {
        ordering: Ordering,
        bounds: Vec<Column>,
        buckets: Vec<u32>,
    },
}

impl Route {
    pub fn count(&self) -> usize {
        match self {
            Self::Hash { count, .. } => *count,
            Self::Order { buckets, .. } => buckets.last().map_or(0, |&last| last as usize + 1),
        }
    }

    fn of(&self, keys: &[Column]) -> Result<Vec<u32>> {
        match self {
            Self::Hash { count, salt } => buckets(keys, *count, *salt),
            Self::Order { ordering, bounds, buckets } => {
                Ok(ordering.places(keys, bounds)?.into_iter().map(|place| buckets[place as usize]).collect())
            }
        }
    }
}

/// The most buckets that leave pieces large enough to be worth their bookkeeping.
pub fn most_buckets(context: &dyn Context) -> usize {
    (context.task_bytes() >> 17).max(8)
}

/// Gives a list with a pile for each bucket, and last a pile without rows that has the dtypes.
#[derive(Serialize, Deserialize)]
pub struct Scatter {
    pub keys: Vec<usize>,
    pub route: Route,
}

#[typetag::serde]
impl Kernel for Scatter {
    fn name(&self) -> Arc<str> {
        "scatter".into()
    }

    fn run(&self, inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let count = self.route.count();
        let mut piles = vec![Pile::default(); count + 1];
        for run in chained(inputs)?.runs(context.task_bytes(), DEALT_ROWS) {
            context.checkpoint()?;
            let batch = whole(run)?;
            let (order, starts) = by_id(&self.route.of(&pick(&batch.columns, &self.keys))?, count);
            let order = arrow_array::UInt32Array::from(order);
            for (pile, ends) in piles.iter_mut().zip(starts.windows(2)).filter(|(_, ends)| ends[0] < ends[1])
            {
                let rows = order.slice(ends[0] as usize, (ends[1] - ends[0]) as usize);
                pile.parts.push(context.keep(take_batch(&batch, &rows)?)?);
            }
            piles[count].parts.push(blank(&batch)?.into());
        }
        Ok(Value::List(piles.into_iter().map(Value::from).collect()).into())
    }
}

/// The rows in order of their ids, ties in their own order, and where each id starts, and the last ends.
pub fn by_id(ids: &[u32], count: usize) -> (Vec<u32>, Vec<u32>) {
    if ids.is_sorted() && 16 * count < ids.len() {
        let starts = (0..=count as u32).map(|id| ids.partition_point(|&other| other < id) as u32);
        return ((0..ids.len() as u32).collect(), starts.collect());
    }
    let mut starts = vec![0; count + 2];
    ids.iter().for_each(|&id| starts[id as usize + 2] += 1);
    (2..starts.len()).for_each(|id| starts[id] += starts[id - 1]);
    let mut order = vec![0; ids.len()];
    for (&id, row) in ids.iter().zip(0..) {
        let next = &mut starts[id as usize + 1];
        order[*next as usize] = row;
        *next += 1;
    }
    starts.pop();
    (order, starts)
}

/// The buckets that some [`Scatter`] tasks filled. Each starts with no rows in the dtypes of the whole.
pub fn filled_buckets(dealt: Vec<Value>) -> Result<Vec<Pile>> {
    let mut buckets = transposed(dealt)?.into_iter().map(chained).collect::<Result<Vec<_>>>()?;
    let blank = Part::from(whole(buckets.pop().unwrap_or_default())?);
    buckets.iter_mut().for_each(|bucket| bucket.parts.insert(0, blank.clone()));
    Ok(buckets)
}

/// Gives [`filled_buckets`], one to each output.
#[derive(Serialize, Deserialize)]
pub struct Deliver;

#[typetag::serde]
impl Kernel for Deliver {
    fn name(&self) -> Arc<str> {
        "shuffle".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        Ok(Outcome::Many(filled_buckets(inputs)?.into_iter().map(Value::from).collect()))
    }
}
