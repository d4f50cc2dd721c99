//! Where a frame's rows come from.

use std::sync::Arc;

use shoal_core::{Column, Error, Executor, Graph, Lowering, Plan, Port, Result, Token};

use super::{Expr, Feed, Need, StandIn};
use crate::exec::Scan;
use crate::stages::Join;

/// Rows that tasks read from outside the graph.
pub trait Source: Send + Sync {
    /// What `explain` calls it.
    fn describe(&self) -> String;

    /// An empty column of a column's dtype, as far as that is known.
    fn meta(&self, column: usize) -> Result<Column>;

    /// A guess at its number of rows. It must not change, since it decides the order of a join's rows.
    fn estimate(&self) -> f64;

    /// A guess at how many values a column can have, if that is fewer than its rows. It must not change either.
    fn distinct(&self, _column: usize) -> Option<f64> {
        None
    }

    /// Whether the dtypes of these columns are certain.
    fn is_settled(&self, _columns: &[usize]) -> bool {
        true
    }

    /// Makes the dtypes of these columns certain.
    fn settle(&self, _columns: &[usize], _executor: &dyn Executor) -> Result<()> {
        Ok(())
    }

    /// The column of row numbers, if it counts from the start of each task unless told otherwise.
    fn row_numbers(&self) -> Option<usize> {
        None
    }

    /// The column that numbers its rows from zero, if it has one.
    fn positions(&self) -> Option<usize> {
        self.row_numbers()
    }

    /// What `explain` adds about the rows that these filters let it skip.
    fn skipped(&self, _predicates: &[&Expr]) -> Result<String> {
        Ok(String::new())
    }

    /// Each partition's least and greatest value of a column, if it is known to be in order.
    fn bounds(&self, _column: usize) -> Result<Option<(Column, Column)>> {
        Ok(None)
    }

    /// Whether it is large and in many pieces, the first rows of which cost little to read.
    fn is_cheap_to_sample(&self) -> bool {
        false
    }

    /// Whether its rows come from files.
    fn reads_files(&self) -> bool {
        false
    }

    /// Whether its scans apply the filters of a request.
    fn filters_rows(&self) -> bool {
        false
    }

    /// The reading that each task does, in row order.
    fn scans(&self, request: &ScanRequest<'_>, lowering: &mut Lowering) -> Result<Vec<Arc<dyn Scan>>>;
}

/// What one pass wants of a source.
pub struct ScanRequest<'a> {
    /// The columns to deliver.
    pub columns: &'a [usize],
    /// The columns that each filter reads. The filters apply in turn.
    pub filters: Vec<Vec<usize>>,
    /// Filters that every feed applies later. The scan may leave out rows that one would drop.
    pub predicates: &'a [&'a Expr],
    /// Integer columns, each with the task's input that has a [sieve](crate::column::Sieve) which rows must pass.
    pub sieves: Vec<(usize, usize)>,
    /// The partitions that each task must read, unless the source may cut the work as it likes.
    pub groups: Option<&'a [Vec<usize>]>,
    /// Row numbers must count from the top of the frame.
    pub needs_true_row_numbers: bool,
    /// No task need deliver more rows than this.
    pub limit: Option<usize>,
}

/// A step that must see whole partitions, and so ends one fused pass and starts the next.
pub trait Stage: Send + Sync {
    /// What `explain` calls it.
    fn describe(&self) -> String;

    /// An empty column of an output's dtype, as far as that is known.
    fn meta(&self, column: usize) -> Result<Column>;

    /// The outputs that it computes when `needed` are wanted, in order. By default, all.
    fn prune(&self, _needed: &[usize]) -> Option<Vec<usize>> {
        None
    }

    /// The expression over an input that an output's values are copied from.
    fn origin(&self, _column: usize) -> Option<&Expr> {
        None
    }

    /// A guess at its number of rows. By default, that of its largest input.
    fn estimate(&self) -> Option<f64> {
        None
    }

    /// Its input, if readers with this need could not tell the two apart.
    fn stand_in(&self, _: &Need) -> Option<StandIn> {
        None
    }

    /// The rows that it is an [extension](crate::stages::extension) of.
    fn extends(&self) -> Option<&Rows> {
        None
    }

    /// Itself, if a filter on outputs that have an origin may be applied to its input instead.
    fn as_filterable(&self, _: &Need) -> Option<&dyn Filterable> {
        None
    }

    fn as_join(&self) -> Option<&Join> {
        None
    }

    /// The passes over its inputs that it needs.
    fn feeds(&self, need: &Need) -> Vec<Feed>;

