//! Changes that depend on where each row is within its partition.

use std::sync::Arc;

use arrow_array::UInt32Array;
use serde::{Deserialize, Serialize};
use shoal_core::{Column, Context, Graph, Kernel, Outcome, Port, Result, Table, Token, Value};

use super::{joined, pick};
use crate::Sampling;
use crate::column::{slice_batch, take_batch};
use crate::plan::{Expr, Feed, Partitions, Rows, Stage};

/// What to do with each partition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    /// Cut each into this many of nearly equal length.
    Split(Vec<usize>),
    /// Add a last column that numbers the rows through all partitions.
    Number,
    /// Draw rows with this seed.
    Sample(Sampling, u64),
}

pub fn each_partition(rows: &Rows, exprs: Vec<Expr>, names: Vec<Arc<str>>, change: Change) -> Result<Rows> {
    let partitions = match &change {
        Change::Split(counts) => Partitions::New(counts.iter().sum()),
        Change::Number | Change::Sample(..) => Partitions::Like(rows),
    };
    Rows::stage(
        Each { rows: rows.clone(), exprs, change: change.clone() },
        Token::of(&change)?,
        names,
        partitions,
    )
}

struct Each {
    rows: Rows,
    exprs: Vec<Expr>,
    change: Change,
}

impl Stage for Each {
    fn describe(&self) -> String {
        match &self.change {
            Change::Split(counts) => format!("split into {} partitions", counts.iter().sum::<usize>()),
            Change::Number => "number rows".into(),
            Change::Sample(..) => "sample".into(),
        }
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.exprs.get(column).map_or(Ok(Column::Range(0..0)), Expr::meta)
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn feeds(&self, outputs: &[usize]) -> Vec<Feed> {
        let given = outputs.partition_point(|&output| output < self.exprs.len());
        vec![Feed::partitions(&self.rows, pick(&self.exprs, &outputs[..given]))]
    }

    fn lower(&self, outputs: &[usize], mut inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let mut rows_before = None;
        let change = |(partition, table): (usize, Port)| match self.change {
            Change::Split(ref counts) if counts[partition] > 1 => {
                graph.add_many(Arc::new(Split(counts[partition])), &[table], counts[partition])
            }
            // The count is carried along a chain, but each link takes no time and holds up no reading.
            Change::Number if outputs.contains(&self.exprs.len()) => {
                let ports = graph.add_many(
                    Arc::new(Number),
                    &Vec::from_iter([table].into_iter().chain(rows_before)),
                    2,
                );
                rows_before = Some(ports[1]);
                vec![ports[0]]
            }
            Change::Sample(sampling, seed) => {
                let seed = u128::from(Token::from(u128::from(seed)).derive("sample", partition)) as u64;
                vec![graph.add(Arc::new(Sample(sampling, seed)), &[table])]
            }
            Change::Split(_) | Change::Number => vec![table],
        };
        Ok(inputs.remove(0).into_iter().enumerate().flat_map(change).collect())
    }
}

#[derive(Serialize, Deserialize)]
struct Split(usize);

#[typetag::serde]
impl Kernel for Split {
    fn name(&self) -> Arc<str> {
        "split".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let batch = joined(inputs)?;
        let piece = |at: usize| {
            Ok(Table::from(slice_batch(&batch, at * batch.rows / self.0..(at + 1) * batch.rows / self.0)?)
                .into())
        };
        (0..self.0).map(piece).collect::<Result<_>>().map(Outcome::Many)
    }
}

#[derive(Serialize, Deserialize)]
struct Number;

#[typetag::serde]
impl Kernel for Number {
    fn name(&self) -> Arc<str> {
        "number_rows".into()
    }

    fn run(&self, mut inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let mut next = if let Some(&Value::Integer(rows_before)) = inputs.get(1) { rows_before } else { 0 };
        let mut table = inputs.swap_remove(0).into_table()?;
        for batch in &mut table.batches {
            batch.columns.push(Column::Range(next..next + batch.rows as i64));
            next += batch.rows as i64;
        }
        Ok(Outcome::Many(vec![table.into(), Value::Integer(next)]))
    }
}

#[derive(Serialize, Deserialize)]
struct Sample(Sampling, u64);

#[typetag::serde]
impl Kernel for Sample {
    fn name(&self) -> Arc<str> {
        "sample".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let (batch, mut random) = (joined(inputs)?, fastrand::Rng::with_seed(self.1));
        let (rows, share) =
            (batch.rows as u32, |fraction: f64| (fraction * batch.rows as f64).round_ties_even() as usize);
        let drawn: Vec<u32> = match self.0 {
            Sampling::WithReplacement(fraction) => (0..share(fraction)).map(|_| random.u32(..rows)).collect(),
            Sampling::WithoutReplacement(fraction) => {
                let (mut all, count) = (Vec::from_iter(0..rows), share(fraction).min(batch.rows));
                (0..count).for_each(|drawn| all.swap(drawn, random.usize(drawn..batch.rows)));
                all.truncate(count);
                all
            }
            Sampling::Portion { from, to, shuffles } => {
                let mut kept: Vec<u32> = (0..rows).filter(|_| (from..to).contains(&random.f64())).collect();
                if shuffles {
                    random.shuffle(&mut kept);
                }
                kept
            }
        };
        Ok(Table::from(take_batch(&batch, &UInt32Array::from(drawn))?).into())
    }
}
