//! A stable sort.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Graph, Port, Result, Token, Value};

use super::with_keys;
use crate::column::{Ordering, pick, take_batch};
use crate::exec::{BATCH_ROWS, Collect, Divide, OpenSink, Piling, Sink};
use crate::plan::{Expr, Feed, Filterable, Need, Partitions, Rows, Stage, StandIn, filtered};

/// `exprs` in order of `keys`, in `count` partitions. `bounds` has the first keys of each but the first.
pub fn sort(
    rows: &Rows,
    keys: Vec<Expr>,
    exprs: Vec<Expr>,
    (ordering, bounds): (Ordering, Rows),
    count: usize,
    names: Vec<Arc<str>>,
) -> Result<Rows> {
    Sort { rows: rows.clone(), keys, exprs, ordering, bounds, count }.into_rows(names, None)
}

#[derive(Clone)]
struct Sort {
    rows: Rows,
    keys: Vec<Expr>,
    exprs: Vec<Expr>,
    ordering: Ordering,
    bounds: Rows,
    count: usize,
}

impl Sort {
    fn into_rows(self, names: Vec<Arc<str>>, original: Option<&Rows>) -> Result<Rows> {
        let keys = Vec::from_iter(self.keys.iter().map(Expr::token));
        let settings = Token::of(&(
            "sort",
            keys,
            &self.ordering,
            self.count,
            self.bounds.token(),
            original.map(Rows::token),
        ))?;
        let partitions = Partitions::New(self.count);
        Rows::ranked_stage(self, settings, names, partitions, original.map(Rows::rank))
    }
}

impl Filterable for Sort {
    fn filtered(&self, terms: Vec<Expr>, original: &Rows) -> Result<Rows> {
        let mut keys = [&self.keys[..], &self.exprs].concat();
        let rows = filtered(&self.rows, terms, &mut keys)?;
        let exprs = keys.split_off(self.keys.len());
        Self { rows, keys, exprs, ..self.clone() }.into_rows(original.names().to_vec(), Some(original))
    }
}

impl Stage for Sort {
    fn describe(&self) -> String {
        format!("sort into {} partitions", self.count)
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.exprs[column].meta()
    }

    fn origin(&self, column: usize) -> Option<&Expr> {
        self.exprs.get(column)
    }

    fn as_filterable(&self, need: &Need) -> Option<&dyn Filterable> {
        (!need.partitions).then_some(self)
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn stand_in(&self, need: &Need) -> Option<StandIn> {
        StandIn::of(&self.rows, &self.exprs, need).filter(|_| !need.order)
    }

    fn feeds(&self, need: &Need) -> Vec<Feed> {
        let (exprs, keys) = with_keys(&self.exprs, &need.outputs, &self.keys);
        let rows = match need.limit.filter(|&rows| rows < BATCH_ROWS / 2) {
            Some(rows) => {
                Feed::new(&self.rows, exprs, Leaders { keys, ordering: self.ordering.clone(), rows })
            }
            None => Feed::new(&self.rows, exprs, Collect::all()),
        };
        let bounds = (need.partitions && self.count > 1)
            .then(|| Feed::partitions(&self.bounds, self.bounds.columns()));
        [rows].into_iter().chain(bounds).collect()
    }

    fn lower(&self, need: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let keys = with_keys(&self.exprs, &need.outputs, &self.keys).1;
        let sorting = Divide::sorting(keys, self.ordering.clone(), need.outputs.len());
        Ok(sorting.add_to(graph, &inputs[0], need.ports, inputs.get(1).map(|bounds| bounds[0])))
    }
}

/// Keeps the rows that come first in each batch, since no other can be among the first of all.
#[derive(Serialize, Deserialize)]
struct Leaders {
    keys: Vec<usize>,
    ordering: Ordering,
    rows: usize,
}

#[typetag::serde]
impl Sink for Leaders {
    fn open<'a>(&'a self, _: usize, context: &'a dyn Context) -> Box<dyn OpenSink + 'a> {
        Box::new((self, Piling::new(context)))
    }
}

impl OpenSink for (&Leaders, Piling<'_>) {
    fn push(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        let Leaders { keys, ordering, rows } = self.0;
        let leaders = ordering.first(&pick(&batch.columns, keys), *rows)?;
        self.1.push(take_batch(&batch, &leaders)?).map(ControlFlow::Continue)
    }

    fn finish(self: Box<Self>, _: u64) -> Result<Value> {
        Ok(self.1.finish()?.into())
    }
}
