//! Statistics by group. Each task reduces its batches to states. Without keys, a tree merges those; with
//! keys, they are divided into buckets, each of which is merged by itself.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::exchange::chained;
use shoal_core::primitives::tree_reduce;
use shoal_core::{Column, Context, Graph, Kernel, Outcome, Port, Result, Table, Token, Value};

use super::each::number_rows;
use crate::Statistic;
use crate::aggregate::Reduce;
use crate::column::{Groups, Kind, Ordering, pick, slice};
use crate::exec::{Divide, whole};
use crate::plan::{Expr, Feed, Filterable, Need, Partitions, Rows, Stage, filtered};

const FAN_IN: usize = 64;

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
    let stage = Aggregate {
        rows: rows.clone(),
        keys: keys.len(),
        exprs: [keys, inputs].concat(),
        statistics,
        grouping,
        least_rank,
        names,
    };
    stage.into_rows(None)
}

#[derive(Clone)]
struct Aggregate {
    rows: Rows,
    keys: usize,
    exprs: Vec<Expr>,
    statistics: Vec<Statistic>,
    grouping: Grouping,
    least_rank: u32,
    names: Vec<Arc<str>>,
}

impl Filterable for Aggregate {
    fn filtered(&self, terms: Vec<Expr>, original: &Rows) -> Result<Rows> {
        let mut stage = self.clone();
        stage.rows = filtered(&self.rows, terms, &mut stage.exprs)?;
        stage.into_rows(Some(original))
    }
}

impl Aggregate {
    fn into_rows(self, original: Option<&Rows>) -> Result<Rows> {
        let settings =
            Token::of(&("aggregate", self.keys, &self.statistics, self.grouping, original.map(Rows::token)))?;
        let names = self.names.clone();
        Rows::ranked_stage(self, settings, names, Partitions::New(1), original.map(Rows::rank))
    }

    fn reduce(&self, need: &Need) -> Reduce {
        let statistic = |output: &usize| self.statistics[output - self.keys].clone();
        Reduce {
            keys: self.keys,
            statistics: need.outputs[self.keys..].iter().map(statistic).collect(),
            drops_missing: self.grouping.drops_missing,
            sorts: self.order(need) == Some(Order::ByKey),
        }
    }

    fn order(&self, need: &Need) -> Option<Order> {
        (need.order && self.keys > 0).then_some(self.grouping.order)
    }

    /// Whether ranges of the first key divide the groups well. Then neighbouring integers share a bucket.
    fn has_ranges(&self) -> Result<bool> {
        let is_narrow =
            matches!(self.exprs[0].dtype()?, Kind::Number(_) | Kind::Timestamp(..) | Kind::Duration(_));
        let are_native =
            self.exprs[..self.keys].iter().all(|key| key.dtype().is_ok_and(|kind| kind != Kind::Foreign));
        Ok(is_narrow && are_native && (self.keys == 1 || self.exprs[0].distinct() > 1e4))
    }
}

impl Stage for Aggregate {
    fn describe(&self) -> String {
        let (keys, statistics) = self.names.split_at(self.keys);
        let what = if statistics.is_empty() { "distinct rows".into() } else { statistics.join(", ") };
        if keys.is_empty() {
            format!("aggregate {what}")
        } else {
            format!("aggregate {what} by {}", keys.join(", "))
        }
    }

    fn meta(&self, column: usize) -> Result<Column> {
        let input = self.exprs[column].meta()?;
        let Some(statistic) = column.checked_sub(self.keys).map(|at| &self.statistics[at]) else {
            return Ok(input);
        };
        let row = statistic.row()?;
        slice(&(row.finish)(&(row.start)(&[input], &Groups::by(&[], 0)?)?, statistic.parameter)?, 0..0)
    }

    fn origin(&self, column: usize) -> Option<&Expr> {
        self.exprs[..self.keys].get(column)
    }

    fn estimate(&self) -> Option<f64> {
        Some(self.exprs[..self.keys].iter().map(Expr::distinct).product::<f64>().min(self.rows.estimate()))
    }

    fn as_filterable(&self, _: &Need) -> Option<&dyn Filterable> {
        Some(self)
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        let is_ranked = matches!(self.grouping.order, Order::Ascending | Order::Descending);
        let always = self.keys + usize::from(is_ranked);
        Some((0..always).chain(needed.iter().copied().filter(|&column| column >= always)).collect())
    }

    fn feeds(&self, need: &Need) -> Vec<Feed> {
        let (exprs, reduce) = (pick(&self.exprs, &need.outputs), self.reduce(need));
        let observes_order = self.order(need).is_some_and(|order| order != Order::ByKey)
            || reduce.statistics.iter().zip(&exprs[self.keys..]).any(|(statistic, input)| {
                input.dtype().map_or(true, |kind| statistic.depends_on_order(&kind))
            });
        vec![Feed { least_rank: self.least_rank, observes_order, ..Feed::new(&self.rows, exprs, reduce) }]
    }

    fn lower(&self, need: &Need, mut inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let (mut states, mut reduce, width) = (inputs.remove(0), self.reduce(need), need.outputs.len());
        if self.keys == 0 {
            let kernel =
                |finishes| Arc::new(Merge { reduce: self.reduce(need), finishes }) as Arc<dyn Kernel>;
            return Ok(vec![tree_reduce(graph, states, FAN_IN, &kernel(false), kernel(true))]);
        }
        // A task lists groups as they appear, so a group's first state tells its place among them.
        let by_place = self.order(need).filter(|order| *order != Order::ByKey);
        if by_place.is_some() {
            let all = graph.chain(&states);
            states = number_rows(graph, &[all]);
            reduce.statistics.push(Statistic::new("first"));
        }
        let ordering = (reduce.sorts || self.has_ranges()?).then(|| Ordering::ascending(self.keys));
        let merging = Divide { keys: (0..self.keys).collect(), ordering, work: Arc::new(reduce) };
        let (keys, descending) = match by_place {
            None => return Ok(merging.add_to(graph, &states, need.ports, None)),
            Some(Order::FirstSeen) => (vec![width], vec![false]),
            Some(order) => (vec![self.keys, width], vec![order == Order::Descending, false]),
        };
        let groups = merging.add_to(graph, &states, 1, None);
        let sorting = Divide::sorting(keys, Ordering { descending, nulls_first: false }, width);
        Ok(sorting.add_to(graph, &groups, need.ports, None))
    }
}

/// Merges states that have no keys.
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
        let states = whole(chained(inputs)?)?;
        Ok(Table::from(match self.finishes {
            true => self.reduce.finish(&self.reduce.merge(&states)?)?,
            false if states.rows == 0 => states,
            false => self.reduce.merge(&states)?,
        })
        .into())
    }
}
