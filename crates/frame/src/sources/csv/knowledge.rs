//! What has been learnt about a CSV dataset.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use shoal_core::{Error, Guess, Numeric, Result, Token};
use shoal_csv::{ColumnReader, ColumnType, Conflict, Declared, Seen};

use super::scan::Field;
use super::{Dataset, Shared, Wrong};

/// The sample ends after this many buffers with rows, which hold about 100 kB.
const SAMPLE_BUFFERS: usize = 2;
/// How many datasets are remembered, by their files' names, sizes and times.
const REMEMBERED: usize = 32;
/// A file this new could be written again without its time changing.
const CLOCK_TICK: Duration = Duration::from_millis(50);
/// Below this, records are likely to span whole pieces, which guessing handles badly.
const SMALLEST_GUESSED_PIECE: u64 = 64 << 10;

pub struct Knowledge {
    /// For each column, the kinds of value seen, and whether that covers every row.
    pub seen: Vec<(Seen, bool)>,
    /// What the sample's columns of numbers say about the decimal mark. It never changes, so that one
    /// column's type does not depend on which others have been read.
    pub marks: Seen,
    /// Where each piece truly starts.
    pub cuts: Option<Vec<u64>>,
    /// The number of each piece's first row.
    pub first_rows: Option<Vec<u64>>,
    pub distrusts_cuts: bool,
    distrusts_types: bool,
}

impl Knowledge {
    pub fn of(dataset: &Dataset) -> Result<Arc<Shared>> {
        static KNOWN: Mutex<VecDeque<(Token, Arc<Shared>)>> = Mutex::new(VecDeque::new());
        if let Some((_, known)) = KNOWN.lock().iter().find(|known| known.0 == dataset.token) {
            return Ok(known.clone());
        }
        let shared = Arc::new(Shared(Mutex::new(Self::sample(dataset)?)));
        let is_old = |time: std::time::SystemTime| time.elapsed().is_ok_and(|age| age > CLOCK_TICK);
        if dataset.files.iter().all(|file| file.modified.is_some_and(is_old)) {
            let mut known = KNOWN.lock();
            known.truncate(REMEMBERED - 1);
            known.push_front((dataset.token, shared.clone()));
        }
        Ok(shared)
    }

    fn sample(dataset: &Dataset) -> Result<Self> {
        let Dataset { format, specs, files, pieces, .. } = dataset;
        let mut readers: Vec<_> = specs
            .iter()
            .map(|spec| ColumnReader::new(format, spec, ColumnType::Nothing, Seen::default()))
            .collect();
        let (mut buffers, mut complete_files) = (0, 0);
        for file in files {
            let summary = format.read(file, 0..file.size, &mut |records| {
                if buffers == SAMPLE_BUFFERS {
                    return Ok(ControlFlow::Break(()));
                }
                ColumnReader::observe(&mut readers, records);
                buffers += usize::from(!records.rows.is_empty());
                Ok(ControlFlow::Continue(()))
            })?;
            if !summary.is_complete {
                break;
            }
            complete_files += 1;
        }
        let is_split = |piece: &&super::Piece| piece.bytes != (0..files[piece.file].size);
        let has_tiny_pieces = pieces
            .iter()
            .filter(is_split)
            .any(|piece| piece.bytes.end - piece.bytes.start < SMALLEST_GUESSED_PIECE);
        Ok(Self {
            seen: readers.iter().map(|reader| (reader.seen, complete_files == files.len())).collect(),
            marks: readers
                .iter()
                .filter(|reader| !reader.seen.is_final())
                .fold(Seen::default(), |all, reader| all | reader.seen),
            cuts: None,
            first_rows: None,
            distrusts_cuts: has_tiny_pieces,
            distrusts_types: false,
        })
    }

    pub fn column_type(&self, dataset: &Dataset, field: usize) -> Result<ColumnType, Conflict> {
        dataset.specs[field].settle(self.seen[field].0, self.marks)
    }

    /// How to read a column. One whose numbers are in conflict is reported when it is read.
    pub fn field(&self, dataset: &Dataset, field: usize) -> Field {
        let (spec, (seen, is_settled)) = (dataset.specs[field].clone(), self.seen[field]);
        let column_type =
            self.column_type(dataset, field).or_else(|_| spec.settle(Seen::default(), Seen::default()));
        let column_type =
            column_type.ok().filter(|&found| found != ColumnType::Nothing || seen == Seen::default());
        Field {
            spec,
            column_type: column_type.unwrap_or(ColumnType::Number(Numeric::F64, b'.')),
            seen,
            is_settled,
        }
    }

    /// Those of `fields` that a value not yet seen could change or make an error of.
    pub fn doubts(&self, dataset: &Dataset, fields: &[usize]) -> Vec<usize> {
        let is_certain = |&field: &usize| {
            let (seen, is_settled) = self.seen[field];
            is_settled || seen.is_final() || matches!(dataset.specs[field].declared, Declared::Text)
        };
        fields.iter().copied().filter(|field| !is_certain(field)).collect()
    }

    pub fn must_survey(&self, dataset: &Dataset, fields: &[usize]) -> bool {
        self.distrusts_types || fields.iter().any(|&field| self.column_type(dataset, field).is_err())
    }
}

impl Guess for Shared {
    fn revise(&self, finding: &[u8]) -> Result<()> {
        let mut knowledge = self.0.lock();
        match finding {
            [wrong] if *wrong == Wrong::Cuts as u8 => knowledge.distrusts_cuts = true,
            // What the task saw is not kept: it may have started inside a quoted field.
            [wrong] if *wrong == Wrong::Types as u8 => knowledge.distrusts_types = true,
            _ => return Err(Error::bug("an unknown finding")),
        }
        Ok(())
    }
}
