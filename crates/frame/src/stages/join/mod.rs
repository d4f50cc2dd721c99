//! Joins on equal keys. Missing keys match each other, as in pandas.
//!
//! One side is built into a table, and the other probes it. The rows come in the order of the probing side,
//! each with its matches in theirs. Which side probes depends on the plan alone, so the order is the same
//! whichever columns are read and however much memory there is.

mod divided;
mod table;

use std::sync::{Arc, OnceLock};

use arrow_array::Int8Array;
use serde::{Deserialize, Serialize};
use shoal_core::exchange::chained;
use shoal_core::{
    Column, Context, Graph, Kernel, Nature, Outcome, Pile, Port, Reservation, Result, Token, Value,
};

use self::divided::Dividing;
use self::table::{JoinTable, Keeps, Matching, Output};
use super::each::split;
use super::position_in;
use crate::exec::{Collect, Piling, whole};
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage, filtered};

/// Which rows a join keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    /// The pairs that match.
    Inner,
    /// Those, and the left rows without a match.
    Left,
    /// Those, and the right rows without a match.
    Right,
    /// Those, and all rows without a match.
    Outer,
    /// Each left row that has a match, once.
    Semi,
    /// Each left row that has none.
    Anti,
    /// The same, with missing values for the right side's columns.
    LeftOnly,
    /// Each right row that has none, with missing values for the left side's columns.
    RightOnly,
}

/// One side of a join.
#[derive(Clone)]
pub struct JoinSide {
    pub rows: Rows,
    pub keys: Vec<Expr>,
    pub columns: Vec<Expr>,
}

impl JoinSide {
    /// Drops the rows that fail any of `terms`.
    pub fn filter(&mut self, terms: Vec<Expr>) -> Result<()> {
        let mut exprs = [&self.keys[..], &self.columns].concat();
        self.rows = filtered(&self.rows, terms, &mut exprs)?;
        self.columns = exprs.split_off(self.keys.len());
        self.keys = exprs;
        Ok(())
    }
}

/// The left columns, the right columns, each key from whichever side has it, and an indicator that is
/// 0 for a left row alone, 1 for a right row alone and 2 for a pair.
///
/// With `broadcast`, the side with fewer partitions is the one that is built, where the kind leaves a choice.
/// With its opposite, both sides are divided by hash, however small they are.
pub fn join(
    sides: [JoinSide; 2],
    kind: JoinKind,
    broadcast: Option<bool>,
    names: Vec<Arc<str>>,
) -> Result<Rows> {
    let count = sides[0].rows.partitions().max(sides[1].rows.partitions());
    // pandas keeps the left side's order, so that side probes unless the other is much the larger.
    let larger = usize::from(match broadcast {
        Some(true) => sides[1].rows.partitions() > sides[0].rows.partitions(),
        _ => sides[1].rows.estimate() > (2.0 * sides[0].rows.estimate()).max(1e4),
    });
    let stage = |probe, keeps| {
        Join { sides: sides.clone(), probe, keeps, count, broadcast, is_optimised: false }
            .into_rows(names.clone(), None)
    };
    match kind {
        JoinKind::Inner => stage(larger, Keeps::Pairs),
        JoinKind::Left => stage(0, Keeps::PairsAndRest),
        JoinKind::Right => stage(1, Keeps::PairsAndRest),
        JoinKind::Semi => stage(0, Keeps::Matched),
        JoinKind::Anti | JoinKind::LeftOnly => stage(0, Keeps::Rest),
        JoinKind::RightOnly => stage(1, Keeps::Rest),
        JoinKind::Outer => {
            let halves = [stage(larger, Keeps::PairsAndRest)?, stage(1 - larger, Keeps::Rest)?];
            let both =
                super::concat(halves.iter().map(|half| (half.clone(), half.columns())).collect(), names)?;
            both.regroup((0..count).map(|partition| vec![2 * partition, 2 * partition + 1]).collect())
        }
    }
}

#[derive(Clone)]
pub struct Join {
    pub sides: [JoinSide; 2],
    /// The side that probes.
    pub probe: usize,
    keeps: Keeps,
    count: usize,
    broadcast: Option<bool>,
    pub is_optimised: bool,
}

