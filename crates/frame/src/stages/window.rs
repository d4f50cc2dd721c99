//! Adds columns that depend on neighbouring rows: through a halo, which is the rows that a window reaches in
//! other piles, or through a carry, which is the totals so far. The other columns are never loaded.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::exchange::chained;
use shoal_core::{
    Batch, Column, Context, Graph, Kernel, Outcome, Part, Pile, Port, Result, Table, Token, Value,
};

use super::position_in;
use crate::column::{Kind, concat_batches, pick, slice, slice_batch, ticks};
use crate::exec::{BATCH_ROWS, whole};
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage};
use crate::window::{Reach, Totals, WindowFunction};

/// `carried`, and then each function of its input. One more input has the times, for a reach in ticks.
pub fn windows(
    rows: &Rows,
    carried: Vec<Expr>,
    inputs: Vec<Expr>,
    reach: Reach,
    functions: Vec<WindowFunction>,
) -> Result<Rows> {
    Window { rows: rows.clone(), carried, inputs, method: Method::Halo(reach, functions) }.into_rows()
}

/// `carried`, and then the running total of each input after the keys. Unless it `is_chained`, the totals
/// start anew in each partition.
pub fn running(
    rows: &Rows,
    carried: Vec<Expr>,
    inputs: Vec<Expr>,
    totals: Totals,
    is_chained: bool,
) -> Result<Rows> {
    Window { rows: rows.clone(), carried, inputs, method: Method::Carry(totals, is_chained) }.into_rows()
}

struct Window {
    rows: Rows,
    carried: Vec<Expr>,
    inputs: Vec<Expr>,
    method: Method,
}

#[derive(Clone, Serialize, Deserialize)]
enum Method {
    Halo(Reach, Vec<WindowFunction>),
    Carry(Totals, bool),
}

impl Window {
    fn into_rows(self) -> Result<Rows> {
        let tokens: Vec<_> = self.inputs.iter().map(Expr::token).collect();
        let (settings, like) = (Token::of(&("window", &self.method, tokens))?, self.rows.clone());
        let names = self.carried.iter().chain(&self.inputs[self.added()]).map(Expr::name).collect();
        Rows::stage(self, settings, names, Partitions::Like(&like))
    }

    /// The inputs that each give an output.
    fn added(&self) -> std::ops::Range<usize> {
        match &self.method {
            Method::Halo(_, functions) => 0..functions.len(),
            Method::Carry(totals, _) => totals.keys..self.inputs.len(),
        }
    }

    /// What to read for some outputs, and what to do with it.
    fn plan(&self, outputs: &[usize]) -> (Vec<Expr>, Adding) {
        let (carried, added) =
            outputs.split_at(outputs.partition_point(|&output| output < self.carried.len()));
        let added: Vec<usize> = added.iter().map(|output| output - self.carried.len()).collect();
        let (mut exprs, all) = (pick(&self.carried, carried), self.added());
        let wanted = (0..all.start)
            .chain(added.iter().map(|added| all.start + added))
            .chain(all.end..self.inputs.len());
        let inputs = wanted
            .filter(|_| !added.is_empty())
            .map(|input| position_in(&mut exprs, &self.inputs[input]))
            .collect();
        let method = match &self.method {
            Method::Halo(reach, functions) => Method::Halo(*reach, pick(functions, &added)),
            carry => carry.clone(),
        };
        (exprs, Adding { width: carried.len(), inputs, method })
    }
}

impl Stage for Window {
    fn describe(&self) -> String {
        match &self.method {
            Method::Halo(reach, functions) => format!("window {reach:?}, {functions:?}"),
            Method::Carry(totals, _) => {
                format!("running {:?}{}", totals.running, if totals.keys > 0 { " by group" } else { "" })
            }
        }
        .to_lowercase()
    }

    fn meta(&self, column: usize) -> Result<Column> {
        if let Some(carried) = self.carried.get(column) {
            return carried.meta();
        }
        let (exprs, Adding { inputs, method, .. }) = self.plan(&[column]);
        let inputs = pick(&exprs, &inputs).iter().map(Expr::meta).collect::<Result<Vec<_>>>()?;
        Ok(match method {
            Method::Halo(reach, functions) => reach.apply(&functions, &inputs, 0..0)?.remove(0),
            Method::Carry(totals, _) => totals.advance(None, &Batch::new(inputs))?.0.remove(0),
        })
    }

