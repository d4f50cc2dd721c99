//! Columns whose value in a row depends on the rows around it.

mod rolling;
mod running;

use arrow_array::UInt32Array;
use serde::{Deserialize, Serialize};
use shoal_core::{Column, Error, Result};

pub use self::rolling::Rolling;
pub use self::running::{Running, Totals};
use crate::column::{floats, take, ticks};
use crate::plan::Expr;
use crate::{Frame, stages};

/// Below this many groups, their running totals are handed from task to task, and no row moves.
const FEW_GROUPS: f64 = 1e5;
const SHUFFLED_ROWS: f64 = 262_144.0;

/// Which rows are in a row's window.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Reach {
    /// From this many rows before it to this many after it. Either may be negative.
    Rows(i64, i64),
    /// Itself, and the earlier rows whose time is at most this many ticks before its own.
    Ticks(i64),
}

/// What is made of a window.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum WindowFunction {
    /// The value in its only row.
    Shift,
    /// A statistic, which is missing if there are fewer values than the number.
    Rolling(Rolling, usize),
}

impl Reach {
    /// For some of `rows` rows, where each one's window starts and ends. `times` must ascend.
    fn bounds(
        self,
        own: std::ops::Range<usize>,
        rows: usize,
        times: Option<&Column>,
    ) -> Result<Vec<(u32, u32)>> {
        match (self, times) {
            (Self::Rows(before, after), _) => {
                let within = |row: i64| row.clamp(0, rows as i64) as u32;
                let window = |row: usize| {
                    (
                        within((row as i64).saturating_sub(before)),
                        within((row as i64 + 1).saturating_add(after)),
                    )
                };
                Ok(own.map(window).collect())
            }
            (Self::Ticks(span), Some(times)) => {
                let (_, times, nulls) = ticks(times)?.into_parts();
                if nulls.is_some_and(|nulls| nulls.null_count() > 0) || !times.is_sorted() {
                    return Err(Error::InvalidArgument(
                        "a window of time needs an index in ascending order and without NaT; sort it first"
                            .into(),
                    ));
                }
                let mut start = 0;
                let window = |row: usize| {
                    let earliest = times[row].saturating_sub(span);
                    // Windows mostly move by a few rows, and counting those needs no branch.
                    while let Some(next) = times[start..].first_chunk::<4>() {
                        let passed = next.iter().filter(|&&time| time < earliest).count();
                        start += passed;
                        if passed < 4 {
                            return (start as u32, row as u32 + 1);
                        }
                    }
                    start += times[start..].partition_point(|&time| time < earliest);
                    (start as u32, row as u32 + 1)
                };
                Ok(own.map(window).collect())
            }
            (Self::Ticks(_), None) => Err(Error::bug("a window of time has no times")),
        }
    }

    /// Each function of its column, for the `own` rows of the columns. Times come last.
    pub(crate) fn apply(
        self,
        functions: &[WindowFunction],
        columns: &[Column],
        own: std::ops::Range<usize>,
    ) -> Result<Vec<Column>> {
        let bounds = self.bounds(own, columns[0].len(), columns.get(functions.len()))?;
        let apply = |(function, column): (&WindowFunction, &Column)| match *function {
            WindowFunction::Shift => take(
                column,
                &UInt32Array::from_iter(bounds.iter().map(|&(start, end)| (start < end).then_some(start))),
            ),
            WindowFunction::Rolling(statistic, least) => Ok(statistic.of(&floats(column)?, &bounds, least)),
        };
        functions.iter().zip(columns).map(apply).collect()
    }
}

impl Frame {
    /// The same rows, with a function of each row's window for each column. A reach in ticks goes by the index.
    pub fn windows(&self, reach: Reach, columns: Vec<(Expr, WindowFunction)>) -> Result<Self> {
        let (mut inputs, functions): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        inputs.extend(self.index.first().filter(|_| matches!(reach, Reach::Ticks(_))).cloned());
        self.extended(&inputs, |own, inputs| {
            let rows = stages::windows(&own.rows, own.columns.clone(), inputs.to_vec(), reach, functions)?;
            Ok((rows.clone(), rows.columns().split_off(own.columns.len())))
        })
    }

    /// The same rows, with the running total of each column among the rows that have the same keys.
    pub fn running(&self, running: Running, keys: &[Expr], columns: &[Expr]) -> Result<Self> {
        self.extended(&[keys, columns].concat(), |own, inputs| {
            let (width, totals) = (own.columns.len(), Totals { running, keys: keys.len() });
            if keys.iter().map(Expr::distinct).product::<f64>() < FEW_GROUPS {
                let rows = stages::running(&own.rows, own.columns.clone(), inputs.to_vec(), totals, true)?;
                return Ok((rows.clone(), rows.columns().split_off(width)));
            }
            let all = own
                .select([&own.columns[..], inputs].concat().into_iter().map(|expr| (expr.name(), expr)))?
                .with_places()?;
            let count = (own.rows.estimate() / SHUFFLED_ROWS).clamp(1.0, 256.0) as usize;
            let mut together = all.shuffle(all.columns[width..][..keys.len()].to_vec(), count)?;
            let inputs = together.columns.drain(width..width + inputs.len()).collect();
            let totalled =
                Self::over(stages::running(&together.rows, together.columns, inputs, totals, false)?, 0);
            let ordered = totalled.back_in_place(totalled.columns[width].clone(), own.partitions())?;
            let mut columns = ordered.columns.clone();
            columns.remove(width);
            let rows = stages::pass_on(
                &ordered.rows,
                columns.clone(),
                columns.iter().map(Expr::name).collect(),
                &own.rows,
            )?;
            Ok((rows.clone(), rows.columns().split_off(width)))
        })
    }
}
