//! Brings rows together, and gives them their true row numbers on the way.

use std::sync::Arc;

use arrow_array::types::Int64Type;
use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Graph, Kernel, Nature, Outcome, Pile, Port, Result, Token, Value};

use super::pick;
use crate::column::numbers;
use crate::exec::{Collect, cut};
use crate::plan::{Expr, ExprKind, Feed, Need, Partitions, Rows, Stage, Step};

/// What to bring together.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Gathered {
    /// All rows, as one table.
    Whole,
    /// The first rows, reading no further than they need.
    Head(usize),
    /// The last rows, likewise.
    Tail(usize),
    /// All rows, as a list with one table for each partition.
    Partitions,
}

pub fn gather(rows: &Rows, exprs: Vec<Expr>, names: Vec<Arc<str>>, what: Gathered) -> Result<Rows> {
    Rows::stage(
        Gather { rows: rows.clone(), exprs, what },
        Token::of(&("gather", what))?,
        names,
        Partitions::New(1),
    )
}

struct Gather {
    rows: Rows,
    exprs: Vec<Expr>,
    what: Gathered,
}

impl Stage for Gather {
    fn describe(&self) -> String {
        match self.what {
            Gathered::Head(rows) => format!("head {rows}"),
            Gathered::Tail(rows) => format!("tail {rows}"),
            Gathered::Whole | Gathered::Partitions => "gather".into(),
        }
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.exprs[column].meta()
    }

