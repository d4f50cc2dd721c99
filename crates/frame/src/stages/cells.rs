//! Small tables made of scalars.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Graph, Kernel, Outcome, Part, Port, Result, Table, Token, Value};

use super::joined;
use crate::Frame;
use crate::column::{ColumnExt, Kind, concat, delegate, slice};
use crate::exec::Collect;
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage};

/// One row with no columns, on which to evaluate scalars.
pub fn one_row() -> Rows {
    Frame::memory_rows(
        vec![Part::from(Batch { columns: Vec::new(), rows: 1 }).into()],
        Token::of_bytes(b"one row"),
        Vec::new(),
    )
}

/// A table of `labels`, and beside them a column for each list of as many scalars.
pub fn cells(labels: Batch, columns: Vec<Vec<Expr>>, names: Vec<Arc<str>>) -> Result<Rows> {
    let settings = Token::of(&("cells", &labels, columns.len()))?;
    Rows::stage(Cells { labels, columns }, settings, names, Partitions::New(1))
}

struct Cells {
    labels: Batch,
    columns: Vec<Vec<Expr>>,
}

impl Stage for Cells {
    fn describe(&self) -> String {
        format!("tabulate {} by {}", self.labels.rows, self.columns.len())
    }

    fn meta(&self, column: usize) -> Result<Column> {
        let Some(cells) = column.checked_sub(self.labels.columns.len()).map(|column| &self.columns[column])
        else {
            return slice(&self.labels.columns[column], 0..0);
        };
        stack(&cells.iter().map(Expr::meta).collect::<Result<Vec<_>>>()?)
    }

    fn feeds(&self, _: &Need) -> Vec<Feed> {
        vec![Feed::new(&one_row(), self.columns.concat(), Collect::all())]
    }

    fn lower(&self, _: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        Ok(vec![
            graph.add(
                Arc::new(Tabulate { labels: self.labels.clone(), width: self.columns.len() }),
                &inputs[0],
            ),
        ])
    }
}

/// Cells as one column, of the dtype that holds them all.
fn stack(cells: &[Column]) -> Result<Column> {
    let numbers: Option<Vec<_>> = cells
        .iter()
        .map(|cell| if let Kind::Number(numeric) = cell.kind() { Some(numeric) } else { None })
        .collect();
    match (cells.first(), numbers) {
        (None, _) => Ok(Column::plain(arrow_array::Float64Array::from(Vec::<f64>::new()))),
        (_, Some(numbers)) => {
            let common = numbers.iter().fold(numbers[0], |common, &numeric| common.promote(numeric));
            let array = crate::column::to_numeric(&concat(cells)?.array()?, common)?;
            Ok(if cells.iter().any(ColumnExt::is_masked) {
                Column::Masked(array)
            } else {
                Column::Plain(array)
            })
        }
        (Some(first), None) if cells.iter().all(|cell| cell.kind() == first.kind()) => concat(cells),
        _ => delegate("concat", Vec::new(), &cells.iter().collect::<Vec<_>>()),
    }
}

#[derive(Serialize, Deserialize)]
struct Tabulate {
    labels: Batch,
    width: usize,
}

#[typetag::serde]
impl Kernel for Tabulate {
    fn name(&self) -> Arc<str> {
        "tabulate".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let (cells, mut table) = (joined(inputs)?.columns, self.labels.clone());
        for column in 0..self.width {
            table.columns.push(stack(&cells[column * table.rows..][..table.rows])?);
        }
        Ok(Table::from(table).into())
    }
}
