//! Puts frames side by side, partition by partition.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{
    Column, Context, Error, Graph, Kernel, Outcome, Part, Pile, Port, Result, Token, Value, host,
};

use crate::Alignment;
use crate::column::{ColumnExt, Groups, concat};
use crate::exec::{cut, whole};
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage};

/// One of the frames.
pub struct Side {
    pub rows: Rows,
    pub index: Vec<Expr>,
    pub columns: Vec<Expr>,
}

/// The index, and then the columns of each side, whose partitions hold the same labels. Without an alignment,
/// the sides are known to have the same rows, and only the first has an index.
pub fn zip(sides: Vec<Side>, alignment: Option<Alignment>, names: Vec<Arc<str>>) -> Result<Rows> {
    let (first, kernel) = (sides[0].rows.clone(), Zipping { levels: sides[0].index.len(), alignment });
    Rows::stage(Zip { sides, kernel }, Token::of(&("zip", &kernel))?, names, Partitions::Like(&first))
}

/// What to read of each side for these outputs. Only the first gives its index, unless all must.
pub(super) fn read_of(sides: &[Side], outputs: &[usize], all_have_index: bool) -> impl Iterator<Item = Feed> {
    let mut positions = sides[0].index.len()..;
    sides.iter().enumerate().map(move |(number, side)| {
        let columns = side
            .columns
            .iter()
            .zip(&mut positions)
            .filter(|(_, position)| outputs.binary_search(position).is_ok());
        let index = side.index.iter().filter(|_| all_have_index || number == 0);
        Feed::partitions(&side.rows, index.chain(columns.map(|(column, _)| column)).cloned().collect())
    })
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
        self.origin(column).ok_or_else(|| Error::bug("no such column"))?.meta()
    }

    fn origin(&self, column: usize) -> Option<&Expr> {
        let mut rest = column;
        for exprs in [&self.sides[0].index].into_iter().chain(self.sides.iter().map(|side| &side.columns)) {
            match rest.checked_sub(exprs.len()) {
                Some(later) => rest = later,
                None => return exprs.get(rest),
            }
        }
        None
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        let levels = self.kernel.levels;
        Some((0..levels).chain(needed.iter().copied().filter(|&column| column >= levels)).collect())
    }

    fn feeds(&self, need: &Need) -> Vec<Feed> {
        read_of(&self.sides, &need.outputs, self.kernel.alignment.is_some()).collect()
    }

    fn lower(&self, _: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let kernel: Arc<dyn Kernel> = Arc::new(self.kernel);
        let task = |partition| {
            graph.add(kernel.clone(), &inputs.iter().map(|ports| ports[partition]).collect::<Vec<_>>())
        };
        Ok((0..inputs[0].len()).map(task).collect())
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Zipping {
    levels: usize,
    alignment: Option<Alignment>,
}

impl Zipping {
    pub const BY_POSITION: Self = Self { levels: 0, alignment: None };
}

#[typetag::serde]
impl Kernel for Zipping {
    fn name(&self) -> Arc<str> {
        "align".into()
    }

    fn run(&self, inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let levels = if self.alignment.is_some() { self.levels } else { 0 };
        let sides = inputs.iter().cloned().map(Value::into_pile).collect::<Result<Vec<_>>>()?;
        if let Some(zipped) = side_by_side(sides, levels, context)? {
            return Ok(zipped.into());
        }
        let how = if self.alignment == Some(Alignment::Left) { "left" } else { "outer" };
        let words = [how.into(), Value::Integer(levels as i64)];
        host::get()?.delegate("align", words.into_iter().chain(inputs).collect()).map(Outcome::One)
    }
}

/// The columns of all piles with their first `levels` once, if those are the same in all.
fn side_by_side(sides: Vec<Pile>, levels: usize, context: &dyn Context) -> Result<Option<Pile>> {
    let rows = sides[0].rows();
    if sides.iter().any(|side| side.rows() != rows) {
        return Ok(None);
    }
    let ends = |side: &Pile| {
        Vec::from_iter(side.parts.iter().scan(0, |end, part| {
            *end += part.rows;
            Some(*end)
        }))
    };
    let ends: BTreeSet<usize> = sides.iter().flat_map(ends).filter(|&end| end > 0 || rows == 0).collect();
    let lengths: Vec<usize> =
        ends.iter().scan(0, |start, &end| Some(end - std::mem::replace(start, end))).collect();
    let mut zipped: Vec<Part> = Vec::new();
    for side in sides {
        for (position, mut piece) in cut(side, &lengths, context)?.into_iter().enumerate() {
            // Parts without rows still have a say in the dtypes.
            let part =
                if piece.parts.len() == 1 { piece.parts.remove(0) } else { context.keep(whole(piece)?)? };
            let Some(first) = zipped.get_mut(position) else {
                zipped.push(part);
                continue;
            };
            for (own, other) in first.columns.iter().zip(&part.columns).take(levels) {
                if !are_same(&own.load()?, &other.load()?)? {
                    return Ok(None);
                }
            }
            first.columns.extend(part.columns.into_iter().skip(levels));
        }
    }
    Ok(Some(zipped.into_iter().collect()))
}

/// Whether two columns of one length have equal labels in every row.
pub(super) fn are_same(one: &Column, other: &Column) -> Result<bool> {
    if let (Column::Range(one), Column::Range(other)) = (one, other) {
        return Ok(one == other || one.is_empty());
    }
    let (one, other) = (one.expanded()?, other.expanded()?);
    if let (Column::Plain(one), Column::Plain(other)) = (&one, &other)
        && one.to_data() == other.to_data()
    {
        return Ok(true);
    }
    let groups = Groups::by(&[concat([&one, &other])?], 2 * one.len())?;
    Ok(groups.ids[..one.len()] == groups.ids[one.len()..])
}