    fn estimate(&self) -> Option<f64> {
        if let Gathered::Head(rows) | Gathered::Tail(rows) = self.what { Some(rows as f64) } else { None }
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn feeds(&self, need: &Need) -> Vec<Feed> {
        let outputs = &need.outputs;
        let limit = if let Gathered::Head(rows) = self.what { Some(rows) } else { None };
        let sink = match self.what {
            Gathered::Whole => Collect::result(),
            _ => Collect::first(limit.unwrap_or(usize::MAX)),
        };
        let feed = Feed::new(&self.rows, pick(&self.exprs, outputs), sink);
        vec![Feed {
            renumbers: !matches!(self.what, Gathered::Tail(_)),
            limit,
            keeps_partitions: matches!(self.what, Gathered::Partitions),
            ..feed
        }]
    }

    fn lower(&self, need: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let outputs = &need.outputs;
        let numbers =
            if let Step::Scan(source) = self.rows.base().step() { source.row_numbers() } else { None };
        let is_row_number = |at: &usize| matches!(self.exprs[outputs[*at]].kind(), ExprKind::Column(column) if Some(*column) == numbers);
        let row_numbers = (0..outputs.len()).filter(is_row_number).collect();
        let mut pieces = inputs.concat();
        if let Gathered::Tail(_) = self.what {
            pieces.reverse();
        }
        let (now, later) = pieces.split_at(if let Gathered::Head(_) | Gathered::Tail(_) = self.what {
            1
        } else {
            pieces.len()
        });
        Ok(vec![graph.add_deferring(
            Arc::new(Gathering { what: self.what, row_numbers, deferred: later.len() }),
            now,
            later,
        )])
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Gathering {
    what: Gathered,
    row_numbers: Vec<usize>,
    deferred: usize,
}

#[typetag::serde]
impl Kernel for Gathering {
    fn name(&self) -> Arc<str> {
        "gather".into()
    }

    fn nature(&self) -> Nature {
        Nature::Plans
    }

    fn run(&self, inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let mut piles = inputs.into_iter().map(Value::into_pile).collect::<Result<Vec<_>>>()?;
        let (pieces, mut rows_read, mut shifts) = (piles.len(), 0, Vec::new());
        for pile in &mut piles {
            let shift = Shift { columns: self.row_numbers.clone(), by: rows_read };
            let is_far = context.spans_machines() && rows_read > 0 && pile.pick(&self.row_numbers).is_far();
            if !is_far {
                shift.apply(pile, context)?;
            }
            shifts.push(is_far.then_some(shift));
            rows_read += std::mem::take(&mut pile.rows_read);
        }
        if shifts.iter().any(Option::is_some) {
            return Ok(self.after_shifts(piles, shifts, rows_read));
        }
        if let Gathered::Partitions = self.what {
            return Ok(Value::List(piles.into_iter().map(Value::from).collect()).into());
        }
        if let Gathered::Tail(_) = self.what {
            piles.reverse();
        }
        let pile = Pile { parts: piles.into_iter().flat_map(|pile| pile.parts).collect(), rows_read };
        let rows = pile.rows();
        let pile = match self.what {
            Gathered::Head(wanted) | Gathered::Tail(wanted) if rows < wanted && self.deferred > 0 => {
                return Ok(self.read_on(pile, 2 * pieces));
            }
            Gathered::Tail(wanted) if rows > wanted => {
                cut(pile, &[rows - wanted, wanted], context)?.remove(1)
            }
            Gathered::Head(wanted) if rows > wanted => {
                cut(pile, &[wanted, rows - wanted], context)?.remove(0)
            }
            _ => Pile { rows_read: 0, ..pile },
        };
        context.check_result(pile.size()).map(|()| pile.into())
    }
}

impl Gathering {
    /// Has row numbers on other machines shifted there. The last pile carries the count, so none is shifted twice.
    fn after_shifts(&self, mut piles: Vec<Pile>, shifts: Vec<Option<Shift>>, rows_read: u64) -> Outcome {
        let (mut graph, later) = Graph::importing(self.deferred);
        piles.last_mut().into_iter().for_each(|last| last.rows_read = rows_read);
        let port = |(pile, shift): (Pile, Option<Shift>)| match shift {
            Some(shift) => graph.add_on(Arc::new(shift), [pile]),
            None => graph.constant(pile),
        };
        let inputs = Vec::from_iter(piles.into_iter().zip(shifts).map(port));
        let gathered = graph.add_deferring(Arc::new(self.clone()), &inputs, &later);
        Outcome::Grow(Box::new(graph), vec![gathered])
    }

    fn read_on(&self, so_far: Pile, pieces: usize) -> Outcome {
        let (mut graph, rest) = Graph::importing(self.deferred);
        let (now, later) = rest.split_at(pieces.min(rest.len()));
        let inputs = [&[graph.constant(so_far)], now].concat();
        let head =
            graph.add_deferring(Arc::new(Self { deferred: later.len(), ..self.clone() }), &inputs, later);
        Outcome::Grow(Box::new(graph), vec![head])
    }
}

/// Adds to the row numbers in some columns.
#[derive(Serialize, Deserialize)]
struct Shift {
    columns: Vec<usize>,
    by: u64,
}

impl Shift {
    fn apply(&self, pile: &mut Pile, context: &dyn Context) -> Result<()> {
        for part in pile.parts.iter_mut().filter(|_| self.by > 0) {
            for &column in &self.columns {
                let numbers = Batch::new(vec![shifted(&part.columns[column].load()?, self.by as i64)?]);
                part.columns[column] = context.keep(numbers)?.columns.remove(0);
            }
        }
        Ok(())
    }
}

#[typetag::serde(name = "ShiftRowNumbers")]
impl Kernel for Shift {
    fn name(&self) -> Arc<str> {
        "gather".into()
    }

    fn run(&self, mut inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let mut pile = inputs.remove(0).into_pile()?;
        self.apply(&mut pile, context).map(|()| pile.into())
    }
}

fn shifted(column: &Column, by: i64) -> Result<Column> {
    Ok(match column {
        Column::Range(range) => Column::Range(range.start + by..range.end + by),
        _ => Column::plain(numbers::<Int64Type>(column)?.unary::<_, Int64Type>(|row| row + by)),
    })
}
