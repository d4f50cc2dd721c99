//! Brings rows together, and gives them their true row numbers on the way.

use std::sync::Arc;

use arrow_array::types::Int64Type;
use serde::{Deserialize, Serialize};
use shoal_core::primitives::Constant;
use shoal_core::{Batch, Column, Context, Graph, Kernel, Outcome, Port, Result, Table, Token, Value};

use super::{joined, pick};
use crate::column::{concat_batches, numbers, slice_batch};
use crate::exec::Collect;
use crate::plan::{Expr, ExprKind, Feed, Partitions, Rows, Stage, Step};

/// Joining this many values takes long enough to do column by column, in parallel.
const MANY_VALUES: usize = 1 << 19;

/// What to bring together.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Gathered {
    /// All rows, as a table of one batch.
    Whole,
    /// The first rows, reading no further than they need.
    Head(usize),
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
        if let Gathered::Head(rows) = self.what { format!("head {rows}") } else { "gather".into() }
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.exprs[column].meta()
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn feeds(&self, outputs: &[usize]) -> Vec<Feed> {
        let limit = if let Gathered::Head(rows) = self.what { Some(rows) } else { None };
        let feed =
            Feed::new(&self.rows, pick(&self.exprs, outputs), Collect { limit: limit.unwrap_or(usize::MAX) });
        vec![Feed {
            renumbers: true,
            limit,
            keeps_partitions: matches!(self.what, Gathered::Partitions),
            ..feed
        }]
    }

    fn lower(&self, outputs: &[usize], inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let numbers =
            if let Step::Scan(source) = self.rows.base().step() { source.row_numbers() } else { None };
        let is_row_number = |at: &usize| matches!(self.exprs[outputs[*at]].kind(), ExprKind::Column(column) if Some(*column) == numbers);
        let row_numbers = (0..outputs.len()).filter(is_row_number).collect();
        let (now, later) =
            inputs[0].split_at(if let Gathered::Head(_) = self.what { 1 } else { inputs[0].len() });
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

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let mut tables = inputs.into_iter().map(Value::into_table).collect::<Result<Vec<_>>>()?;
        let (pieces, mut rows_read) = (tables.len(), 0);
        for table in &mut tables {
            for batch in table.batches.iter_mut().filter(|_| rows_read > 0) {
                self.row_numbers
                    .iter()
                    .try_for_each(|&column| shift(&mut batch.columns[column], rows_read as i64))?;
            }
            rows_read += std::mem::take(&mut table.rows_read);
        }
        if let Gathered::Partitions = self.what {
            return Ok(Value::List(tables.into_iter().map(Value::from).collect()).into());
        }
        let table =
            Table { batches: tables.into_iter().flat_map(|table| table.batches).collect(), rows_read };
        match self.what {
            Gathered::Head(wanted) if table.rows() < wanted && self.deferred > 0 => {
                Ok(self.read_on(table, 2 * pieces))
            }
            Gathered::Head(wanted) => {
                let batch = concat_batches(&table.batches)?;
                Ok(Table::from(slice_batch(&batch, 0..wanted.min(batch.rows))?).into())
            }
            _ if table.batches.len() > 1
                && table.width() > 1
                && table.rows() * table.width() > MANY_VALUES =>
            {
                Ok(join_by_column(&table))
            }
            _ => Ok(Table::from(concat_batches(&table.batches)?).into()),
        }
    }
}

impl Gathering {
    fn read_on(&self, so_far: Table, pieces: usize) -> Outcome {
        let (mut graph, rest) = Graph::importing(self.deferred);
        let (now, later) = rest.split_at(pieces.min(rest.len()));
        let inputs = [&[graph.add(Arc::new(Constant(so_far.into())), &[])], now].concat();
        let head =
            graph.add_deferring(Arc::new(Self { deferred: later.len(), ..self.clone() }), &inputs, later);
        Outcome::Grow(Box::new(graph), vec![head])
    }
}

fn shift(column: &mut Column, by: i64) -> Result<()> {
    *column = match &*column {
        Column::Range(range) => Column::Range(range.start + by..range.end + by),
        _ => Column::plain(numbers::<Int64Type>(column)?.unary::<_, Int64Type>(|row| row + by)),
    };
    Ok(())
}

fn join_by_column(table: &Table) -> Outcome {
    let mut graph = Graph::default();
    let join = |column| {
        let pieces = Table::from(
            table.chunks(column).map(|piece| Batch::new(vec![piece.clone()])).collect::<Vec<_>>(),
        );
        let pieces = graph.add(Arc::new(Constant(pieces.into())), &[]);
        graph.add(Arc::new(SideBySide), &[pieces])
    };
    let columns: Vec<Port> = (0..table.width()).map(join).collect();
    let whole = graph.add(Arc::new(SideBySide), &columns);
    Outcome::Grow(Box::new(graph), vec![whole])
}

/// Joins the batches of each input, and puts the inputs side by side.
#[derive(Serialize, Deserialize)]
struct SideBySide;

#[typetag::serde]
impl Kernel for SideBySide {
    fn name(&self) -> Arc<str> {
        "gather".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let mut columns = Vec::new();
        for input in inputs {
            columns.append(&mut joined([input])?.columns);
        }
        Ok(Table::from(Batch::new(columns)).into())
    }
}