    fn origin(&self, column: usize) -> Option<&Expr> {
        self.carried.get(column)
    }

    fn may_widen(&self, column: usize) -> bool {
        column.checked_sub(self.carried.len()).is_some_and(|added| {
            let input = &self.inputs[self.added().start + added];
            input.is_unsteady()
                || matches!((&self.method, input.dtype()), (Method::Halo(..), Ok(Kind::Number(_))))
        })
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn feeds(&self, need: &Need) -> Vec<Feed> {
        let keeps_partitions = need.partitions || matches!(self.method, Method::Carry(_, false));
        vec![Feed { keeps_partitions, ..Feed::partitions(&self.rows, self.plan(&need.outputs).0) }]
    }

    fn lower(&self, need: &Need, mut inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let (piles, adding) = (inputs.remove(0), Arc::new(self.plan(&need.outputs).1));
        Ok(match adding.method {
            _ if adding.inputs.is_empty() => piles,
            Method::Halo(reach, _) => {
                let mut halos = |is_after| {
                    let edge = Arc::new(Edge { inputs: adding.inputs.clone(), reach, is_after });
                    let mut halos = vec![graph.constant(Pile::default())];
                    let wanted = (0..piles.len() - 1).filter(|_| edge.rows() != Some(0));
                    for nearest in wanted.map(|at| piles[if is_after { piles.len() - 1 - at } else { at }]) {
                        halos.push(graph.add_deferring(edge.clone(), &[nearest], &halos[halos.len() - 1..]));
                    }
                    halos.resize(piles.len(), halos[0]);
                    halos
                };
                let (before, after) = (halos(false), halos(true).into_iter().rev());
                let add = |((pile, before), after)| graph.add(adding.clone(), &[pile, before, after]);
                piles.iter().copied().zip(before).zip(after).map(add).collect()
            }
            Method::Carry(_, is_chained) => {
                let mut state = None;
                let link = |pile| {
                    let ports =
                        graph.add_many(adding.clone(), &Vec::from_iter([pile].into_iter().chain(state)), 2);
                    state = is_chained.then_some(ports[1]);
                    ports[0]
                };
                piles.into_iter().map(link).collect()
            }
        })
    }
}

/// Gives the rows at one end of a pile that a window can reach. Only if the pile is too short does it wait for
/// its deferred input, which is the same for the piles beyond.
#[derive(Serialize, Deserialize)]
struct Edge {
    inputs: Vec<usize>,
    reach: Reach,
    /// Whether these rows come after those that need them.
    is_after: bool,
}

impl Edge {
    fn rows(&self) -> Option<usize> {
        match (self.reach, self.is_after) {
            (Reach::Rows(rows, _), false) | (Reach::Rows(_, rows), true) => Some(rows.max(0) as usize),
            (Reach::Ticks(_), true) => Some(0),
            (Reach::Ticks(_), false) => None,
        }
    }

