//! Joins on equal keys. Missing keys match each other, as in pandas.

use std::sync::Arc;

use arrow_array::{Int8Array, UInt32Array};
use arrow_buffer::BooleanBuffer;
use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Error, Graph, Kernel, Outcome, Port, Result, Table, Token, Value};

use super::exchange::Scatter;
use super::{joined, pick};
use crate::column::{Groups, concat, take};
use crate::exec::Collect;
use crate::plan::{Expr, Feed, Partitions, Rows, Stage};

const NO_ROW: u32 = u32::MAX;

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
}

/// One side of a join.
pub struct JoinSide {
    pub rows: Rows,
    pub keys: Vec<Expr>,
    pub columns: Vec<Expr>,
}

/// The left columns, the right columns, each key from whichever side has it, and an indicator that is
/// 0 for a left row alone, 1 for a right row alone and 2 for a pair.
pub fn join(sides: [JoinSide; 2], kind: JoinKind, names: Vec<Arc<str>>) -> Result<Rows> {
    let counts = sides.each_ref().map(|side| side.rows.partitions());
    // A side can go whole to every task only if none of its rows is kept for having no match. The
    // choice depends on the plan alone, so that the rows' order does not depend on the columns read.
    let broadcasts = counts == [1, 1]
        || counts[1] == 1 && !matches!(kind, JoinKind::Right | JoinKind::Outer)
        || counts[0] == 1 && matches!(kind, JoinKind::Inner | JoinKind::Right);
    let (count, settings) = (counts[0].max(counts[1]), Token::of(&("join", kind, sides[0].keys.len()))?);
    Rows::stage(Join { sides, kind, count, broadcasts }, settings, names, Partitions::New(count))
}

struct Join {
    sides: [JoinSide; 2],
    kind: JoinKind,
    count: usize,
    broadcasts: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Output {
    /// A column of a side.
    Side(usize, usize),
    Key(usize),
    Indicator,
}

impl Join {
    fn output(&self, position: usize) -> Output {
        let (left, keys) = (self.sides[0].columns.len(), self.sides[0].keys.len());
        match position.checked_sub(left + self.sides[1].columns.len()) {
            None if position < left => Output::Side(0, position),
            None => Output::Side(1, position - left),
            Some(key) if key < keys => Output::Key(key),
            Some(_) => Output::Indicator,
        }
    }

    fn columns_of(&self, side: usize, outputs: &[usize]) -> Vec<usize> {
        let own = |&output: &usize| {
            if let Output::Side(of, column) = self.output(output) {
                (of == side).then_some(column)
            } else {
                None
            }
        };
        outputs.iter().filter_map(own).collect()
    }
}

impl Stage for Join {
    fn describe(&self) -> String {
        format!("join {:?}, {}", self.kind, if self.broadcasts { "by broadcast" } else { "by shuffle" })
            .to_lowercase()
    }

    fn meta(&self, column: usize) -> Result<Column> {
        match self.output(column) {
            Output::Side(side, column) => self.sides[side].columns[column].meta(),
            Output::Key(key) => concat(&[self.sides[0].keys[key].meta()?, self.sides[1].keys[key].meta()?]),
            Output::Indicator => Ok(Column::plain(Int8Array::from_value(0, 0))),
        }
    }

    fn may_widen(&self) -> bool {
        matches!(self.kind, JoinKind::Left | JoinKind::Right | JoinKind::Outer)
    }

    fn prune(&self, needed: &[usize]) -> Option<Vec<usize>> {
        Some(needed.to_vec())
    }

    fn feeds(&self, outputs: &[usize]) -> Vec<Feed> {
        let feed = |(position, side): (usize, &JoinSide)| {
            let exprs =
                [side.keys.clone(), pick(&side.columns, &self.columns_of(position, outputs))].concat();
            Feed { keeps_partitions: self.broadcasts, ..Feed::new(&side.rows, exprs, Collect::ALL) }
        };
        self.sides.iter().enumerate().map(feed).collect()
    }

