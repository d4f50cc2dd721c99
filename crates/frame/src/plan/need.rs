//! What the readers of a stage need of it, and other rows that may serve them as well.

use std::collections::BTreeSet;

use hashbrown::HashMap;
use shoal_core::Result;

use super::{Expr, Feed, Rows};

/// A stage whose partitions nobody sees gives a port for about this many rows.
const PORT_ROWS: f64 = 65_536.0;
const MOST_PORTS: usize = 256;

/// What the readers of a stage can tell about it.
#[derive(Clone)]
pub struct Need {
    /// The outputs to compute, in order.
    pub outputs: Vec<usize>,
    /// Whether the order of the rows shows.
    pub order: bool,
    /// Whether there must be one port for each partition. Otherwise there may be any number.
    pub partitions: bool,
    /// How many ports are wanted, of a stage that has the choice.
    pub ports: usize,
    /// Only this many of the first rows are read.
    pub limit: Option<usize>,
}

impl Need {
    /// Everything shows.
    pub fn all(outputs: Vec<usize>, partitions: usize) -> Self {
        Self { outputs, order: true, partitions: true, ports: partitions, limit: None }
    }

    /// What some feeds of one base need of it.
    pub fn of(base: &Rows, readers: &[&Feed]) -> Self {
        let outputs = Vec::from_iter(Expr::columns(readers.iter().flat_map(|feed| feed.all_exprs())));
        if readers.iter().any(|feed| feed.observes_partitions()) {
            return Self::all(outputs, base.partitions());
        }
        let limit = |most: usize, feed: &&Feed| {
            Some(feed.limit.filter(|_| feed.rows.predicates().is_empty())?.max(most))
        };
        let limit = readers.iter().try_fold(0, limit);
        let ports =
            if limit.is_some() { 1 } else { ((base.estimate() / PORT_ROWS) as usize).clamp(1, MOST_PORTS) };
        Self {
            outputs,
            order: readers.iter().any(|feed| feed.observes_order),
            partitions: false,
            ports,
            limit,
        }
    }

    /// A feed of rows that reach the readers one for one.
    pub fn passed_on(&self, feed: Feed) -> Feed {
        Feed { keeps_partitions: self.partitions, observes_order: self.order, limit: self.limit, ..feed }
    }
}

/// Rows to read in place of a stage.
pub struct StandIn {
    pub rows: Rows,
    /// An expression for each output that is needed.
    pub columns: HashMap<usize, Expr>,
    /// How many of the readers' first filters it has applied.
    pub absorbed: usize,
}

impl StandIn {
    /// The input of a stage that copies `exprs`. A scalar has other rules for dtypes than a column, so it cannot stand in.
    pub fn of(rows: &Rows, exprs: &[Expr], need: &Need) -> Option<Self> {
        let column =
            |&output: &usize| Some((output, exprs.get(output).filter(|expr| !expr.is_scalar())?.clone()));
        Some(Self {
            rows: rows.clone(),
            columns: need.outputs.iter().map(column).collect::<Option<_>>()?,
            absorbed: 0,
        })
    }

    /// The same feed, of these rows.
    pub fn redirect(&self, feed: &Feed) -> Result<Feed> {
        let (predicates, own_filters) =
            (feed.rows.predicates().split_off(self.absorbed), self.rows.predicates().len());
        let used: BTreeSet<usize> = Expr::columns(predicates.iter().copied().chain(&feed.exprs));
        let column = |output: usize| match &self.columns[&output] {
            column if predicates.is_empty() => Ok((output, column.clone())),
            column => Ok((output, column.before_filter(own_filters)?)),
        };
        let columns = used.into_iter().map(column).collect::<Result<_>>()?;
        let moved = |filters: usize| filters - self.absorbed + own_filters;
        let mut all = Expr::replaced(predicates.iter().copied().chain(&feed.exprs), &columns, moved)?;
        let exprs = all.split_off(predicates.len());
        let mut rows =
            all.into_iter().try_fold(self.rows.clone(), |rows, predicate| rows.filter(predicate))?;
        match feed.rows.groups() {
            Some(groups) if feed.observes_partitions() => rows = rows.regroup(groups)?,
            Some(_) if feed.keeps_partitions => {
                rows = rows.regroup(vec![(0..rows.partitions()).collect()])?
            }
            _ => {}
        }
        Ok(Feed { rows, exprs, renumbers: false, ..feed.clone() })
    }
}