    /// The reachable rows of some parts, in order, and whether the reach ends among them.
    fn of(&self, parts: &[Part]) -> Result<(Vec<Batch>, bool)> {
        let (mut batches, mut lacking, mut earliest) = (Vec::new(), self.rows(), None);
        let nearest_first =
            (0..parts.len()).map(|at| &parts[if self.is_after { at } else { parts.len() - 1 - at }]);
        for part in nearest_first.filter(|part| part.rows > 0) {
            if lacking == Some(0) {
                break;
            }
            let batch = part.load()?;
            let rows = match (&mut lacking, self.reach) {
                (None, Reach::Ticks(span)) => {
                    let times = ticks(&batch.columns[batch.columns.len() - 1])?.into_parts().1;
                    let earliest = *earliest.get_or_insert(times[batch.rows - 1].saturating_sub(span));
                    // The last row is kept in any case, so that a fault in the order shows.
                    let too_early = times.partition_point(|&time| time < earliest).min(batch.rows - 1);
                    lacking = (too_early > 0 || times[0] < earliest).then_some(0);
                    batch.rows - too_early
                }
                (lacking, _) => {
                    let rows = lacking.unwrap_or(0).min(batch.rows);
                    *lacking = lacking.map(|lacking| lacking - rows);
                    rows
                }
            };
            batches.push(slice_batch(
                &batch,
                if self.is_after { 0..rows } else { batch.rows - rows..batch.rows },
            )?);
        }
        if !self.is_after {
            batches.reverse();
        }
        Ok((batches, lacking == Some(0)))
    }
}

#[typetag::serde]
impl Kernel for Edge {
    fn name(&self) -> Arc<str> {
        "halo".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        // With two inputs, they are earlier answers, one of which fell short.
        let is_last_try = inputs.len() > 1;
        let pile = if is_last_try { chained(inputs)? } else { chained(inputs)?.pick(&self.inputs) };
        let (batches, is_enough) = self.of(&pile.parts)?;
        if is_enough || is_last_try {
            return Ok(Table::from(batches).into());
        }
        let (mut graph, mut ports) = Graph::importing(1);
        ports.insert(usize::from(!self.is_after), graph.constant(Table::from(batches)));
        let edge = graph.add(Arc::new(Self { inputs: Vec::new(), ..*self }), &ports);
        Ok(Outcome::Grow(Box::new(graph), vec![edge]))
    }
}

/// Takes a pile, and the halos before and after it or the totals so far.
#[derive(Serialize, Deserialize)]
struct Adding {
    /// How many of the pile's columns stay.
    width: usize,
    inputs: Vec<usize>,
    method: Method,
}

impl Adding {
    /// The parts of a run with these columns added.
    fn append(&self, run: Pile, added: &[Column], into: &mut Pile, context: &dyn Context) -> Result<()> {
        let mut start = 0;
        for mut part in run.parts {
            let columns =
                added.iter().map(|column| slice(column, start..start + part.rows)).collect::<Result<_>>()?;
            start += part.rows;
            part.columns.truncate(self.width);
            part.columns.extend(context.keep(Batch { columns, rows: part.rows })?.columns);
            into.parts.push(part);
        }
        context.checkpoint()
    }
}

#[typetag::serde]
impl Kernel for Adding {
    fn name(&self) -> Arc<str> {
        "window".into()
    }

    fn run(&self, mut inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let (pile, mut result) = (inputs.remove(0).into_pile()?, Pile::default());
        let (reach, functions) = match &self.method {
            Method::Halo(reach, functions) => (*reach, functions),
            Method::Carry(totals, _) => {
                let mut state = inputs.pop().map(|state| whole(state.into_pile()?)).transpose()?;
                let mut parts = pile.parts.into_iter().peekable();
                while parts.peek().is_some() {
                    // Each step reads all of the state, so it takes at least as many rows.
                    let (mut run, wanted) = (Pile::default(), state.as_ref().map_or(0, |state| state.rows));
                    while run.rows() <= wanted
                        && let Some(part) = parts.next()
                    {
                        run.parts.push(part);
                    }
                    let (added, after) = totals.advance(state, &whole(run.pick(&self.inputs))?)?;
                    self.append(run, &added, &mut result, context)?;
                    state = Some(after);
                }
                return Ok(Outcome::Many(vec![result.into(), Table::from(state.unwrap_or_default()).into()]));
            }
        };
        let (after, before) = (inputs.remove(1).into_pile()?, inputs.remove(0).into_pile()?);
        let (mut next, edge) = (before.parts.len(), |is_after| Edge { inputs: Vec::new(), reach, is_after });
        let run_rows = BATCH_ROWS
            .max(4 * (before.rows() + after.rows() + edge(false).rows().unwrap_or(BATCH_ROWS)).min(1 << 28));
        let all = [before.parts, pile.pick(&self.inputs).parts, after.parts].concat();
        for run in pile.runs(usize::MAX, run_rows) {
            let own = next..next + run.parts.len();
            let (mut batches, rows) = (edge(false).of(&all[..own.start])?.0, run.rows());
            let first = batches.iter().map(|batch| batch.rows).sum();
            batches.extend(all[own.clone()].iter().map(Part::load).collect::<Result<Vec<_>>>()?);
            batches.extend(edge(true).of(&all[own.end..])?.0);
            let added = reach.apply(functions, &concat_batches(&batches)?.columns, first..first + rows)?;
            self.append(run, &added, &mut result, context)?;
            next = own.end;
        }
        Ok(result.into())
    }
}
