//! Puts frames side by side, partition by partition.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{
    Batch, Column, Context, Error, Graph, Kernel, Outcome, Port, Result, Table, Token, Value, host,
};

use super::joined;
use crate::Alignment;
use crate::column::ColumnExt;
use crate::plan::{Expr, Feed, Partitions, Rows, Stage};

/// One of the frames.
pub struct Side {
    pub rows: Rows,
    pub index: Vec<Expr>,
    pub columns: Vec<Expr>,
}

/// The index, and then the columns of each side. Without an alignment, the sides are known to have
/// the same rows, and only the first has an index.
pub fn zip(
    sides: Vec<Side>,
    alignment: Option<Alignment>,
    are_divided_alike: bool,
    names: Vec<Arc<str>>,
) -> Result<Rows> {
    let first = sides[0].rows.clone();
    // To look the first side's labels up in a side of one partition, every task can have all of it.
    let is_whole = |side: &Side| alignment == Some(Alignment::Left) && side.rows.partitions() == 1;
    let kernel = Zipping {
        levels: sides[0].index.len(),
        alignment,
        is_cut_alike: are_divided_alike
            || sides.iter().all(|side| is_whole(side) || side.rows.is_cut_like(&first)),
    };
    if sides.iter().any(|side| !is_whole(side) && side.rows.partitions() != first.partitions()) {
        return Err(needs_shuffle());
    }
    let settings = Token::of(&("zip", &kernel))?;
    Rows::stage(Zip { sides, kernel }, settings, names, Partitions::Like(&first))
}

fn needs_shuffle() -> Error {
    Error::Unsupported(
        "these frames are divided into partitions differently, and lining their rows up is not supported yet; \
         derive both from one frame, or join each into one partition with repartition(1)"
            .into(),
    )
}

struct Zip {
    sides: Vec<Side>,
    kernel: Zipping,
}

impl Stage for Zip {
    fn describe(&self) -> String {
        if self.kernel.alignment.is_some() { "align by index" } else { "zip" }.into()
    }

    fn meta(&self, column: usize) -> Result<Column> {
        let mut outputs = self.sides[0].index.iter().chain(self.sides.iter().flat_map(|side| &side.columns));
        outputs.nth(column).ok_or_else(|| Error::bug("no such column"))?.meta()
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        let levels = self.kernel.levels;
        Some((0..levels).chain(needed.iter().copied().filter(|&column| column >= levels)).collect())
    }

    fn feeds(&self, outputs: &[usize]) -> Vec<Feed> {
        let mut positions = self.kernel.levels..;
        let feed = |side: &Side| {
            let columns = side
                .columns
                .iter()
                .zip(&mut positions)
                .filter(|(_, position)| outputs.binary_search(position).is_ok());
            Feed::partitions(
                &side.rows,
                side.index.iter().chain(columns.map(|(column, _)| column)).cloned().collect(),
            )
        };
        self.sides.iter().map(feed).collect()
    }

    fn lower(&self, _: &[usize], inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let kernel: Arc<dyn Kernel> = Arc::new(self.kernel);
        let task = |partition| {
            graph.add(
                kernel.clone(),
                &inputs.iter().map(|ports| ports[partition % ports.len()]).collect::<Vec<_>>(),
            )
        };
        Ok((0..inputs[0].len()).map(task).collect())
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Zipping {
    levels: usize,
    alignment: Option<Alignment>,
    /// A label that is missing from one side's partition is missing from all of that side.
    is_cut_alike: bool,
}

#[typetag::serde]
impl Kernel for Zipping {
    fn name(&self) -> Arc<str> {
        "align".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let mut sides = inputs.into_iter().map(|input| joined([input])).collect::<Result<Vec<Batch>>>()?;
        let levels = if self.alignment.is_some() { self.levels } else { 0 };
        let mut have_same_index = true;
        for side in &sides[1..] {
            for (one, other) in sides[0].columns.iter().zip(&side.columns).take(levels) {
                have_same_index &= are_same(one, other)?;
            }
        }
        if !have_same_index {
            let how = if self.alignment == Some(Alignment::Outer) { "outer" } else { "left" };
            let words = [how.into(), Value::Integer(levels as i64), Value::Integer(self.is_cut_alike.into())];
            let tables = sides.into_iter().map(|side| Table::from(side).into());
            return match host::get()?.delegate("align", words.into_iter().chain(tables).collect())? {
                table @ Value::Table(_) => Ok(table.into()),
                _ => Err(needs_shuffle()),
            };
        }
        let mut zipped = sides.remove(0);
        zipped.columns.extend(sides.into_iter().flat_map(|side| side.columns.into_iter().skip(levels)));
        Ok(Table::from(zipped).into())
    }
}

/// Whether two columns are sure to be the same. The host decides for its own.
fn are_same(one: &Column, other: &Column) -> Result<bool> {
    Ok(match (one.expanded()?, other.expanded()?) {
        (Column::Foreign(..), _) | (_, Column::Foreign(..)) => false,
        (one, other) => one.array()?.to_data() == other.array()?.to_data(),
    })
}
