//! Rows that are others with more columns. Any expression over the old rows can be moved onto the new, so
//! the two need no aligning.

use std::sync::Arc;

use hashbrown::HashMap;
use shoal_core::Result;

use super::given::PassOn;
use crate::plan::{Expr, ExprKind, Rows, Step};

/// `wider` has the rows of `rows`, in the same partitions. Its first columns are those of their base, and
/// it has `added` after them.
pub fn extension(rows: &Rows, wider: &Rows, added: Vec<Expr>) -> Result<Rows> {
    let names: Vec<Arc<str>> = rows.names().iter().cloned().chain(added.iter().map(Expr::name)).collect();
    let exprs = wider.columns().into_iter().take(rows.names().len()).chain(added).collect();
    PassOn { rows: wider.clone(), exprs, extends: Some(rows.clone()) }.into_rows(names, rows)
}

/// Some rows and expressions over them, moved onto `target` if that extends them or rows that they are filtered from.
pub fn moved_onto(target: &Rows, rows: &Rows, exprs: &[Expr]) -> Result<Option<(Rows, Vec<Expr>)>> {
    let mut narrower = std::iter::successors(Some(target), |rows| match rows.base().step() {
        Step::Stage(stage) if rows.token() == rows.base().token() || std::ptr::eq(*rows, target) => {
            stage.extends()
        }
        _ => None,
    });
    let Some(from) = narrower.find(|from| from.base().token() == rows.base().token()) else {
        return Ok(None);
    };
    let (done, predicates) = (from.predicates().len(), rows.predicates());
    let is_early = |part: &&Expr| matches!(part.kind(), ExprKind::Early(_, filters) if *filters < done);
    let later = || predicates.iter().copied().skip(done).chain(exprs);
    if !rows.ancestry().any(|rows| rows.token() == from.token())
        || rows.groups() != from.groups()
        || Expr::parts(later()).iter().any(is_early)
    {
        return Ok(None);
    }
    let base = target.base();
    let columns: HashMap<_, _> =
        Expr::columns(later()).into_iter().map(|column| (column, Expr::column(base, column))).collect();
    let mut moved = Expr::replaced(later(), &columns, |filters| filters - done)?;
    let exprs = moved.split_off(predicates.len() - done);
    Ok(Some((moved.into_iter().try_fold(base.clone(), |rows, predicate| rows.filter(predicate))?, exprs)))
}
