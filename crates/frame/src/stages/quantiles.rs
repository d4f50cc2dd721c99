//! Exact quantiles of a whole column.
//!
//! Holding a column costs more than parsing it. So for a large file, a pilot first reads the top of
//! every piece and puts a bracket around each quantile. The full pass then keeps only the values inside
//! the brackets and counts the rest. If a bracket misses, the column is read again and held whole.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow_array::Float64Array;
use serde::{Deserialize, Serialize};
use shoal_core::exchange::chained;
use shoal_core::{
    Batch, Column, Context, Graph, Kernel, Outcome, Pile, Port, Result, Table, Token, Value, wire,
};

use crate::aggregate::quantile::{Brackets, answer, as_floats, of_chunks};
use crate::column::{ColumnExt, floats, slice};
use crate::exec::{Collect, OpenSink, Sink};
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage, Step};

const PILOT_ROWS: usize = 256;
/// With more, the brackets would cover most of the column.
const MOST_PILOTED: usize = 8;

/// The brackets for some quantiles of a column, as a list, where a pilot is worth its cost.
pub fn pilot(rows: &Rows, expr: &Expr, fractions: &[f64]) -> Result<Option<Expr>> {
    let is_worthwhile = matches!(rows.step(), Step::Scan(source) if source.is_cheap_to_sample());
    if !is_worthwhile || fractions.len() > MOST_PILOTED || expr.meta()?.is_masked() {
        return Ok(None);
    }
    let feed =
        Feed { limit: Some(PILOT_ROWS), ..Feed::new(rows, vec![expr.clone()], Collect::first(PILOT_ROWS)) };
    let stage = Pilot(feed, FindBrackets(fractions.to_vec()));
    let stage =
        Rows::stage(stage, Token::of(&("pilot", fractions))?, vec!["<brackets>".into()], Partitions::New(1))?;
    Ok(Some(Expr::broadcast(&stage, 0, true)))
}

/// One row, with a column for each fraction.
pub fn quantiles(
    rows: &Rows,
    expr: Expr,
    fractions: Vec<f64>,
    brackets: Option<Expr>,
    names: Vec<Arc<str>>,
) -> Result<Rows> {
    let settings = Token::of(&("quantiles", &fractions))?;
    let narrowed = brackets.map(|brackets| Feed::new(rows, vec![expr.clone(), brackets], Narrow));
    // A rank of its own keeps it out of the pass that it stands in for.
    let whole = Feed {
        least_rank: narrowed.as_ref().map_or(0, |feed| feed.rank() + 1),
        observes_order: false,
        ..Feed::new(rows, vec![expr], Collect::all())
    };
    Rows::stage(Quantiles { whole, narrowed, select: Select(fractions) }, settings, names, Partitions::New(1))
}

struct Pilot(Feed, FindBrackets);

impl Stage for Pilot {
    fn describe(&self) -> String {
        "bracket quantiles from a sample".into()
    }

    fn meta(&self, _: usize) -> Result<Column> {
        Ok(Column::plain(Float64Array::from_value(0.0, 0)))
    }

    fn feeds(&self, _: &Need) -> Vec<Feed> {
        vec![self.0.clone()]
    }

    fn lower(&self, _: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        Ok(vec![graph.add(Arc::new(self.1.clone()), &inputs[0])])
    }
}

struct Quantiles {
    whole: Feed,
    narrowed: Option<Feed>,
    select: Select,
}

impl Stage for Quantiles {
    fn describe(&self) -> String {
        format!(
            "quantiles {:?}{}",
            self.select.0,
            if self.narrowed.is_some() { ", in a second pass only if a bracket misses" } else { "" }
        )
    }

    fn meta(&self, _: usize) -> Result<Column> {
        slice(&Select(vec![0.5]).of(&Table::from(self.whole.exprs[0].meta()?).into())?[0], 0..0)
    }

    fn estimate(&self) -> Option<f64> {
        Some(1.0)
    }

    fn feeds(&self, _: &Need) -> Vec<Feed> {
        self.narrowed.iter().chain([&self.whole]).cloned().collect()
    }

    fn lower(&self, _: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let select = self.select.clone();
        Ok(vec![match inputs.get(1) {
            Some(whole) => graph.add_deferring(
                Arc::new(SelectInBrackets { select, deferred: whole.len() }),
                &inputs[0],
                whole,
            ),
            None => graph.add(Arc::new(select), &inputs[0]),
        }])
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct FindBrackets(Vec<f64>);

#[typetag::serde]
impl Kernel for FindBrackets {
    fn name(&self) -> Arc<str> {
        "quantiles".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let clusters = chained(inputs)?.batches().map(|batch| as_floats(&batch?.columns[0], "median"));
        let bounds = Brackets::bounds(&clusters.collect::<Result<Vec<_>>>()?, &self.0);
        Ok(Table::from(Column::plain(Float64Array::from(bounds))).into())
    }
}

/// Takes a column, and beside it the bounds of the brackets.
#[derive(Serialize, Deserialize)]
struct Narrow;

#[typetag::serde]
impl Sink for Narrow {
    fn open<'a>(&'a self, _: usize, _: &'a dyn Context) -> Box<dyn OpenSink + 'a> {
        Box::new(None::<Brackets>)
    }
}

impl OpenSink for Option<Brackets> {
    fn push(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        let bounds = floats(&batch.columns[1])?;
        self.get_or_insert_with(|| Brackets::new(&bounds)).add(&as_floats(&batch.columns[0], "median")?);
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self: Box<Self>, _: u64) -> Result<Value> {
        Ok(Value::Bytes(wire::encode(&self.unwrap_or_default())?.bytes.into()))
    }
}

#[derive(Serialize, Deserialize)]
struct SelectInBrackets {
    select: Select,
    deferred: usize,
}

#[typetag::serde]
impl Kernel for SelectInBrackets {
    fn name(&self) -> Arc<str> {
        "quantiles".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let mut brackets = Brackets::default();
        for input in inputs {
            brackets.merge(wire::decode(input.as_bytes()?, Vec::new())?);
        }
        let Some(found) = brackets.quantiles(&self.select.0) else {
            let (mut graph, whole) = Graph::importing(self.deferred);
            let result = graph.add(Arc::new(self.select.clone()), &whole);
            return Ok(Outcome::Grow(Box::new(graph), vec![result]));
        };
        Ok(Table::from(Batch::new(
            found.into_iter().map(|value| Column::plain(Float64Array::from(vec![value]))).collect(),
        ))
        .into())
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Select(Vec<f64>);

impl Select {
    fn of(&self, pile: &Pile) -> Result<Vec<Column>> {
        let chunks = |visit: &mut dyn FnMut(&[f64])| {
            pile.parts.iter().try_for_each(|part| {
                as_floats(&part.columns[0].load()?, "median").map(|values| visit(&values))
            })
        };
        let witness = pile.parts[0].columns[0].load()?;
        of_chunks(&chunks, pile.rows(), &self.0)?
            .into_iter()
            .map(|value| answer(&witness, vec![value]))
            .collect()
    }
}

#[typetag::serde]
impl Kernel for Select {
    fn name(&self) -> Arc<str> {
        "quantiles".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        Ok(Table::from(Batch::new(self.of(&chained(inputs)?)?)).into())
    }
}
