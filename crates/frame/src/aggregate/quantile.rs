//! Exact quantiles, by selection and linear interpolation.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, LargeListArray};
use arrow_buffer::{OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field};
use multiversion::multiversion;
use serde::{Deserialize, Serialize};
use shoal_core::{Column, Result};

pub use super::moments::{answer, as_floats};
use crate::column::{ColumnExt, Groups, count_numbers};

/// Below this many values, selecting among all of them is as quick as narrowing them down first.
const FEW: usize = 1 << 16;
const SAMPLE: usize = 1 << 14;
const BRACKETS_AT_ONCE: usize = 16;

/// The two ranks that a quantile lies between, and how far it is from the lower.
fn ranks(count: usize, fraction: f64) -> (usize, usize, f64) {
    let position = fraction * (count - 1) as f64;
    (position as usize, (position as usize + 1).min(count - 1), position.fract())
}

/// NumPy's form, which works from the nearer end.
fn interpolate(low: f64, high: f64, along: f64) -> f64 {
    match along {
        _ if along == 0.0 || low == high => low,
        0.5.. => high - (high - low) * (1.0 - along),
        _ => low + (high - low) * along,
    }
}

fn select(values: &mut [f64], rank: usize) -> f64 {
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

fn of_values(values: &mut [f64], fraction: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let (lower, _, along) = ranks(values.len(), fraction);
    let low = select(values, lower);
    interpolate(low, values[lower + 1..].iter().copied().reduce(f64::min).unwrap_or(low), along)
}

/// For each of some quantiles, the values between two bounds that a sample puts around it.
#[derive(Default, Serialize, Deserialize)]
pub struct Brackets {
    /// How many values have gone by, apart from NaN.
    count: usize,
    each: Vec<Bracket>,
}

impl Brackets {
    /// A low and a high bound for each fraction. The values within one cluster of the sample may be
    /// alike, as neighbouring rows often are, so the margin comes from how much each cluster differs
    /// from the next. They are evenly spaced, so a trend, as in a sorted column, adds little error.
    pub fn bounds(clusters: &[ScalarBuffer<f64>], fractions: &[f64]) -> Vec<f64> {
        let mut sample = numbers_in(clusters);
        let count = sample.len() as f64;
        let mut at = |fraction: f64| {
            (0.0..count)
                .contains(&(fraction * count))
                .then(|| select(&mut sample, (fraction * count) as usize))
        };
        let around = |&fraction: &f64| {
            let middle = at(fraction).unwrap_or(f64::INFINITY);
            let below = |cluster: &[f64]| cluster.iter().filter(|&&value| value <= middle).count() as f64;
            let share = clusters.iter().map(|cluster| below(cluster)).sum::<f64>() / count;
            let excess: Vec<f64> = clusters
                .iter()
                .map(|cluster| below(cluster) - share * count_numbers(cluster) as f64)
                .collect();
            let squares: f64 = excess.windows(2).map(|pair| (pair[1] - pair[0]).powi(2) / 2.0).sum();
            // Four standard errors, and never less than those of independent values.
            let margin = 4.0 * squares.max(count / 4.0).sqrt() / count;
            [
                at(fraction - margin).unwrap_or(f64::NEG_INFINITY),
                at(fraction + margin).unwrap_or(f64::INFINITY),
            ]
        };
        fractions.iter().flat_map(around).collect()
    }

    pub fn new(bounds: &[f64]) -> Self {
        let bracket = |&[low, high]: &[f64; 2]| Bracket { low, high, counts: [0; 3], between: Vec::new() };
        Self { count: 0, each: bounds.as_chunks().0.iter().map(bracket).collect() }
    }

    pub fn add(&mut self, values: &[f64]) {
        for block in values.chunks(BLOCK) {
            self.count += count_numbers(block);
            self.each.iter_mut().for_each(|bracket| split(block, bracket));
        }
    }

    /// Takes in brackets with the same bounds.
    pub fn merge(&mut self, other: Self) {
        if self.each.is_empty() {
            return *self = other;
        }
        self.count += other.count;
        for (own, other) in self.each.iter_mut().zip(other.each) {
            own.counts = [0, 1, 2].map(|kind| own.counts[kind] + other.counts[kind]);
            own.between.extend(other.between);
        }
    }

    /// The quantiles, unless one lies outside its bracket.
    pub fn quantiles(&mut self, fractions: &[f64]) -> Option<Vec<f64>> {
        let quantile = |(bracket, &fraction): (&mut Bracket, &f64)| {
            let Some((lower, upper, along)) = (self.count > 0).then(|| ranks(self.count, fraction)) else {
                return Some(f64::NAN);
            };
            Some(interpolate(bracket.value_of(lower)?, bracket.value_of(upper)?, along))
        };
        self.each.iter_mut().zip(fractions).map(quantile).collect()
    }
}

fn numbers_in(chunks: &[ScalarBuffer<f64>]) -> Vec<f64> {
    chunks.iter().flat_map(|chunk| chunk.iter().copied()).filter(|value| !value.is_nan()).collect()
}

#[derive(Serialize, Deserialize)]
struct Bracket {
    low: f64,
    high: f64,
    /// How many values are below `low`, at most `low`, and at most `high`.
    counts: [usize; 3],
    between: Vec<f64>,
}

impl Bracket {
    fn value_of(&mut self, rank: usize) -> Option<f64> {
        let [below, at_most_low, at_most_high] = self.counts;
        (below..at_most_high).contains(&rank).then(|| match rank.checked_sub(at_most_low) {
            None => self.low,
            Some(rank) if rank < self.between.len() => select(&mut self.between, rank),
            Some(_) => self.high,
        })
    }
}

/// Values that stay in the first-level cache while every bracket looks at them.
const BLOCK: usize = 2048;

/// Copies only the values strictly inside the bracket, since in a column of few values most are ties.
#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn split(values: &[f64], bracket: &mut Bracket) {
    let Bracket { low, high, counts: [mut below, mut at_most_low, mut at_most_high], .. } = *bracket;
    for &value in values {
        below += usize::from(value < low);
        at_most_low += usize::from(value <= low);
        at_most_high += usize::from(value <= high);
    }
    bracket.counts = [below, at_most_low, at_most_high];
    for run in values.chunks(64) {
        let mut bits = 0u64;
        for (position, &value) in run.iter().enumerate() {
            bits |= u64::from((value > low) & (value < high)) << position;
        }
        while bits != 0 {
            bracket.between.push(run[bits.trailing_zeros() as usize]);
            bits &= bits - 1;
        }
    }
}

