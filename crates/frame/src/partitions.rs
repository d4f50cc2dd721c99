//! Operations on a frame's partitions and on the order of its rows.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Error, Plan, Result, Value};

use crate::exec::{OpenSink, Sink};
use crate::plan::{self, Expr, ExprKind, Feed, Step};
use crate::stages::{self, Change};
use crate::{Frame, Ordering};

/// Which rows of each partition to draw.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Sampling {
    /// This fraction of them, in random order.
    WithoutReplacement(f64),
    /// As many, each drawn from all.
    WithReplacement(f64),
    /// Each row gets a random number from zero to one. Those in a range are kept.
    #[allow(missing_docs, reason = "the ends of the range, and whether to shuffle")]
    Portion { from: f64, to: f64, shuffles: bool },
}

impl Frame {
    /// The rows of several frames, one after another. Their columns go by position.
    pub fn concat(frames: &[Self]) -> Result<Self> {
        let first = frames
            .first()
            .ok_or_else(|| Error::InvalidArgument("there are no frames to concatenate".into()))?;
        if frames
            .iter()
            .any(|frame| (frame.index.len(), frame.columns.len()) != (first.index.len(), first.columns.len()))
        {
            return Err(Error::InvalidArgument(
                "frames to concatenate must have as many index levels and columns".into(),
            ));
        }
        let inputs = frames.iter().map(|frame| (frame.rows.clone(), frame.exprs())).collect();
        Ok(Self::over(stages::concat(inputs, first.all_names())?, first.index.len()))
    }

    /// Cuts each partition into its count of pieces.
    pub fn split(&self, counts: Vec<usize>) -> Result<Self> {
        if counts.len() != self.partitions() || counts.contains(&0) {
            return Err(Error::InvalidArgument("each partition needs a count of one or more".into()));
        }
        self.change(Change::Split(counts))
    }

    /// Random rows, which are the same whenever they are computed.
    pub fn sample(&self, sampling: Sampling, seed: u64) -> Result<Self> {
        self.change(Change::Sample(sampling, seed))
    }

    /// The same columns, with the rows' numbers for an index.
    pub fn numbered(&self) -> Result<Self> {
        if let Step::Scan(source) = self.rows.step()
            && let Some(column) = source.positions()
        {
            return self.with_index(vec![self.rows.columns().swap_remove(column)]);
        }
        let names = self.names.iter().cloned().chain(["<row>".into()]).collect();
        let rows = stages::each_partition(&self.rows, self.columns.clone(), names, Change::Number)?;
        let mut columns = rows.columns();
        Ok(Self { index: columns.split_off(self.columns.len()), columns, names: self.names.clone(), rows })
    }

    /// The frame with a last column that says where each row is. It ascends through all partitions.
    pub fn with_places(&self) -> Result<Self> {
        let names = self.all_names().into_iter().chain(["<place>".into()]).collect();
        Ok(Self::over(
            stages::each_partition(&self.rows, self.exprs(), names, Change::Place)?,
            self.index.len(),
        ))
    }

    /// The rows in the order and the `count` partitions that [`Frame::with_places`] found them in.
    pub fn back_in_place(&self, places: Expr, count: usize) -> Result<Self> {
        self.sort(vec![places], Ordering::ascending(1), count, Some(stages::first_places(count)))
    }

    /// The plan of a list with roughly the bytes that each partition takes in pandas.
    pub fn partition_sizes(&self) -> Result<Plan> {
        let feed = Feed {
            keeps_partitions: true,
            renumbers: true,
            ..Feed::new(&self.rows, self.exprs(), Measure(0))
        };
        Ok(plan::plan(stages::outputs("measure partitions".into(), feed, false)?))
    }

    /// Each partition's least and greatest value of a source's column, if the source knows them to be in order.
    pub fn bounds(&self, column: &Expr) -> Result<Option<Batch>> {
        let (Step::Scan(source), ExprKind::Column(column)) = (self.rows.step(), column.kind()) else {
            return Ok(None);
        };
        Ok(source.bounds(*column)?.map(|(least, greatest)| Batch::new(vec![least, greatest])))
    }

    fn change(&self, change: Change) -> Result<Self> {
        Ok(Self::over(
            stages::each_partition(&self.rows, self.exprs(), self.all_names(), change)?,
            self.index.len(),
        ))
    }
}

#[derive(Serialize, Deserialize)]
struct Measure(usize);

#[typetag::serde]
impl Sink for Measure {
    fn open<'a>(&'a self, _: usize, _: &'a dyn Context) -> Box<dyn OpenSink + 'a> {
        Box::new(Self(0))
    }
}

impl OpenSink for Measure {
    fn push(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        self.0 += batch.columns.iter().map(Column::size).sum::<usize>();
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self: Box<Self>, _: u64) -> Result<Value> {
        Ok(Value::Integer(self.0 as i64))
    }
}
