//! Brings rows with equal keys into one partition, in their old order.

use std::sync::Arc;

use shoal_core::{Column, Graph, Port, Result, Token};

use super::with_keys;
use crate::exec::{Collect, Deliver, Project, Route, Scatter};
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage, StandIn};

/// A shuffle that would cut its input into more pieces than this goes in two stages.
const MOST_PIECES: usize = 1 << 18;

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
        let (count, inputs) = (self.count, &inputs[0]);
        let buckets = if count == 1 {
            vec![graph.chain(inputs)]
        } else if inputs.len() * count <= MOST_PIECES {
            deal(graph, inputs, &keys, Route::Hash { count, salt: 0 })
        } else {
            let width = count.isqrt();
            let blocks = inputs.chunks(count.div_ceil(width));
            let blocks = Vec::from_iter(
                blocks.map(|block| deal(graph, block, &keys, Route::ToGroup { count, width })),
            );
            let group = |group: usize| {
                let pieces = Vec::from_iter(blocks.iter().map(|groups| groups[group]));
                deal(graph, &pieces, &keys, Route::InGroup { count, width })
            };
            (0..count.div_ceil(width)).flat_map(group).take(count).collect()
        };
        let without_keys =
            Arc::new(Project { name: "shuffle".into(), outputs: vec![(0..need.outputs.len()).collect()] });
        Ok(buckets.into_iter().map(|bucket| graph.add(without_keys.clone(), &[bucket])).collect())
    }
}

fn deal(graph: &mut Graph, inputs: &[Port], keys: &[usize], route: Route) -> Vec<Port> {
    let (count, scatter) = (route.count(), Arc::new(Scatter { keys: keys.to_vec(), route }));
    let dealt = Vec::from_iter(inputs.iter().map(|&input| graph.add(scatter.clone(), &[input])));
    graph.add_many(Arc::new(Deliver), &dealt, count)
}
