//! The side of a join that is held in memory, and the search for each probing row's matches.

use std::sync::Arc;

use arrow_array::{Array, Int8Array, UInt32Array};
use arrow_buffer::BooleanBuffer;
use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Error, Pile, Result, Role};

use crate::column::{ABSENT, ColumnExt, KeyIndex, Kind, by_id, coded, take};
use crate::exec::{BATCH_ROWS, Piling, slices};

/// A task that would give more rows than this is refused.
const MOST_ROWS: usize = u32::MAX as usize;

/// What becomes of the probing rows.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keeps {
    /// One row for each match.
    Pairs,
    /// Those, and one for a row without any.
    PairsAndRest,
    /// Each row that has a match, once.
    Matched,
    /// Each row that has none.
    Rest,
}

impl Keeps {
    pub fn lists_pairs(self) -> bool {
        matches!(self, Self::Pairs | Self::PairsAndRest)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Output {
    Probe(usize),
    Build(usize),
    /// Missing values for a column like this one.
    Missing(Column),
    /// Two for a pair, and `alone` for a row without a match.
    Indicator {
        alone: i8,
    },
}

/// What a join does. The first `keys` columns of each side are its keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct Matching {
    pub keys: usize,
    pub keeps: Keeps,
    pub outputs: Vec<Output>,
}

impl Matching {
    /// The built side's columns that are among the outputs.
    pub fn built_columns(&self) -> Vec<usize> {
        let built = |output: &Output| if let Output::Build(column) = output { Some(*column) } else { None };
        self.outputs.iter().filter_map(built).collect()
    }
}

pub struct JoinTable {
    index: KeyIndex,
    /// Where the rows of each id start, unless each has one.
    starts: Option<Vec<u32>>,
    most_matches: usize,
    /// The rows in order of their ids, and for each column whether to refer to its values and not copy them.
    columns: Vec<(Arc<Column>, bool)>,
}

impl JoinTable {
    /// The bytes that it takes to build a table of these rows.
    pub fn size_for(build: &Pile) -> usize {
        2 * build.size() + 24 * build.rows()
    }

    /// Outputs may refer to the table's text if it `is_lasting`.
    pub fn new(build: Batch, matching: &Matching, is_lasting: bool) -> Result<Self> {
        let (index, ids) = KeyIndex::new(&build.columns[..matching.keys])?;
        let (wanted, is_unique) = (matching.built_columns(), index.count() == build.rows);
        let (mut order, mut starts) = (None, None);
        if !is_unique && matching.keeps.lists_pairs() {
            let sorted = by_id(&ids, index.count());
            (order, starts) = (Some(sorted.0), Some(sorted.1));
        } else if !wanted.is_empty() && !ids.is_sorted() {
            let rows = order.insert(vec![0; ids.len()]);
            ids.iter().zip(0..).for_each(|(&id, row)| rows[id as usize] = row);
        }
        let order = order.filter(|order| !order.is_sorted()).map(UInt32Array::from);
        let arranged = |(position, column): (usize, Column)| {
            let column = match &order {
                _ if !wanted.contains(&position) => Column::Range(0..0),
                Some(order) => take(&column, order)?,
                None => column,
            };
            let is_text = matches!(&column, Column::Plain(array) if array.null_count() == 0)
                && column.kind() == Kind::Text;
            Ok((Arc::new(column), is_text && is_lasting))
        };
        let columns = build.columns.into_iter().enumerate().map(arranged).collect::<Result<_>>()?;
        let matches =
            starts.iter().flat_map(|starts| starts.windows(2)).map(|ends| (ends[1] - ends[0]) as usize);
        Ok(Self { index, most_matches: matches.max().unwrap_or(1), starts, columns })
    }

    pub fn probe(
        &self,
        pile: Pile,
        matching: &Matching,
        into: &mut Piling<'_>,
        context: &dyn Context,
    ) -> Result<()> {
        self.refuse_explosion(&pile, matching)?;
        for batch in pile.batches() {
            for batch in slices(batch?) {
                let batch = batch?;
                self.pairs(
                    self.index.find(&batch.columns[..matching.keys])?,
                    matching.keeps,
                    &mut |own, built| {
                        context.checkpoint()?;
                        into.push(self.outputs(&batch, own, &built, matching)?)
                    },
                )?;
            }
        }
        Ok(())
    }

