//! The optimiser: works out which columns each step must produce, and which feeds share a pass.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hashbrown::HashMap;
use shoal_core::{Result, Token, TokenMap};

use super::{Expr, ExprKind, Feed, Rows, Source, Stage, Step};

/// What some stages need, of themselves and of all that they read.
#[derive(Default)]
pub struct Demand {
    pub stages: TokenMap<StageDemand>,
    pub feeds: Vec<Feed>,
    pub passes: Vec<Pass>,
    /// For each feed, the position of its pass.
    pub pass_of: Vec<usize>,
}

pub struct StageDemand {
    pub rows: Rows,
    pub outputs: Vec<usize>,
    /// Its part of [`Demand::feeds`].
    pub feeds: Range<usize>,
}

/// Feeds that are served by one reading of their base.
pub struct Pass {
    pub base: Rows,
    pub feeds: Vec<usize>,
    /// The base's partitions for each of the feeds' own, unless they are the same.
    pub groups: Option<Vec<Vec<usize>>>,
}

impl Demand {
    /// Starts from some outputs of some stages.
    pub fn of(roots: impl IntoIterator<Item = (Rows, BTreeSet<usize>)>, optimize: bool) -> Self {
        let mut demand = Self::default();
        // Deepest first, so that a stage has heard from all of its readers before it prunes.
        let mut pending: BTreeMap<(u32, Token), (Rows, BTreeSet<usize>)> = BTreeMap::new();
        let want =
            |pending: &mut BTreeMap<_, (Rows, BTreeSet<usize>)>, rows: &Rows, columns: BTreeSet<usize>| {
                let entry = pending
                    .entry((rows.depth(), rows.token()))
                    .or_insert_with(|| (rows.clone(), BTreeSet::new()));
                entry.1.extend(columns);
            };
        roots.into_iter().for_each(|(rows, columns)| want(&mut pending, &rows, columns));
        while let Some((_, (rows, needed))) = pending.pop_last() {
            let Step::Stage(stage) = rows.step() else { continue };
            let pruned = stage.prune(&Vec::from_iter(needed)).filter(|_| optimize);
            let outputs = pruned.unwrap_or_else(|| (0..rows.names().len()).collect());
            let first_feed = demand.feeds.len();
            for feed in stage.feeds(&outputs) {
                want(&mut pending, feed.rows.base(), Expr::columns(all_exprs(&feed)));
                for part in Expr::parts(all_exprs(&feed)) {
                    if let ExprKind::Broadcast { stage, column, .. } = part.kind() {
                        want(&mut pending, stage, [*column].into());
                    }
                }
                demand.feeds.push(feed);
            }
            demand
                .stages
                .insert(rows.token(), StageDemand { outputs, feeds: first_feed..demand.feeds.len(), rows });
        }
        demand.share_passes(optimize);
        demand
    }

    /// Feeds of equal rank cannot depend on each other. Those with a limit share only if they stop together.
    fn share_passes(&mut self, optimize: bool) {
        let mut known = HashMap::new();
        for (position, feed) in self.feeds.iter().enumerate() {
            let base = feed.rows.base();
            let is_plain_join =
                |groups: &Vec<Vec<usize>>| groups.iter().flatten().copied().eq(0..base.partitions());
            let groups = feed.rows.groups().filter(|groups| feed.keeps_partitions || !is_plain_join(groups));
            let stops_at = feed.limit.map(|limit| (limit, feed.rows.token()));
            let alone = (stops_at, (!optimize).then_some(position));
            let pass =
                *known.entry((base.token(), feed.rank(), groups.clone(), alone)).or_insert_with(|| {
                    self.passes.push(Pass { base: base.clone(), feeds: Vec::new(), groups });
                    self.passes.len() - 1
                });
            self.passes[pass].feeds.push(position);
            self.pass_of.push(pass);
        }
    }

    pub fn feeds_of<'a>(&'a self, pass: &'a Pass) -> impl Iterator<Item = &'a Feed> + Clone {
        pass.feeds.iter().map(|&feed| &self.feeds[feed])
    }

    pub fn each_stage(&self) -> impl Iterator<Item = &dyn Stage> {
        self.stages.values().filter_map(|demand| match demand.rows.step() {
            Step::Stage(stage) => Some(&**stage),
            _ => None,
        })
    }

    /// Each source that is read, with the columns that one pass reads of it.
    pub fn sources(&self) -> impl Iterator<Item = (&dyn Source, Vec<usize>)> {
        self.passes.iter().filter_map(|pass| match pass.base.step() {
            Step::Scan(source) => {
                Some((&**source, Vec::from_iter(Expr::columns(self.feeds_of(pass).flat_map(all_exprs)))))
            }
            _ => None,
        })
    }

    /// The shared filters that a pass's source can apply as it reads. One
    /// that calls the host stays out, as a source's batches are too small to pay for the call.
    pub fn pushed_filters<'a>(&'a self, pass: &'a Pass) -> Result<Vec<&'a Expr>> {
        if !matches!(pass.base.step(), Step::Scan(source) if source.filters_rows()) {
            return Ok(Vec::new());
        }
        let mut pushed = self.shared_filters(pass);
        for part in Expr::parts(self.feeds_of(pass).flat_map(all_exprs)) {
            if let ExprKind::Early(_, filters) = part.kind() {
                pushed.truncate(*filters);
            }
        }
        for (position, &predicate) in pushed.iter().enumerate() {
            let delegated: Result<Vec<bool>> =
                Expr::parts([predicate]).into_iter().map(Expr::is_delegated).collect();
            if delegated?.contains(&true) {
                pushed.truncate(position);
                break;
            }
        }
        Ok(pushed)
    }

    /// The first filters, as far as all feeds of a pass have the same.
    pub fn shared_filters<'a>(&'a self, pass: &'a Pass) -> Vec<&'a Expr> {
        let shared = |one: Vec<&'a Expr>, other: Vec<&'a Expr>| {
            one.into_iter()
                .zip(other)
                .take_while(|(one, other)| one.token() == other.token())
                .map(|pair| pair.0)
                .collect()
        };
        self.feeds_of(pass).map(|feed| feed.rows.predicates()).reduce(shared).unwrap_or_default()
    }

    /// Whether a pass uses row numbers in any way but to hand them to a stage that resolves them.
    pub fn needs_true_row_numbers(&self, pass: &Pass, column: usize) -> bool {
        let skips_partitions = |groups: &Vec<Vec<usize>>| {
            !groups.iter().flatten().copied().eq(0..groups.iter().flatten().count())
        };
        let can_resolve = !pass.groups.as_ref().is_some_and(skips_partitions);
        self.feeds_of(pass).any(|feed| {
            let is_resolved =
                |expr: &&Expr| can_resolve && feed.renumbers && matches!(expr.kind(), ExprKind::Column(_));
            Expr::columns(feed.exprs.iter().filter(|expr| !is_resolved(expr)).chain(feed.rows.predicates()))
                .contains(&column)
        })
    }
}

/// A feed's filters and outputs.
pub fn all_exprs(feed: &Feed) -> impl Iterator<Item = &Expr> {
    feed.rows.predicates().into_iter().chain(&feed.exprs)
}
