//! Statistics by group: each task reduces its batches to states, and a tree merges them.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow_buffer::NullBuffer;
use serde::{Deserialize, Serialize};
use shoal_core::primitives::tree_reduce;
use shoal_core::{Batch, Column, Context, Graph, Kernel, Outcome, Port, Result, Table, Token, Value};

use super::{joined, pick};
use crate::Statistic;
use crate::column::{
    ColumnExt, Groups, SortKey, concat_batches, filter_batch, slice, sort_rows, take, take_batch,
};
use crate::exec::{OpenSink, Sink};
use crate::plan::{Expr, Feed, Partitions, Rows, Stage};

const FAN_IN: usize = 64;
/// A task merges its states when they reach this size, or twice their size after the last merge.
const STATE_BYTES: usize = 4 << 20;

/// How groups are kept and listed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Grouping {
    /// Rows with a missing key belong to no group.
    pub drops_missing: bool,
    /// The order of the groups.
    pub order: Order,
}

impl Default for Grouping {
    fn default() -> Self {
        Self { drops_missing: true, order: Order::ByKey }
    }
}

/// The order of groups. Ties go to the group that appears first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// As they first appear.
    FirstSeen,
    /// By their keys, with missing ones last.
    ByKey,
    /// By the first statistic, from the smallest.
    Ascending,
    /// By the first statistic, from the largest.
    Descending,
}

/// The keys and then the statistics. Without keys there is exactly one row. It joins a pass of
/// `least_rank` or more.
pub fn aggregate(
    rows: &Rows,
    keys: Vec<Expr>,
    items: Vec<(Expr, Statistic)>,
    grouping: Grouping,
    least_rank: u32,
    names: Vec<Arc<str>>,
) -> Result<Rows> {
    let (inputs, statistics): (Vec<_>, Vec<_>) = items.into_iter().unzip();
    let reduce = Reduce { keys: keys.len(), statistics, grouping };
    let settings = Token::of(&("aggregate", &reduce))?;
    let stage = Aggregate {
        rows: rows.clone(),
        exprs: [keys, inputs].concat(),
        reduce,
        least_rank,
        names: names.clone(),
    };
    Rows::stage(stage, settings, names, Partitions::New(1))
}

struct Aggregate {
    rows: Rows,
    exprs: Vec<Expr>,
    reduce: Reduce,
    least_rank: u32,
    names: Vec<Arc<str>>,
}

impl Aggregate {
    fn only(&self, outputs: &[usize]) -> Reduce {
        let keys = self.reduce.keys;
        let statistics =
            outputs[keys..].iter().map(|output| self.reduce.statistics[output - keys].clone()).collect();
        Reduce { statistics, ..self.reduce }
    }
}

impl Stage for Aggregate {
    fn describe(&self) -> String {
        let (keys, statistics) = self.names.split_at(self.reduce.keys);
        let what = if statistics.is_empty() { "distinct rows".into() } else { statistics.join(", ") };
        if keys.is_empty() {
            format!("aggregate {what}")
        } else {
            format!("aggregate {what} by {}", keys.join(", "))
        }
    }

    fn meta(&self, column: usize) -> Result<Column> {
        let input = self.exprs[column].meta()?;
        let Some(statistic) = column.checked_sub(self.reduce.keys).map(|at| &self.reduce.statistics[at])
        else {
            return Ok(input);
        };
        let row = statistic.row()?;
        slice(&(row.finish)(&(row.start)(&[input], &Groups::by(&[], 0)?)?, statistic.parameter)?, 0..0)
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        let is_ranked = matches!(self.reduce.grouping.order, Order::Ascending | Order::Descending);
        let always = self.reduce.keys + usize::from(is_ranked);
        Some((0..always).chain(needed.iter().copied().filter(|&column| column >= always)).collect())
    }

    fn feeds(&self, outputs: &[usize]) -> Vec<Feed> {
        vec![Feed {
            least_rank: self.least_rank,
            ..Feed::new(&self.rows, pick(&self.exprs, outputs), self.only(outputs))
        }]
    }

    fn lower(&self, outputs: &[usize], mut inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let kernel = |finishes| Arc::new(Merge { reduce: self.only(outputs), finishes }) as Arc<dyn Kernel>;
        Ok(vec![tree_reduce(graph, inputs.remove(0), FAN_IN, &kernel(false), kernel(true))])
    }
}

/// A state is a batch of the keys and then each statistic's columns, with one row for each group.
#[derive(Serialize, Deserialize)]
struct Reduce {
    keys: usize,
    statistics: Vec<Statistic>,
    grouping: Grouping,
}

