//! Random rows at even steps of time. Each value depends on the seed, its column and its row alone.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Float64Array, Int64Array};
use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Lowering, Result, Role, Token};

use super::runs;
use crate::Frame;
use crate::column::{ColumnExt, coded, temporal, ticks};
use crate::exec::{BATCH_ROWS, Downstream, Scan};
use crate::plan::{Rows, ScanRequest, Source};

/// What to generate.
#[derive(Serialize, Deserialize)]
pub struct Timeseries {
    /// The first row's timestamp, as a column of one row.
    pub start: Column,
    /// The ticks between rows.
    pub step: i64,
    /// Each partition's first row, and last the number of rows.
    pub bounds: Vec<u64>,
    /// The columns, with their names.
    pub columns: Vec<(String, Generated)>,
    /// The same seed gives the same rows.
    pub seed: u64,
}

/// A column of random values.
#[derive(Serialize, Deserialize)]
pub enum Generated {
    /// Floats, even between -1 and 1.
    Uniform,
    /// Integers from a Poisson distribution with this mean.
    Poisson(f64),
    /// Any of these values, equally often.
    Choice(Arc<Column>, Role),
}

impl Frame {
    /// A frame of random rows, indexed by time.
    pub fn timeseries(timeseries: Timeseries) -> Result<Self> {
        let names = ["timestamp"]
            .into_iter()
            .chain(timeseries.columns.iter().map(|column| &*column.0))
            .map(Arc::from)
            .collect();
        let (token, partitions) = (Token::of(&timeseries)?, timeseries.bounds.len() - 1);
        let table = |column: &(String, Generated)| {
            if let Generated::Poisson(mean) = column.1 { Poisson::new(mean) } else { Poisson::default() }
        };
        let tables = timeseries.columns.iter().map(table).collect();
        Ok(Self::over(
            Rows::scan(Arc::new(Generator(Arc::new((timeseries, tables)))), token, names, partitions),
            1,
        ))
    }
}

/// The cumulative distribution, and where to start searching it for each 1/4096 of the probability.
#[derive(Default, Serialize, Deserialize)]
struct Poisson {
    least: i64,
    thresholds: Vec<u64>,
    guide: Vec<u32>,
}

impl Poisson {
    fn new(mean: f64) -> Self {
        let reach = 10.0 * mean.sqrt() + 20.0;
        let values = (mean - reach).max(0.0) as i64..(mean + reach) as i64;
        let next_weight =
            |weight: &mut f64, value| Some(std::mem::replace(weight, *weight * mean / (value + 1) as f64));
        let weights: Vec<f64> = values.clone().scan(1.0, next_weight).collect();
        let (total, mut below) = (weights.iter().sum::<f64>(), 0.0);
        let threshold = |weight: &f64| {
            below += weight / total;
            (below * u64::MAX as f64) as u64
        };
        let thresholds: Vec<u64> = weights.iter().map(threshold).chain([u64::MAX]).collect();
        let guide = (0..4096)
            .map(|top: u64| thresholds.partition_point(|&threshold| threshold < top << 52) as u32)
            .collect();
        Self { least: values.start, thresholds, guide }
    }

    fn draw(&self, bits: u64) -> i64 {
        let mut position = self.guide[(bits >> 52) as usize] as usize;
        while self.thresholds[position] < bits {
            position += 1;
        }
        self.least + position as i64
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Generator(Arc<(Timeseries, Vec<Poisson>)>);

impl Generator {
    fn column(&self, column: usize, rows: Range<u64>) -> Result<Column> {
        let (timeseries, tables) = &*self.0;
        let Some(position) = column.checked_sub(1) else {
            let start = ticks(&timeseries.start)?.value(0);
            return temporal(
                &Int64Array::from_iter_values(rows.map(|row| start + row as i64 * timeseries.step)),
                &timeseries.start.kind(),
            );
        };
        let stream = u128::from(Token::from(u128::from(timeseries.seed)).derive("column", position)) as u64;
        // SplitMix64, which can start at any row.
        let bits = rows.map(|row| {
            let state = stream.wrapping_add(row.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            state ^ state >> 31
        });
        Ok(match &timeseries.columns[position].1 {
            Generated::Uniform => Column::plain(Float64Array::from(
                bits.map(|bits| (bits as i64 >> 11) as f64 * f64::EPSILON).collect::<Vec<_>>(),
            )),
            Generated::Poisson(_) => Column::plain(Int64Array::from(
                bits.map(|bits| tables[position].draw(bits)).collect::<Vec<_>>(),
            )),
            Generated::Choice(values, role) => {
                let count = values.len() as u64;
                coded(
                    bits.map(|bits| (((bits >> 32) * count) >> 32) as u32).collect::<Vec<_>>().into(),
                    values.clone(),
                    *role,
                )
            }
        })
    }
}

impl Source for Generator {
    fn describe(&self) -> String {
        format!("timeseries of {} rows", self.0.0.bounds.last().unwrap_or(&0))
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.column(column, 0..0)
    }

    fn estimate(&self) -> f64 {
        self.0.0.bounds.last().map_or(0.0, |&rows| rows as f64)
    }

    fn scans(&self, request: &ScanRequest<'_>, _: &mut Lowering) -> Result<Vec<Arc<dyn Scan>>> {
        let partitions: Vec<Range<u64>> = self.0.0.bounds.windows(2).map(|ends| ends[0]..ends[1]).collect();
        let tasks: Vec<Vec<Range<u64>>> = match request.groups {
            Some(groups) => groups
                .iter()
                .map(|group| group.iter().map(|&partition| partitions[partition].clone()).collect())
                .collect(),
            None => {
                let runs = runs(partitions.iter().map(|rows| rows.end - rows.start), 2 * BATCH_ROWS as u64);
                runs.into_iter().map(|run| partitions[run].to_vec()).collect()
            }
        };
        let scan = |rows| {
            Arc::new(Generate { generator: self.clone(), columns: request.columns.to_vec(), rows })
                as Arc<dyn Scan>
        };
        Ok(tasks.into_iter().map(scan).collect())
    }
}

#[derive(Serialize, Deserialize)]
struct Generate {
    generator: Generator,
    columns: Vec<usize>,
    rows: Vec<Range<u64>>,
}

#[typetag::serde]
impl Scan for Generate {
    fn run(&self, downstream: &mut dyn Downstream, _: &dyn Context) -> Result<u64> {
        for rows in &self.rows {
            for start in (rows.start..rows.end.max(rows.start + 1)).step_by(BATCH_ROWS) {
                let rows = start..rows.end.min(start + BATCH_ROWS as u64);
                let columns = self
                    .columns
                    .iter()
                    .map(|&column| self.generator.column(column, rows.clone()))
                    .collect::<Result<_>>()?;
                if downstream.push(Batch { columns, rows: (rows.end - start) as usize })?.is_break() {
                    return Ok(0);
                }
            }
        }
        Ok(0)
    }
}
