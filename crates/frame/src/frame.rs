//! The lazy dataframe, and the operations that reshape it.

use std::sync::Arc;

use shoal_core::{Batch, Error, Executor, Foreign, Plan, Result, Token};

use crate::plan::{self, Demand, Effort, Expr, Feed, Rows};
use crate::stages::{self, Gathered};

/// Rows, with an index and named columns that are expressions over them. Nothing is computed until
/// its [plan](Frame::plan) is. The tables that it gives hold the index's levels and then the columns.
#[derive(Clone)]
pub struct Frame {
    pub(crate) rows: Rows,
    pub(crate) index: Vec<Expr>,
    pub(crate) columns: Vec<Expr>,
    pub(crate) names: Vec<Arc<str>>,
}

impl Frame {
    /// All columns of a source or a stage, of which the first `levels` are the index.
    pub(crate) fn over(rows: Rows, levels: usize) -> Self {
        let mut index = rows.columns();
        Self { columns: index.split_off(levels), index, names: rows.names()[levels..].to_vec(), rows }
    }

    /// A frame whose partitions are the tables that `plans` give, all like `meta`.
    pub fn from_plans(plans: Vec<Plan>, meta: Batch, levels: usize, names: Vec<Arc<str>>) -> Result<Self> {
        Ok(Self::over(stages::given(plans, meta, names)?, levels))
    }