    fn refuse_explosion(&self, pile: &Pile, matching: &Matching) -> Result<()> {
        let Some(starts) = self.starts.as_ref().filter(|_| self.most_matches * pile.rows() > MOST_ROWS)
        else {
            return Ok(());
        };
        let mut rows = 0;
        for keys in pile.pick(&Vec::from_iter(0..matching.keys)).batches() {
            let ids = self.index.find(&keys?.columns)?.into_iter().filter(|&id| id != ABSENT);
            rows += ids.map(|id| (starts[id as usize + 1] - starts[id as usize]) as usize).sum::<usize>();
        }
        if rows > MOST_ROWS {
            return Err(Error::InvalidArgument(format!(
                "one partition of this join would have {rows} rows, which is past the limit of {MOST_ROWS}; look for keys that repeat on both sides"
            )));
        }
        Ok(())
    }

    /// Calls `visit`, once or more, with probing rows, unless it is all of them, and the table's rows for those.
    fn pairs(
        &self,
        mut ids: Vec<u32>,
        keeps: Keeps,
        visit: &mut dyn FnMut(Option<UInt32Array>, UInt32Array) -> Result<()>,
    ) -> Result<()> {
        let Some(starts) = &self.starts else {
            if keeps == Keeps::PairsAndRest {
                return visit(None, with_gaps(ids));
            }
            let (mut own, mut kept) = (vec![0; ids.len()], 0);
            for row in 0..ids.len() {
                let id = ids[row];
                (own[kept], ids[kept]) = (row as u32, id);
                kept += usize::from((id == ABSENT) == (keeps == Keeps::Rest));
            }
            let is_all = kept == ids.len();
            own.truncate(kept);
            ids.truncate(kept);
            return visit(
                (!is_all).then(|| own.into()),
                if keeps == Keeps::Rest { with_gaps(ids) } else { ids.into() },
            );
        };
        let (mut own, mut built) = (Vec::new(), Vec::new());
        for (id, row) in ids.into_iter().zip(0..) {
            if id == ABSENT {
                if keeps == Keeps::PairsAndRest {
                    own.push(row);
                    built.push(ABSENT);
                }
                continue;
            }
            for other in starts[id as usize]..starts[id as usize + 1] {
                if own.len() >= BATCH_ROWS {
                    visit(Some(std::mem::take(&mut own).into()), with_gaps(std::mem::take(&mut built)))?;
                }
                own.push(row);
                built.push(other);
            }
        }
        visit(Some(own.into()), with_gaps(built))
    }

    fn outputs(
        &self,
        probe: &Batch,
        own: Option<UInt32Array>,
        built: &UInt32Array,
        matching: &Matching,
    ) -> Result<Batch> {
        let column = |output: &Output| match (output, &own) {
            (Output::Probe(column), None) => Ok(probe.columns[*column].clone()),
            (Output::Probe(column), Some(own)) => take(&probe.columns[*column], own),
            (Output::Build(column), _) => match &self.columns[*column] {
                (values, true) if !values.is_empty() => {
                    Ok(coded(built.clone(), values.clone(), Role::Compression))
                }
                (values, _) => take(values, built),
            },
            (Output::Missing(like), _) => take(like, built),
            (Output::Indicator { alone }, _) => Ok(Column::plain(Int8Array::from_iter_values(
                built.iter().map(|row| row.map_or(*alone, |_| 2)),
            ))),
        };
        Ok(Batch { columns: matching.outputs.iter().map(column).collect::<Result<_>>()?, rows: built.len() })
    }
}

/// The rows as an array that is null where they are [`ABSENT`].
fn with_gaps(mut rows: Vec<u32>) -> UInt32Array {
    if !rows.contains(&ABSENT) {
        return rows.into();
    }
    let is_present = BooleanBuffer::collect_bool(rows.len(), |at| rows[at] != ABSENT);
    rows.iter_mut().for_each(|row| *row = if *row == ABSENT { 0 } else { *row });
    UInt32Array::new(rows.into(), Some(is_present.into()))
}
