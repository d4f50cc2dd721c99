//! Statistics of moving windows.
//!
//! A window is cut in two at a row that stays in it for a while. The totals from each earlier row up to that
//! one are worked out once, and the total after it grows. Nothing is ever taken out of a total, so a huge value
//! leaves no residue once it has passed.

use arrow_array::Float64Array;
use serde::{Deserialize, Serialize};
use shoal_core::Column;

/// A statistic of the finite values in a window.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "pandas' names; a spread has its degrees of freedom")]
pub enum Rolling {
    Sum,
    Mean,
    Min,
    Max,
    Var(f64),
    Std(f64),
}

impl Rolling {
    pub(super) fn of(self, values: &[f64], bounds: &[(u32, u32)], least: usize) -> Column {
        let windows = Windows { values, bounds, least: least as u32 };
        let (add, itself) = (|one: f64, other: f64| one + other, |value, _| value);
        let extreme = |best: f64, count: f64| if count > 0.0 { best } else { f64::NAN };
        // Distances from a value that is in the window keep the squares small, and are all 0 if it is constant.
        let moments = |value: f64, pivot: f64| (value - pivot, (value - pivot) * (value - pivot));
        let add_both = |one: (f64, f64), other: (f64, f64)| (one.0 + other.0, one.1 + other.1);
        let variance = |(sum, squares): (f64, f64), count: f64, ddof: f64| match count > ddof {
            true => ((count * squares - sum * sum) / (count * (count - ddof))).max(0.0),
            false => f64::NAN,
        };
        Column::plain(Float64Array::from(match self {
            Self::Sum => windows.fold(0.0, itself, add, |sum, _| sum),
            Self::Mean => windows.fold(0.0, itself, add, |sum, count| sum / count),
            Self::Min => windows.fold(
                f64::INFINITY,
                itself,
                |one, other| if other < one { other } else { one },
                extreme,
            ),
            Self::Max => windows.fold(
                f64::NEG_INFINITY,
                itself,
                |one, other| if other > one { other } else { one },
                extreme,
            ),
            Self::Var(ddof) => {
                windows.fold((0.0, 0.0), moments, add_both, |sums, count| variance(sums, count, ddof))
            }
            Self::Std(ddof) => {
                windows.fold((0.0, 0.0), moments, add_both, |sums, count| variance(sums, count, ddof).sqrt())
            }
        }))
    }
}

struct Windows<'a> {
    values: &'a [f64],
    /// Neither end ever moves back.
    bounds: &'a [(u32, u32)],
    least: u32,
}

impl Windows<'_> {
    /// `term` takes a value and one that is in the same window. `finish` takes a total and a count.
    fn fold<T: Copy>(
        &self,
        nothing: T,
        term: impl Fn(f64, f64) -> T,
        join: impl Fn(T, T) -> T,
        finish: impl Fn(T, f64) -> f64,
    ) -> Vec<f64> {
        let add = |total: (T, u32), value: f64, pivot: f64| match value.is_finite() {
            true => (join(total.0, term(value, pivot)), total.1 + 1),
            false => total,
        };
        // `earlier[n]` is the total of the `n` rows before the cut.
        let (mut earlier, mut later) = (vec![(nothing, 0)], (nothing, 0));
        let (mut cut, mut seen, mut after_last_value, mut pivot) = (0, 0, 0, 0.0);
        let mut answers = vec![f64::NAN; self.bounds.len()];
        for (&(start, end), answer) in self.bounds.iter().zip(&mut answers) {
            let (start, end) = (start as usize, end.max(start) as usize);
            while seen < end {
                later = add(later, self.values[seen], pivot);
                seen += 1;
                after_last_value = if self.values[seen - 1].is_finite() { seen } else { after_last_value };
            }
            if start >= cut {
                (cut, later) = (after_last_value.max(start), (nothing, 0));
                pivot = self.values[start..cut].last().copied().unwrap_or(0.0);
                earlier.truncate(1);
                let mut total = (nothing, 0);
                earlier.extend(self.values[start..cut].iter().rev().map(|&value| {
                    total = add(total, value, pivot);
                    total
                }));
            }
            let (total, count) = earlier[cut - start];
            if count + later.1 >= self.least {
                *answer = finish(join(total, later.0), f64::from(count + later.1));
            }
        }
        answers
    }
}
