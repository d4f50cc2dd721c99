//! Lets the side of a join that has few keys filter the other side first. The filter then moves down like any
//! other: below a group-by, and into a scan, which skips what its statistics rule out.

use std::sync::Arc;

use arrow_array::Int64Array;
use serde::{Deserialize, Serialize};
use shoal_core::exchange::chained;
use shoal_core::{Column, Context, Graph, Kernel, Nature, Outcome, Port, Result, Table, Token, Value};

use super::{Expr, ExprKind, Feed, Need, Partitions, Rows, Stage};
use crate::column::{Kind, Sieve};
use crate::exec::Collect;
use crate::stages::Join;

/// A filter is worth its cost if it is expected to pass less than this share, of at least this many rows.
const LARGEST_SHARE: f64 = 0.3;
const LEAST_ROWS: f64 = 1e5;

/// Adds a key filter to one side, if that looks worthwhile, and says whether it did.
pub fn add_key_filter(join: &mut Join) -> Result<bool> {
    let mut best: Option<(f64, usize, usize, f64)> = None;
    for target in [join.probe, 1 - join.probe].into_iter().filter(|&side| join.drops_unmatched(side)) {
        let (own, other) = (&join.sides[target], &join.sides[1 - target]);
        for (position, (key, source)) in own.keys.iter().zip(&other.keys).enumerate() {
            let domain = key.span().unwrap_or_else(|| key.distinct().min(source.distinct()));
            // Its keys may repeat, and then a filter that few rows pass is the better sign.
            let rows = other.rows.estimate();
            let share =
                rows / if rows < domain / 2.0 { domain.max(other.rows.source_rows()) } else { domain };
            let is_integer = matches!(key.dtype()?, Kind::Number(numeric) if !numeric.is_float());
            let can_move = is_integer && !key.is_scalar() && key.is_total();
            if can_move
                && own.rows.source_rows() > LEAST_ROWS
                && share < best.map_or(LARGEST_SHARE, |best| best.0)
            {
                best = Some((share, target, position, domain));
            }
        }
    }
    let Some((_, target, position, domain)) = best else { return Ok(false) };
    let other = &join.sides[1 - target];
    let feed = Feed {
        observes_order: false,
        ..Feed::new(&other.rows, vec![other.keys[position].clone()], Collect::all())
    };
    let stage = SieveOfKeys(feed, Sieving { most_keys: (domain / 2.0) as usize, is_sent: false });
    // It may go anywhere below, whatever the rank there. The feeds that it filters keep to passes of their own.
    let sieve =
        Rows::ranked_stage(stage, Token::unique(), vec!["<keys>".into()], Partitions::New(1), Some(0))?;
    let filter = Expr::call(
        "may_match",
        [join.sides[target].keys[position].clone(), Expr::broadcast(&sieve, 0, true)],
    )?;
    join.sides[target].filter(vec![filter]).map(|()| true)
}

impl Expr {
    /// The key and the sieve, if it is a key filter.
    pub(crate) fn as_key_filter(&self) -> Option<(&Self, &Self)> {
        match self.kind() {
            ExprKind::Call(function, arguments) if function.name() == "may_match" => {
                Some((&arguments[0], &arguments[1]))
            }
            _ => None,
        }
    }
}

struct SieveOfKeys(Feed, Sieving);

impl Stage for SieveOfKeys {
    fn describe(&self) -> String {
        "sieve of the other side's keys".into()
    }

    fn meta(&self, _: usize) -> Result<Column> {
        Ok(Column::plain(Int64Array::from_value(0, 0)))
    }

    fn feeds(&self, _: &Need) -> Vec<Feed> {
        vec![self.0.clone()]
    }

    fn lower(&self, _: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        Ok(vec![graph.add(Arc::new(self.1), &inputs[0])])
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sieving {
    most_keys: usize,
    /// Keys on other machines are brought to one of those only if they will be read.
    is_sent: bool,
}

#[typetag::serde]
impl Kernel for Sieving {
    fn name(&self) -> Arc<str> {
        "sieve".into()
    }

    fn nature(&self) -> Nature {
        if self.is_sent { Nature::Works } else { Nature::Plans }
    }

    fn run(&self, inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let keys = chained(inputs)?;
        if context.spans_machines() && keys.is_far() && Sieve::is_worth(&keys, self.most_keys) {
            let mut graph = Graph::default();
            let sieve = graph.add_on(Arc::new(Self { is_sent: true, ..*self }), [keys]);
            return Ok(Outcome::Grow(Box::new(graph), vec![sieve]));
        }
        Ok(Table::from(Sieve::column_of(&keys, self.most_keys)?).into())
    }
}