    fn lower(&self, outputs: &[usize], inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let (keys, count) = (self.sides[0].keys.len(), self.count);
        let mut divide = |ports: &Vec<Port>| match self.broadcasts {
            true => (0..count).map(|partition| vec![ports[partition % ports.len()]]).collect(),
            false => Scatter { keys, count, ordering: None }.add_to(graph, ports, None),
        };
        let (left, right): (Vec<Vec<Port>>, _) = (divide(&inputs[0]), divide(&inputs[1]));
        let mut read = [keys; 2];
        let in_task = |&output: &usize| match self.output(output) {
            Output::Side(side, _) => {
                read[side] += 1;
                Output::Side(side, read[side] - 1)
            }
            other => other,
        };
        let outputs = outputs.iter().map(in_task).collect();
        let kernel: Arc<dyn Kernel> =
            Arc::new(Joining { kind: self.kind, keys, left_pieces: left[0].len(), outputs });
        Ok(left
            .into_iter()
            .zip(right)
            .map(|(left, right)| graph.add(kernel.clone(), &[left, right].concat()))
            .collect())
    }
}

#[derive(Serialize, Deserialize)]
struct Joining {
    kind: JoinKind,
    keys: usize,
    left_pieces: usize,
    outputs: Vec<Output>,
}

impl Joining {
    /// For each result, its left row and its right row, from the groups of the left rows and then the right.
    fn pairs(&self, groups: &Groups, left_rows: usize) -> Result<[Vec<u32>; 2]> {
        let (left_ids, right_ids) = groups.ids.split_at(left_rows);
        // The right rows of each group, as a list that is linked in row order.
        let (mut heads, mut next, mut sizes) =
            (vec![NO_ROW; groups.count], vec![NO_ROW; right_ids.len()], vec![0u32; groups.count]);
        for (row, &id) in right_ids.iter().enumerate().rev() {
            next[row] = std::mem::replace(&mut heads[id as usize], row as u32);
            sizes[id as usize] += 1;
        }
        let lists_pairs = !matches!(self.kind, JoinKind::Semi | JoinKind::Anti);
        let matches: u64 =
            left_ids.iter().filter(|_| lists_pairs).map(|&id| u64::from(sizes[id as usize])).sum();
        if matches + groups.ids.len() as u64 >= u64::from(NO_ROW) {
            return Err(Error::InvalidArgument(format!(
                "one partition of this join would have {matches} rows, which is past the limit of {NO_ROW}; look for keys that repeat on both sides"
            )));
        }
        let [mut left, mut right] = [(); 2].map(|()| Vec::with_capacity(matches as usize));
        let mut push = |left_row, right_row| {
            left.push(left_row);
            right.push(right_row);
        };
        let mut has_left = vec![false; groups.count];
        for (&id, row) in left_ids.iter().zip(0..) {
            let mut other = heads[id as usize];
            has_left[id as usize] = true;
            match (self.kind, other == NO_ROW) {
                (JoinKind::Left | JoinKind::Outer | JoinKind::Anti, true) | (JoinKind::Semi, false) => {
                    push(row, other)
                }
                _ => {
                    while other != NO_ROW && lists_pairs {
                        push(row, other);
                        other = next[other as usize];
                    }
                }
            }
        }
        if matches!(self.kind, JoinKind::Right | JoinKind::Outer) {
            right_ids
                .iter()
                .zip(0..)
                .filter(|(id, _)| !has_left[**id as usize])
                .for_each(|(_, row)| push(NO_ROW, row));
        }
        Ok([left, right])
    }
}

#[typetag::serde]
impl Kernel for Joining {
    fn name(&self) -> Arc<str> {
        "join".into()
    }

    fn run(&self, mut inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let right = joined(inputs.split_off(self.left_pieces))?;
        let sides = [joined(inputs)?, right];
        let keys = (0..self.keys)
            .map(|key| concat(sides.iter().map(|side| &side.columns[key])))
            .collect::<Result<Vec<_>>>()?;
        let rows =
            self.pairs(&Groups::by(&keys, sides[0].rows + sides[1].rows)?, sides[0].rows)?.map(|rows| {
                let is_present = BooleanBuffer::collect_bool(rows.len(), |at| rows[at] != NO_ROW);
                let nulls = (is_present.count_set_bits() < rows.len()).then(|| is_present.into());
                UInt32Array::new(
                    rows.into_iter().map(|row| if row == NO_ROW { 0 } else { row }).collect(),
                    nulls,
                )
            });
        let pairs = || rows[0].iter().zip(&rows[1]);
        let column = |output: &Output| {
            context.checkpoint()?;
            match *output {
                Output::Side(side, column) => take(&sides[side].columns[column], &rows[side]),
                Output::Key(key) => take(
                    &keys[key],
                    &pairs()
                        .map(|(left, right)| left.or(right.map(|row| row + sides[0].rows as u32)))
                        .collect(),
                ),
                Output::Indicator => {
                    let code = |(left, right): (Option<u32>, Option<u32>)| {
                        i8::from(right.is_some()) * (1 + i8::from(left.is_some()))
                    };
                    Ok(Column::plain(Int8Array::from_iter_values(pairs().map(code))))
                }
            }
        };
        Ok(Table::from(Batch {
            columns: self.outputs.iter().map(column).collect::<Result<_>>()?,
            rows: rows[0].len(),
        })
        .into())
    }
}