    /// The plans of other collections that it reads.
    fn plans(&self) -> &[Plan] {
        &[]
    }

    /// Whether an output may be integers in one partition and floats in another.
    fn may_widen(&self, _column: usize) -> bool {
        false
    }

    /// Whether running it twice could be seen.
    fn has_effects(&self) -> bool {
        false
    }

    /// Adds its tasks and returns the ports of its rows. `inputs` has the ports of each feed,
    /// and last those of the plans.
    fn lower(&self, need: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>>;
}

/// A stage that filters can move below.
pub trait Filterable {
    /// The same stage, to take the place of `original`, over the rows of its input that pass all `terms`.
    fn filtered(&self, terms: Vec<Expr>, original: &Rows) -> Result<Rows>;
}

/// A set of rows, divided into partitions. Cloning is cheap.
#[derive(Clone)]
pub struct Rows(Arc<Node>);

struct Node {
    step: Step,
    token: Token,
    /// Rows of one lineage have their partitions cut at the same places.
    lineage: Token,
    /// Rows of one lineage and selection have been through the same filters too.
    selection: Token,
    partitions: usize,
    estimate: f64,
    source_rows: f64,
    names: Arc<[Arc<str>]>,
    rank: u32,
    /// Greater than the depth of anything that it reads.
    depth: u32,
}

/// How a stage's output is divided.
pub enum Partitions<'a> {
    /// Each partition comes from the same one of these rows.
    Like(&'a Rows),
    New(usize),
}

pub enum Step {
    Scan(Arc<dyn Source>),
    Stage(Arc<dyn Stage>),
    Filter(Rows, Expr),
    /// Each partition is these of the input's, joined.
    Regroup(Rows, Vec<Vec<usize>>),
}

impl Rows {
    pub fn scan(source: Arc<dyn Source>, token: Token, names: Vec<Arc<str>>, partitions: usize) -> Self {
        Self(Arc::new(Node {
            estimate: source.estimate(),
            source_rows: source.estimate(),
            step: Step::Scan(source),
            token,
            lineage: token,
            selection: token,
            partitions,
            names: names.into(),
            rank: 0,
            depth: 0,
        }))
    }

    /// A stage with named outputs. `settings` names whatever it depends on besides its inputs.
    pub fn stage(
        stage: impl Stage + 'static,
        settings: Token,
        names: Vec<Arc<str>>,
        partitions: Partitions<'_>,
    ) -> Result<Self> {
        Self::ranked_stage(stage, settings, names, partitions, None)
    }

    /// The same with a given rank, for a stage that the optimiser puts in another's place.
    pub fn ranked_stage(
        stage: impl Stage + 'static,
        settings: Token,
        names: Vec<Arc<str>>,
        partitions: Partitions<'_>,
        given_rank: Option<u32>,
    ) -> Result<Self> {
        let feeds = stage.feeds(&Need::all((0..names.len()).collect(), 1));
        let feed_tokens = |feed: &Feed| {
            (feed.rows.token(), feed.rank(), feed.exprs.iter().map(Expr::token).collect::<Vec<_>>())
        };
        let plan_tokens: Vec<_> = stage.plans().iter().map(|plan| plan.token()).collect();
        let token = Token::of(&(settings, feeds.iter().map(feed_tokens).collect::<Vec<_>>(), plan_tokens))?;
        let rank = feeds
            .iter()
            .map(Feed::rank)
            .chain(stage.plans().iter().map(|plan| plan.rank()))
            .max()
            .unwrap_or(0)
            + 1;
        let depths =
            feeds.iter().flat_map(|feed| feed.exprs.iter().map(Expr::depth).chain([feed.rows.depth()]));
        let depth = depths.max().unwrap_or(0) + 1;
        let (lineage, selection, partitions) = match partitions {
            Partitions::Like(rows) => (rows.0.lineage, rows.0.selection, rows.partitions()),
            Partitions::New(count) => (token, token, count),
        };
        Ok(Self(Arc::new(Node {
            estimate: stage
                .estimate()
                .unwrap_or_else(|| feeds.iter().map(|feed| feed.rows.estimate()).fold(0.0, f64::max)),
            source_rows: feeds.iter().map(|feed| feed.rows.source_rows()).fold(0.0, f64::max),
            step: Step::Stage(Arc::new(stage)),
            token,
            lineage,
            selection,
            partitions,
            names: names.into(),
            rank: given_rank.unwrap_or(rank),
            depth,
        })))
    }