impl Join {
    /// The pairs that match, with the first side probing.
    pub fn inner(sides: [JoinSide; 2]) -> Self {
        Self {
            count: sides[0].rows.partitions(),
            sides,
            probe: 0,
            keeps: Keeps::Pairs,
            broadcast: None,
            is_optimised: false,
        }
    }

    pub fn is_inner(&self) -> bool {
        self.keeps == Keeps::Pairs
    }

    /// Whether the rows of a side that have no match make no difference.
    pub fn drops_unmatched(&self, side: usize) -> bool {
        side != self.probe || matches!(self.keeps, Keeps::Pairs | Keeps::Matched)
    }

    /// Whether the optimiser may take it apart.
    pub fn is_free(&self) -> bool {
        self.is_inner() && self.broadcast.is_none() && !self.is_optimised
    }

    /// If it takes the place of `original` in an optimised plan, it has that one's rank.
    pub fn into_rows(self, names: Vec<Arc<str>>, original: Option<&Rows>) -> Result<Rows> {
        let tokens = |exprs: &[Expr]| exprs.iter().map(Expr::token).collect::<Vec<_>>();
        let sides = self.sides.each_ref().map(|side| (tokens(&side.keys), tokens(&side.columns)));
        let settings = Token::of(&(
            "join",
            self.keeps,
            self.probe,
            self.count,
            self.broadcast,
            sides,
            original.map(Rows::token),
        ))?;
        let partitions = Partitions::New(self.count);
        Rows::ranked_stage(
            Self { is_optimised: original.is_some(), ..self },
            settings,
            names,
            partitions,
            original.map(Rows::rank),
        )
    }

    /// The side that an output comes from, and what it is there. The indicator comes from neither.
    pub fn source(&self, output: usize) -> Option<(usize, &Expr)> {
        let [left, right] = &self.sides;
        match output.checked_sub(left.columns.len() + right.columns.len()) {
            None if output < left.columns.len() => Some((0, &left.columns[output])),
            None => Some((1, &right.columns[output - left.columns.len()])),
            Some(key) => self.sides[self.probe].keys.get(key).map(|key| (self.probe, key)),
        }
    }

    /// Whether an output has missing values in the rows without a match.
    pub fn may_be_missing(&self, output: usize) -> bool {
        matches!(self.keeps, Keeps::PairsAndRest | Keeps::Rest)
            && self.source(output).is_some_and(|(side, _)| side != self.probe)
    }

    /// What each side is read for, with its keys first, and how the outputs are made of that.
    fn layout(&self, need: &Need) -> ([Vec<Expr>; 2], Vec<Result<Output>>) {
        let mut read = self.sides.each_ref().map(|side| side.keys.clone());
        let output = |&output: &usize| match self.source(output) {
            None => Ok(Output::Indicator { alone: self.probe as i8 }),
            Some((side, expr)) if side == self.probe => Ok(Output::Probe(position_in(&mut read[side], expr))),
            Some((_, expr)) if self.keeps == Keeps::Rest => expr.meta().map(Output::Missing),
            Some((side, expr)) => Ok(Output::Build(position_in(&mut read[side], expr))),
        };
        let outputs = need.outputs.iter().map(output).collect();
        (read, outputs)
    }
}

impl Stage for Join {
    fn describe(&self) -> String {
        let kind = match (self.keeps, self.probe) {
            (Keeps::Pairs, _) => "inner",
            (Keeps::PairsAndRest, 0) => "left",
            (Keeps::PairsAndRest, _) => "right",
            (Keeps::Matched, _) => "semi",
            (Keeps::Rest, _) => "anti",
        };
        format!("join {kind}, with a table of the {} side", ["right", "left"][self.probe])
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.origin(column).map_or_else(|| Ok(Column::plain(Int8Array::from_value(0, 0))), Expr::meta)
    }

    fn origin(&self, column: usize) -> Option<&Expr> {
        self.source(column).map(|(_, expr)| expr)
    }

    fn may_widen(&self, column: usize) -> bool {
        self.may_be_missing(column)
    }

