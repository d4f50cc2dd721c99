//! Brings rows together, and gives them their true row numbers on the way.

use std::sync::Arc;

use arrow_array::types::Int64Type;
use serde::{Deserialize, Serialize};
use shoal_core::primitives::Constant;
use shoal_core::{Column, Context, Graph, Kernel, Outcome, Port, Result, Table, Token, Value};

use super::pick;
use crate::column::{concat_batches, numbers, slice_batch};
use crate::exec::Collect;
use crate::plan::{Expr, ExprKind, Feed, Partitions, Rows, Stage, Step};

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

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn feeds(&self, outputs: &[usize]) -> Vec<Feed> {
        let limit = if let Gathered::Head(rows) = self.what { Some(rows) } else { None };
        let feed =
            Feed::new(&self.rows, pick(&self.exprs, outputs), Collect { limit: limit.unwrap_or(usize::MAX) });
        vec![Feed {
            renumbers: !matches!(self.what, Gathered::Tail(_)),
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
        if let Gathered::Tail(_) = self.what {
            tables.reverse();
        }
        let table =
            Table { batches: tables.into_iter().flat_map(|table| table.batches).collect(), rows_read };
        match self.what {
            Gathered::Head(wanted) | Gathered::Tail(wanted) if table.rows() < wanted && self.deferred > 0 => {
                Ok(self.read_on(table, 2 * pieces))
            }
            Gathered::Tail(wanted) => {
                let batch = concat_batches(&table.batches)?;
                Ok(Table::from(slice_batch(&batch, batch.rows.saturating_sub(wanted)..batch.rows)?).into())
            }
            Gathered::Head(wanted) => {
                let batch = concat_batches(&table.batches)?;
                Ok(Table::from(slice_batch(&batch, 0..wanted.min(batch.rows))?).into())
            }
            _ => Ok(table.into()),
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
