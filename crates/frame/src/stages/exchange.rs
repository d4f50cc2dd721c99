//! The exchange: every input is cut into one piece for each output. The pieces are ordinary values, so
//! the executor spills them like any other. Within an output, rows keep their order.

use std::sync::Arc;

use arrow_array::UInt32Array;
use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Graph, Kernel, Outcome, Port, Result, Table, Token, Value};

use super::{joined, pick};
use crate::column::{SortKey, buckets, ranges, sort_rows, take_batch};
use crate::exec::Collect;
use crate::plan::{Expr, Feed, Partitions, Rows, Stage};

/// The direction of each key of a sort.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ordering {
    /// For each key, whether the largest comes first.
    pub descending: Vec<bool>,
    /// Whether missing values come before all others.
    pub nulls_first: bool,
}

impl Ordering {
    /// The first columns as keys.
    pub(super) fn keys(&self, columns: &[Column]) -> Vec<SortKey> {
        let key = |(column, &descending): (&Column, &bool)| SortKey {
            column: column.clone(),
            descending,
            nulls_first: self.nulls_first,
        };
        columns.iter().zip(&self.descending).map(key).collect()
    }
}

/// Cuts a table, whose first columns are the keys, into `count` pieces.
#[derive(Serialize, Deserialize)]
pub(super) struct Scatter {
    pub keys: usize,
    pub count: usize,
    /// By the ranges between the bounds in a second input, and not by hash.
    pub ordering: Option<Ordering>,
}

impl Scatter {
    /// For each output, its piece of every input.
    pub fn add_to(self, graph: &mut Graph, inputs: &[Port], bounds: Option<Port>) -> Vec<Vec<Port>> {
        if self.count == 1 {
            return vec![inputs.to_vec()];
        }
        let (mut outputs, count) = (vec![Vec::with_capacity(inputs.len()); self.count], self.count);
        let kernel: Arc<dyn Kernel> = Arc::new(self);
        for &input in inputs {
            let pieces =
                graph.add_many(kernel.clone(), &Vec::from_iter([input].into_iter().chain(bounds)), count);
            outputs.iter_mut().zip(pieces).for_each(|(output, piece)| output.push(piece));
        }
        outputs
    }
}

#[typetag::serde]
impl Kernel for Scatter {
    fn name(&self) -> Arc<str> {
        "scatter".into()
    }

    fn run(&self, mut inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let (bounds, batch) = (inputs.split_off(1), joined(inputs)?);
        let destinations = match &self.ordering {
            None => buckets(&batch.columns[..self.keys], batch.rows, self.count)?,
            Some(ordering) => ranges(&ordering.keys(&batch.columns), &joined(bounds)?.columns)?,
        };
        let mut rows = vec![Vec::new(); self.count];
        destinations.into_iter().zip(0..).for_each(|(destination, row)| rows[destination as usize].push(row));
        let piece = |rows: Vec<u32>| Ok(Table::from(take_batch(&batch, &UInt32Array::from(rows))?).into());
        rows.into_iter().map(piece).collect::<Result<_>>().map(Outcome::Many)
    }
}

/// `exprs` in `count` partitions by the hash of `keys`, or sorted by them if there is an ordering and a
/// stage of bounds.
pub fn exchange(
    rows: &Rows,
    keys: Vec<Expr>,
    exprs: Vec<Expr>,
    sort: Option<(Ordering, Rows)>,
    count: usize,
    names: Vec<Arc<str>>,
) -> Result<Rows> {
    let settings = Token::of(&("exchange", keys.len(), sort.as_ref().map(|sort| &sort.0), count))?;
    Rows::stage(
        Exchange { rows: rows.clone(), keys, exprs, sort, count },
        settings,
        names,
        Partitions::New(count),
    )
}

struct Exchange {
    rows: Rows,
    keys: Vec<Expr>,
    exprs: Vec<Expr>,
    sort: Option<(Ordering, Rows)>,
    count: usize,
}

impl Stage for Exchange {
    fn describe(&self) -> String {
        format!("{} into {} partitions", if self.sort.is_some() { "sort" } else { "shuffle" }, self.count)
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.exprs[column].meta()
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn feeds(&self, outputs: &[usize]) -> Vec<Feed> {
        let bounds = self
            .sort
            .iter()
            .filter(|_| self.count > 1)
            .map(|(_, bounds)| Feed::partitions(bounds, bounds.columns()));
        [Feed::new(&self.rows, [self.keys.clone(), pick(&self.exprs, outputs)].concat(), Collect::ALL)]
            .into_iter()
            .chain(bounds)
            .collect()
    }

    fn lower(&self, _: &[usize], inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let (keys, ordering) = (self.keys.len(), self.sort.as_ref().map(|sort| sort.0.clone()));
        let receive: Arc<dyn Kernel> = Arc::new(Receive { keys, ordering: ordering.clone() });
        let pieces = Scatter { keys, count: self.count, ordering }.add_to(
            graph,
            &inputs[0],
            inputs.get(1).map(|bounds| bounds[0]),
        );
        Ok(pieces.iter().map(|pieces| graph.add(receive.clone(), pieces)).collect())
    }
}

/// Joins an output's pieces, sorts them if asked, and drops the keys.
#[derive(Serialize, Deserialize)]
struct Receive {
    keys: usize,
    ordering: Option<Ordering>,
}

#[typetag::serde]
impl Kernel for Receive {
    fn name(&self) -> Arc<str> {
        if self.ordering.is_some() { "sort" } else { "shuffle" }.into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let Batch { columns: mut keys, rows } = joined(inputs)?;
        let batch = Batch { columns: keys.split_off(self.keys), rows };
        Ok(Table::from(match &self.ordering {
            None => batch,
            Some(ordering) => take_batch(&batch, &sort_rows(&ordering.keys(&keys))?)?,
        })
        .into())
    }
}