/// Passes all values to a visitor, a chunk at a time, as often as it is called.
pub type Chunks<'a> = &'a dyn Fn(&mut dyn FnMut(&[f64])) -> Result<()>;

/// Quantiles of those of `rows` values that are not NaN, without gathering the values.
pub fn of_chunks(chunks: Chunks<'_>, rows: usize, fractions: &[f64]) -> Result<Vec<f64>> {
    if rows < FEW * fractions.len().div_ceil(BRACKETS_AT_ONCE).pow(2) {
        let mut values = Vec::new();
        chunks(&mut |chunk| values.extend(chunk.iter().filter(|value| !value.is_nan())))?;
        return Ok(fractions.iter().map(|&fraction| of_values(&mut values, fraction)).collect());
    }
    let mut quantiles = Vec::new();
    for fractions in fractions.chunks(BRACKETS_AT_ONCE) {
        // A bracket seldom misses. Then a larger sample is drawn, and in the end one of all the values.
        let mut step = (rows / SAMPLE).clamp(1, 1024);
        loop {
            let mut brackets =
                Brackets::new(&Brackets::bounds(&[sample_of(chunks, step)?.into()], fractions));
            chunks(&mut |chunk| brackets.add(chunk))?;
            match brackets.quantiles(fractions) {
                Some(found) => break quantiles.extend(found),
                None if step > 1 => step = step.div_ceil(2),
                None => return Err(shoal_core::Error::bug("a bracket missed a quantile of its own sample")),
            }
        }
    }
    Ok(quantiles)
}