impl Reduce {
    fn groups(&self, batch: &Batch) -> Result<(Groups, Batch)> {
        let keys = &batch.columns[..self.keys];
        let groups = Groups::by(keys, batch.rows)?;
        let first_rows = groups.first_rows();
        let columns = keys.iter().map(|key| take(key, &first_rows)).collect::<Result<_>>()?;
        let rows = groups.count;
        Ok((groups, Batch { columns, rows }))
    }

    fn start(&self, batch: &Batch) -> Result<Batch> {
        let (groups, mut state) = self.groups(batch)?;
        for (statistic, input) in self.statistics.iter().zip(batch.columns[self.keys..].chunks(1)) {
            state.columns.extend((statistic.row()?.start)(input, &groups)?);
        }
        Ok(state)
    }

    fn merge(&self, states: &Batch) -> Result<Batch> {
        let (groups, keys) = match self.keys {
            0 => (Groups::whole(), Batch { columns: Vec::new(), rows: 1 }),
            _ => self.groups(states)?,
        };
        self.each_state(states, keys, |statistic, state| (statistic.row()?.merge)(state, &groups))
    }

    /// Appends to `keys` what `step` makes of each statistic's columns.
    fn each_state(
        &self,
        states: &Batch,
        mut keys: Batch,
        step: impl Fn(&Statistic, &[Column]) -> Result<Vec<Column>>,
    ) -> Result<Batch> {
        let mut rest = &states.columns[self.keys..];
        for statistic in &self.statistics {
            let state;
            (state, rest) = rest.split_at(statistic.row()?.width);
            keys.columns.extend(step(statistic, state)?);
        }
        Ok(keys)
    }

    fn finish(&self, states: &Batch) -> Result<Batch> {
        let keys = Batch { columns: states.columns[..self.keys].to_vec(), rows: states.rows };
        let mut result = self.each_state(states, keys, |statistic, state| {
            Ok(vec![(statistic.row()?.finish)(state, statistic.parameter)?])
        })?;
        if self.grouping.drops_missing {
            let validities =
                result.columns[..self.keys].iter().map(ColumnExt::validity).collect::<Result<Vec<_>>>()?;
            if let Some(complete) =
                validities.into_iter().fold(None, |all, one| NullBuffer::union(all.as_ref(), one.as_ref()))
            {
                result = filter_batch(&result, complete.inner())?;
            }
        }
        let by = match self.grouping.order {
            Order::FirstSeen => 0..0,
            Order::ByKey => 0..self.keys,
            Order::Ascending | Order::Descending => self.keys..self.keys + 1,
        };
        let descending = self.grouping.order == Order::Descending;
        let keys: Vec<_> = result.columns[by]
            .iter()
            .map(|column| SortKey { column: column.clone(), descending, nulls_first: false })
            .collect();
        if keys.is_empty() { Ok(result) } else { take_batch(&result, &sort_rows(&keys)?) }
    }
}

#[typetag::serde]
impl Sink for Reduce {
    fn open(&self, _: usize) -> Box<dyn OpenSink + '_> {
        Box::new(Reducing { reduce: self, states: Vec::new(), bytes: 0, merge_at: STATE_BYTES })
    }
}

struct Reducing<'a> {
    reduce: &'a Reduce,
    states: Vec<Batch>,
    bytes: usize,
    merge_at: usize,
}

impl Reducing<'_> {
    fn add(&mut self, state: Batch) {
        // The constant stands for a batch's own overhead, so that tiny states do not pile up either.
        self.bytes += state.columns.iter().map(|column| column.size() + 256).sum::<usize>();
        self.states.push(state);
    }

    fn merge(&mut self) -> Result<()> {
        let states = concat_batches(&std::mem::take(&mut self.states))?;
        self.bytes = 0;
        // No rows must stay no group, or a minimum of integers would turn into a float.
        self.add(if states.rows == 0 { states } else { self.reduce.merge(&states)? });
        self.merge_at = STATE_BYTES.max(2 * self.bytes);
        Ok(())
    }
}

impl OpenSink for Reducing<'_> {
    fn push(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        self.add(self.reduce.start(&batch)?);
        if self.bytes > self.merge_at {
            self.merge()?;
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(mut self: Box<Self>, _: u64) -> Result<Value> {
        if self.states.len() > 1 {
            self.merge()?;
        }
        Ok(Table::from(self.states).into())
    }
}

#[derive(Serialize, Deserialize)]
struct Merge {
    reduce: Reduce,
    finishes: bool,
}

#[typetag::serde]
impl Kernel for Merge {
    fn name(&self) -> Arc<str> {
        "aggregate".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let states = joined(inputs)?;
        Ok(Table::from(match self.finishes {
            true => self.reduce.finish(&self.reduce.merge(&states)?)?,
            false if states.rows == 0 => states,
            false => self.reduce.merge(&states)?,
        })
        .into())
    }
}
