//! Native values to Python's objects, and back.

use hashbrown::HashMap;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use shoal::bag::{Constant, Item};

/// The same value, if it is of a type that cannot change.
pub fn constant(object: &Bound<'_, PyAny>) -> Option<Constant> {
    Some(if object.is_none() {
        Constant::None
    } else if let Ok(flag) = object.cast_exact::<PyBool>() {
        Constant::Bool(flag.is_true())
    } else if object.is_exact_instance_of::<PyInt>() {
        Constant::Int(object.extract().ok()?)
    } else if let Ok(float) = object.cast_exact::<PyFloat>() {
        Constant::Float(float.value())
    } else if let Ok(text) = object.cast_exact::<PyString>() {
        Constant::Text(text.to_str().ok()?.into())
    } else {
        Constant::Tuple(
            object.cast_exact::<PyTuple>().ok()?.iter().map(|item| constant(&item)).collect::<Option<_>>()?,
        )
    })
}

/// Makes objects. Dictionaries share their keys.
pub struct Maker<'a, 'py> {
    py: Python<'py>,
    keys: HashMap<&'a str, Bound<'py, PyString>>,
}

impl<'a, 'py> Maker<'a, 'py> {
    pub fn new(py: Python<'py>) -> Self {
        Self { py, keys: HashMap::new() }
    }

    fn each(&mut self, items: &[Item<'a>]) -> PyResult<Vec<Bound<'py, PyAny>>> {
        items.iter().map(|&item| self.make(item)).collect()
    }

    pub fn make(&mut self, item: Item<'a>) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        match item {
            Item::Bool(flag) => flag.into_bound_py_any(py),
            Item::Int(integer) => integer.into_bound_py_any(py),
            Item::Float(float) => float.into_bound_py_any(py),
            Item::Text(text) => text.into_bound_py_any(py),
            Item::List(items) => PyList::new(py, self.each(items)?).map(Bound::into_any),
            Item::Tuple(items) => PyTuple::new(py, self.each(items)?).map(Bound::into_any),
            Item::Dict(pairs) => {
                let dict = PyDict::new(py);
                for &(key, value) in pairs {
                    let value = self.make(value)?;
                    dict.set_item(&*self.keys.entry(key).or_insert_with(|| PyString::new(py, key)), value)?;
                }
                Ok(dict.into_any())
            }
            Item::Json(text) => py.import("json")?.call_method1("loads", (text,)),
            Item::None | Item::Builtin(..) | Item::Lookup(_) => Ok(py.None().into_bound(py)),
        }
    }
}
