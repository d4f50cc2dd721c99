//! Partitions that are already in memory.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Lowering, Result, Table, Token};

use super::runs;
use crate::Frame;
use crate::column::{ColumnExt, concat, slice, slice_batch};
use crate::exec::{BATCH_ROWS, Downstream, Scan, push_in_slices};
use crate::plan::{Rows, ScanRequest, Source};

impl Frame {
    /// A frame with these tables for partitions. Their first `levels` columns are the index.
    pub fn from_tables(partitions: Vec<Table>, levels: usize, names: Vec<Arc<str>>) -> Self {
        Self::over(Self::memory_rows(partitions, Token::unique(), names), levels)
    }

    pub(crate) fn memory_rows(partitions: Vec<Table>, token: Token, names: Vec<Arc<str>>) -> Rows {
        let count = partitions.len();
        Rows::scan(Arc::new(Memory(partitions)), token, names, count)
    }
}

struct Memory(Vec<Table>);

impl Source for Memory {
    fn describe(&self) -> String {
        format!(
            "memory {} rows in {} partitions",
            self.0.iter().map(Table::rows).sum::<usize>(),
            self.0.len()
        )
    }

    fn meta(&self, column: usize) -> Result<Column> {
        // One row of each dtype that occurs, joined, has the dtype of the whole.
        let mut examples: Vec<&Column> = Vec::new();
        for piece in self.0.iter().flat_map(|table| table.chunks(column)) {
            if !examples.iter().any(|known| known.kind() == piece.kind() && !known.is_empty()) {
                examples.push(piece);
            }
        }
        let firsts = examples
            .iter()
            .map(|example| slice(example, 0..example.len().min(1)))
            .collect::<Result<Vec<_>>>()?;
        slice(&concat(&firsts)?, 0..0)
    }

    fn scans(&self, request: &ScanRequest<'_>, _: &mut Lowering) -> Result<Vec<Arc<dyn Scan>>> {
        let project = |batch: &Batch| Batch {
            columns: request.columns.iter().map(|&column| batch.columns[column].clone()).collect(),
            rows: batch.rows,
        };
        let scan = |batches: Vec<Batch>| Arc::new(MemoryScan(batches)) as Arc<dyn Scan>;
        if let Some(groups) = request.groups {
            let batches = |group: &Vec<usize>| {
                group.iter().flat_map(|&partition| &self.0[partition].batches).map(project).collect()
            };
            return Ok(groups.iter().map(batches).map(scan).collect());
        }
        let task_rows =
            (self.0.iter().map(Table::rows).sum::<usize>() / 32).clamp(2 * BATCH_ROWS, 32 * BATCH_ROWS);
        let mut pieces = Vec::new();
        for batch in self.0.iter().flat_map(|table| &table.batches).map(project) {
            let can_slice = !batch.columns.iter().any(|column| matches!(column, Column::Foreign(..)));
            let step = if can_slice { task_rows } else { batch.rows.max(1) };
            for start in (0..batch.rows.max(1)).step_by(step) {
                pieces.push(slice_batch(&batch, start..batch.rows.min(start + step))?);
            }
        }
        let runs = runs(pieces.iter().map(|piece| piece.rows as u64), task_rows as u64);
        Ok(runs.into_iter().map(|run| scan(pieces[run].to_vec())).collect())
    }
}

#[derive(Serialize, Deserialize)]
struct MemoryScan(Vec<Batch>);

#[typetag::serde]
impl Scan for MemoryScan {
    fn run(&self, downstream: &mut dyn Downstream, _: &dyn Context) -> Result<u64> {
        push_in_slices(self.0.iter().cloned(), downstream).map(|()| 0)
    }
}