    fn estimate(&self) -> Option<f64> {
        let (probe, build) = (&self.sides[self.probe], &self.sides[1 - self.probe]);
        let distinct = |side: &JoinSide| {
            side.keys.iter().map(Expr::distinct).product::<f64>().min(side.rows.base().estimate())
        };
        let matches = build.rows.estimate() / distinct(probe).min(distinct(build)).max(1.0);
        Some(
            probe.rows.estimate()
                * match self.keeps {
                    Keeps::Pairs => matches,
                    Keeps::PairsAndRest => matches.max(1.0),
                    Keeps::Matched => matches.min(1.0),
                    Keeps::Rest => 0.5,
                },
        )
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn as_join(&self) -> Option<&Join> {
        Some(self)
    }

    fn feeds(&self, need: &Need) -> Vec<Feed> {
        let feed = |(side, exprs): (usize, Vec<Expr>)| Feed {
            keeps_partitions: need.partitions && side == self.probe,
            observes_order: need.order && (side == self.probe || self.keeps.lists_pairs()),
            ..Feed::new(
                &self.sides[side].rows,
                exprs,
                if side == self.probe { Collect::coded() } else { Collect::all() },
            )
        };
        self.layout(need).0.into_iter().enumerate().map(feed).collect()
    }

    fn lower(&self, need: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let outputs = self.layout(need).1.into_iter().collect::<Result<_>>()?;
        let matching = Matching { keys: self.sides[0].keys.len(), keeps: self.keeps, outputs };
        let probes = &inputs[self.probe];
        let choosing =
            Choosing { matching, probes: probes.len(), may_broadcast: self.broadcast != Some(false) };
        let results =
            graph.add_many_deferring(Arc::new(choosing), &inputs[1 - self.probe], probes, probes.len());
        if !need.partitions {
            return Ok(results);
        }
        let (each, more) = (self.count / probes.len(), self.count % probes.len());
        Ok(results
            .into_iter()
            .enumerate()
            .flat_map(|(at, port)| split(graph, port, each + usize::from(at < more)))
            .collect())
    }
}

/// Takes the side to build, and sends it whole to every probing task if there is room for it.
#[derive(Serialize, Deserialize)]
struct Choosing {
    matching: Matching,
    probes: usize,
    may_broadcast: bool,
}

#[typetag::serde]
impl Kernel for Choosing {
    fn name(&self) -> Arc<str> {
        "join".into()
    }

    fn nature(&self) -> Nature {
        Nature::Plans
    }

    fn run(&self, inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let (build, matching) = (chained(inputs)?, self.matching.clone());
        let (mut graph, probes) = Graph::importing(self.probes);
        let room = (self.may_broadcast && build.rows() < 1 << 31)
            .then(|| context.reserve(JoinTable::size_for(&build)))
            .transpose()?;
        let outputs = match room.flatten() {
            None => graph.add_many(Arc::new(Dividing { matching, build }), &probes, self.probes),
            reservation => {
                let probing = Arc::new(Probing {
                    matching,
                    build: build.into(),
                    table: OnceLock::new(),
                    _reservation: reservation,
                });
                // The table is built while other threads read the first rows that will probe it. Other
                // machines each build their own.
                let built = match context.spans_machines() {
                    true => graph.constant(Value::Integer(0)),
                    false => graph.add(probing.clone(), &[]),
                };
                probes.iter().map(|&probe| graph.add(probing.clone(), &[built, probe])).collect()
            }
        };
        Ok(Outcome::Grow(Box::new(graph), outputs))
    }
}

/// Probes its second input. Without inputs, it only builds the table, which the tasks of a process share.
#[derive(Serialize, Deserialize)]
struct Probing {
    matching: Matching,
    build: Arc<Pile>,
    #[serde(skip)]
    table: OnceLock<JoinTable>,
    #[serde(skip)]
    _reservation: Option<Reservation>,
}

#[typetag::serde]
impl Kernel for Probing {
    fn name(&self) -> Arc<str> {
        "join".into()
    }

    fn run(&self, mut inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let table = match self.table.get() {
            Some(table) => table,
            None => {
                let table = JoinTable::new(whole(Pile::clone(&self.build))?, &self.matching, true)?;
                self.table.get_or_init(|| table)
            }
        };
        let Some(probe) = inputs.pop() else { return Ok(Value::Integer(0).into()) };
        let mut piling = Piling::new(context);
        table.probe(probe.into_pile()?, &self.matching, &mut piling, context)?;
        Ok(piling.finish()?.into())
    }
}
