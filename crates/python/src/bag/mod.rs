//! Bags' partitions, steps and sinks.

mod flow;
mod items;
mod translation;

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use shoal::bag::{self, Kind, Reduction, Span, Text};
use shoal::core::{Foreign, Token};
use shoal::csv::Encoding;
use shoal::storage::Compression;

use crate::compute::Plan;
use crate::error::Result;
use crate::files::File;
use crate::host::foreign;

#[pyclass(frozen, module = "shoal._engine")]
pub struct Step(Arc<bag::Step>);

#[pymethods]
impl Step {
    #[new]
    #[pyo3(signature = (name, kind, function, inputs=0))]
    fn new(name: String, kind: &str, function: Py<PyAny>, inputs: usize) -> PyResult<Self> {
        let kind = match kind {
            "map" => Kind::Map,
            "filter" => Kind::Filter(true),
            "remove" => Kind::Filter(false),
            "flatten" => Kind::Flatten,
            "whole" => Kind::Whole,
            _ => return Err(PyValueError::new_err("an unknown kind of step")),
        };
        Ok(Self(Arc::new(bag::Step {
            name,
            kind,
            function: foreign(function),
            inputs,
            token: Token::unique(),
        })))
    }
}

#[pyclass(frozen, module = "shoal._engine")]
pub struct Sink(Arc<bag::Sink>);

/// A reduction's name comes before its details. A fold's initial value is in a tuple of one, if it has any.
fn reduction(fields: &Bound<'_, PyTuple>) -> PyResult<Option<Reduction<Foreign>>> {
    Ok(match fields.get_item(0)?.extract()? {
        "count" => Some(Reduction::Count),
        "frequencies" => Some(Reduction::Frequencies),
        "columns" => Some(Reduction::Columns(fields.get_item(1)?.extract()?)),
        _ => {
            let (_, key, fold, initial): (String, _, _, Vec<Bound<'_, PyAny>>) = fields.extract()?;
            let initial = initial.iter().map(items::constant).collect::<Option<Vec<_>>>();
            initial.map(|mut initial| Reduction::FoldBy {
                key: foreign(key),
                fold: foreign(fold),
                initial: initial.pop(),
            })
        }
    })
}

#[pymethods]
impl Sink {
    #[new]
    #[pyo3(signature = (name, start, *, join=None, reduction=None, is_users=false, limit=None, deals=false))]
    fn new(
        name: String,
        start: Py<PyAny>,
        join: Option<Py<PyAny>>,
        reduction: Option<Bound<'_, PyTuple>>,
        is_users: bool,
        limit: Option<usize>,
        deals: bool,
    ) -> PyResult<Self> {
        let reduction = reduction.as_ref().map(self::reduction).transpose()?.flatten();
        Ok(Self(Arc::new(bag::Sink {
            name,
            start: foreign(start),
            join: join.map(foreign),
            reduction,
            is_users,
            limit,
            deals,
        })))
    }
}

/// One partition of a bag.
#[pyclass(frozen, from_py_object, module = "shoal._engine")]
#[derive(Clone)]
pub struct Part(Arc<bag::Part>);

fn plans(plans: Vec<Plan>) -> Vec<shoal::core::Plan> {
    plans.into_iter().map(|plan| plan.0).collect()
}

#[pymethods]
impl Part {
    #[staticmethod]
    fn of_items(items: Bound<'_, PyAny>) -> Self {
        Self(bag::Part::of_items(crate::engines::unwrapped(items)))
    }

    #[staticmethod]
    fn of_plans(iterables: Vec<Plan>) -> Self {
        Self(bag::Part::of_plans(plans(iterables)))
    }

    /// Each file has its compression, which may be "infer".
    #[staticmethod]
    fn of_text(
        files: Vec<(PyRef<'_, File>, Option<String>)>,
        encoding: Option<(String, String)>,
        delimiter: Option<String>,
        is_searchable: bool,
        includes_path: bool,
        blocksize: Option<u64>,
        files_per_partition: usize,
    ) -> Result<Vec<Self>> {
        let encoding = encoding.map(|(name, errors)| Encoding { name, errors, extends_ascii: is_searchable });
        let (text, mut spans) =
            (Arc::new(Text { encoding, delimiter, is_searchable, includes_path }), Vec::new());
        for (file, compression) in files {
            let compression = match compression.as_deref() {
                Some("infer") => Compression::of(&file.0.path),
                name => name.map(str::parse).transpose()?,
            };
            spans.extend(text.cut(
                &Span { file: file.0.clone(), compression, bytes: 0..file.0.size },
                blocksize.unwrap_or(u64::MAX),
            ));
        }
        Ok(spans
            .chunks(files_per_partition)
            .map(|spans| Self(bag::Part::of_text(text.clone(), spans.into())))
            .collect())
    }

    #[staticmethod]
    fn shuffle(
        parts: Vec<Self>,
        sink: &Sink,
        store: &Sink,
        count: usize,
        each: usize,
        read: Py<PyAny>,
    ) -> Vec<Self> {
        let parts = Vec::from_iter(parts.into_iter().map(|part| part.0));
        bag::shuffle(&parts, &sink.0, &store.0, count, each, &foreign(read)).into_iter().map(Self).collect()
    }

    #[staticmethod]
    fn take(lists: Vec<Plan>, count: Option<usize>) -> Plan {
        Plan(bag::take(plans(lists), count))
    }

    #[getter]
    fn token(&self) -> u128 {
        self.0.token().into()
    }

    fn then(&self, step: &Step, inputs: Vec<Plan>) -> Self {
        Self(self.0.then(step.0.clone(), plans(inputs)))
    }

    fn drain(&self, sink: &Sink, store: &Sink) -> Plan {
        Plan(self.0.drain(sink.0.clone(), store.0.clone()))
    }
}