    pub fn filter(&self, predicate: Expr) -> Result<Self> {
        let token = Token::of(&("filter", self.token(), predicate.token()))?;
        let (rank, depth) = (self.rank().max(predicate.rank()), self.depth().max(predicate.depth()) + 1);
        let (estimate, names) = (self.estimate() * predicate.selectivity(), self.0.names.clone());
        let step = Step::Filter(self.clone(), predicate);
        Ok(Self(Arc::new(Node { step, token, selection: token, estimate, rank, depth, names, ..*self.0 })))
    }

    pub fn regroup(&self, groups: Vec<Vec<usize>>) -> Result<Self> {
        if groups.is_empty() || groups.iter().flatten().any(|&partition| partition >= self.partitions()) {
            return Err(Error::InvalidArgument(format!(
                "choose one or more of the {} partitions",
                self.partitions()
            )));
        }
        let (token, lineage) =
            (Token::of(&("regroup", self.token(), &groups))?, Token::of(&(self.0.lineage, &groups))?);
        let estimate = self.estimate() * groups.iter().flatten().count() as f64 / self.partitions() as f64;
        let (partitions, step) = (groups.len(), Step::Regroup(self.clone(), groups));
        let (names, depth) = (self.0.names.clone(), self.depth() + 1);
        Ok(Self(Arc::new(Node { step, token, lineage, partitions, estimate, names, depth, ..*self.0 })))
    }

    pub fn step(&self) -> &Step {
        &self.0.step
    }

    pub fn token(&self) -> Token {
        self.0.token
    }

    pub fn partitions(&self) -> usize {
        self.0.partitions
    }

    /// A guess at the number of rows.
    pub fn estimate(&self) -> f64 {
        self.0.estimate
    }

    /// A guess at the rows of the largest source that it comes from.
    pub fn source_rows(&self) -> f64 {
        self.0.source_rows
    }

    /// The names of its base's columns, for `explain`.
    pub fn names(&self) -> &[Arc<str>] {
        &self.0.names
    }

    pub fn rank(&self) -> u32 {
        self.0.rank
    }

    pub fn depth(&self) -> u32 {
        self.0.depth
    }

    /// Every column of its base.
    pub fn columns(&self) -> Vec<Expr> {
        let base = self.base();
        (0..self.names().len()).map(|column| Expr::column(base, column)).collect()
    }

    /// These rows, those that they were picked from, and so on down to a source or a stage.
    pub fn ancestry(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |rows| match rows.step() {
            Step::Filter(input, _) | Step::Regroup(input, _) => Some(input),
            Step::Scan(_) | Step::Stage(_) => None,
        })
    }

    pub fn base(&self) -> &Self {
        self.ancestry().last().unwrap_or(self)
    }

    /// The filters between the base and these rows, in the order that they apply.
    pub fn predicates(&self) -> Vec<&Expr> {
        let mut predicates = Vec::new();
        for rows in self.ancestry() {
            if let Step::Filter(_, predicate) = rows.step() {
                predicates.push(predicate);
            }
        }
        predicates.reverse();
        predicates
    }

    /// For each partition, the base's partitions that it is made of, unless they are the same.
    pub fn groups(&self) -> Option<Vec<Vec<usize>>> {
        self.ancestry().fold(None, |outer, rows| match (outer, rows.step()) {
            (None, Step::Regroup(_, groups)) => Some(groups.clone()),
            (Some(outer), Step::Regroup(_, inner)) => Some(
                outer
                    .iter()
                    .map(|group| group.iter().flat_map(|&member| inner[member].clone()).collect())
                    .collect(),
            ),
            (outer, _) => outer,
        })
    }

    pub fn is_cut_like(&self, other: &Self) -> bool {
        self.0.lineage == other.0.lineage || self.partitions() == 1 && other.partitions() == 1
    }

    pub fn is_picked_like(&self, other: &Self) -> bool {
        self.0.selection == other.0.selection || self.partitions() == 1
    }

    /// What `explain` calls its base. The event log uses the first word.
    pub fn describe(&self) -> String {
        match self.step() {
            Step::Scan(source) => source.describe(),
            Step::Stage(stage) => stage.describe(),
            Step::Filter(..) | Step::Regroup(..) => self.base().describe(),
        }
    }

    pub fn meta(&self, column: usize) -> Result<Column> {
        match self.step() {
            Step::Scan(source) => source.meta(column),
            Step::Stage(stage) => stage.meta(column),
            Step::Filter(..) | Step::Regroup(..) => self.base().meta(column),
        }
    }
}