/// About one value in `step`, at uneven distances so that a period in the data does not show.
fn sample_of(chunks: Chunks<'_>, step: usize) -> Result<Vec<f64>> {
    let (mut sample, mut next, mut random) = (Vec::new(), 0, fastrand::Rng::with_seed(0));
    chunks(&mut |chunk| {
        while let Some(&value) = chunk.get(next) {
            sample.extend((!value.is_nan()).then_some(value));
            next += random.usize(1..2 * step);
        }
        next -= chunk.len();
    })?;
    Ok(sample)
}

/// One list for each group, of the runs of values that `each_run` passes with their group.
fn lists(witness: &Column, groups: usize, each_run: impl Fn(&mut dyn FnMut(usize, &[f64]))) -> Vec<Column> {
    let mut lengths = vec![0; groups];
    each_run(&mut |group, run| lengths[group] += run.len());
    let offsets = OffsetBuffer::<i64>::from_lengths(lengths);
    let (mut values, mut ends) = (vec![0.0; offsets[groups] as usize], offsets.to_vec());
    each_run(&mut |group, run| {
        values[ends[group] as usize..][..run.len()].copy_from_slice(run);
        ends[group] += run.len() as i64;
    });
    let field = Arc::new(Field::new_list_field(DataType::Float64, false));
    let lists: ArrayRef =
        Arc::new(LargeListArray::new(field, offsets, Arc::new(Float64Array::from(values)), None));
    vec![if witness.is_masked() { Column::Masked(lists) } else { Column::Plain(lists) }]
}

fn runs(lists: &LargeListArray) -> impl Iterator<Item = &[f64]> {
    let values = lists.values().as_primitive::<Float64Type>().values();
    lists.offsets().windows(2).map(|ends| &values[ends[0] as usize..ends[1] as usize])
}

/// A group's state is the list of its values.
pub fn start(input: &[Column], groups: &Groups) -> Result<Vec<Column>> {
    let (values, validity) = (as_floats(&input[0], "median")?, input[0].validity()?);
    Ok(lists(&input[0], groups.count, |visit| {
        groups.for_each(values.len(), validity.as_ref(), |group, row| visit(group, &values[row..=row]));
    }))
}

pub fn merge(state: &[Column], groups: &Groups) -> Result<Vec<Column>> {
    let array = state[0].array()?;
    let runs: Vec<&[f64]> = runs(array.as_list()).collect();
    Ok(lists(&state[0], groups.count, |visit| {
        groups.for_each(runs.len(), None, |group, row| visit(group, runs[row]))
    }))
}

pub fn finish(state: &[Column], fraction: f64) -> Result<Column> {
    answer(
        &state[0],
        runs(state[0].array()?.as_list()).map(|run| of_values(&mut run.to_vec(), fraction)).collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_down_gives_the_quantiles_of_a_sort() {
        let shapes: [fn(usize, f64) -> f64; 5] = [
            |_, random| random,
            |_, random| (random * 4.0).floor(),
            |row, _| row as f64,
            |row, random| if row % 7 == 0 { random - 0.5 } else { f64::NAN },
            |row, _| if row == 77 { 3.0 } else { f64::NAN },
        ];
        let (mut rng, fractions) = (fastrand::Rng::with_seed(3), [0.0, 0.001, 0.25, 0.5, 0.75, 1.0]);
        for shape in shapes {
            let mut values: Vec<f64> = (0..300_001).map(|row| shape(row, rng.f64())).collect();
            let chunks = |visit: &mut dyn FnMut(&[f64])| {
                values.chunks(7001).for_each(visit);
                Ok(())
            };
            let found = of_chunks(&chunks, values.len(), &fractions).unwrap();
            values.retain(|value| !value.is_nan());
            values.sort_by(f64::total_cmp);
            let by_sort = |fraction| {
                let (lower, upper, along) = ranks(values.len(), fraction);
                interpolate(values[lower], values[upper], along)
            };
            assert_eq!(found, fractions.map(by_sort));
        }
    }
}
