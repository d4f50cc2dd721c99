//! Building and cutting piles.

use shoal_core::{Batch, Column, Context, Error, Part, Pile, Result, Role};

use super::BATCH_ROWS;
use crate::column::{ColumnExt, concat_batches, slice_batch, take_batch};

/// Puts batches in an executor's care, after joining those that are small.
pub struct Piling<'a> {
    context: &'a dyn Context,
    pile: Pile,
    small: Vec<Batch>,
    small_rows: usize,
}

impl<'a> Piling<'a> {
    pub fn new(context: &'a dyn Context) -> Self {
        Self { context, pile: Pile::default(), small: Vec::new(), small_rows: 0 }
    }

    pub fn push(&mut self, batch: Batch) -> Result<()> {
        if batch.rows >= BATCH_ROWS / 8 {
            self.flush()?;
            self.pile.parts.push(self.context.keep(batch)?);
            return Ok(());
        }
        self.small_rows += batch.rows + 1;
        self.small.push(batch);
        if self.small_rows >= BATCH_ROWS / 2 { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        if self.small.is_empty() {
            return Ok(());
        }
        let mut batch = concat_batches(&std::mem::take(&mut self.small))?;
        for column in &mut batch.columns {
            // A few rows should not hold on to a larger dictionary.
            if matches!(column, Column::Coded(coded) if coded.role == Role::Compression && coded.values.len() > batch.rows)
            {
                *column = column.expanded()?;
            }
        }
        self.small_rows = 0;
        self.pile.parts.push(self.context.keep(batch)?);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Pile> {
        self.flush().map(|()| self.pile)
    }
}

/// A pile as one batch in memory.
pub fn whole(pile: Pile) -> Result<Batch> {
    concat_batches(&pile.load()?.batches)
}

/// No rows, in the dtypes of a batch, and without a hold on its memory.
pub fn blank(batch: &Batch) -> Result<Batch> {
    take_batch(batch, &Vec::<u32>::new().into())
}

/// The same for a pile, in the dtypes of its first part.
pub fn blank_of(pile: &Pile) -> Result<Part> {
    let first = pile.parts.first().ok_or_else(|| Error::bug("a pile has no parts"))?;
    blank(&first.load()?).map(Part::from)
}

/// A batch in slices that fit the cache.
pub fn slices(batch: Batch) -> impl Iterator<Item = Result<Batch>> {
    // Slicing a foreign column is a call to the host, which costs more than it saves.
    let has_foreign = batch.columns.iter().any(|column| matches!(column, Column::Foreign(..)));
    let step = if has_foreign || batch.rows < 2 * BATCH_ROWS { batch.rows.max(1) } else { BATCH_ROWS };
    (0..batch.rows.max(1))
        .step_by(step)
        .map(move |start| slice_batch(&batch, start..batch.rows.min(start + step)))
}

/// Piles of these lengths, which add up to the whole. Only a part that is cut through is loaded.
pub fn cut(pile: Pile, lengths: &[usize], context: &dyn Context) -> Result<Vec<Pile>> {
    let (mut pieces, mut lacking, mut piece) = (vec![Pile::default(); lengths.len()], lengths.to_vec(), 0);
    let blank = lengths.contains(&0).then(|| blank_of(&pile)).transpose()?;
    for part in pile.parts {
        let (mut loaded, mut start) = (None, 0);
        loop {
            while lacking[piece] == 0 && piece + 1 < lengths.len() {
                piece += 1;
            }
            let rows = lacking[piece].min(part.rows - start);
            lacking[piece] -= rows;
            if rows == part.rows {
                pieces[piece].parts.push(part);
                break;
            } else if rows == 0 {
                return Err(Error::bug("a pile is longer than its pieces"));
            }
            let batch = loaded.take().map_or_else(|| part.load(), Ok)?;
            pieces[piece].parts.push(context.keep(slice_batch(&batch, start..start + rows)?)?);
            (loaded, start) = (Some(batch), start + rows);
            if start == part.rows {
                break;
            }
        }
    }
    pieces
        .iter_mut()
        .filter(|piece| piece.parts.is_empty())
        .for_each(|piece| piece.parts.extend(blank.clone()));
    Ok(pieces)
}
