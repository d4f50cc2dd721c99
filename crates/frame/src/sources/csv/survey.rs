//! The passes that replace guesses about a CSV dataset with facts.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use shoal_core::{Context, Error, Executor, Graph, Guess, Kernel, Outcome, Result, Token, Value, host, wire};
use shoal_csv::{BadLines, ColumnReader, Conflict, Format, Seen, Summary};
use shoal_storage::FileRef;

use super::scan::Field;
use super::{CsvSource, Span};
use crate::plan::types_changed;

/// Runs some kernels, each of which gives one encoded description.
fn ask<K: Kernel + 'static, T: DeserializeOwned>(
    kernels: impl Iterator<Item = K>,
    executor: &dyn Executor,
) -> Result<Vec<T>> {
    let mut graph = Graph::default();
    let ports: Vec<_> = kernels.map(|kernel| graph.add(Arc::new(kernel), &[])).collect();
    executor.run(graph, &ports)?.iter().map(|answer| wire::decode(answer.as_bytes()?, Vec::new())).collect()
}

fn answer(description: &impl Serialize) -> Result<Outcome> {
    Ok(Value::Bytes(wire::encode(description)?.bytes.into()).into())
}

impl CsvSource {
    /// Finds the true cuts, if guessing them has failed or is likely to.
    pub(super) fn cut_if_needed(&self, executor: &dyn Executor) -> Result<()> {
        let dataset = &self.dataset;
        let knowledge = self.knowledge.0.lock();
        if !knowledge.distrusts_cuts || knowledge.cuts.is_some() {
            return Ok(());
        }
        drop(knowledge);
        let by_file = dataset.pieces.chunk_by(|one, other| one.file == other.file).map(|pieces| FindCuts {
            format: dataset.format.clone(),
            file: dataset.files[pieces[0].file].clone(),
            offsets: pieces.iter().map(|piece| piece.bytes.start).collect(),
        });
        let cuts = ask::<_, Vec<u64>>(by_file, executor)?.concat();
        let mut knowledge = self.knowledge.0.lock();
        // Rows may now fall in other pieces.
        (knowledge.cuts, knowledge.first_rows) = (Some(cuts), None);
        Ok(())
    }

    /// Settles the types of some columns, and counts the rows of every piece.
    pub(super) fn survey(&self, fields: &[usize], needs_counts: bool, executor: &dyn Executor) -> Result<()> {
        let dataset = &self.dataset;
        loop {
            self.cut_if_needed(executor)?;
            let knowledge = self.knowledge.0.lock();
            let (doubts, is_counted) = (knowledge.doubts(dataset, fields), knowledge.first_rows.is_some());
            drop(knowledge);
            if doubts.is_empty() && (is_counted || !needs_counts) {
                break;
            }
            match self.observe(&doubts, None, executor) {
                Err(Error::Misguess(misguess)) => self.knowledge.revise(&misguess.finding)?,
                answers => self.learn(&doubts, answers?, !is_counted)?,
            }
        }
        for &field in fields {
            let column_type = self.knowledge.0.lock().column_type(dataset, field);
            if let Err(conflict) = column_type {
                return Err(self.blame(field, conflict, executor));
            }
        }
        Ok(())
    }

    fn observe(
        &self,
        fields: &[usize],
        conflict: Option<Conflict>,
        executor: &dyn Executor,
    ) -> Result<Vec<Findings>> {
        let (dataset, knowledge) = (&self.dataset, self.knowledge.0.lock());
        let fields: Arc<[Field]> = fields.iter().map(|&field| knowledge.field(dataset, field)).collect();
        let survey = |pieces: Vec<usize>| Survey {
            source: dataset.token,
            format: dataset.format.clone(),
            fields: fields.clone(),
            spans: pieces.into_iter().map(|piece| dataset.span(piece, knowledge.cuts.as_deref())).collect(),
            conflict,
        };
        let surveys: Vec<Survey> = dataset.tasks().into_iter().map(survey).collect();
        drop(knowledge);
        match conflict {
            None => ask(surveys.into_iter(), executor),
            // One at a time, so that the error names the first value that is to blame.
            Some(_) => {
                surveys.into_iter().map(|survey| Ok(ask([survey].into_iter(), executor)?.remove(0))).collect()
            }
        }
    }

