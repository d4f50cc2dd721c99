//! Brings rows with equal keys into one partition, in their old order.

use std::sync::Arc;

use shoal_core::{Column, Graph, Port, Result, Token};

use super::with_keys;
use crate::exec::{Collect, Deliver, Project, Route, Scatter};
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage, StandIn};

/// `exprs` in `count` partitions by the hash of `keys`.
pub fn shuffle(
    rows: &Rows,
    keys: Vec<Expr>,
    exprs: Vec<Expr>,
    count: usize,
    names: Vec<Arc<str>>,
) -> Result<Rows> {
    let settings = Token::of(&("shuffle", keys.iter().map(Expr::token).collect::<Vec<_>>(), count))?;
    Rows::stage(Shuffle { rows: rows.clone(), keys, exprs, count }, settings, names, Partitions::New(count))
}

struct Shuffle {
    rows: Rows,
    keys: Vec<Expr>,
    exprs: Vec<Expr>,
    count: usize,
}

impl Stage for Shuffle {
    fn describe(&self) -> String {
        format!("shuffle into {} partitions", self.count)
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.exprs[column].meta()
    }

    fn origin(&self, column: usize) -> Option<&Expr> {
        self.exprs.get(column)
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn stand_in(&self, need: &Need) -> Option<StandIn> {
        StandIn::of(&self.rows, &self.exprs, need).filter(|_| !need.order)
    }

    fn feeds(&self, need: &Need) -> Vec<Feed> {
        vec![Feed::new(&self.rows, with_keys(&self.exprs, &need.outputs, &self.keys).0, Collect::all())]
    }

    fn lower(&self, need: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let keys = with_keys(&self.exprs, &need.outputs, &self.keys).1;
        let scatter = Arc::new(Scatter { keys, route: Route::Hash { count: self.count, salt: 0 } });
        let buckets = match self.count {
            1 => vec![graph.chain(&inputs[0])],
            _ => {
                let dealt: Vec<Port> =
                    inputs[0].iter().map(|&input| graph.add(scatter.clone(), &[input])).collect();
                graph.add_many(Arc::new(Deliver), &dealt, self.count)
            }
        };
        let without_keys =
            Arc::new(Project { name: "shuffle".into(), outputs: vec![(0..need.outputs.len()).collect()] });
        Ok(buckets.into_iter().map(|bucket| graph.add(without_keys.clone(), &[bucket])).collect())
    }
}