    /// A frame of one partition, with `labels` for its index and lists of scalars for its columns.
    pub fn from_scalars(labels: Batch, columns: Vec<(Arc<str>, Vec<Expr>)>) -> Result<Self> {
        let levels = labels.columns.len();
        let (names, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let names = std::iter::repeat_n("<index>".into(), levels).chain(names).collect();
        Ok(Self::over(stages::cells(labels, columns, names)?, levels))
    }

    /// A frame of one row, with no index, that holds a scalar.
    pub fn of_scalar(scalar: Expr) -> Result<Self> {
        Self::over(stages::one_row(), 0).select([("<scalar>".into(), scalar)])
    }

    /// The levels of the index.
    pub fn index(&self) -> &[Expr] {
        &self.index
    }

    /// The columns.
    pub fn columns(&self) -> &[Expr] {
        &self.columns
    }

    /// The columns' names.
    pub fn names(&self) -> &[Arc<str>] {
        &self.names
    }

    /// The first column of this name.
    pub fn column(&self, name: &str) -> Result<Expr> {
        let position = self.names.iter().position(|known| **known == *name);
        position.map(|position| self.columns[position].clone()).ok_or_else(|| self.unknown_column(name))
    }

    /// The error for a name that no column has, which suggests the nearest.
    pub fn unknown_column(&self, name: &str) -> Error {
        let likeness = |known: &&Arc<str>| {
            strsim::jaro_winkler(&known.trim().to_lowercase(), &name.trim().to_lowercase())
        };
        let nearest = self.names.iter().rev().max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
        Error::UnknownColumn {
            name: name.into(),
            nearest: nearest.filter(|known| likeness(known) > 0.6).map(ToString::to_string),
        }
    }

    /// The number of partitions.
    pub fn partitions(&self) -> usize {
        self.rows.partitions()
    }

    /// Names it by what it computes.
    pub fn token(&self) -> Result<Token> {
        Token::of(&(self.rows.token(), self.exprs().iter().map(Expr::token).collect::<Vec<_>>()))
    }

    /// The same rows and index, with these columns.
    pub fn select(&self, columns: impl IntoIterator<Item = (Arc<str>, Expr)>) -> Result<Self> {
        let (names, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        self.check_own(&columns)?;
        Ok(Self { rows: self.rows.clone(), index: self.index.clone(), columns, names })
    }

    /// The same rows and columns, with this index.
    pub fn with_index(&self, index: Vec<Expr>) -> Result<Self> {
        self.check_own(&index)?;
        Ok(Self { index, ..self.clone() })
    }

    /// The rows for which `predicate` is true.
    pub fn filter(&self, predicate: Expr) -> Result<Self> {
        self.check_own([&predicate])?;
        let filters = self.rows.predicates().len();
        let columns =
            self.columns.iter().map(|column| column.before_filter(filters)).collect::<Result<_>>()?;
        Ok(Self {
            rows: self.rows.filter(predicate)?,
            index: self.index.clone(),
            columns,
            names: self.names.clone(),
        })
    }

    /// A frame each of whose partitions is some of these, joined.
    pub fn regroup(&self, groups: Vec<Vec<usize>>) -> Result<Self> {
        Ok(Self { rows: self.rows.regroup(groups)?, ..self.clone() })
    }

    /// The first rows, from as many partitions as it takes.
    pub fn head(&self, rows: usize) -> Result<Self> {
        Ok(Self::over(self.gather(Gathered::Head(rows))?, self.index.len()))
    }

    /// The last rows, from as many partitions as it takes.
    pub fn tail(&self, rows: usize) -> Result<Self> {
        Ok(Self::over(self.gather(Gathered::Tail(rows))?, self.index.len()))
    }

    /// Calls a function of the host's with each partition's number and that partition of each
    /// frame. It gives a table like `meta`, whose first `levels` columns are the index.
    pub fn map_partitions(frames: &[Self], call: PartitionCall) -> Result<Self> {
        let PartitionCall { name, function, meta, levels, names, has_effects } = call;
        let feeds = frames.iter().map(|frame| Feed::partitions(&frame.rows, frame.exprs())).collect();
        Ok(Self::over(stages::map(&name, function, feeds, meta, names, has_effects)?, levels))
    }

    /// An empty batch of its dtypes, as far as they are known.
    pub fn meta(&self) -> Result<Batch> {
        Ok(Batch::new(self.exprs().iter().map(Expr::meta).collect::<Result<_>>()?))
    }

    /// Whether its dtypes are certain.
    pub fn is_settled(&self) -> Result<bool> {
        Ok(self.demand()?.sources().all(|(source, columns)| source.is_settled(&columns)))
    }

    /// Whether computing it twice could be seen.
    pub fn has_effects(&self) -> Result<bool> {
        Ok(self.demand()?.each_stage().any(|stage| stage.has_effects() || !stage.plans().is_empty()))
    }

    /// Makes its dtypes certain, which may take a pass over files whose types were guessed.
    pub fn settle(&self, executor: &dyn Executor) -> Result<()> {
        self.demand()?.sources().try_for_each(|(source, columns)| source.settle(&columns, executor))
    }

    /// The plan of the whole frame, as one table.
    pub fn plan(&self) -> Result<Plan> {
        Ok(plan::plan(self.result()?))
    }

    /// The plan of a list with one table for each partition.
    pub fn plan_of_partitions(&self) -> Result<Plan> {
        Ok(plan::plan(self.gather(Gathered::Partitions)?))
    }

    /// A plan for each partition's table.
    pub fn partition_plans(&self) -> Result<Vec<Plan>> {
        Ok(plan::partition_plans(&stages::pass_on(&self.rows, self.exprs(), self.all_names(), &self.rows)?))
    }

    /// The optimised plan as text.
    pub fn explain(&self) -> Result<String> {
        self.explain_with(&|_| None)
    }

    /// The same, with what was `measured` of each step of [`Frame::plan`], by the key of its label.
    pub fn explain_with(&self, measured: &dyn Fn(shoal_core::Token) -> Option<String>) -> Result<String> {
        plan::explain(&self.result()?, measured)
    }

    pub(crate) fn exprs(&self) -> Vec<Expr> {
        [&self.index[..], &self.columns].concat()
    }

    pub(crate) fn all_names(&self) -> Vec<Arc<str>> {
        std::iter::repeat_n("<index>".into(), self.index.len()).chain(self.names.iter().cloned()).collect()
    }

    pub(crate) fn check_own<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Result<()> {
        let base = self.rows.base();
        match exprs.into_iter().all(|expr| expr.follows(base)) {
            true => Ok(()),
            false => {
                Err(Error::InvalidArgument("a column belongs to another frame; align the two first".into()))
            }
        }
    }

    fn gather(&self, what: Gathered) -> Result<Rows> {
        stages::gather(&self.rows, self.exprs(), self.all_names(), what)
    }

    /// A stage of one partition that holds the whole frame.
    fn result(&self) -> Result<Rows> {
        self.gather(Gathered::Whole)
    }

    fn demand(&self) -> Result<Demand> {
        Ok(Demand::of(&[self.result()?], Effort::Prune))
    }
}

/// A function of the host's to call on each partition, and what it gives.
pub struct PartitionCall {
    /// What plans and the event log call it.
    pub name: String,
    /// The function.
    pub function: Foreign,
    /// An empty batch like the tables that it gives.
    pub meta: Batch,
    /// How many of their columns are the index.
    pub levels: usize,
    /// The names of all their columns.
    pub names: Vec<Arc<str>>,
    /// It is the user's own code, so it must not run twice.
    pub has_effects: bool,
}
