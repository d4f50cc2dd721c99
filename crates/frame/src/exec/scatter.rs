//! Deals rows into buckets by their keys. Within a bucket, rows keep their order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::exchange::{chained, transposed};
use shoal_core::{Batch, Column, Context, Kernel, Nature, Outcome, Part, Pile, Result, Value};

use super::piles::whole;
use crate::column::{Dealer, Ordering, buckets, concat};

/// A task deals this many rows at a time, so that each column stays in the last cache.
pub const DEALT_ROWS: usize = 1 << 19;

/// Which bucket a row goes to.
#[derive(Serialize, Deserialize)]
pub enum Route {
    Hash {
        count: usize,
        salt: u64,
    },
    /// To the group of `width` neighbouring buckets that has the one of its hash.
    ToGroup {
        count: usize,
        width: usize,
    },
    /// From there to that bucket.
    InGroup {
        count: usize,
        width: usize,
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
            Self::ToGroup { count, width } => count.div_ceil(*width),
            Self::InGroup { width, .. } => *width,
            Self::Order { buckets, .. } => buckets.last().map_or(0, |&last| last as usize + 1),
        }
    }

    fn of(&self, keys: &[Column]) -> Result<Vec<u32>> {
        match self {
            Self::Hash { count, salt } => buckets(keys, *count, *salt),
            &Self::ToGroup { count, width } => {
                Ok(buckets(keys, count, 0)?.into_iter().map(|bucket| bucket / width as u32).collect())
            }
            &Self::InGroup { count, width } => {
                Ok(buckets(keys, count, 0)?.into_iter().map(|bucket| bucket % width as u32).collect())
            }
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

    fn nature(&self) -> Nature {
        Nature::Deals
    }

    fn run(&self, inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let count = self.route.count();
        let mut piles = vec![Pile::default(); count + 1];
        for run in chained(inputs)?.runs(context.task_bytes(), DEALT_ROWS) {
            context.checkpoint()?;
            let batches = run.load()?.batches;
            let pieces = |column: usize| batches.iter().map(move |batch| &batch.columns[column]);
            let keys = self.keys.iter().map(|&key| concat(pieces(key))).collect::<Result<Vec<_>>>()?;
            let dealer = Dealer::new(self.route.of(&keys)?, count + 1);
            let mut dealt =
                Vec::from_iter(dealer.sizes.iter().map(|&rows| Batch { columns: Vec::new(), rows }));
            for column in 0..batches[0].columns.len() {
                dealt
                    .iter_mut()
                    .zip(dealer.deal(&Vec::from_iter(pieces(column)))?)
                    .for_each(|(batch, piece)| batch.columns.extend(piece));
            }
            for (pile, batch) in
                piles.iter_mut().zip(dealt).filter(|(_, batch)| !batch.columns.is_empty() || batch.rows > 0)
            {
                pile.parts.push(context.keep(batch)?);
            }
        }
        Ok(Value::List(piles.into_iter().map(Value::from).collect()).into())
    }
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

    fn nature(&self) -> Nature {
        Nature::Plans
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        Ok(Outcome::Many(filled_buckets(inputs)?.into_iter().map(Value::from).collect()))
    }
}