    fn learn(&self, fields: &[usize], answers: Vec<Findings>, is_first_count: bool) -> Result<()> {
        let summaries: Vec<&Summary> = answers.iter().flat_map(|findings| &findings.summaries).collect();
        let mut knowledge = self.knowledge.0.lock();
        for (position, &field) in fields.iter().enumerate() {
            let seen =
                answers.iter().fold(knowledge.seen[field].0, |all, findings| all | findings.seen[position]);
            knowledge.seen[field] = (seen, true);
        }
        let first_row =
            |next: &mut u64, summary: &&Summary| Some(std::mem::replace(next, *next + summary.rows));
        knowledge.first_rows = Some(summaries.iter().scan(0, first_row).collect());
        drop(knowledge);
        types_changed();
        if is_first_count && self.dataset.format.options.bad_lines == BadLines::Warn {
            self.warn_of_skipped_lines(&summaries)?;
        }
        Ok(())
    }

    fn warn_of_skipped_lines(&self, summaries: &[&Summary]) -> Result<()> {
        let pieces: Vec<_> = self.dataset.pieces.iter().zip(summaries).collect();
        for pieces in pieces.chunk_by(|one, other| one.0.file == other.0.file) {
            let (mut first_line, mut skipped, mut named) = (1, 0, Vec::new());
            for (_, summary) in pieces {
                named.extend(summary.skipped_lines.iter().map(|line| format!("line {}", first_line + line)));
                (first_line, skipped) = (first_line + summary.lines, skipped + summary.skipped);
            }
            named.truncate(10);
            named.extend(
                (skipped > named.len() as u64).then(|| format!("and {} more", skipped - named.len() as u64)),
            );
            if skipped > 0 {
                let path = self.dataset.files[pieces[0].0.file].path.display();
                let warning = format!("Skipping {} of {path}: too many fields", named.join(", "));
                host::get()?.delegate("warn", vec![warning.as_str().into()])?;
            }
        }
        Ok(())
    }

    fn blame(&self, field: usize, conflict: Conflict, executor: &dyn Executor) -> Error {
        loop {
            let failure = self
                .observe(&[field], Some(conflict), executor)
                .and_then(|_| Err(Error::bug("a conflict has no culprit")));
            let retry = failure.or_else(|error| match error {
                Error::Misguess(misguess) => {
                    self.knowledge.revise(&misguess.finding).and_then(|()| self.cut_if_needed(executor))
                }
                error => Err(error),
            });
            if let Err(error) = retry {
                return error;
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct FindCuts {
    format: Arc<Format>,
    file: FileRef,
    offsets: Vec<u64>,
}

#[typetag::serde]
impl Kernel for FindCuts {
    fn name(&self) -> Arc<str> {
        "cut_csv".into()
    }

    fn run(&self, _: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        answer(&if self.offsets.len() == 1 {
            vec![0]
        } else {
            self.format.exact_cuts(&self.file, &self.offsets, context)?
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Survey {
    source: Token,
    format: Arc<Format>,
    fields: Arc<[Field]>,
    spans: Vec<Span>,
    /// Instead of surveying, fail at the first value that is to blame for this.
    conflict: Option<Conflict>,
}

#[derive(Serialize, Deserialize)]
struct Findings {
    seen: Vec<Seen>,
    summaries: Vec<Summary>,
}

#[typetag::serde]
impl Kernel for Survey {
    fn name(&self) -> Arc<str> {
        "survey_csv".into()
    }

    fn run(&self, _: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let mut readers: Vec<ColumnReader<'_>> =
            self.fields.iter().map(|field| field.reader(&self.format)).collect();
        let mut summaries = Vec::new();
        for span in &self.spans {
            summaries.push(span.read(&self.format, self.source, |bytes| {
                self.format.read(&span.file, bytes, &mut |records| {
                    context.checkpoint()?;
                    match self.conflict {
                        None => ColumnReader::observe(&mut readers, records),
                        Some(conflict) => readers
                            .iter_mut()
                            .find_map(|reader| reader.blame(records, conflict))
                            .map_or(Ok(()), Err)?,
                    }
                    Ok(ControlFlow::Continue(()))
                })
            })?);
        }
        answer(&Findings { seen: readers.iter().map(|reader| reader.seen).collect(), summaries })
    }
}
