//! The sink that keeps its rows.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};
use shoal_core::{Batch, Column, Context, Pile, Result, Value};

use super::{OpenSink, Piling, Sink};
use crate::column::slice_batch;

/// Keeps rows as a pile.
#[derive(Serialize, Deserialize)]
pub struct Collect {
    limit: usize,
    /// If the rows are a result, the bytes that this process has of it, so that too many fail early.
    result_bytes: Option<AtomicUsize>,
    takes_codes: bool,
}

impl Collect {
    pub fn all() -> Self {
        Self::first(usize::MAX)
    }

    pub fn first(limit: usize) -> Self {
        Self { limit, result_bytes: None, takes_codes: false }
    }

    /// For rows of which many may yet be dropped.
    pub fn coded() -> Self {
        Self { takes_codes: true, ..Self::all() }
    }

    pub fn result() -> Self {
        Self { result_bytes: Some(AtomicUsize::new(0)), ..Self::all() }
    }
}

#[typetag::serde]
impl Sink for Collect {
    fn open<'a>(&'a self, _: usize, context: &'a dyn Context) -> Box<dyn OpenSink + 'a> {
        Box::new(Collecting { sink: self, wanted: self.limit, piling: Piling::new(context), context })
    }

    fn takes_codes(&self) -> bool {
        self.takes_codes
    }

    fn changes_nothing(&self) -> bool {
        self.limit == usize::MAX
    }
}

struct Collecting<'a> {
    sink: &'a Collect,
    wanted: usize,
    piling: Piling<'a>,
    context: &'a dyn Context,
}

impl OpenSink for Collecting<'_> {
    fn push(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        let batch = if batch.rows > self.wanted { slice_batch(&batch, 0..self.wanted)? } else { batch };
        if let Some(total) = &self.sink.result_bytes {
            let bytes = batch.columns.iter().map(Column::size).sum();
            self.context.check_result(total.fetch_add(bytes, Ordering::Relaxed) + bytes)?;
        }
        self.wanted -= batch.rows;
        self.piling.push(batch)?;
        Ok(if self.wanted == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn finish(self: Box<Self>, rows_read: u64) -> Result<Value> {
        Ok(Pile { rows_read, ..self.piling.finish()? }.into())
    }
}
