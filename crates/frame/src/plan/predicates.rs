//! What the optimiser knows about filters.

use shoal_core::Result;

use super::{Expr, ExprKind, Rows};
use crate::column::Kind;

impl Expr {
    /// The operands of a chain of one logical operator, in order.
    pub(crate) fn terms(&self, operator: &str) -> Vec<&Self> {
        let (mut terms, mut unopened) = (Vec::new(), vec![self]);
        while let Some(expr) = unopened.pop() {
            match expr.kind() {
                ExprKind::Call(function, sides)
                    if function.name() == operator
                        && sides.iter().all(|side| side.dtype().is_ok_and(|kind| kind == Kind::Bool)) =>
                {
                    unopened.extend(sides.iter().rev())
                }
                _ => terms.push(expr),
            }
        }
        terms
    }

    /// Undoes [`Expr::terms`].
    pub(crate) fn chain(operator: &str, terms: impl IntoIterator<Item = Self>) -> Result<Option<Self>> {
        terms.into_iter().try_fold(None, |chain, term| match chain {
            None => Ok(Some(term)),
            Some(chain) => Self::call(operator, [chain, term]).map(Some),
        })
    }

    /// Whether it can be evaluated on rows that the plan would have dropped first.
    pub(crate) fn is_total(&self) -> bool {
        let is_total = |part: &Self| match part.kind() {
            ExprKind::Early(..) => false,
            ExprKind::Call(function, _) => {
                // Arithmetic on times can overflow.
                let is_time = part.dtype().map_or(true, |kind| kind.time_unit().is_some());
                function.is_total() && !is_time && part.is_delegated().is_ok_and(|is_delegated| !is_delegated)
            }
            _ => true,
        };
        Self::parts_above([self], &Self::is_scalar).into_iter().all(|part| part.is_scalar() || is_total(part))
    }

    /// A guess at the share of rows that pass it.
    pub(crate) fn selectivity(&self) -> f64 {
        self.selectivity_within(6)
    }

    fn selectivity_within(&self, depth: usize) -> f64 {
        let (ExprKind::Call(function, arguments), Some(depth)) = (self.kind(), depth.checked_sub(1)) else {
            return 0.5;
        };
        let terms = || self.terms(function.name()).into_iter().map(|term| term.selectivity_within(depth));
        match (function.name(), arguments.last().map(Self::kind)) {
            ("and", _) => terms().product(),
            ("or", _) => terms().sum::<f64>().min(1.0),
            ("invert", _) => 1.0 - arguments[0].selectivity_within(depth).min(0.9),
            ("eq", _) => 0.1,
            ("ne" | "notna", _) => 0.9,
            // The join that it comes from counts the same rows out.
            ("may_match", _) => 1.0,
            ("isin", Some(ExprKind::Literal(list))) => (0.1 * list.len() as f64).min(0.5),
            ("str.contains" | "str.startswith" | "str.endswith" | "isna", _) => 0.1,
            _ => 0.4,
        }
    }
}

/// Rows after one more filter, of all `terms`, and `exprs` as they were before it.
pub fn filtered(rows: &Rows, terms: Vec<Expr>, exprs: &mut [Expr]) -> Result<Rows> {
    let Some(predicate) = Expr::chain("and", terms)? else { return Ok(rows.clone()) };
    for expr in exprs {
        *expr = expr.before_filter(rows.predicates().len())?;
    }
    rows.filter(predicate)
}
