//! The sink that keeps its rows.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Result, Table, Value};

use super::{BATCH_ROWS, OpenSink, Sink};
use crate::column::{concat_batches, slice_batch};

/// Keeps the first `limit` rows as a table.
#[derive(Serialize, Deserialize)]
pub struct Collect {
    pub limit: usize,
}

impl Collect {
    pub const ALL: Self = Self { limit: usize::MAX };
}

#[typetag::serde]
impl Sink for Collect {
    fn open(&self, _: usize) -> Box<dyn OpenSink + '_> {
        Box::new(Collecting { wanted: self.limit, batches: Vec::new() })
    }
}

struct Collecting {
    wanted: usize,
    batches: Vec<Batch>,
}

impl OpenSink for Collecting {
    fn push(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        let batch = if batch.rows > self.wanted { slice_batch(&batch, 0..self.wanted)? } else { batch };
        self.wanted -= batch.rows;
        self.batches.push(batch);
        Ok(if self.wanted == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn finish(self: Box<Self>, rows_read: u64) -> Result<Value> {
        let mut table = Table { batches: self.batches, rows_read };
        if table.batches.len() > 1 && table.rows() / table.batches.len() < BATCH_ROWS / 8 {
            table.batches = vec![concat_batches(&table.batches)?];
        }
        Ok(table.into())
    }
}
