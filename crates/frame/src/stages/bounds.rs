//! Keys that would cut a sorted frame into partitions of about equal length, found from a sample.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow_array::{Float64Array, UInt32Array};
use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Graph, Kernel, Outcome, Port, Result, Table, Token, Value};

use super::joined;
use crate::column::{Ordering, floats, take_batch};
use crate::exec::{OpenSink, Piling, Sink};
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage};

/// Rows to sample from each batch.
const SAMPLED: usize = 128;

/// One row for each partition but the first, or none if there are no rows.
pub fn bounds(rows: &Rows, keys: Vec<Expr>, ordering: Ordering, count: usize) -> Result<Rows> {
    let (names, choose) = (vec!["<bound>".into(); keys.len()], Choose { ordering, count });
    let settings = Token::of(&("bounds", &choose))?;
    Rows::stage(Bounds(Feed::new(rows, keys, Sample), choose), settings, names, Partitions::New(1))
}

struct Bounds(Feed, Choose);

impl Stage for Bounds {
    fn describe(&self) -> String {
        "choose bounds from a sample".into()
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.0.exprs[column].meta()
    }

    fn feeds(&self, _: &Need) -> Vec<Feed> {
        vec![self.0.clone()]
    }

    fn lower(&self, _: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        Ok(vec![graph.add(Arc::new(self.1.clone()), &inputs[0])])
    }
}

/// Keeps some rows, with a last column of how many rows each stands for.
#[derive(Serialize, Deserialize)]
struct Sample;

#[typetag::serde]
impl Sink for Sample {
    fn open<'a>(&'a self, piece: usize, context: &'a dyn Context) -> Box<dyn OpenSink + 'a> {
        Box::new(Sampling(Piling::new(context), fastrand::Rng::with_seed(piece as u64)))
    }
}

struct Sampling<'a>(Piling<'a>, fastrand::Rng);

impl OpenSink for Sampling<'_> {
    fn push(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        let count = batch.rows.min(SAMPLED);
        let rows = (0..count)
            .map(|run| self.1.usize(run * batch.rows / count..(run + 1) * batch.rows / count) as u32);
        let mut sample = take_batch(&batch, &UInt32Array::from_iter_values(rows))?;
        sample.columns.push(Column::plain(Float64Array::from_value(batch.rows as f64 / count as f64, count)));
        self.0.push(sample).map(ControlFlow::Continue)
    }

    fn finish(self: Box<Self>, _: u64) -> Result<Value> {
        Ok(self.0.finish()?.into())
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Choose {
    ordering: Ordering,
    count: usize,
}

#[typetag::serde]
impl Kernel for Choose {
    fn name(&self) -> Arc<str> {
        "bounds".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let mut sample = joined(inputs)?;
        let weights = floats(&sample.columns.split_off(self.ordering.descending.len())[0])?;
        let (total, mut passed, mut chosen) = (weights.iter().sum::<f64>(), 0.0, Vec::new());
        for &row in self.ordering.sort(&sample.columns)?.values() {
            passed += weights[row as usize];
            while chosen.len() + 1 < self.count
                && passed > total * (chosen.len() + 1) as f64 / self.count as f64
            {
                chosen.push(row);
            }
        }
        Ok(Table::from(take_batch(&sample, &chosen.into())?).into())
    }
}
