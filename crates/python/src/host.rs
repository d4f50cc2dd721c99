//! The engine's calls into Python.

use std::fmt;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};
use shoal::core::host::{ForeignObject, Host};
use shoal::core::{Error, Foreign, Token, Value};
use shoal::engines::Absent;

use crate::columns::Table;
use crate::engines::unwrapped;
use crate::error::Result;

struct Object(Py<PyAny>);

impl ForeignObject for Object {}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub fn foreign(object: Py<PyAny>) -> Foreign {
    Foreign::new(Object(object))
}

pub fn object<'py>(py: Python<'py>, foreign: &Foreign) -> Result<Bound<'py, PyAny>> {
    if let Some(absent) = foreign.downcast::<Absent>() {
        return object(py, &absent.fetch()?);
    }
    let object = foreign.downcast::<Object>().ok_or_else(|| Error::bug("an object is not Python's"))?;
    Ok(object.0.bind(py).clone())
}

pub fn to_python(py: Python<'_>, value: Value) -> Result<Bound<'_, PyAny>> {
    Ok(match value {
        Value::Foreign(foreign) => object(py, &foreign)?,
        rows @ (Value::Table(_) | Value::Pile(_)) => {
            Bound::new(py, Table::from(rows.into_pile()?))?.into_any()
        }
        Value::List(values) => PyList::new(
            py,
            values.iter().map(|value| to_python(py, value.clone())).collect::<Result<Vec<_>>>()?,
        )?
        .into_any(),
        Value::Bytes(bytes) => PyBytes::new(py, &bytes).into_any(),
        Value::Text(text) => PyString::new(py, &text).into_any(),
        Value::Integer(integer) => pyo3::types::PyInt::new(py, integer).into_any(),
    })
}

pub fn to_value(result: Bound<'_, PyAny>) -> Value {
    match result.cast_exact::<Table>() {
        Ok(table) => table.get().share().into(),
        Err(_) => Value::Foreign(unwrapped(result)),
    }
}

fn call<'py>(
    function: &Bound<'py, PyAny>,
    arguments: Vec<Value>,
    keywords: &[String],
) -> Result<Bound<'py, PyAny>> {
    let py = function.py();
    let mut arguments =
        arguments.into_iter().map(|value| to_python(py, value)).collect::<Result<Vec<_>>>()?;
    let mut named = None;
    for (keyword, argument) in keywords.iter().zip(arguments.split_off(arguments.len() - keywords.len())) {
        named.get_or_insert_with(|| PyDict::new(py)).set_item(keyword, argument)?;
    }
    Ok(crate::shutdown::call(function, &PyTuple::new(py, arguments)?, named.as_ref())?)
}

pub fn attached<T>(work: impl FnOnce(Python<'_>) -> Result<T>) -> shoal::core::Result<T> {
    Python::attach(|py| work(py).map_err(Error::from))
}

fn ask_stacks<'py>(py: Python<'py>, function: &str, arguments: Vec<Value>) -> Result<Bound<'py, PyAny>> {
    call(&py.import("shoal._stacks")?.getattr(function)?, arguments, &[])
}

/// The Python interpreter that loaded this module.
pub struct Interpreter;

impl Host for Interpreter {
    fn call(
        &self,
        function: &Foreign,
        arguments: Vec<Value>,
        keywords: &[String],
    ) -> shoal::core::Result<Value> {
        attached(|py| call(&object(py, function)?, arguments, keywords).map(to_value))
    }

    fn delegate(&self, helper: &str, arguments: Vec<Value>) -> shoal::core::Result<Value> {
        static HELPERS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
        attached(|py| {
            let helpers =
                HELPERS.get_or_try_init(py, || py.import("shoal.dataframe._helpers").map(Bound::unbind))?;
            let result = call(&helpers.bind(py).getattr(helper)?, arguments, &[])?;
            Ok(result
                .cast::<PyBytes>()
                .map_or_else(|_| to_value(result.clone()), |bytes| Value::Bytes(bytes.as_bytes().into())))
        })
    }

    fn pickle(&self, foreign: &Foreign) -> shoal::core::Result<Vec<u8>> {
        attached(|py| {
            Ok(py.import("cloudpickle")?.call_method1("dumps", (object(py, foreign)?,))?.extract()?)
        })
    }

    fn pickle_by_value(&self, array: &Foreign) -> shoal::core::Result<Option<Vec<u8>>> {
        let pickled = self.delegate("pickled_by_value", vec![Value::Foreign(array.clone())])?;
        Ok(pickled.as_bytes().ok().map(<[u8]>::to_vec))
    }

    fn unpickle(&self, bytes: &[u8]) -> shoal::core::Result<Foreign> {
        attached(|py| {
            Ok(foreign(py.import("pickle")?.call_method1("loads", (PyBytes::new(py, bytes),))?.unbind()))
        })
    }

    fn token(&self, foreign: &Foreign) -> shoal::core::Result<Token> {
        attached(|py| {
            let digest = py.import("shoal.tokenize")?.call_method1("tokenize", (object(py, foreign)?,))?;
            Ok(Token::of_bytes(digest.extract::<&str>()?.as_bytes()))
        })
    }

    fn adopt_thread(&self, life: &mut (dyn FnMut() + Send)) {
        // The outer attachment keeps one thread state, and so `threading.local`, between tasks.
        Python::attach(|py| py.detach(life));
    }

    fn with_lock(&self, work: &mut dyn FnMut()) {
        Python::attach(|_| work());
    }

    fn check_interrupt(&self) -> shoal::core::Result<()> {
        static CHECKPOINT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        attached(|py| {
            call(CHECKPOINT.import(py, "shoal._executor", "checkpoint")?, Vec::new(), &[]).map(drop)
        })
    }

    fn traceback(&self, exception: &Foreign) -> shoal::core::Result<String> {
        attached(|py| Ok(ask_stacks(py, "traceback_of", vec![Value::Foreign(exception.clone())])?.extract()?))
    }

    fn thread(&self) -> shoal::core::Result<u64> {
        attached(|py| Ok(py.import("_thread")?.call_method0("get_ident")?.extract()?))
    }

    fn stack(&self, thread: u64) -> shoal::core::Result<Vec<String>> {
        attached(|py| Ok(ask_stacks(py, "stack_of", vec![Value::Integer(thread as i64)])?.extract()?))
    }
}
