//! Operations that move rows between partitions.

use shoal_core::{Error, Foreign, Plan, Result, Table, Token};

use crate::plan::{self, Expr};
use crate::stages::{self, JoinSide};
use crate::{Frame, JoinKind, Ordering};

impl Frame {
    /// The same rows in `count` partitions, with equal keys together and in their old order.
    pub fn shuffle(&self, keys: Vec<Expr>, count: usize) -> Result<Self> {
        self.check_keys(&keys, count)?;
        Ok(Self::over(
            stages::shuffle(&self.rows, keys, self.exprs(), count, self.all_names())?,
            self.index.len(),
        ))
    }

    /// The rows in order of their keys, in `count` partitions. Ties keep their order and stay together.
    /// `bounds` has the first keys of each partition but the first; without it, a sample decides.
    pub fn sort(
        &self,
        keys: Vec<Expr>,
        ordering: Ordering,
        count: usize,
        bounds: Option<Table>,
    ) -> Result<Self> {
        self.check_keys(&keys, count)?;
        let bounds = match bounds {
            None => stages::bounds(&self.rows, keys.clone(), ordering.clone(), count)?,
            Some(table) if table.rows() < count && table.width() == keys.len() => {
                let token = Token::of(&table)?;
                Self::memory_rows(vec![table.into()], token, vec!["<bound>".into(); keys.len()])
            }
            Some(_) => {
                return Err(Error::InvalidArgument(format!("these bounds do not make {count} partitions")));
            }
        };
        let sorted =
            stages::sort(&self.rows, keys, self.exprs(), (ordering, bounds), count, self.all_names())?;
        Ok(Self::over(sorted, self.index.len()))
    }

    /// The plan of the bounds that [`Frame::sort`] would choose.
    pub fn sort_bounds(&self, keys: Vec<Expr>, ordering: Ordering, count: usize) -> Result<Plan> {
        self.check_keys(&keys, count)?;
        Ok(plan::plan(stages::bounds(&self.rows, keys, ordering, count)?))
    }

    /// A frame without an index, of this one's columns, the other's unless the kind only picks rows,
    /// each key from whichever side has it, and an indicator: 0 for left only, 1 for right only, 2 for both.
    pub fn join(
        &self,
        right: &Self,
        left_keys: Vec<Expr>,
        right_keys: Vec<Expr>,
        kind: JoinKind,
    ) -> Result<Self> {
        self.join_by(right, left_keys, right_keys, kind, None)
    }

    /// The same, by `broadcast` of the side with fewer partitions or by a shuffle of both, if that is given.
    pub fn join_by(
        &self,
        right: &Self,
        left_keys: Vec<Expr>,
        right_keys: Vec<Expr>,
        kind: JoinKind,
        broadcast: Option<bool>,
    ) -> Result<Self> {
        self.check_keys(&left_keys, 1)?;
        right.check_keys(&right_keys, 1)?;
        if left_keys.len() != right_keys.len() {
            return Err(Error::InvalidArgument("both sides of a join need as many keys".into()));
        }
        let right = if matches!(kind, JoinKind::Semi | JoinKind::Anti) { &right.select([])? } else { right };
        let extras = left_keys.iter().map(|_| "<key>".into()).chain(["<indicator>".into()]);
        let names = self.names.iter().chain(&right.names).cloned().chain(extras).collect();
        let side =
            |frame: &Self, keys| JoinSide { rows: frame.rows.clone(), keys, columns: frame.columns.clone() };
        Ok(Self::over(
            stages::join([side(self, left_keys), side(right, right_keys)], kind, broadcast, names)?,
            0,
        ))
    }

    /// The same rows and index, with the columns of the row of `table` that has the same keys, or gaps.
    /// No two rows of `table` may have the same keys.
    pub fn look_up(&self, keys: &[Expr], table: &Self, table_keys: Vec<Expr>) -> Result<Self> {
        self.extended(keys, |own, keys| {
            let table = table.regroup(vec![(0..table.partitions()).collect()])?;
            let joined = own.join(&table, keys.to_vec(), table_keys, JoinKind::Left)?;
            Ok((joined.rows, joined.columns[own.columns.len()..][..table.columns.len()].to_vec()))
        })
    }

    /// A frame whose partitions are the states that reach this one's: empty for the first, and then what
    /// the host's function makes of the state and the rows of the one before.
    pub fn carry(&self, name: &str, function: Foreign, is_backwards: bool) -> Result<Self> {
        Ok(Self::over(
            stages::carry(&self.rows, self.exprs(), self.all_names(), name, function, is_backwards)?,
            self.index.len(),
        ))
    }

    fn check_keys(&self, keys: &[Expr], count: usize) -> Result<()> {
        if keys.is_empty() || count == 0 {
            return Err(Error::InvalidArgument("there must be at least one key and one partition".into()));
        }
        self.check_own(keys)
    }
}
