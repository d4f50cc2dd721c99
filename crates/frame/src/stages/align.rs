//! Lines up frames whose partitions need not hold the same labels.
//!
//! A first pass compares the labels. If all frames have the same, in the same order, their rows go side by
//! side, as in pandas. Only otherwise is the join on the labels computed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::exchange::chained;
use shoal_core::{Column, Context, Error, Graph, Kernel, Outcome, Pile, Port, Result, Token, Value};

use super::each::Cut;
use super::zip::{Side, Zipping, are_same, read_of};
use crate::Alignment;
use crate::column::pick;
use crate::exec::{cut, whole};
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage};

/// The index, and then the columns of each side. `joined` has those too, in as many partitions as the first side.
pub fn align(sides: Vec<Side>, joined: Side, alignment: Alignment, names: Vec<Arc<str>>) -> Result<Rows> {
    let first = sides[0].rows.clone();
    let partitions = if alignment == Alignment::Left {
        Partitions::Like(&first)
    } else {
        Partitions::New(first.partitions())
    };
    Rows::stage(Align { sides, joined, alignment }, Token::of(&("align", alignment))?, names, partitions)
}

struct Align {
    sides: Vec<Side>,
    joined: Side,
    alignment: Alignment,
}

impl Align {
    fn joined_exprs(&self) -> Vec<Expr> {
        [&self.joined.index[..], &self.joined.columns].concat()
    }
}

impl Stage for Align {
    fn describe(&self) -> String {
        "align by index, with a join only if the labels differ".into()
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.joined_exprs()[column].meta()
    }

    fn may_widen(&self, column: usize) -> bool {
        self.joined_exprs()[column].is_unsteady()
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        let levels = self.joined.index.len();
        Some((0..levels).chain(needed.iter().copied().filter(|&column| column >= levels)).collect())
    }

    fn feeds(&self, need: &Need) -> Vec<Feed> {
        let labels = self
            .sides
            .iter()
            .map(|side| Feed { purpose: "labels", ..Feed::partitions(&side.rows, side.index.clone()) });
        let side_by_side =
            read_of(&self.sides, &need.outputs, false).map(|feed| Feed { purpose: "side by side", ..feed });
        labels
            .chain(side_by_side)
            .chain([Feed::partitions(&self.joined.rows, pick(&self.joined_exprs(), &need.outputs))])
            .collect()
    }

    fn lower(&self, _: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let (labels, later) = inputs.split_at(self.sides.len());
        let comparing =
            Comparing { partitions: labels.iter().map(Vec::len).collect(), alignment: self.alignment };
        Ok(graph.add_many_deferring(Arc::new(comparing), &labels.concat(), &later.concat(), labels[0].len()))
    }
}

#[derive(Serialize, Deserialize)]
struct Comparing {
    /// How many each side has.
    partitions: Vec<usize>,
    alignment: Alignment,
}

#[typetag::serde]
impl Kernel for Comparing {
    fn name(&self) -> Arc<str> {
        "align".into()
    }

    fn run(&self, inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let (mut graph, mut ports) = Graph::importing(inputs.len() + self.partitions[0]);
        let (joined, mut inputs) = (ports.split_off(inputs.len()), inputs.into_iter().map(Value::into_pile));
        let side = |&count: &usize| inputs.by_ref().take(count).collect::<Result<Vec<Pile>>>();
        let sides = self.partitions.iter().map(side).collect::<Result<Vec<_>>>()?;
        let lengths: Vec<Vec<usize>> =
            sides.iter().map(|side| side.iter().map(Pile::rows).collect()).collect();
        let outputs = if have_same_labels(sides, context)? {
            let mut ports = ports.into_iter();
            let recut =
                |own: &Vec<usize>| recut(&mut graph, ports.by_ref().take(own.len()), own, &lengths[0]);
            let sides: Vec<Vec<Port>> = lengths.iter().map(recut).collect();
            let zipping = Arc::new(Zipping::BY_POSITION);
            let zip = |partition: usize| {
                graph.add(zipping.clone(), &Vec::from_iter(sides.iter().map(|side| side[partition])))
            };
            (0..joined.len()).map(zip).collect()
        } else if self.alignment == Alignment::Left {
            joined
                .into_iter()
                .zip(&lengths[0])
                .map(|(port, &rows)| graph.add(Arc::new(OneMatchEach(rows)), &[port]))
                .collect()
        } else {
            joined
        };
        Ok(Outcome::Grow(Box::new(graph), outputs))
    }
}

fn have_same_labels(sides: Vec<Vec<Pile>>, context: &dyn Context) -> Result<bool> {
    let mut sides = sides.into_iter().map(|side| chained(side.into_iter().map(Value::from)));
    let first = sides.next().unwrap_or_else(|| Ok(Pile::default()))?;
    let (rows, runs) = (first.rows(), first.runs(context.task_bytes(), 1 << 20));
    for side in sides {
        let side = side?;
        if side.rows() != rows {
            return Ok(false);
        }
        for (own, other) in runs.iter().zip(cut(side, &Vec::from_iter(runs.iter().map(Pile::rows)), context)?)
        {
            for (own, other) in whole(own.clone())?.columns.iter().zip(&whole(other)?.columns) {
                if !are_same(own, other)? {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}

/// Ports of the `wanted` lengths, from ports of their `own`.
fn recut(graph: &mut Graph, ports: impl Iterator<Item = Port>, own: &[usize], wanted: &[usize]) -> Vec<Port> {
    if own == wanted {
        return ports.collect();
    }
    let (mut pieces, mut next, mut lacking) = (vec![Vec::new(); wanted.len()], 0, wanted[0]);
    for (port, &rows) in ports.zip(own) {
        let (first, mut lengths, mut rest) = (next, Vec::new(), rows);
        while rest >= lacking && next + 1 < wanted.len() {
            lengths.push(lacking);
            (rest, next) = (rest - lacking, next + 1);
            lacking = wanted[next];
        }
        lengths.push(rest);
        lacking -= rest;
        let cuts = graph.add_many(Arc::new(Cut::Lengths(lengths)), &[port], next + 1 - first);
        pieces[first..].iter_mut().zip(cuts).for_each(|(pieces, piece)| pieces.push(piece));
    }
    pieces.iter().map(|pieces| graph.chain(pieces)).collect()
}

/// Passes on a partition of a left join, which must still have this many rows.
#[derive(Serialize, Deserialize)]
struct OneMatchEach(usize);

#[typetag::serde]
impl Kernel for OneMatchEach {
    fn name(&self) -> Arc<str> {
        "align".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let pile = chained(inputs)?;
        if pile.rows() != self.0 {
            return Err(Error::InvalidArgument("cannot reindex on an axis with duplicate labels".into()));
        }
        Ok(pile.into())
    }
}
