//! Exact quantiles of a whole column.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Graph, Kernel, Outcome, Port, Result, Table, Token, Value};

use crate::aggregate::quantile::{answer, as_floats, of_chunks};
use crate::column::slice;
use crate::exec::Collect;
use crate::plan::{Expr, Feed, Partitions, Rows, Stage};

/// One row, with a column for each fraction.
pub fn quantiles(rows: &Rows, expr: Expr, fractions: Vec<f64>, names: Vec<Arc<str>>) -> Result<Rows> {
    let settings = Token::of(&("quantiles", &fractions))?;
    Rows::stage(
        Quantiles { feed: Feed::new(rows, vec![expr], Collect::ALL), fractions },
        settings,
        names,
        Partitions::New(1),
    )
}

struct Quantiles {
    feed: Feed,
    fractions: Vec<f64>,
}

impl Stage for Quantiles {
    fn describe(&self) -> String {
        format!("quantiles {:?}", self.fractions)
    }

    fn meta(&self, _: usize) -> Result<Column> {
        slice(&Select(vec![0.5]).of(&[self.feed.exprs[0].meta()?])?[0], 0..0)
    }

    fn feeds(&self, _: &[usize]) -> Vec<Feed> {
        vec![self.feed.clone()]
    }

    fn lower(&self, _: &[usize], inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        Ok(vec![graph.add(Arc::new(Select(self.fractions.clone())), &inputs[0])])
    }
}

#[derive(Serialize, Deserialize)]
struct Select(Vec<f64>);

impl Select {
    fn of(&self, pieces: &[Column]) -> Result<Vec<Column>> {
        let chunks = pieces.iter().map(|piece| as_floats(piece, "median")).collect::<Result<Vec<_>>>()?;
        of_chunks(&chunks, &self.0).into_iter().map(|value| answer(&pieces[0], vec![value])).collect()
    }
}

#[typetag::serde]
impl Kernel for Select {
    fn name(&self) -> Arc<str> {
        "quantiles".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let mut pieces = Vec::new();
        for input in inputs {
            pieces.extend(input.into_table()?.batches.into_iter().flat_map(|batch| batch.columns));
        }
        Ok(Table::from(Batch::new(self.of(&pieces)?)).into())
    }
}
