//! Applies a function to a column's dictionary in place of its rows, once for all batches that share it.

use std::sync::Arc;
use std::thread::ThreadId;

use hashbrown::HashMap;
use parking_lot::Mutex;
use shoal_core::{Coded, Column, Result, Role};

use crate::column::{ColumnExt, Kind};
use crate::functions::{Function, Operand, native};

/// A dictionary may be this many times as long as a batch, since the next batches will share it.
const BATCHES: usize = 4;

/// Some dictionaries, and the function's answers for them.
type Answered = (Vec<Arc<Column>>, Option<Arc<Column>>);

/// What one step of a program last answered on each thread.
#[derive(Default)]
pub struct Answers(Mutex<HashMap<ThreadId, Answered>>);

impl Answers {
    /// The function's result, still coded, if all of its columns have the same codes.
    pub fn apply(&self, function: &Function, operands: &[Operand]) -> Option<Column> {
        let columns =
            operands.iter().filter(|operand| !operand.is_scalar).map(|operand| match &operand.column {
                Column::Coded(coded) if coded.role == Role::Compression && coded.codes.null_count() == 0 => {
                    Some(coded)
                }
                _ => None,
            });
        let columns: Vec<&Arc<Coded>> = columns.collect::<Option<_>>()?;
        let first = columns.first().filter(|_| function.ignores_other_rows())?;
        let is_alike = |other: &&Arc<Coded>| {
            Arc::ptr_eq(&other.codes, &first.codes) && other.values.len() == first.values.len()
        };
        if !columns.iter().all(is_alike) {
            return None;
        }
        let (thread, dictionaries) =
            (std::thread::current().id(), Vec::from_iter(columns.iter().map(|coded| coded.values.clone())));
        let is_current =
            |known: &&Answered| known.0.iter().zip(&dictionaries).all(|(one, other)| Arc::ptr_eq(one, other));
        let known = self.0.lock().get(&thread).filter(is_current).map(|known| known.1.clone());
        let answers = match known {
            Some(answers) => answers,
            None if first.values.len() > BATCHES * first.codes.len() => None,
            None => {
                let on_values = |operand: &Operand| match &operand.column {
                    Column::Coded(coded) if !operand.is_scalar => {
                        Operand { column: Column::clone(&coded.values), is_scalar: false }
                    }
                    _ => operand.clone(),
                };
                // A value that fails may be in none of the rows, so those get their own turn.
                let answers =
                    native(function.name(), &Vec::from_iter(operands.iter().map(on_values))).ok().flatten();
                let can_code =
                    |answers: &Column| matches!((answers, answers.validity()), (Column::Plain(_), Ok(None)));
                let answers = answers.filter(can_code).map(Arc::new);
                self.0.lock().insert(thread, (dictionaries, answers.clone()));
                answers
            }
        };
        Some(Column::Coded(Arc::new(Coded { values: answers?, ..Coded::clone(first) })))
    }
}

/// The coded numbers of one batch that have been looked up, so that none is looked up twice.
#[derive(Default)]
pub struct Decoded(Vec<(Arc<Coded>, Column)>);

impl Decoded {
    /// A column in the form that kernels and sinks take, in which only text and categories are coded.
    pub fn of(&mut self, column: &Column) -> Result<Column> {
        let (Column::Coded(coded), false) = (column, matches!(column.kind(), Kind::Text | Kind::Category))
        else {
            return Ok(column.clone());
        };
        if let Some((_, known)) = self.0.iter().find(|known| Arc::ptr_eq(&known.0, coded)) {
            return Ok(known.clone());
        }
        column.expanded().inspect(|expanded| self.0.push((coded.clone(), expanded.clone())))
    }
}
