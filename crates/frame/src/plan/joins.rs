//! Moves filters below joins and, where the order of the rows does not show, chooses the order of the joins.

use std::sync::Arc;

use hashbrown::HashMap;
use shoal_core::Result;

use super::join_order::Region;
use super::predicates::filtered;
use super::{Expr, ExprKind, Feed, Need, Rows, StandIn};
use crate::column::Kind;
use crate::stages::Join;

/// The terms of the filters that all readers of a join apply first.
pub struct Filters {
    /// Those that may be applied earlier.
    pub movable: Vec<Expr>,
    pub fixed: Vec<Expr>,
    pub count: usize,
}

impl Filters {
    fn of(rows: &Rows, readers: &[&Feed]) -> Result<Self> {
        let mut shared = Feed::shared_filters(readers.iter().copied());
        for part in Expr::parts(readers.iter().flat_map(|feed| feed.all_exprs())) {
            if let ExprKind::Early(_, filters) = part.kind() {
                shared.truncate(*filters);
            }
        }
        let mut filters = Self { movable: Vec::new(), fixed: Vec::new(), count: shared.len() };
        for term in shared.into_iter().flat_map(|filter| filter.terms("and")) {
            // One of a higher rank may wait for the join itself.
            let can_move = term.rank() <= rows.rank()
                && !term.is_scalar()
                && term.dtype()? == Kind::Bool
                && term.is_total();
            if can_move { &mut filters.movable } else { &mut filters.fixed }.push(term.clone());
        }
        Ok(filters)
    }
}

/// A better plan for a join, if there is one. `is_private` tells the stages that only one feed reads.
pub fn improve(
    rows: &Rows,
    join: &Join,
    need: &Need,
    readers: &[&Feed],
    is_private: &dyn Fn(&Rows) -> bool,
) -> Result<Option<StandIn>> {
    let filters = Filters::of(rows, readers)?;
    if join.is_free()
        && !need.order
        && let Some(stand_in) = Region::reorder(rows, join, need, &filters, is_private)?
    {
        return Ok(Some(stand_in));
    }
    // A dropped row without a match would have turned integers into floats.
    let widens = |&output: &usize| {
        let kind = join.source(output).map(|(_, expr)| expr.dtype());
        join.may_be_missing(output)
            && !matches!(
                kind,
                Some(Ok(Kind::Text | Kind::Timestamp(..) | Kind::Number(shoal_core::Numeric::F64)))
            )
    };
    if need.outputs.iter().any(widens)
        || need.partitions && rows.partitions() != join.sides[join.probe].rows.partitions()
    {
        return Ok(None);
    }
    push_filters(rows, join, need, filters)
}

fn push_filters(rows: &Rows, join: &Join, need: &Need, filters: Filters) -> Result<Option<StandIn>> {
    let (mut pushed, mut left_over) = ([Vec::new(), Vec::new()], Vec::new());
    for term in filters.movable {
        let on = |side: usize| {
            let own = |output| {
                Some((
                    output,
                    join.source(output).filter(|(of, expr)| *of == side && !expr.is_scalar())?.1.clone(),
                ))
            };
            let columns: HashMap<_, _> =
                Expr::columns([&term]).into_iter().map(own).collect::<Option<_>>()?;
            (side == join.probe || join.is_inner()).then_some((side, columns))
        };
        match on(0).or_else(|| on(1)) {
            Some((side, columns)) => {
                pushed[side].extend(Expr::replaced([&term], &columns, |filters| filters)?)
            }
            None => left_over.push(term),
        }
    }
    if pushed.iter().all(Vec::is_empty) {
        return Ok(None);
    }
    let mut join = join.clone();
    for (side, terms) in join.sides.iter_mut().zip(pushed) {
        let mut exprs = [&side.keys[..], &side.columns].concat();
        side.rows = filtered(&side.rows, terms, &mut exprs)?;
        side.columns = exprs.split_off(side.keys.len());
        side.keys = exprs;
    }
    let joined = join.into_rows(Vec::<Arc<str>>::from(rows.names()), Some(rows))?;
    let columns = need.outputs.iter().map(|&output| (output, Expr::column(&joined, output))).collect();
    let remaining = Expr::chain("and", left_over)?.into_iter().chain(filters.fixed).collect::<Vec<_>>();
    let remaining = Expr::replaced(&remaining, &columns, |filters| filters)?;
    let rows = remaining.into_iter().try_fold(joined, |rows, predicate| rows.filter(predicate))?;
    Ok(Some(StandIn { rows, columns, absorbed: filters.count }))
}
