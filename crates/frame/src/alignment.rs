//! Lines frames up by their index.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Error, Result};

use crate::plan::{Expr, Rows};
use crate::stages::{self, Side};
use crate::{Frame, JoinKind, Ordering};

/// Which labels remain when frames with different indexes are lined up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Alignment {
    /// The first frame's.
    Left,
    /// Those of all, sorted if they differ.
    Outer,
    /// Those of all, as they first appear.
    Union,
}

impl Frame {
    /// The frames over one set of rows, so that their columns can be combined. `are_divided_alike`
    /// vouches that equal labels are in the same partition of each.
    pub fn align(frames: &[Self], alignment: Alignment, are_divided_alike: bool) -> Result<Vec<Self>> {
        for target in frames {
            let moved = frames
                .iter()
                .map(|frame| frame.moved_onto(&target.rows))
                .collect::<Result<Option<Vec<_>>>>()?;
            if let Some(aligned) = moved.and_then(|moved| Self::over_first_rows(&moved, alignment)) {
                return Ok(aligned);
            }
        }
        let first = &frames[0];
        if frames.iter().any(|other| other.index.len() != first.index.len()) {
            return Err(Error::InvalidArgument(
                "these frames cannot be lined up, as their indexes have different levels".into(),
            ));
        }
        let names: Vec<Arc<str>> = first
            .all_names()
            .into_iter()
            .chain(frames[1..].iter().flat_map(|frame| frame.names.clone()))
            .collect();
        // Labels that only some frames have are sorted through the whole result, and not within each partition.
        let meets_in_partitions = |other: &Self| {
            other.partitions() == first.partitions()
                && (alignment != Alignment::Union
                    || other.rows.is_picked_like(&first.rows) && first.partitions() > 1)
                && (are_divided_alike
                    || other.rows.is_cut_like(&first.rows)
                        && (alignment == Alignment::Left || other.rows.is_picked_like(&first.rows)))
        };
        let sides = frames.iter().map(Self::side).collect();
        let rows = match frames.iter().all(meets_in_partitions) || first.index.is_empty() {
            true => stages::zip(sides, Some(alignment), names)?,
            false => {
                stages::align(sides, Self::joined_on_index(frames, alignment)?.side(), alignment, names)?
            }
        };
        let zipped = Self::over(rows, first.index.len());
        let mut columns = zipped.columns.iter().cloned();
        frames.iter().map(|frame| zipped.select(frame.names.iter().cloned().zip(&mut columns))).collect()
    }

    /// The frames over the rows of the first, if each has those rows with the same labels.
    fn over_first_rows(frames: &[Self], alignment: Alignment) -> Option<Vec<Self>> {
        let first = &frames[0];
        let same_index =
            |other: &Self| other.index.iter().map(Expr::token).eq(first.index.iter().map(Expr::token));
        let has_first_rows = |other: &Self| match alignment {
            Alignment::Left => first.rows.ancestry().any(|rows| rows.token() == other.rows.token()),
            _ => first.rows.token() == other.rows.token(),
        };
        let moved = |other: &Self| {
            (same_index(other) && has_first_rows(other))
                .then(|| Self { rows: first.rows.clone(), ..other.clone() })
        };
        frames.iter().map(moved).collect()
    }

    /// The same frame over the base of `target`, if that is its own or extends it.
    fn moved_onto(&self, target: &Rows) -> Result<Option<Self>> {
        if self.rows.base().token() == target.base().token() {
            return Ok(Some(self.clone()));
        }
        Ok(stages::moved_onto(target, &self.rows, &self.exprs())?.map(|(rows, mut index)| Self {
            rows,
            columns: index.split_off(self.index.len()),
            index,
            names: self.names.clone(),
        }))
    }

    /// The same rows and index with the columns that `add` gives. It is passed a frame of these rows with
    /// columns of its own, which it must keep first and in the same partitions, and then `inputs`.
    pub(crate) fn extended(
        &self,
        inputs: &[Expr],
        add: impl FnOnce(&Self, &[Expr]) -> Result<(Rows, Vec<Expr>)>,
    ) -> Result<Self> {
        self.check_own(inputs)?;
        let carried = self.rows.columns().into_iter().chain(self.index.iter().cloned());
        let names = self.rows.names().iter().cloned().chain(self.index.iter().map(Expr::name));
        let (wider, added) = add(&self.with_index(Vec::new())?.select(names.zip(carried))?, inputs)?;
        let (width, levels) = (self.rows.names().len(), self.index.len());
        let rows = stages::extension(
            &self.rows,
            &wider,
            [&wider.columns()[width..width + levels], &added].concat(),
        )?;
        let mut index = rows.columns().split_off(width);
        let (columns, names) = (index.split_off(levels), rows.names()[width + levels..].to_vec());
        // An index that can move is the same expression as that of any frame that is moved here later.
        let index = stages::moved_onto(&rows, &self.rows, &self.index)?.map_or(index, |moved| moved.1);
        Ok(Self { rows, index, columns, names })
    }

    /// Whether both come from the same partitions, so that a label of both is in the same one of each.
    pub fn is_cut_like(&self, other: &Self) -> bool {
        self.rows.is_cut_like(&other.rows)
    }

    /// The same rows, which are known to be those of `other` or some of them, partition by partition.
    pub fn cut_like(&self, other: &Self) -> Result<Self> {
        if self.partitions() != other.partitions() {
            return Err(Error::InvalidArgument("these frames have different numbers of partitions".into()));
        }
        Ok(Self::over(
            stages::pass_on(&self.rows, self.exprs(), self.all_names(), &other.rows)?,
            self.index.len(),
        ))
    }

    fn side(&self) -> Side {
        Side { rows: self.rows.clone(), index: self.index.clone(), columns: self.columns.clone() }
    }

    /// The columns of all frames, in as many partitions as the first has.
    fn joined_on_index(frames: &[Self], alignment: Alignment) -> Result<Self> {
        let join = |left: Self, right: &Self| {
            let right = right.regroup(vec![(0..right.partitions()).collect()])?;
            let width = left.columns.len() + right.columns.len();
            let (left, right, kind) = match alignment {
                Alignment::Left => (left, right, JoinKind::Left),
                _ => (left.with_places()?, right.with_places()?, JoinKind::Outer),
            };
            let mut joined = left.join(&right, left.index.clone(), right.index.clone(), kind)?;
            joined.index = joined.columns.split_off(left.columns.len() + right.columns.len());
            joined.index.truncate(left.index.len());
            joined.names.truncate(joined.columns.len());
            if alignment == Alignment::Left {
                return Ok(joined);
            }
            let sorted_by = if alignment == Alignment::Outer { joined.index.len() } else { 0 };
            let mut keys = joined.index[..sorted_by].to_vec();
            for place in [width + 1, left.columns.len() - 1] {
                joined.names.remove(place);
                keys.insert(sorted_by, joined.columns.remove(place));
            }
            joined.sort(keys.clone(), Ordering::ascending(keys.len()), left.partitions(), None)
        };
        frames[1..].iter().try_fold(frames[0].clone(), join)
    }
}
